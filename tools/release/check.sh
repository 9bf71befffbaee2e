#!/usr/bin/env bash
# Builds for TARGET, and runs the result under Wine, Node or QEMU: the tests in tests/platforms, the
# corpus's groups `first` and `more`, and the small cases. It needs those and their checkers in
# ../shared. Further arguments go to each `oarlock run` of the corpus and the cases.
set -euo pipefail
[[ ${1-} =~ ^(windows|wasm|armv7|aarch64)$ ]] || {
  echo "usage: $0 windows|wasm|armv7|aarch64 [FLAG...]" >&2
  exit 2
}
source "$(dirname "$0")/environments.sh"
target=$1 prefix=$root/dist/$1
shared=$(realpath --canonicalize-missing "$root/../shared")
[[ -d $shared/corpus ]] || fail "there is no corpus in $shared"
"$root/tools/release/build.sh" "$target"
work=$(mktemp -d)
trap 'stop_wine; rm -rf "$work"' EXIT

use_target "$target"
use_launcher "$target"
use_checker
python=("$checker/bin/python" -B)
case $target in
  windows)
    export WINEPATH=$prefix/bin
    require_system_dlls "$prefix"/bin/*
    programs=("$prefix"/bin/*.exe)
    ;;
  wasm) programs=("$prefix"/bin/*.js) ;;
  *) programs=("$prefix"/bin/*) ;;
esac

status=0
if [[ $target == wasm ]]; then
  "$root/tools/release/check_package.sh" || status=1
else
  stage "Apps, built against the installed libraries"
  cmake -S "$root/tests/platforms" -B "$work/apps" --log-level=WARNING \
    -DOarlock_DIR="$(find "$prefix" -path '*/cmake/Oarlock')"
  cmake --build "$work/apps" -- --quiet
  programs+=("$work"/apps/bin/*)
fi

# The checkers start programs by their plain names.
mkdir "$work/bin"
for program in "${programs[@]}"; do
  name=${program##*/}
  printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${launcher[@]}" "$program")" >"$work/bin/${name%.*}"
done
chmod +x "$work"/bin/*

stage "Paths, files and the libraries"
OARLOCK_BIN=$work/bin OARLOCK_DELEGATE=$(echo "$work"/apps/lib/libgap_delegate.*) \
  "${python[@]}" -m pytest --quiet -p no:cacheprovider "$root/tests/platforms" || status=1
stage "The corpus"
"${python[@]}" "$shared/tools/check_corpus.py" --bin "$work/bin" --group first --group more \
  -- "${@:2}" | grep -v '^ok ' || status=1
stage "The small cases"
"${python[@]}" "$shared/tools/check_cases.py" --bin "$work/bin" -- "${@:2}" | grep -v '^ok ' || status=1
stage "Done"
exit $status
