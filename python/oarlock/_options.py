"""Checks arguments before the native module sees them, since its complaints name no argument."""

import operator
import os
import threading
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from ._errors import InvalidInputError

Option: TypeAlias = bool | int | str | os.PathLike[str]
NativeOptions: TypeAlias = list[tuple[str, bool | int | bytes]]

_INTEGER_OPTIONS = ("num_threads", "time_limit_ms", "seed")


def wrong_type(name: str, wanted: str, value: object) -> TypeError:
    found = "None" if value is None else type(value).__name__
    return TypeError(f"{name} must be {wanted}, not {found}")


def to_integer(name: str, value: Any) -> int:
    try:
        number = int(operator.index(value))
    except TypeError:
        raise wrong_type(name, "an integer", value) from None
    if not -(2**63) <= number < 2**63:
        raise InvalidInputError(f"{name} must fit in 64 bits, which {number} does not")
    return number


def to_integers(name: str, values: object) -> list[int]:
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise wrong_type(name, "a list of integers", values)
    return [to_integer(f"each item of {name}", value) for value in values]


def to_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise wrong_type(name, "True or False", value)
    return bool(value)


def _to_option(name: str, value: object) -> bool | int | bytes:
    if name in _INTEGER_OPTIONS:
        return to_integer(name, value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str | os.PathLike):
        return os.fsencode(value)
    if hasattr(value, "__index__"):
        return to_integer(name, value)
    raise wrong_type(name, "a bool, an integer, a string or a path", value)


def to_options(options: Mapping[str, object]) -> NativeOptions:
    """Keeps their order, which ranks the delegates. The library knows their names and ranges."""
    return [(name, _to_option(name, value)) for name, value in options.items()]


def is_main_thread() -> bool:
    """Only there do signals' handlers run."""
    return threading.get_ident() == threading.main_thread().ident
