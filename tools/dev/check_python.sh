#!/usr/bin/env bash
# Installs the Python package into a fresh virtual environment outside the checkout, and runs its
# tests there. Each argument is a way to install, and costs one build of the library:
#   wheel   builds a wheel from the checkout (the default)
#   sdist   makes a source distribution, and installs that
#   git     pip install git+file://..., which takes the last commit
# With ccache installed, they reuse each other's objects, and those of a build/ that was made with
# ccache, the same flags, and CCACHE_BASEDIR set to the checkout.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work" "$root/build-pip"' EXIT
cd "$work"

if command -v ccache >/dev/null; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
# The same relative paths and the same name for the compiler as in build/.
export SKBUILD_BUILD_DIR=build-pip CXX=${CXX:-c++}

for way in "${@:-wheel}"; do
  python3 -m venv "$way"
  pip=("$way/bin/pip" --quiet --disable-pip-version-check)
  case $way in
    wheel)
      CCACHE_BASEDIR=$root "${pip[@]}" wheel --no-deps --wheel-dir wheels "$root"
      "${pip[@]}" install wheels/oarlock-*.whl
      if [[ -v OARLOCK_KEEP_WHEEL_IN ]]; then cp wheels/oarlock-*.whl "$OARLOCK_KEEP_WHEEL_IN"; fi
      ;;
    sdist)
      "${pip[@]}" install build
      "$way/bin/python" -m build --quiet --sdist --outdir sources "$root"
      CCACHE_BASEDIR=$work TMPDIR=$work "${pip[@]}" install sources/oarlock-*.tar.gz
      ;;
    git) CCACHE_BASEDIR=$work TMPDIR=$work "${pip[@]}" install "git+file://$root" ;;
    *)
      echo "usage: $0 [wheel] [sdist] [git]" >&2
      exit 2
      ;;
  esac
  "$way/bin/model-inspect" "$root/models/digits/digits.nb" >/dev/null
  "$way/bin/oarlock" run "$root/models/digits/digits.nb" --input "$root/models/digits/sample.npy"
  "${pip[@]}" install --requirement "$root/tests/python/requirements.txt"
  "$way/bin/python" -B -m pytest --quiet -p no:cacheprovider "$root/tests/python"
done
