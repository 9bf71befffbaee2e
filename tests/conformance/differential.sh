#!/usr/bin/env bash
# Compares Oarlock with PaddlePaddle on seeded cases. See docs/internals/testing.md, or pass --help.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Unless the variable $1 names an interpreter, points it at one that has the remaining packages.
provide() {
  local variable=$1 folder=$PWD/build-python/${1,,}
  shift
  [[ -n ${!variable:-} ]] && return
  if [[ ! -f $folder/complete ]]; then
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet "$@"
    touch "$folder/complete"
  fi
  export "$variable=$folder/bin/python"
}

provide OARLOCK_PADDLE2_PYTHON paddlepaddle==2.6.2 'numpy<2' setuptools
provide OARLOCK_PADDLE3_PYTHON paddlepaddle==3.3.1 setuptools
provide OARLOCK_PADDLE30_PYTHON paddlepaddle==3.0.0 setuptools

PYTHONPATH=$PWD/tests/conformance exec python3 -m differential "$@"
