#!/usr/bin/env bash
# Builds the libraries and the programs for TARGET in build-TARGET/, with every
# dependency linked statically, and installs them in dist/TARGET/. Further arguments go to CMake.
set -euo pipefail
[[ ${1-} =~ ^(windows|wasm|armv7|aarch64|macos)$ ]] || {
  echo "usage: $0 windows|wasm|armv7|aarch64|macos [CMAKE_ARGUMENT...]" >&2
  exit 2
}
source "$(dirname "$0")/environments.sh"
target=$1 build=$root/build-$1 prefix=$root/dist/$1

use_target "$target"
products=(oarlock_program model-inspect)
if [[ $target == wasm ]]; then
  definitions+=(BUILD_SHARED_LIBS=OFF OARLOCK_INSTALL=OFF)
  products+=(engine engine-threads)
else
  products+=(oarlock{,_model_parser,_paddle_lite,_paddle_inference,_paddle_inference_c})
fi
cmake -S "$root" -B "$build" --log-level=WARNING "${definitions[@]/#/-D}" \
  -DOARLOCK_BUILD_{TESTS,EXAMPLES}=OFF -DOARLOCK_PRECOMPILE=ON "${@:2}"
cmake --build "$build" --target "${products[@]}"

rm -rf "$prefix"
if [[ $target == wasm ]]; then
  cmake --install "$build" --prefix "$prefix" >/dev/null
  cp -r "$libraries/share/licenses" "$prefix/package"
  cp -r "$prefix/package" "$prefix/demo/oarlock"
else
  cmake --install "$build" --prefix "$prefix" --strip >/dev/null
  cp -r "$libraries/share/licenses" "$prefix/share"
fi
echo "Installed in $prefix"
