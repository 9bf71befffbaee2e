#!/usr/bin/env bash
# tools/dev/sanitize.sh [address|thread [CTEST_ARGUMENT...]]: runs the tests under AddressSanitizer and
# UndefinedBehaviorSanitizer, or under ThreadSanitizer.
# tools/dev/sanitize.sh quick: runs the slice of `address` that reaches the most kernels for the time.
set -euo pipefail
cd "$(dirname "$0")/../.."

kind=${1:-address}
if [[ $kind == quick ]]; then
  tools/dev/build_instrumented.sh quick conformance_test simd_test
  build-quick/tests/conformance_test &
  build-quick/tests/simd_test '~[large]' || { wait; exit 1; }
  wait $!
else
  tools/dev/build_instrumented.sh "$kind" all
  ctest --test-dir "build-$kind" --output-on-failure --no-tests=error --parallel "$(nproc)" "${@:2}"
fi
