#!/usr/bin/env bash
# On Debian, cross-builds for AArch64 into build-aarch64/ and runs the tests under qemu-user.
# Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$PWD/build-aarch64
sysroot=$build/sysroot

# Unpacks the arm64 packages with an apt state of their own, so the machine's packages stay as they
# are. They come from the same release as its flatc, which they must match.
make_sysroot() {
  local state=$build/apt catch=catch2
  mkdir -p "$state"/{lists,archives}/partial "$sysroot.partial"
  touch "$state/status"
  local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
    -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true)
  apt-get "${options[@]}" update || echo "Going on with the lists that could be fetched." >&2
  if apt-cache "${options[@]}" show libcatch2-dev &>/dev/null; then catch=libcatch2-dev; fi
  apt-get "${options[@]}" install --yes --download-only --no-install-recommends \
    libstdc++6 libflatbuffers-dev libprotozero-dev libfmt-dev libspdlog-dev libhwy-dev \
    nlohmann-json3-dev libcli11-dev libstb-dev libeigen3-dev "$catch" \
    libarchive-dev zlib1g-dev libyaml-cpp-dev libwebp-dev libtiff-dev libxxhash-dev
  # The cross-compiler has its own C headers, and those of another update do not mix with them.
  rm -f "$state"/archives/{libc6-dev,linux-libc-dev}_*.deb
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$sysroot.partial"; done
  # Newer releases keep everything under /usr.
  [[ -e $sysroot.partial/lib ]] || ln -s usr/lib "$sysroot.partial/lib"
  # A link such as libz.so is absolute, and would lead out of the sysroot.
  find "$sysroot.partial" -name '*.so' -lname '/*' -print0 | while IFS= read -rd '' link; do
    ln -sfr "$sysroot.partial$(readlink "$link")" "$link"
  done
  mv "$sysroot.partial" "$sysroot"
  rm -r "$state"
}

tools/dev/install_packages.sh g++-aarch64-linux-gnu qemu-user
[[ -d $sysroot ]] || make_sysroot

cmake -S . -B "$build" -G Ninja --toolchain cmake/aarch64-linux-gnu.cmake -DCMAKE_SYSROOT="$sysroot"
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

# Scripts that run the programs on this machine can use these.
mkdir -p "$build/emulated"
for program in oarlock model-inspect; do
  printf '#!/usr/bin/env bash\nexec qemu-aarch64 -cpu cortex-a72 -L %q %q "$@"\n' \
    "$sysroot" "$build/bin/$program" >"$build/emulated/$program"
  chmod +x "$build/emulated/$program"
done

ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
# That core lacks the instructions for narrow numbers, and this one has them all.
qemu-aarch64 -cpu max -L "$sysroot" "$build/tests/simd_test" -# '[#narrow_test]'
