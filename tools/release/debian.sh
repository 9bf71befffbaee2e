# Sets the array `apt` to an apt-get for Debian 13's packages, of the kind that $1 names: deb or
# deb-src. It keeps its state in the folder `work`, and leaves the machine's alone. It asks the Debian
# mirror that this machine uses; on another distribution, set OARLOCK_DEBIAN_MIRROR to the address
# of one. Scripts source this file.
suite=trixie

fail() { echo "error: $*" >&2; exit 1; }

# Before the first `apt-get update`, apt knows only what its list of sources says.
own_mirror() {
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian'
  source /etc/os-release
  [[ $ID != debian ]] || apt-get indextargets --format '$(REPO_URI)' --no-release-info \
    "Release: $VERSION_CODENAME" 'Component: main'
}

"$(dirname "${BASH_SOURCE[0]}")/../dev/install_packages.sh" dpkg-dev debian-archive-keyring
mirror=${OARLOCK_DEBIAN_MIRROR:-$(own_mirror | sed -n 1p)}
[[ $mirror ]] || fail "apt uses no Debian mirror here; set OARLOCK_DEBIAN_MIRROR to one"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial"
echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
  >"$work/sources.list"
apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-
  -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)"
  -o Acquire::Retries=3)
"${apt[@]}" update --error-on=any
