#!/usr/bin/env bash
# tools/dev/build_instrumented.sh address|quick|thread|coverage TARGET...: installs clang 22 and
# builds with it into a folder named for the kind of build, such as build-address/.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Instrumenting the unrolled vector loops would take most of the build's time.
flags="-gline-tables-only -DOARLOCK_UNROLL="
case $1 in
  address)
    flags+=" -O1 -fsanitize=fuzzer-no-link"
    options=("-DOARLOCK_SANITIZE=address,undefined" -DOARLOCK_BUILD_FUZZERS=ON -DOARLOCK_PRECOMPILE=ON)
    ;;
  quick)
    # The same sanitizers in the least time: no optimisation, no line numbers, and the vector
    # kernels for this processor alone.
    flags="-O0 -march=native -ffp-contract=off -DHWY_COMPILE_ONLY_STATIC -DOARLOCK_UNROLL= -w"
    options=("-DOARLOCK_SANITIZE=address,undefined" -DOARLOCK_PRECOMPILE=ON -DOARLOCK_XNNPACK=OFF)
    ;;
  thread)
    flags+=" -O1"
    # That runtime only defines operator new, as the tests do.
    options=(-DOARLOCK_SANITIZE=thread -DCMAKE_EXE_LINKER_FLAGS=-fno-sanitize-link-c++-runtime)
    ;;
  coverage)
    flags+=" -fprofile-instr-generate -fcoverage-mapping"
    options=()
    ;;
  *)
    echo "The kind of build is address, quick, thread or coverage, not $1." >&2
    exit 2
    ;;
esac

tools/dev/install_packages.sh clang-22 libclang-rt-22-dev llvm-22
CC=clang-22 CXX=clang++-22 cmake -S . -B "build-$1" -G Ninja --log-level=WARNING \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="$flags" "${options[@]}"
cmake --build "build-$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:2}"
