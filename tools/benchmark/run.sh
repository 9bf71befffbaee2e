#!/usr/bin/env bash
# Measures Oarlock beside other engines: tools/benchmark/run.sh CORPUS [flags]. See docs/performance/benchmark.md.
set -euo pipefail
source "$(dirname "$0")/environments.sh"

make_environment peers
make_environment paddle ||
  echo "Paddle Inference is left out: set OARLOCK_PYTHON to a Python 3.11 or 3.12." >&2
make_environment lite "${OARLOCK_PYTHON37:-python3.7}" ||
  echo "Paddle-Lite is left out: set OARLOCK_PYTHON37 to a Python 3.7." >&2
PIP_NO_DEPS=1 make_environment ncnn || echo "ncnn is left out." >&2
"$root/tools/dev/build.sh" benchmark_worker >&2

exec "$cache/peers/bin/python" -m benchmark \
  --cache "$cache" --worker "$root/build/bin/benchmark_worker" "$@"
