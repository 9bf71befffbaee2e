"""Runs an unchanged program with Oarlock in the place of PaddlePaddle and Paddle-Lite."""

import builtins
import importlib.util
import os
import runpy
import sys
import zipfile
from types import ModuleType
from typing import NoReturn

from ._finder import PATH_FOR_CHILDREN, install

_USAGE = f"""\
usage: python -m oarlock.compat SCRIPT [ARGUMENT...]
       python -m oarlock.compat -m MODULE [ARGUMENT...]
       python -m oarlock.compat -c CODE [ARGUMENT...]

{__doc__}
OARLOCK_OPTIONS="num_threads=4 precision=bfloat16" sets options of every session."""


def _refuse(message: str) -> NoReturn:
    print(f"oarlock.compat: {message}", file=sys.stderr)
    sys.exit(2)


def _run_as_main(source: str | bytes, file: str, **variables: str) -> None:
    """Unlike runpy's, this module stays `__main__` for the threads that outlive its last line."""
    module = ModuleType("__main__")
    vars(module).update(variables, __builtins__=builtins)
    sys.modules["__main__"] = module
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))


def _run_script(path: str) -> None:
    # Python has put the current folder first for `-m oarlock.compat`, unless it was told not to.
    is_safe_path = sys.flags.isolated or getattr(sys.flags, "safe_path", False)
    if os.path.isdir(path) or zipfile.is_zipfile(path):
        if not is_safe_path:
            del sys.path[0]
        runpy.run_path(path, run_name="__main__")
        return
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        _refuse(f"cannot open {path}: {error.strerror}")
    if not is_safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    _run_as_main(source, os.path.abspath(path), __file__=os.path.abspath(path))


def _run_module(name: str) -> None:
    if not name or name.startswith(".") or not importlib.util.find_spec(name.partition(".")[0]):
        _refuse(f"there is no module named {name!r}")
    runpy.run_module(name, run_name="__main__", alter_sys=True)


def main(arguments: list[str]) -> None:
    install()
    inherited = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PATH_FOR_CHILDREN, inherited]))
    match arguments:
        case ["-h" | "--help"]:
            print(_USAGE)
        case ["-m", module, *rest]:
            sys.argv = ["-m", *rest]
            _run_module(module)
        case ["-c", code, *rest]:
            sys.argv = ["-c", *rest]
            _run_as_main(code, "<string>")
        case [script, *_] if not script.startswith("-"):
            sys.argv = arguments
            _run_script(script)
        case _:
            _refuse(f"name a program to run\n{_USAGE}")


if __name__ == "__main__":
    main(sys.argv[1:])
