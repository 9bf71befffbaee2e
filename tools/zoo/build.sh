#!/usr/bin/env bash
# Builds the zoo's models: tools/zoo/build.sh [NAME...] [flags]. See docs/performance/zoo.md.
set -euo pipefail
source "$(dirname "$0")/../benchmark/environments.sh"

make_environment zoo
exec "$cache/zoo/bin/python" -m zoo.build --zoo "$zoo" --corpus "$root/../shared/corpus" "$@"
