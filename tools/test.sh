#!/usr/bin/env bash
# Sets up a Debian or Ubuntu machine, builds everything and runs the tests. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/dev/build.sh
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
