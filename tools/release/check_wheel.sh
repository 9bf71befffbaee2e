#!/usr/bin/env bash
# Tries wheels that wheel.sh made as a stranger would meet them: installed in a fresh environment of
# conda-forge's Python, with glibc 2.28 and none of this machine's libraries. A wheel for another
# processor runs under QEMU, and one for Windows under Wine. Arguments are wheels, or folders of them.
# It needs the corpus and its checker in ../shared.
set -euo pipefail
(($#)) || { echo "usage: $0 WHEEL_OR_FOLDER..." >&2; exit 2; }
source "$(dirname "$0")/environments.sh"
wheels=$(find "$@" -maxdepth 1 -name 'oarlock-*.whl' -exec realpath {} + | sort)
[[ $wheels ]] || fail "there is no wheel in $*"
mapfile -t wheels <<<"$wheels"
shared=$(realpath --canonicalize-missing "$root/../shared")
[[ -d $shared/corpus ]] || fail "there is no corpus in $shared"
work=$(mktemp -d)
trap 'stop_wine; rm -rf "$work"' EXIT
"$root/tools/dev/install_packages.sh" bubblewrap qemu-user

# One processor for each instruction set that has kernels and that QEMU knows, the oldest first.
declare -A processors=([x86_64]="qemu64 Westmere max" [aarch64]="cortex-a53 neoverse-n1")
small_models=(ppocr-cls-v214 ppocr-cls-slim-qat-pb ifelse-pir)
pytest=(-B -m pytest --quiet -p no:cacheprovider)

# Checks the corpus's models that are named, or all, on the programs that the array `python` starts.
check_corpus() {
  mkdir -p "$work/bin"
  for program in oarlock model-inspect; do
    printf '#!/usr/bin/env bash\nexec %s"$@"\n' \
      "$(printf '%q ' "${python[@]}" "$environment/bin/$program")" >"$work/bin/$program"
    chmod +x "$work/bin/$program"
  done
  TMPDIR=$work "$work/checker/bin/python" -B "$shared/tools/check_corpus.py" --bin "$work/bin" "$@" |
    grep -v '^ok '
}

# Sets `python` to a command that runs the environment's Python on the emulated processor $1.
emulate() {
  python=("qemu-$arch" -cpu "$1" -L "$sysroot" -E "LD_LIBRARY_PATH=$sysroot/lib64"
    -E "PYTHONPATH=$packages" "$target_python/bin/python")
}

check_native() {
  "$target_python/bin/python" -m venv --without-pip "$environment"
  "$builder/bin/pip" --python "$environment/bin/python" install --quiet "$wheel" \
    --requirement "$root/tests/python/requirements.txt"
  packages=$environment/lib/python$version/site-packages
  python=(bwrap --dev /dev --proc /proc --ro-bind /sys /sys --tmpfs /tmp
    --ro-bind "$sysroot/lib64" /lib64 --symlink lib64 /lib
    --ro-bind "$target_python" "$target_python" --ro-bind "$root" "$root"
    --ro-bind "$shared" "$shared" --bind "$work" "$work" --chdir "$work"
    --clearenv --setenv PATH "$environment/bin" --setenv HOME "$work" python)
  "${python[@]}" -c "import os; assert os.confstr('CS_GNU_LIBC_VERSION') == 'glibc $glibc'"
  "${python[@]}" "${pytest[@]}" "$root/tests/python"
  echo "The whole corpus"
  check_corpus
}

check_foreign() {
  local platforms=(--platform "manylinux2014_$arch")
  for minor in $(seq 17 "${glibc#2.}"); do platforms+=(--platform "manylinux_2_${minor}_$arch"); done
  packages=$environment
  "$builder/bin/pip" install --quiet --only-binary :all: "${platforms[@]}" --target "$packages" \
    "$wheel" pytest
  emulate "${processors[$arch]##* }"
  # The other tests start processes, which an emulated one cannot.
  (cd "$work" && "${python[@]}" "${pytest[@]}" "$root/tests/python/test_package.py")
}

check_windows() {
  use_wine
  use_target_python windows "$version"
  "$builder/bin/pip" install --quiet --only-binary :all: --platform win_amd64 --target "$environment" \
    "$wheel" pytest colorama
  # Python would ask Wine about the machine in a way that it does not implement.
  echo "raise ImportError" >"$environment/_wmi.py"
  # NumPy needs more of the C runtime than Wine's own has.
  python=(env "PYTHONPATH=$environment" PYTHONUTF8=1 "WINEPATH=$target_python/Library/bin"
    "WINEDLLOVERRIDES=ucrtbase=n,b" wine "$target_python/python.exe")
  # The other tests need fork(), signals or OpenCV. Python under Wine cannot use a file as a stream.
  : | "${python[@]}" "${pytest[@]}" "$root"/tests/python/test_{package,errors,quantize}.py 2>&1 | cat
  echo "Small models"
  check_corpus "${small_models[@]}"
}

for wheel in "${wheels[@]}"; do
  [[ $wheel =~ -cp3([0-9]+)-(cp3[0-9]+|abi3)-[^/]*_(x86_64|aarch64|amd64)\.whl$ ]] || fail "$wheel has unknown tags"
  version=3.${BASH_REMATCH[1]} abi=${BASH_REMATCH[2]} arch=${BASH_REMATCH[3]}
  stage "${wheel##*/}"
  use_builder "$version"
  if [[ ! -d $work/checker ]]; then
    "$builder/bin/python" -m venv --without-pip "$work/checker"
    "$builder/bin/pip" --python "$work/checker/bin/python" install --quiet --no-compile numpy
  fi
  environment=$work/environment
  rm -rf "$environment"
  if [[ $arch == amd64 ]]; then
    check_windows
    continue
  fi
  use_toolchain "$arch"
  audit "$wheel"

  # The stable ABI's promise is about the later Pythons.
  if [[ $abi == abi3 && $arch == "$host" ]]; then version=3.14; fi
  use_target_python "$arch" "$version"
  echo "The tests, on Python $version"
  if [[ $arch == "$host" ]]; then check_native; else check_foreign; fi

  for processor in ${processors[$arch]}; do
    echo "Small models on an emulated $processor"
    emulate "$processor"
    check_corpus "${small_models[@]}"
  done
done
stage "Done"
