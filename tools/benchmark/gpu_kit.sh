#!/usr/bin/env bash
# Makes the kit for the GPU benchmark: tools/benchmark/gpu_kit.sh CORPUS FOLDER [flags]. See docs/performance/gpu.md.
set -euo pipefail
source "$(dirname "$0")/environments.sh"

make_environment peers
make_environment zoo
# ONNX Runtime reads this as it is imported.
export ORT_DISABLE_TELEMETRY=1
exec "$cache/peers/bin/python" -m benchmark.gpu_kit --cache "$cache" --zoo "$zoo" "$@"
