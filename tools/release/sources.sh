#!/usr/bin/env bash
# Downloads the sources that sources.txt pins, checks them, and unpacks each into FOLDER/PACKAGE.
# It needs apt, whose state it leaves alone. It asks the Debian mirror that this machine uses; on
# another distribution, set OARLOCK_DEBIAN_MIRROR to the address of one.
set -euo pipefail
(($# == 1)) || { echo "usage: $0 FOLDER" >&2; exit 2; }
here=$(realpath "$(dirname "$0")")
folder=$(realpath --canonicalize-missing "$1")
suite=trixie

fail() { echo "error: $*" >&2; exit 1; }

# Before the first `apt-get update`, apt knows only what its list of sources says.
own_mirror() {
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian'
  source /etc/os-release
  [[ $ID != debian ]] || apt-get indextargets --format '$(REPO_URI)' --no-release-info \
    "Release: $VERSION_CODENAME" 'Component: main'
}

"$here/../dev/install_packages.sh" dpkg-dev debian-archive-keyring
mirror=${OARLOCK_DEBIAN_MIRROR:-$(own_mirror | sed -n 1p)}
[[ $mirror ]] || fail "apt uses no Debian mirror here; set OARLOCK_DEBIAN_MIRROR to one"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$folder"
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
  >"$work/sources.list"
apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-
  -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)"
  -o Acquire::Retries=3)
"${apt[@]}" update --error-on=any

cd "$work"
while read -r package kind hash licences; do
  echo "Fetching $package" >&2
  parts=()
  [[ $kind == patched ]] || parts=(--tar-only)
  "${apt[@]}" source --download-only --only-source "${parts[@]}" "$package" >/dev/null
  archive=$(find . -maxdepth 1 -name "${package}_*.orig.tar.*" ! -name '*.asc' -printf %f)
  sha256sum --check --status <<<"$hash  $archive" ||
    fail "$archive does not have the hash that tools/release/sources.txt pins"

  source=$folder/$package
  rm -rf "$source"
  if [[ $kind == patched ]]; then
    dpkg-source --no-check --no-copy --extract "$package"_*.dsc "$source" >/dev/null
    origin=$(basename "$package"_*.dsc .dsc)
  else
    mkdir "$source"
    tar --extract --no-same-owner --file "$archive" --directory "$source" --strip-components 1
    origin=$archive
  fi

  notices=$folder/licenses/$package
  mkdir -p "$notices"
  for licence in $licences; do cp "$source/$licence" "$notices"; done
  echo "The source is $origin, in the source packages of Debian $suite." >"$notices/SOURCE"
done < <(grep -v '^#' "$here/sources.txt")
