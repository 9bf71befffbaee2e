#!/usr/bin/env bash
# Times the step from pixels to an input, on a wheel of Oarlock and on OpenCV with NumPy:
# tools/benchmark/pictures.sh WHEEL CORPUS [--rounds N]. See docs/guide/pictures.md.
set -euo pipefail
source "$(dirname "$0")/ocr_environments.sh"

if [[ ! -f ${1:-} || ! -d ${2:-} ]]; then
  echo "usage: $0 WHEEL CORPUS [--rounds N]" >&2
  exit 2
fi
make_environment pictures
unpack pictures "$work/oarlock" "$1"
PYTHONPATH+=:$work/oarlock "$cache/pictures/bin/python" -B -m benchmark.pictures_main \
  --cache "$cache" "${@:2}"
