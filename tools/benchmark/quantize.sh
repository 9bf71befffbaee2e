#!/usr/bin/env bash
# Measures the accuracy that Oarlock's and ONNX Runtime's quantisers keep:
# tools/benchmark/quantize.sh CORPUS [flags]. See docs/performance/quantize-results.md.
set -euo pipefail
source "$(dirname "$0")/environments.sh"

make_environment peers
make_environment zoo
bin=${OARLOCK_BIN:-$root/build/bin}
[[ -v OARLOCK_BIN ]] || "$root/tools/dev/build.sh" oarlock_program >&2
[[ -d $zoo/minilm/model ]] || "$root/tools/zoo/build.sh" minilm >&2

exec "$cache/peers/bin/python" -m benchmark.quantize_main --cache "$cache" --zoo "$zoo" --bin "$bin" "$@"
