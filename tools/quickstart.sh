#!/usr/bin/env bash
# Sets up a Debian or Ubuntu machine, builds the programs, and tries them on the bundled model.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/dev/build.sh oarlock_program model-inspect oarlock oarlock_model_parser oarlock_paddle_lite \
  oarlock_paddle_inference oarlock_paddle_inference_c

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}
show build/bin/model-inspect models/digits/digits.nb
show build/bin/oarlock run models/digits/digits.nb --input models/digits/sample.png \
  --mean 0.5 --std 0.5 --labels models/digits/labels.txt
