#!/usr/bin/env bash
# Measures Oarlock beside other engines on the zoo: tools/benchmark/zoo.sh [NAME...] [flags]. See docs/performance/zoo.md.
set -euo pipefail
source "$(dirname "$0")/environments.sh"

make_environment peers
make_environment zoo
bin=${OARLOCK_BIN:-$root/build/bin}
[[ -v OARLOCK_BIN ]] || "$root/tools/dev/build.sh" benchmark_worker oarlock_program >&2

exec "$cache/peers/bin/python" -m benchmark.zoo_main --cache "$cache" --zoo "$zoo" --bin "$bin" "$@"
