#!/usr/bin/env bash
# tools/build_sanitized.sh TARGET...: builds in build-fuzz/, which sanitize.sh and fuzz.sh share.
set -euo pipefail
cd "$(dirname "$0")/.."

# Instrumenting the unrolled vector loops would take most of the build's time.
flags="-O1 -gline-tables-only -fsanitize=fuzzer-no-link -DOARLOCK_UNROLL="
CC=${CC:-clang-22} CXX=${CXX:-clang++-22} cmake -S . -B build-fuzz -G Ninja \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="$flags" \
  -DOARLOCK_SANITIZE=address,undefined -DOARLOCK_BUILD_FUZZERS=ON
cmake --build build-fuzz --parallel "$(nproc)" --target "$@"
