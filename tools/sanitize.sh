#!/usr/bin/env bash
# Builds everything under AddressSanitizer and UndefinedBehaviorSanitizer, in build-fuzz/, and runs
# the tests. Arguments go to ctest. It needs clang-22 and libclang-rt-22-dev.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/build_sanitized.sh all
ctest --test-dir build-fuzz --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
