#!/usr/bin/env bash
# tools/dev/check_vulkan.sh [quick]: runs the Vulkan delegate's tests and the corpus in ../shared under
# the validation layers, which must stay silent. It needs a finished build in build/, and installs
# the layers and a software driver. docs/internals/vulkan.md tells how to use another driver.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools/dev/install_packages.sh mesa-vulkan-drivers vulkan-validationlayers python3-numpy

tests=() models=(--group first) more=true
if [[ ${1-} == quick ]]; then
  tests=('[quick]') models=(ppocr-cls-v2-pb mtcnn-pnet-pb) more=false
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Each process starts the layers' own log anew, so a wrapper gathers what they print.
mkdir "$work/bin"
ln -s "$PWD/build/bin/model-inspect" "$work/bin"
cat >"$work/bin/oarlock" <<END
#!/bin/bash
set -o pipefail
{ "$PWD/build/bin/oarlock" "\$@" 2>&1 >&3 | tee -a "$work/log" >&2; } 3>&1 | tee -a "$work/log"
END
chmod +x "$work/bin/oarlock"
export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
export VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$work}

fail() { echo "$1" >&2 && exit 1; }
[[ $(build/tests/vulkan_test '[hazard]') == *SYNC-HAZARD* ]] ||
  fail "The validation layers missed a race that was made for them."

build/tests/vulkan_test "${tests[@]}" | tee "$work/log"
corpus() {
  /usr/bin/python3 ../shared/tools/check_corpus.py --bin "$work/bin" "$@" -- --use_vulkan=true |
    grep -v '^ok '
}
corpus "${models[@]}"
if $more; then corpus --group more; fi
! grep -E 'Validation (Error|Warning)|runs on the CPU' "$work/log" ||
  fail "The validation layers spoke, or a model fell back to the CPU."

warnings=$(VK_ICD_FILENAMES=$work/none VK_DRIVER_FILES=$work/none build/bin/oarlock bench \
  ../shared/corpus/models/mtcnn-pnet-pb --input_shape 1,3,24,24 --use_vulkan=true 2>&1 >/dev/null)
[[ $(grep -c 'so the model runs on the CPU' <<<"$warnings") == 1 ]] ||
  fail "Without a driver there was not one warning: $warnings"
echo "The validation layers were silent."
