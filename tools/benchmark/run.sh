#!/usr/bin/env bash
# Measures Oarlock beside other engines: tools/benchmark/run.sh CORPUS [flags]. See docs/performance/benchmark.md.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
cache=${OARLOCK_BENCHMARK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/oarlock/benchmark}

# Makes the virtual environment $1 with the interpreter $2, unless it is up to date.
make_environment() {
  local folder=$cache/$1 wanted=$root/tools/benchmark/requirements/$1.txt
  cmp --silent "$wanted" "$folder/requirements.txt" && return
  echo "Installing the environment '$1' in $cache" >&2
  "$2" -m venv "$folder" &&
    "$folder/bin/pip" install --quiet --disable-pip-version-check --requirement "$wanted" >&2 &&
    cp "$wanted" "$folder/requirements.txt"
}

make_environment peers "${OARLOCK_PYTHON:-python3}"
make_environment paddle "${OARLOCK_PYTHON:-python3}" ||
  echo "Paddle Inference is left out: set OARLOCK_PYTHON to a Python 3.11 or 3.12." >&2
make_environment lite "${OARLOCK_PYTHON37:-python3.7}" ||
  echo "Paddle-Lite is left out: set OARLOCK_PYTHON37 to a Python 3.7." >&2
"$root/tools/dev/build.sh" benchmark_worker >&2

PYTHONPATH=$root/tools exec "$cache/peers/bin/python" -m benchmark \
  --cache "$cache" --worker "$root/build/bin/benchmark_worker" "$@"
