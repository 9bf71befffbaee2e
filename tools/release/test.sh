#!/usr/bin/env bash
# Builds the whole test suite for TARGET, and runs it under QEMU. Further arguments go to ctest.
set -euo pipefail
[[ ${1-} =~ ^(armv7|aarch64)$ ]] || { echo "usage: $0 armv7|aarch64 [CTEST_ARGUMENT...]" >&2; exit 2; }
source "$(dirname "$0")/environments.sh"
target=$1 build=$root/build-$1

use_target "$target"
use_launcher "$target"
# This version is all headers, and so suits every target.
cached catch2 catch2=2.13 conda_create "$cache/catch2" "$host" catch2=2.13
"$root/tools/release/build.sh" "$target" -DOARLOCK_BUILD_{TESTS,EXAMPLES}=ON \
  -DCatch2_DIR="$cache/catch2/lib/cmake/Catch2" \
  -DCMAKE_CROSSCOMPILING_EMULATOR="$(IFS=';' && echo "${launcher[*]}")"
cmake --build "$build"

ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel "$(nproc)" "${@:2}"
if [[ $target == aarch64 ]]; then
  # That core lacks the instructions for narrow numbers, and this one has them all.
  "${launcher[@]/cortex-a72/max}" "$build/tests/simd_test" -# '[#narrow_test]'
fi
