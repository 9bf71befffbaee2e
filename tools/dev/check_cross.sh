#!/usr/bin/env bash
# Has the compilers for Windows and for 32-bit ARM check the sources that are likeliest to break
# there. It makes no code and runs none; tools/release/check.sh does that.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools/dev/install_packages.sh g++-mingw-w64-x86-64-posix g++-arm-linux-gnueabihf
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The libraries' headers are the same for every target, unlike the rest of /usr/include.
mkdir "$work/libraries"
ln -s /usr/include/{fmt,hwy,webp,stb/*,eigen3/*,archive.h,archive_entry.h,zlib.h,zconf.h} "$work/libraries"

# Checks the sources on standard input with the compiler and the flags that are given.
check() {
  local folder
  folder=$(mktemp -d -p "$work")
  local command=("$@" -std=c++20 -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi
    -Werror -I. -Iinclude -isystem "$work/libraries" -DOARLOCK_VERSION='""')
  printf '#include <%s>\n' filesystem cmake/precompiled.h >"$folder/common.h"
  "${command[@]}" -x c++-header "$folder/common.h"
  sort -u | tee "$folder/sources" | xargs -n 1 "${command[@]}" -include "$folder/common.h" -fsyntax-only
  echo "$1 accepts $(wc -l <"$folder/sources") sources"
}
platform=model_parser/platform
sources_with() { git grep -lE "$1" -- {model_parser,lite,tools/cli}/'*.cc' ":!$platform"; }

# On Windows a path is wide, and on ARMv7 std::ssize() is narrower than int64_t.
{ ls $platform/{,windows/}*.cc && sources_with 'filesystem|\bPath\b|PerThread'; } |
  check x86_64-w64-mingw32-g++-posix -DNOMINMAX -DWIN32_LEAN_AND_MEAN -DOARLOCK_BUILDING_DLL &
windows=$!
status=0
{ ls $platform/{,posix/}*.cc && sources_with 'std::(min|max|clamp)\b.*ssize|ptrdiff_t|PTRDIFF_MAX'; } |
  grep -vE 'flat_reader|/(kernels|vulkan|xnnpack)/' |
  check arm-linux-gnueabihf-g++ -mfpu=neon-vfpv4 -mfp16-format=ieee -D_FILE_OFFSET_BITS=64 || status=1
wait $windows && exit $status
