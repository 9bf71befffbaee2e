#!/usr/bin/env bash
# Installs in FOLDER what building the Vulkan delegate needs, from conda-forge: bin/glslang, which
# runs on the processor ARCH or else on this machine's; headers/, which holds nothing but Vulkan's
# headers; and their licence, in licenses/.
set -euo pipefail
(($# == 1 || $# == 2)) || { echo "usage: $0 FOLDER [ARCH]" >&2; exit 2; }
source "$(dirname "$0")/environments.sh"
folder=$(realpath --canonicalize-missing "$1")
headers=libvulkan-headers=1.4.341.0

conda_create "$folder" "${2:-$host}" glslang=16.6.0 "$headers"
mkdir -p "$folder"/{headers,licenses/vulkan-headers}
cp -r "$folder"/include/{vulkan,vk_video} "$folder/headers"

# A package's licence stays where it was unpacked.
package=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' \
  "$folder"/conda-meta/libvulkan-headers-*.json)
cp "$package"/info/licenses/LICENSES/* "$folder/licenses/vulkan-headers"
echo "The source is $headers, in the packages of conda-forge." \
  >"$folder/licenses/vulkan-headers/SOURCE"
