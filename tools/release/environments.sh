# The cache of toolchains, libraries and Pythons that the release scripts share. They source it.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${OARLOCK_RELEASE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/oarlock/release}
mkdir -p "$cache"
cache=$(realpath "$cache")
host=$(uname -m)
glibc=2.28
emscripten=emscripten=4.0.9 binaryen=binaryen=121 zig=ziglang==0.15.2
# Nothing of the user's own Python reaches the cache's.
unset PYTHONHOME PYTHONPATH
export PYTHONNOUSERSITE=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

fail() {
  echo "error: $*" >&2
  exit 1
}

# Prints conda's name for the target $1.
conda_platform() { [[ $1 == windows ]] && echo win-64 || echo "linux-${1/x86_64/64}"; }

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
  command -v micromamba >/dev/null ||
    fail "some compilers and tools come from conda-forge; install micromamba to fetch them"
  CONDA_OVERRIDE_GLIBC=$glibc CONDA_OVERRIDE_WIN=10 \
    micromamba create --quiet --yes --no-pyc --prefix "$1" \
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

# Sets `toolchain` to a folder with Emscripten, and exports what its compilers and cmake/wasm.cmake read.
use_emscripten() {
  toolchain=$cache/toolchain-wasm
  cached toolchain-wasm "$emscripten" conda_create "$toolchain" "$host" "$emscripten"
  # The one that comes with Emscripten is too old for its optimised builds.
  cached binaryen "$binaryen" conda_create "$cache/binaryen" "$host" "$binaryen"
  export OARLOCK_EMSCRIPTEN=$toolchain/lib/${emscripten/=/-} EM_BINARYEN_ROOT=$cache/binaryen
  export EMSDK_PYTHON=$toolchain/bin/python3
}

make_zig() {
  python3 -m venv "$toolchain"
  "$toolchain/bin/pip" install --quiet --no-compile "$zig"
  local program tool target
  program=$(echo "$toolchain"/lib/python*/site-packages/ziglang/zig)
  for tool in cc c++ ar ranlib; do
    # Zig would add a sanitizer to the sources that are not optimised.
    [[ $tool == c* ]] && target="-target aarch64-macos.13.3 -g0 -fno-sanitize=undefined" || target=
    printf '#!/bin/sh\nexec %q %s "$@"\n' "$program" "$tool $target" >"$toolchain/bin/zig-$tool"
    chmod +x "$toolchain/bin/zig-$tool"
  done
}

# Sets `toolchain` to a folder with Zig's C and C++ compilers for macOS.
use_zig() {
  toolchain=$cache/toolchain-macos
  cached toolchain-macos "$zig" make_zig
  export ZIG_GLOBAL_CACHE_DIR=$toolchain/cache ZIG_LOCAL_CACHE_DIR=$toolchain/cache
}

# Its arguments are the name of the compiler's run-time library and the files with its licence.
make_libraries() {
  "$root/tools/release/libraries.sh" "$cache/sources" "$libraries"
  install -D --mode 644 --target-directory "$libraries/share/licenses/$1" "${@:2}"
  cp -r "$vulkan/licenses" "$libraries/share"
  [[ $OARLOCK_TARGET != windows ]] ||
    install -D --mode 644 -t "$libraries/share/licenses/mingw-w64" /usr/share/doc/mingw-w64-common/copyright
}

