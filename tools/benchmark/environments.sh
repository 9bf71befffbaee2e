# The folders and virtual environments that the benchmark and the zoo share. Scripts source it.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${OARLOCK_BENCHMARK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/oarlock/benchmark}
zoo=${OARLOCK_ZOO:-${XDG_CACHE_HOME:-$HOME/.cache}/oarlock/zoo}
export PYTHONPATH=$root/tools

# Makes the virtual environment $1, with the interpreter $2 if given, unless it is up to date.
make_environment() {
  local folder=$cache/$1 wanted=$root/tools/benchmark/requirements/$1.txt
  cmp --silent "$wanted" "$folder/requirements.txt" && return
  echo "Installing the environment '$1' in $cache" >&2
  "${2:-${OARLOCK_PYTHON:-python3}}" -m venv "$folder" &&
    "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile \
      --requirement "$wanted" >&2 &&
    cp "$wanted" "$folder/requirements.txt"
}
