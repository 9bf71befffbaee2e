"""What the programs beside this one share. They also run on Python 3.7, for Paddle-Lite."""

import json
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
DIGITS = HERE.parents[2] / "models" / "digits"
PROGRAM, WEIGHTS, NB = (str(DIGITS / f"digits.{end}") for end in ("pdmodel", "pdiparams", "nb"))
SEQUENCES = str(HERE / "sequences.pdmodel"), str(HERE / "sequences.pdiparams")
SAMPLE = np.load(DIGITS / "sample.npy")
WORDS = np.array([[3], [1], [4], [1], [5]], np.int64)

_observations = []


def observed(function):
    _observations.append(function)
    return function


def error_of(function, *arguments):
    """The built-in kind of the exception, or None."""
    try:
        function(*arguments)
    except Exception as error:
        return next(
            k.__name__ for k in (TypeError, ValueError, RuntimeError) if isinstance(error, k)
        )
    return None


def members(owner):
    return [name for name in dir(owner) if not name.startswith("_")]


def values(enumeration):
    return {name: int(value) for name, value in enumeration.__members__.items()}


def _plain(array):
    return {"dtype": array.dtype.name, "shape": array.shape, "elements": array.ravel().tolist()}


def report(module, **classes):
    """Writes, to the file that the command line names, the members and what each function saw."""
    seen = {function.__name__: function() for function in _observations}
    names = list(getattr(module, "__all__", None) or members(module))
    # XpuConfig is a plain record, and an enumeration's class has members that are pybind11's.
    for name in set(names) - {"XpuConfig"}:
        owner = getattr(module, name)
        if isinstance(owner, type) and not hasattr(owner, "__members__"):
            classes[name] = owner
    offered = {name: members(owner) for name, owner in sorted(classes.items())}
    offered["module"] = sorted(name for name in names if not name.startswith("_"))
    record = {"members": offered, "seen": seen}
    parts = [
        f' "{part}": {{\n'
        + ",\n".join(f'  "{k}": {json.dumps(v, default=_plain)}' for k, v in entries.items())
        + "\n }"
        for part, entries in record.items()
    ]
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(parts) + "\n}\n")
