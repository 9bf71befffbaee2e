#!/usr/bin/env bash
# Installs those of the Debian or Ubuntu packages that the build needs, and of the packages named as
# arguments, that are missing. Run it as root or as a user who may use sudo.
set -euo pipefail

needed=(
  g++ cmake ninja-build pkg-config
  flatbuffers-compiler libflatbuffers-dev libprotozero-dev
  libfmt-dev libspdlog-dev libhwy-dev nlohmann-json3-dev libcli11-dev libstb-dev libeigen3-dev
  libarchive-dev zlib1g-dev libyaml-cpp-dev libwebp-dev libtiff-dev libxxhash-dev
  libvulkan-dev glslang-tools
  "$@"
)
# The XNNPACK delegate is optional, and not every release has these.
optional=(libxnnpack-dev libpthreadpool-dev)

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing was installed: see docs/guide/installing.md." >&2
  exit 0
fi

installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]; }
available() { [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]; }
apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@")
  if ((EUID == 0)); then "${command[@]}"; else sudo "${command[@]}"; fi
}

missing=()
for package in "${needed[@]}"; do
  installed "$package" || missing+=("$package")
done
if ((${#missing[@]} == 0)) && { installed libcatch2-dev || installed catch2; }; then exit 0; fi

# One unreachable source of other software should not stop the rest.
apt_get update || echo "Some package lists could not be updated; going on with the others." >&2
if available libcatch2-dev; then missing+=(libcatch2-dev); else missing+=(catch2); fi
for package in "${optional[@]}"; do
  if ! installed "$package" && available "$package"; then missing+=("$package"); fi
done
echo "Installing ${missing[*]}" >&2
apt_get install --yes --no-install-recommends "${missing[@]}" >&2
