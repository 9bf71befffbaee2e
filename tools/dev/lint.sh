#!/usr/bin/env bash
# Checks the layers' includes and the docs' links, and runs clang-format, clang-tidy, ruff and mypy.
# It needs a finished build in build/ that was configured with CMAKE_EXPORT_COMPILE_COMMANDS=ON, and
# installs the linters.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools/dev/install_packages.sh clang-22 clang-format-22 clang-tidy-22 python3-venv python3-dev
if ! command -v javac >/dev/null; then tools/dev/install_packages.sh default-jdk-headless; fi
linters=build/linters
python3 -m venv $linters
$linters/bin/pip install --quiet --disable-pip-version-check --requirement tools/dev/lint-requirements.txt

$linters/bin/python -B -m pytest --quiet -p no:cacheprovider tests/tools
git ls-files -z '*.c' '*.cc' '*.h' '*.inc' ':!cmake' |
  xargs -0 $linters/bin/python tools/dev/check_layers.py
# Every text file, but for the tests that are full of bad links on purpose.
git grep -zIl '' -- ':!tests/tools' | xargs -0 $linters/bin/python tools/dev/check_links.py

git ls-files -z '*.c' '*.cc' '*.h' | xargs -0 clang-format-22 --dry-run --Werror
$linters/bin/ruff format --check --quiet
$linters/bin/ruff check --quiet
git ls-files -z '*.py' ':!tests' | xargs -0 $linters/bin/mypy

# Sources that the build leaves out, the bindings and the fuzzers, borrow a neighbour's flags.
jdk=$(dirname "$(realpath "$(command -v javac)")")/..
flags=(
  -w -I"$PWD" -I"$PWD/include" -DFUZZ_FORMATS='\"nb\"'
  -isystem"$jdk/include" -isystem"$jdk/include/linux"
  -isystem"$($linters/bin/python -c 'import nanobind; print(nanobind.include_dir())')"
  -isystem"$($linters/bin/python -c 'import sysconfig; print(sysconfig.get_path("include"))')"
)
# A precompiled header halves the time. Its flags must be those of its users.
shared=(-std=c++20 -O0 -fPIC)
clang++-22 "${shared[@]}" -DNDEBUG -DFMT_SHARED -I "$PWD" -I "$PWD/include" \
  -fpch-instantiate-templates -x c++-header cmake/precompiled.h -o $linters/tidy.pch
printf -- '--extra-arg="%s"\n' "${flags[@]}" >$linters/plain.txt
printf -- '--extra-arg="%s"\n' "${shared[@]}" -include-pch "$PWD/$linters/tidy.pch" >$linters/fast.txt

# That header does not suit every source, such as one in C, so only a run without it can fail a file.
tidy() {
  local command=(clang-tidy-22 -p build --quiet @build/linters/plain.txt "$1")
  "${command[@]}" @build/linters/fast.txt &>/dev/null || "${command[@]}"
}
export -f tidy
git ls-files -z '*.c' '*.cc' ':!model_parser/platform/windows' |
  xargs -0 -n 1 -P "$(nproc)" bash -c 'tidy "$0"'
echo "The linters found nothing."
