#!/usr/bin/env bash
# Downloads the sources that sources.txt pins, checks them, and unpacks each into FOLDER/PACKAGE.
# It needs apt; see debian.sh.
set -euo pipefail
(($# == 1)) || { echo "usage: $0 FOLDER" >&2; exit 2; }
here=$(realpath "$(dirname "$0")")
folder=$(realpath --canonicalize-missing "$1")
source "$here/debian.sh" deb-src

mkdir -p "$folder"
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