# Has CMake compile for the target $1. Sets `libraries` to a folder with the static libraries for it,
# and the array `definitions` to what Oarlock's own configuration then needs.
use_target() {
  local release=$root/tools/release file=$1 compiler notices
  toolchain=
  "$root/tools/dev/install_packages.sh" ccache
  case $1 in
    x86_64 | aarch64)
      file=manylinux
      use_toolchain "$1"
      notices=(libstdc++ "$toolchain"/share/licenses/gcc/*)
      ;;
    windows | armv7)
      [[ $1 == windows ]] && compiler=g++-mingw-w64-x86-64-posix || compiler=g++-arm-linux-gnueabihf
      "$root/tools/dev/install_packages.sh" "$compiler"
      notices=(libstdc++ "/usr/share/doc/$compiler/copyright")
      compiler=$(dpkg-query --show "$compiler")
      ;;
    wasm)
      use_emscripten
      notices=(emscripten "$OARLOCK_EMSCRIPTEN"/{LICENSE,system/lib/{libcxx/LICENSE.TXT,libc/musl/COPYRIGHT}})
      ;;
    macos)
      use_zig
      notices=(libc++ "$toolchain"/lib/python*/site-packages/ziglang/lib/libcxx/LICENSE.TXT)
      ;;
    *) fail "there is no target $1" ;;
  esac
  [[ -z $toolchain ]] || compiler=$(<"$toolchain/.made-from")

  libraries=$cache/libraries-$1 vulkan=$cache/vulkan
  # Flags such as -march=native would tie the result to this machine.
  unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH CMAKE_PREFIX_PATH
  export OARLOCK_TARGET=$1 OARLOCK_TOOLCHAIN=$toolchain OARLOCK_LIBRARIES=$libraries
  export CMAKE_TOOLCHAIN_FILE=$root/cmake/$file.cmake CMAKE_GENERATOR=Ninja
  export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
  export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
  cached vulkan "$(<"$release/vulkan.sh")" "$release/vulkan.sh" "$vulkan"
  cached sources "$(cat "$release"/sources.{sh,txt})" "$release/sources.sh" "$cache/sources"
  cached "libraries-$1" "$compiler $(cat "$release/libraries.sh" "$cache/sources/.made-from" \
    "$cache"/{sources,vulkan}/licenses/*/SOURCE)" make_libraries "${notices[@]}"
  local has_vulkan=ON
  [[ $1 != @(armv7|wasm|macos) ]] || has_vulkan=OFF
  definitions=(FLATC_EXECUTABLE="$libraries/bin/flatc" OARLOCK_XNNPACK=OFF OARLOCK_VULKAN="$has_vulkan"
    OARLOCK_GLSLANG="$vulkan/bin/glslang" OARLOCK_VULKAN_INCLUDE_DIR="$vulkan/headers")
}

# Sets `target_python` to a folder with the bare Python $2 for the processor $1.
use_target_python() {
  local packages=("python=$2")
  [[ $1 == windows ]] || packages+=(libgcc libstdcxx)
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

# Has `wine` run programs in a Windows of its own. One server stays up, since its start is slow.
use_wine() {
  "$root/tools/dev/install_packages.sh" wine wine64
  # The locale tells Wine how this machine's file names are encoded.
  export WINEPREFIX=$cache/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  mkdir -p "$WINEPREFIX"
  wineserver --persistent || true # It fails if one is running.
  WINEDLLOVERRIDES=mscoree,mshtml= wine wineboot &>/dev/null
  has_wine=true
}
has_wine=false
stop_wine() { ! $has_wine || wineserver --kill; }

# Debian 12's QEMU ends a forked process that starts a thread. Debian 13's needs no other package.
make_qemu() (
  source "$root/tools/release/debian.sh" deb
  cd "$work"
  "${apt[@]}" download "qemu-user/$suite"
  dpkg-deb --extract qemu-user_*.deb all
  install -D --target-directory "$cache/qemu" all/usr/bin/qemu-{arm,aarch64}
)

# Sets the array `launcher` to the command that runs a program of the target $1 on this machine.
# It needs use_target first. The emulated cores are those of the Raspberry Pi 2 and 4.
use_launcher() {
  [[ $1 != a* ]] || cached qemu "Debian 13" make_qemu
  case $1 in
    armv7) launcher=("$cache/qemu/qemu-arm" -cpu cortex-a7 -L /usr/arm-linux-gnueabihf) ;;
    aarch64)
      launcher=("$cache/qemu/qemu-aarch64" -cpu cortex-a72 -L "$sysroot"
        -E "LD_LIBRARY_PATH=$sysroot/lib64:$(echo "$toolchain"/lib/gcc/aarch64-*/*)")
      ;;
    windows) use_wine && launcher=(wine) ;;
    wasm) launcher=("$(command -v node || echo "$toolchain/bin/node")") ;;
    *) fail "nothing here can run a program for $1" ;;
  esac
}

# Sets `checker` to a virtual environment for the checks that are written in Python.
use_checker() {
  checker=$cache/checker
  local packages=(numpy pytest playwright)
  make_checker() {
    python3 -m venv "$checker"
    "$checker/bin/pip" install --quiet --no-compile "${packages[@]}"
  }
  cached checker "$(python3 --version) ${packages[*]}" make_checker
}

stage() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# Refuses Windows binaries that need a DLL other than Windows' own, Python's or Oarlock's.
require_system_dlls() {
  local needed
  needed=$(x86_64-w64-mingw32-objdump -p "$@" | sed -n 's/.*DLL Name: //p' | sort -u)
  ! grep -ivE '^(kernel32|msvcrt|advapi32|shell32|user32|python3[0-9]*|liboarlock.*)\.dll$' <<<"$needed" ||
    fail "these DLLs are needed, and Windows lacks them"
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
