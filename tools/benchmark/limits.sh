#!/usr/bin/env bash
# Holds each step of the ten networks against the machine's limits: tools/benchmark/limits.sh CORPUS
# [flags]. See docs/performance/benchmark.md.
set -euo pipefail
source "$(dirname "$0")/environments.sh"

make_environment peers
bin=${OARLOCK_BIN:-$root/build/bin}
[[ -v OARLOCK_BIN ]] || "$root/tools/dev/build.sh" benchmark_worker oarlock_program >&2

exec "$cache/peers/bin/python" -m benchmark.limits_main --cache "$cache" --bin "$bin" "$@"
