#!/usr/bin/env bash
# Prints the share of the library's lines that the ordinary tests run, and fails if it is too low.
# build-coverage/html/ then shows the lines.
set -euo pipefail
cd "$(dirname "$0")/../.."

folder=$PWD/build-coverage
tools/dev/build_instrumented.sh coverage all
rm -rf "$folder/profiles"
LLVM_PROFILE_FILE=$folder/profiles/%m.profraw \
  ctest --test-dir "$folder" --output-on-failure --no-tests=error --parallel "$(nproc)"
llvm-profdata-22 merge --sparse "$folder"/profiles/*.profraw -o "$folder/tests.profdata"

measured=("--instr-profile=$folder/tests.profdata")
for program in "$folder"/tests/*_test; do measured+=(--object "$program"); done
llvm-cov-22 show "${measured[@]}" --format=html --output-dir="$folder/html" --sources model_parser lite

status=0
for layer in model_parser:95 lite:90; do
  llvm-cov-22 report "${measured[@]}" --sources "${layer%:*}" |
    awk -v name="${layer%:*}" -v least="${layer#*:}" '
      $1 == "TOTAL" { lines = $8; run = $8 - $9 }
      END {
        printf "%s/: %d of %d lines, %.1f%% (at least %d%%)\n", name, run, lines, 100 * run / lines, least
        exit 100 * run < least * lines
      }' || status=1
done
exit $status
