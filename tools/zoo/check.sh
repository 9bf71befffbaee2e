#!/usr/bin/env bash
# Holds Oarlock to the zoo's recorded results: tools/zoo/check.sh [NAME...] [flags]. See docs/performance/zoo.md.
set -euo pipefail
source "$(dirname "$0")/../benchmark/environments.sh"

make_environment zoo
exec "$cache/zoo/bin/python" -m zoo.check --zoo "$zoo" --bin "$root/build/bin" "$@"
