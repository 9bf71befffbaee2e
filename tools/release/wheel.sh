#!/usr/bin/env bash
# Builds a wheel for any Linux with glibc 2.28, or for Windows, and leaves it in FOLDER. It installs
# what it needs, and keeps that in a cache outside the checkout. docs/guide/installing.md tells more.
set -euo pipefail

usage() {
  cat >&2 <<END
usage: $0 [--arch x86_64|aarch64|windows] [--python 3.10|3.11|3.12|all]... [--sdist] FOLDER
  --arch     Linux's processor, which is this machine's by default; or x86-64 Windows
  --python   the Python; that of python3 by default. The wheel for 3.12 serves all later ones
  --sdist    also leaves the source distribution, from which the wheel is built
END
  exit 2
}

arch=$(uname -m) versions=() keep_sdist=false folder=
while (($#)); do
  case $1:${2-} in
    --arch:x86_64 | --arch:aarch64 | --arch:windows) arch=$2 && shift ;;
    --python:3.1[012]) versions+=("$2") && shift ;;
    --python:all) versions=(3.10 3.11 3.12) && shift ;;
    --sdist:*) keep_sdist=true ;;
    -*) usage ;;
    *) [[ $folder ]] && usage || folder=$1 ;;
  esac
  shift
done
[[ $folder ]] || usage
if ((${#versions[@]} == 0)); then
  [[ $(python3 --version 2>&1) =~ \ (3\.1[01])\. ]] && versions=("${BASH_REMATCH[1]}") || versions=(3.12)
fi

source "$(dirname "$0")/environments.sh"
[[ $arch == x86_64 || $arch == aarch64 || $arch == windows ]] || fail "there is no wheel for $arch"
mkdir -p "$folder"
folder=$(realpath "$folder")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

use_target "$arch"

# Highway silently leaves out an instruction set that it does not trust the compiler with.
check_kernels() {
  local sets=(AVX3 AVX2 SSE4) nm=x86_64-w64-mingw32-nm symbols
  [[ $arch != aarch64 ]] || sets=(NEON NEON_WITHOUT_AES)
  [[ $arch == windows ]] || nm=$toolchain/bin/$arch-conda-linux-gnu-nm
  symbols=$("$nm" --demangle "$1")
  for set in "${sets[@]}"; do
    grep --quiet "oarlock::.*::N_$set::" <<<"$symbols" || fail "the module has no kernels for $set"
  done
}

use_builder "${versions[0]}"
"$builder/bin/python" -m build --quiet --sdist --no-isolation --outdir "$work" "$root"
mkdir "$work/source"
tar --extract --file "$work"/*.tar.gz --directory "$work/source" --strip-components 1
if $keep_sdist; then cp "$work"/*.tar.gz "$folder"; fi

for version in "${versions[@]}"; do
  use_builder "$version"
  use_target_python "$arch" "$version"
  nanobind=$("$builder/bin/python" -m nanobind --cmake_dir)
  python_tag=cp${version/./}
  [[ $version == 3.12 ]] && abi_tag=abi3 || abi_tag=$python_tag
  rm -rf "$work/source/build" "$work/wheel"
  if [[ $arch == windows ]]; then
    platform=win-amd64 platform_tag=win_amd64 suffix=.$python_tag-win_amd64.pyd
    python=(Python_INCLUDE_DIR="$target_python/include"
      Python_LIBRARY="$target_python/libs/python${version/./}.lib"
      Python_SABI_LIBRARY="$target_python/libs/python3.lib")
  else
    platform=linux-$arch platform_tag=manylinux_${glibc/./_}_$arch
    suffix=.cpython-${version/./}-$arch-linux-gnu.so
    python=(Python_INCLUDE_DIR="$target_python/include/python$version")
  fi
  # Paths are the same in each build, so ccache compiles the engine once for all Pythons.
  CCACHE_BASEDIR=$work _PYTHON_HOST_PLATFORM=$platform SETUPTOOLS_EXT_SUFFIX=$suffix \
    "$builder/bin/python" -m build --wheel --no-isolation --outdir "$work/wheel" "$work/source" \
    -Cbuild-dir=build -Cwheel.tags="$python_tag-$abi_tag-$platform_tag" \
    "${definitions[@]/#/-Ccmake.define.}" "${python[@]/#/-Ccmake.define.}" \
    -Ccmake.define.OARLOCK_PRECOMPILE=ON -Ccmake.define.nanobind_DIR="$nanobind" \
    -Ccmake.define.OARLOCK_LICENSES="$libraries/share/licenses" >&2
  module=$(find "$work/source/build/python" -name '_native*.so' -o -name '_native*.pyd')
  check_kernels "$module"
  if [[ $arch == windows ]]; then
    require_system_dlls "$module"
    "$builder/bin/python" "$root/tools/release/audit_wheel.py" "$work"/wheel/*.whl
  else
    audit "$work"/wheel/*.whl
  fi
  cp "$work"/wheel/*.whl "$folder"
done
