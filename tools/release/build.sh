#!/usr/bin/env bash
# Builds the libraries and the programs for TARGET in build-TARGET/, with every
# dependency linked statically, and installs them in dist/TARGET/. Further arguments go to CMake.
set -euo pipefail
[[ ${1-} == windows ]] || { echo "usage: $0 windows [CMAKE_ARGUMENT...]" >&2; exit 2; }
source "$(dirname "$0")/environments.sh"
target=$1 build=$root/build-$1 prefix=$root/dist/$1

use_target "$target"
cmake -S "$root" -B "$build" --log-level=WARNING "${definitions[@]/#/-D}" \
  -DOARLOCK_BUILD_{TESTS,EXAMPLES}=OFF "${@:2}"
cmake --build "$build" --target oarlock_program model-inspect \
  oarlock{,_model_parser,_paddle_lite,_paddle_inference,_paddle_inference_c}

rm -rf "$prefix"
cmake --install "$build" --prefix "$prefix" --strip >/dev/null
cp -r "$libraries/share/licenses" "$prefix/share"
echo "Installed in $prefix"
