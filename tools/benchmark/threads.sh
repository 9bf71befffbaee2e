#!/usr/bin/env bash
# Measures scaling and throughput: tools/benchmark/threads.sh CORPUS [flags]. See docs/performance/threads.md.
set -euo pipefail
source "$(dirname "$0")/environments.sh"

make_environment peers
"$root/tools/dev/build.sh" benchmark_worker >&2

exec "$cache/peers/bin/python" -m benchmark.threads_main \
  --cache "$cache" --worker "$root/build/bin/benchmark_worker" "$@"
