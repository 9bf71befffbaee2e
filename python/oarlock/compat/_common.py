"""What the stand-ins for Paddle Inference and for Paddle-Lite share."""

import operator
import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np

import oarlock

from .._arrays import Array
from .._errors import warn

FilePath: TypeAlias = str | os.PathLike[str]
Lod: TypeAlias = list[list[int]]

_warned: set[str] = set()


class UsageError(oarlock.Error, RuntimeError):
    """A call that Paddle answers with a RuntimeError, such as one with an unknown tensor's name."""


class MissingModelError(oarlock.NoSuchFileError, RuntimeError):
    """A model's file does not exist, which is a RuntimeError in Paddle."""


def warn_once(topic: str, message: str) -> None:
    if topic in _warned:
        return
    _warned.add(topic)
    warn(message)


def warn_of_device(device: str) -> None:
    warn_once("device", f"Oarlock has no support for {device}, so the model runs on the CPU")


def refuse(name: str) -> NoReturn:
    raise oarlock.UnsupportedError(
        f"{name} is not offered by Oarlock, which stands in for Paddle here. It runs exported "
        "models; training, building networks and computing with tensors need PaddlePaddle itself"
    )


def ignored(*args: object, **kwargs: object) -> None:
    """Accepted, and means nothing in Oarlock."""


def constant(value: object) -> Callable[..., Any]:
    return lambda *args, **kwargs: value


def to_shape(dims: Iterable[int]) -> list[int]:
    shape = [operator.index(dim) for dim in dims]
    if min(shape, default=0) < 0:
        raise oarlock.InvalidInputError(f"the shape {shape} has a negative dimension")
    return shape


def to_lod(levels: Iterable[Iterable[int]]) -> Lod:
    return [[operator.index(offset) for offset in level] for level in levels]


def index_of(name: str, names: list[str], kind: str) -> int:
    if name not in names:
        raise UsageError(f"the model has no {kind} named {name!r}, only {names}")
    return names.index(name)


def first_bytes(buffer: bytes | str, size: int) -> bytes:
    data = buffer.encode() if isinstance(buffer, str) else bytes(buffer)
    if not 0 <= size <= len(data):
        raise oarlock.InvalidInputError(f"a buffer of {len(data)} bytes is said to have {size}")
    return data[:size]


def load_model(source: FilePath | bytes, weights: FilePath | bytes | None) -> oarlock.Model:
    if not source:
        raise UsageError("no model has been set")
    try:
        return oarlock.Model(source, weights or None)
    except oarlock.NoSuchFileError as error:
        raise MissingModelError(str(error)) from error


def _option_value(text: str) -> bool | int | str:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return int(text) if text.removeprefix("-").isdecimal() else text


def open_session(model: oarlock.Model, **options: Any) -> oarlock.Session:
    """OARLOCK_OPTIONS wins over the program's settings, since the program may not be editable."""
    for word in shlex.split(os.environ.get("OARLOCK_OPTIONS", "")):
        name, equals, value = word.partition("=")
        if not equals:
            raise oarlock.InvalidInputError(f"OARLOCK_OPTIONS holds {word!r}, not NAME=VALUE")
        options[name] = _option_value(value)
    return oarlock.Session(model, **options)


def _as_declared(array: Array, port: oarlock.Port) -> Array:
    """Paddle's kernels take indices of either width, so programs give whichever NumPy made."""
    if {array.dtype.name, port.dtype} == {"int32", "int64"}:
        cast = array.astype(port.dtype)
        if np.array_equal(cast, array):
            return cast
    return array


def run_session(
    session: oarlock.Session, arrays: Sequence[Array], lods: Mapping[str, Lod] | None = None
) -> list[tuple[Array, Lod]]:
    """`arrays` are in the order of the model's inputs."""
    ports = session.model.inputs
    if len(arrays) != len(ports):
        raise oarlock.InvalidInputError(f"the model takes {len(ports)} inputs, not {len(arrays)}")
    inputs = {port.name: _as_declared(x, port) for port, x in zip(ports, arrays, strict=True)}
    return [(array, [lod] if lod else []) for array, lod in session.run_with_lod(inputs, lods)]
