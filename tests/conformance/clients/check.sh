#!/usr/bin/env bash
# Runs real client programs on a wheel of Oarlock, with no PaddlePaddle, and compares their results
# with those on PaddlePaddle: tests/conformance/clients/check.sh WHEEL [NAME...] [flags].
# See docs/internals/stand-ins.md.
set -euo pipefail
source "$(dirname "$0")/../../../tools/benchmark/ocr_environments.sh"

if [[ ! -f ${1:-} ]]; then
  echo "usage: $0 WHEEL [NAME...] [--quick] [--paddledetection FOLDER] [--corpus FOLDER]" >&2
  exit 2
fi
prepare_ocr rapidocr "$1"
"$cache/rapidocr/bin/python" -B "$root/tests/conformance/clients/check.py" \
  --cache "$cache" --zoo "$zoo" --work "$work" "${@:2}"
