#!/usr/bin/env bash
# tools/dev/fuzz.sh [SECONDS [TARGET...]]: builds the libFuzzer targets under
# AddressSanitizer and UndefinedBehaviorSanitizer and runs each for SECONDS, 600 by default.
# Corpora and findings stay in build-address/.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-600}
targets=("${@:2}")
if ((${#targets[@]} == 0)); then targets=(nb pb pir graph commands npy archive recipe); fi
folder=build-address

tools/dev/build_instrumented.sh address make_seeds "${targets[@]/%/_fuzzer}"

$folder/bin/make_seeds $folder/corpus
mkdir -p $folder/corpus/{npy,archive,recipe} $folder/findings
cp models/*/*.npy $folder/corpus/npy/
cp tests/data/recipes/*.{yml,png} tests/data/pictures/*.* $folder/corpus/recipe/
cp tests/data/recipes/classes-crop.npz $folder/corpus/archive/
for ending in tar tar.gz; do tar -caf $folder/corpus/archive/seed.$ending -C models digits/labels.txt; done

status=0
for target in "${targets[@]}"; do
  "$folder/bin/${target}_fuzzer" "$folder/corpus/$target" -max_total_time="$seconds" \
    -timeout=25 -malloc_limit_mb=512 -max_len=262144 -print_final_stats=1 \
    -artifact_prefix="$folder/findings/$target-" || status=1
done
exit $status
