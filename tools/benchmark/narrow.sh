#!/usr/bin/env bash
# Measures int8 and bfloat16: tools/benchmark/narrow.sh CORPUS [flags]. See docs/guide/precision.md.
set -euo pipefail
source "$(dirname "$0")/environments.sh"

make_environment peers
bin=${OARLOCK_BIN:-$root/build/bin}
[[ -v OARLOCK_BIN ]] || "$root/tools/dev/build.sh" benchmark_worker oarlock_program >&2

exec "$cache/peers/bin/python" -m benchmark.narrow_main --cache "$cache" --bin "$bin" "$@"
