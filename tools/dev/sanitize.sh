#!/usr/bin/env bash
# tools/dev/sanitize.sh [address|thread [CTEST_ARGUMENT...]]: runs the tests under AddressSanitizer and
# UndefinedBehaviorSanitizer, or under ThreadSanitizer.
set -euo pipefail
cd "$(dirname "$0")/../.."

kind=${1:-address}
tools/dev/build_instrumented.sh "$kind" all
ctest --test-dir "build-$kind" --output-on-failure --no-tests=error --parallel "$(nproc)" "${@:2}"
