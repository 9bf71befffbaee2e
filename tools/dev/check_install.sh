#!/usr/bin/env bash
# Installs a finished build (by default build/) into a temporary prefix. Then, outside the checkout,
# builds the examples against it with CMake and with pkg-config, and runs them on the bundled model.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
build=$(realpath "${1:-$root/build}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Moving the prefix shows that nothing in it holds an absolute path.
cmake --install "$build" --prefix "$work/staged" --strip >/dev/null
mv staged prefix
cp -r "$root"/{examples/classify,examples/list_ops,tests/api/c_only,models/digits} .

expect() {
  local wanted=$1 output
  shift
  output=$("$@")
  if [[ $output != *"$wanted"* ]]; then
    echo "FAILED: $* printed \"$output\", without \"$wanted\"" >&2
    exit 1
  fi
  echo "ok: $*"
}
classifies() { expect "class 3," "$1" digits/digits.nb digits/sample.png; }

expect nb2 prefix/bin/model-inspect digits/digits.nb
expect three prefix/bin/oarlock run digits/digits.nb --input digits/sample.npy \
  --labels digits/labels.txt --top_k 1

for project in classify list_ops c_only; do
  cmake -S $project -B $project/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" \
    --log-level=WARNING >/dev/null
  cmake --build $project/build -- --quiet
done
for program in classify/build/classify_{cpp,c,paddle_lite,paddle_inference,paddle_inference_c} c_only/build/classify_c; do
  classifies $program
done
expect "conv2d, strides 2 2" list_ops/build/list_ops digits/digits.pdmodel

libraries=$(dirname "$(find "$work/prefix" -name pkgconfig)")
export PKG_CONFIG_PATH=$libraries/pkgconfig LD_LIBRARY_PATH=$libraries
with_pkg_config() {
  local compiler=$1 standard=$2 source=$3 package=$4 flags
  read -ra flags <<<"$(pkg-config --cflags --libs "$package")"
  "$compiler" -std="$standard" -Wall -Wextra -Wpedantic -Werror -o "pkg-config-$standard" \
    "classify/$source" classify/build/libclassify_picture.a "${flags[@]}"
  classifies "./pkg-config-$standard"
}
with_pkg_config "${CXX:-c++}" c++20 classify.cc oarlock
with_pkg_config "${CC:-cc}" c99 classify.c oarlock
with_pkg_config "${CXX:-c++}" c++11 classify_paddle_lite.cc oarlock-paddle-lite
with_pkg_config "${CXX:-c++}" c++11 classify_paddle_inference.cc oarlock-paddle-inference

if [[ -e $libraries/liboarlock.so ]]; then
  symbols=$(nm --dynamic --defined-only --demangle "$libraries"/liboarlock*.so)
  if grep -E 'oarlock::(ir|ops|runtime|delegates|parser|build|fb|pb)::|fmt::|hwy::|google::' <<<"$symbols"; then
    echo "FAILED: these private symbols are exported" >&2
    exit 1
  fi
  symbols=$(nm --dynamic --undefined-only --demangle "$libraries"/liboarlock*.so)
  if grep -E 'google::|spdlog::' <<<"$symbols"; then
    echo "FAILED: these imports would bind to an app's own copies" >&2
    exit 1
  fi
  # Paddle's own folders, and its C library as one file that needs no other of Oarlock's.
  cmake --install "$build" --prefix "$work/paddle_inference" --component paddle_inference >/dev/null
  paddle=$work/paddle_inference/paddle
  rm "$paddle"/lib/liboarlock* "$paddle/lib/libpaddle_inference.so"
  "${CC:-cc}" -std=c99 -Wall -Wextra -Wpedantic -Werror -o alone classify/classify_paddle_inference.c \
    classify/build/libclassify_picture.a -I"$paddle/include" -L"$paddle/lib" -lpaddle_inference_c -lm
  LD_LIBRARY_PATH=$paddle/lib classifies ./alone
  declared=$(grep -ohE '\bPD_\w+\(' "$paddle"/include/pd_*.h | tr -d '(' | sort)
  exported=$(nm --dynamic --defined-only --just-symbols "$paddle/lib/libpaddle_inference_c.so" | sort)
  diff <(echo "$declared") <(echo "$exported")
  echo "ok: the stripped liboarlock.so has $(stat --dereference --format=%s "$libraries/liboarlock.so") bytes"
fi
