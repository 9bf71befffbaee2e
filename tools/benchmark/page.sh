#!/usr/bin/env bash
# Times a page through PaddleOCR on a wheel of Oarlock and on other engines:
# tools/benchmark/page.sh WHEEL [flags]. See docs/performance/page.md.
set -euo pipefail
source "$(dirname "$0")/ocr_environments.sh"

if [[ ! -f ${1:-} ]]; then
  echo "usage: $0 WHEEL [--threads N...] [--rounds N] [--engines NAME...] [--output PREFIX]" >&2
  exit 2
fi
make_environment peers
prepare_ocr paddleocr3 "$1"
"$cache/paddleocr3/bin/python" -B -m benchmark.page_main --cache "$cache" --work "$work" "${@:2}"
