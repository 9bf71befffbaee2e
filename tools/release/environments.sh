# The cache of toolchains, libraries and Pythons that the release scripts share. They source it.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${OARLOCK_RELEASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/oarlock/release}
mkdir -p "$cache"
cache=$(realpath "$cache")
host=$(uname -m)
glibc=2.28
# Nothing of the user's own Python reaches the cache's.
unset PYTHONHOME PYTHONPATH
export PYTHONNOUSERSITE=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

fail() {
  echo "error: $*" >&2
  exit 1
}

command -v micromamba >/dev/null ||
  fail "the compilers and Pythons come from conda-forge; install micromamba to fetch them"

# Prints conda's name for the processor $1.
conda_platform() { echo "linux-${1/x86_64/64}"; }

# Has the command that follows fill the cache's folder $1, unless it did so for the same text $2.
cached() {
  local folder=$cache/$1 lock
  exec {lock}>"$folder.lock"
  flock "$lock"
  if [[ ! -f $folder/.made-from || $(<"$folder/.made-from") != "$2" ]]; then
    echo "Making $folder" >&2
    rm -rf "$folder"
    "${@:3}"
    echo "$2" >"$folder/.made-from"
  fi
  exec {lock}>&-
}

# Installs in the folder $1, for the processor $2, the conda-forge packages that follow.
conda_create() {
  CONDA_OVERRIDE_GLIBC=$glibc micromamba create --quiet --yes --no-pyc --prefix "$1" \
    --override-channels --channel conda-forge --platform "$(conda_platform "$2")" "${@:3}" >&2
}

# Sets `toolchain` to a folder with g++ and glibc for the processor $1, and `sysroot` to the latter.
use_toolchain() {
  local platform
  platform=$(conda_platform "$1")
  local packages=("gxx_impl_$platform=14.3" "sysroot_$platform=$glibc")
  toolchain=$cache/toolchain-$1
  sysroot=$toolchain/$1-conda-linux-gnu/sysroot
  cached "toolchain-$1" "${packages[*]}" conda_create "$toolchain" "$host" "${packages[@]}"
}

# Sets `target_python` to a folder with the bare Python $2 for the processor $1.
use_target_python() {
  local packages=("python=$2" libgcc libstdcxx)
  target_python=$cache/python-$2-$1
  cached "python-$2-$1" "${packages[*]}" conda_create "$target_python" "$1" "${packages[@]}"
}

make_builder() {
  use_target_python "$host" "$1"
  "$target_python/bin/python" -m venv "$builder"
  for list in "$root"/tools/release/requirements/*.txt; do
    "$builder/bin/pip" install --quiet --no-compile --requirement "$list" >&2
  done
}

# Sets `builder` to a virtual environment of Python $1 with the tools that make wheels.
use_builder() {
  builder=$cache/builder-$1
  cached "builder-$1" "$(cat "$root"/tools/release/requirements/*.txt)" make_builder "$1"
}

# Refuses the wheel $1 unless it deserves its manylinux tag, and passes audit_wheel.py.
audit() {
  local report
  report=$("$builder/bin/auditwheel" show "$1" | tr '\n' ' ')
  [[ $report =~ following\ platform\ tag:\ +\"(manylinux_2_([0-9]+)_[a-z0-9_]+)\" ]] &&
    ((BASH_REMATCH[2] <= ${glibc#2.})) || fail "auditwheel says: $report"
  echo "auditwheel finds it consistent with ${BASH_REMATCH[1]}"
  "$builder/bin/python" "$root/tools/release/audit_wheel.py" "$1"
}
