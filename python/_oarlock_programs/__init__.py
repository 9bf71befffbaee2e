"""Starts the programs oarlock and model-inspect, whose code is in the package's native module.

This lies outside the package because importing that imports NumPy, whose start-up time, memory and
threads would be part of every command, and of what `oarlock bench` measures.
"""

import os
import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location


def _native_path() -> str:
    package = find_spec("oarlock")
    folders = package.submodule_search_locations if package else None
    native = PathFinder.find_spec("_native", folders or [])
    if native is None or native.origin is None:
        sys.exit("error: the package oarlock has no native module for this Python; reinstall it")
    return native.origin


def _run(arguments: list[str]) -> int:
    spec = spec_from_file_location("_programs", _native_path())
    assert spec is not None and spec.loader is not None
    programs = module_from_spec(spec)
    spec.loader.exec_module(programs)

    # Ctrl-C and a closed pipe end a program, but Python catches the one and ignores the other.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return int(programs.main([os.fsencode(argument) for argument in arguments]))


def oarlock() -> int:
    return _run(sys.argv[1:])


def model_inspect() -> int:
    return _run(["inspect", *sys.argv[1:]])
