#!/usr/bin/env bash
# Renews the models in this folder, and the records of what the real packages do.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
source "$here/../../../tools/benchmark/environments.sh"
make_environment peers
make_environment paddle
make_environment lite "${OARLOCK_PYTHON37:-python3.7}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$cache/paddle/bin/python" -B "$here/make_models.py"
"$cache/peers/bin/python" -B "$here/make_models.py"
"$cache/paddle/bin/python" -B "$here/list_paddle2_members.py" "$here/paddle-2.6.json"
"$cache/peers/bin/python" -B "$here/use_inference.py" "$here/paddle-3.3.json"
"$cache/lite/bin/python" -B "$here/use_lite.py" "$here/paddlelite-2.14.json"
