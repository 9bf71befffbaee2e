#!/usr/bin/env bash
# Runs what build.sh installed for TARGET, under Wine: the tests in tests/platforms, the
# corpus's groups `first` and `more`, and the small cases. It needs those and their checkers in
# ../shared. Further arguments go to each `oarlock run` of the corpus and the cases.
set -euo pipefail
[[ ${1-} == windows ]] || { echo "usage: $0 windows [FLAG...]" >&2; exit 2; }
source "$(dirname "$0")/environments.sh"
target=$1 prefix=$root/dist/$1
shared=$(realpath --canonicalize-missing "$root/../shared")
[[ -d $shared/corpus ]] || fail "there is no corpus in $shared"
[[ -d $prefix ]] || "$root/tools/release/build.sh" "$target"
work=$(mktemp -d)
trap 'stop_wine; rm -rf "$work"' EXIT
stage() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

use_target "$target"
use_wine
export WINEPATH=$prefix/bin
require_system_dlls "$prefix"/bin/*

stage "Apps, built against the installed libraries"
cmake -S "$root/tests/platforms" -B "$work/apps" --log-level=WARNING \
  -DOarlock_DIR="$(find "$prefix" -path '*/cmake/Oarlock')"
cmake --build "$work/apps" -- --quiet

# The checkers start programs by their plain names.
mkdir "$work/bin"
for program in "$prefix"/bin/{oarlock,model-inspect}.exe "$work"/apps/bin/*; do
  script=$work/bin/$(basename "$program" .exe)
  printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' wine "$program")" >"$script"
  chmod +x "$script"
done
make_checker() {
  python3 -m venv "$cache/checker"
  "$cache/checker/bin/pip" install --quiet --no-compile numpy pytest
}
cached checker "$(python3 --version)" make_checker
python=("$cache/checker/bin/python" -B)

status=0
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
