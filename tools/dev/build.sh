#!/usr/bin/env bash
# Installs what is missing and builds the targets named as arguments, or all, into build/.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools/dev/install_packages.sh
# A tree that was configured by hand keeps its generator and options.
if [[ ! -f build/build.ninja && ! -f build/Makefile ]]; then cmake -S . -B build -G Ninja; fi
cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}"
