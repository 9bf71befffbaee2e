#!/usr/bin/env bash
# Builds the sources that sources.sh left in SOURCES as static libraries, and installs them in PREFIX
# with their headers, their licences and a flatc that runs on this machine. The libraries are for
# the target of the environment's CMAKE_TOOLCHAIN_FILE, or else for this machine.
set -euo pipefail
(($# == 2)) || { echo "usage: $0 SOURCES PREFIX" >&2; exit 2; }
sources=$(realpath "$1")
prefix=$(realpath --canonicalize-missing "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
# Keeps this machine's libraries out, and lets CMake 4 read the older projects.
export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig CMAKE_POLICY_VERSION_MINIMUM=3.5
# The linker drops the sections that nothing uses, such as libarchive's other formats.
export CFLAGS="-O2 -DNDEBUG -ffunction-sections -fdata-sections -fstack-protector-strong \
  -D_FORTIFY_SOURCE=2 -ffile-prefix-map=$sources/="
export CXXFLAGS=$CFLAGS CCACHE_BASEDIR=$work
# The projects' hundreds of trial links need no JavaScript, which takes seconds to make for each.
[[ ${OARLOCK_TARGET-} != wasm ]] || export LDFLAGS="-O1 --oformat=bare -Wno-experimental"

quietly() { "$@" >"$work/log" 2>&1 || { tail -n 50 "$work/log" >&2; return 1; }; }

# Configures the package $1 with the CMake arguments that follow.
configure() {
  echo "Building $1" >&2
  rm -rf "$work/build"
  quietly cmake -S "$sources/$1" -B "$work/build" -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF \
    -DCMAKE_EXPORT_NO_PACKAGE_REGISTRY=ON "${@:2}"
}
# Builds the target $1 alone, and puts the file $2 that it makes in the folder $3 of the prefix.
build_only() {
  quietly cmake --build "$work/build" --target "$1"
  install -D --target-directory "$prefix/$3" "$work/build/$2"
}
build() {
  configure "$@"
  quietly cmake --build "$work/build" --target install
}
headers() { install -D --mode 644 --target-directory "$prefix/include/$1" "${@:2}"; }

# These are a program for this machine, and headers that are the same for every target.
(
  unset CMAKE_TOOLCHAIN_FILE CFLAGS CXXFLAGS LDFLAGS
  # It runs once, on one small schema, so it is not worth optimising.
  configure flatbuffers -DFLATBUFFERS_{BUILD_TESTS,BUILD_FLATLIB,INSTALL}=OFF
  build_only flatc flatc bin
  build cli11 -DCLI11_BUILD_{DOCS,EXAMPLES,TESTS}=OFF
  build nlohmann-json3 -DJSON_BuildTests=OFF
  build eigen3 -DEIGEN_BUILD_DOC=OFF -DCMAKE_Fortran_COMPILER=NOTFOUND
)
headers flatbuffers "$sources"/flatbuffers/include/flatbuffers/*.h
headers protozero "$sources"/protozero/include/protozero/*.hpp
headers stb "$sources"/libstb/stb_*.h
headers . "$sources"/xxhash/xxhash.h

build fmtlib -DFMT_{DOC,TEST}=OFF
build spdlog -DSPDLOG_FMT_EXTERNAL=ON -DSPDLOG_BUILD_EXAMPLE=OFF
build highway -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF
build yaml-cpp -DYAML_CPP_{BUILD_CONTRIB,BUILD_TESTS,BUILD_TOOLS,FORMAT_SOURCE}=OFF

# Its project always installs a shared library too, renames a file among its sources, and names one
# that Debian leaves out. Where there are no shared libraries, it would give two files one name.
cp -r "$sources/zlib" "$work"
sed -i 's/zlib zlibstatic PROPERTIES/zlibstatic PROPERTIES/' "$work/zlib/CMakeLists.txt"
install -D /dev/null "$work/zlib/win32/zlib1.rc"
sources=$work configure zlib -DZLIB_BUILD_EXAMPLES=OFF
quietly cmake --build "$work/build" --target zlibstatic
install -D "$work"/build/libz*.a "$prefix/lib/libz.a" # For Windows it has a longer name.
headers . "$sources/zlib/zlib.h" "$work/build/zconf.h"

# For a Mac it would take its ciphers from headers that Zig lacks. Oarlock decrypts nothing.
if [[ ${OARLOCK_TARGET-} == macos ]]; then
  cp -r "$sources/libarchive" "$work"
  sed -i 's/__APPLE__/OARLOCK_NEVER/' "$work"/libarchive/libarchive/archive_{cryptor,hmac}_private.h
  archive_sources=$work
fi
sources=${archive_sources-$sources} build libarchive -DENABLE_{ACL,BZip2,CAT,CNG,CPIO,EXPAT,ICONV,LIBB2,LIBXML2,LZ4,LZMA}=OFF \
  -DENABLE_{OPENSSL,PCRE2POSIX,PCREPOSIX,TAR,TEST,UNZIP,WERROR,XATTR,ZSTD}=OFF

configure libwebp -DWEBP_USE_THREAD=OFF \
  -DWEBP_BUILD_{ANIM_UTILS,CWEBP,DWEBP,EXTRAS,GIF2WEBP,IMG2WEBP,LIBWEBPMUX,VWEBP,WEBPINFO,WEBPMUX}=OFF
build_only webpdecoder libwebpdecoder.a lib
headers webp "$sources"/libwebp/src/webp/{decode,types}.h

build tiff -Dtiff-{contrib,docs,tests,tools}=OFF \
  -D{cxx,jbig,jpeg,lerc,libdeflate,lzma,old-jpeg,pixarlog,webp,zstd}=OFF
# CMake's own module finds it better: this package asks for a target that it does not define.
rm -r "$prefix/lib/cmake/tiff"

mkdir -p "$prefix/share"
cp -r "$sources/licenses" "$prefix/share"
