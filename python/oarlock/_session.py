import copy
import os
import threading
from array import array as TypedArray
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, from_bytes, to_bytes
from ._errors import InvalidInputError
from ._model import Model, Port

# Sequences that NumPy reads as a whole, with a type of their own.
_BUFFERS = (str, bytes, bytearray, memoryview, TypedArray)


def _own_dtypes(value: object) -> set[str]:
    """The types of the arrays in `value`, at any depth of lists. Python's numbers have none."""
    if isinstance(value, Sequence) and not isinstance(value, _BUFFERS):
        if set(map(type, value)) <= {bool, int, float}:
            return set()
        return set().union(*map(_own_dtypes, value))
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        return set()
    return {np.asarray(value).dtype.name}


def _to_array(value: ArrayLike, port: Port) -> Array:
    array = np.asarray(value)
    if array.dtype.hasobject:
        raise InvalidInputError(f"input {port.name!r} must hold numbers, not Python objects")
    if array is value or port.dtype in (None, "bfloat16"):
        return array
    # An array has a type that its maker chose, even inside a list. Plain numbers take the model's.
    if others := _own_dtypes(value) - {port.dtype}:
        raise InvalidInputError(f"input {port.name!r} must be {port.dtype}, not {min(others)}")
    declared = np.dtype(port.dtype)
    if not np.can_cast(array.dtype, declared, "same_kind") and array.size > 0:
        return array
    cast = array.astype(declared, copy=False)
    if declared.kind == "i" and not np.array_equal(cast, array):
        raise InvalidInputError(f"input {port.name!r} holds a number that {port.dtype} cannot")
    return cast


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


class Session:
    """Runs a model.

    `num_threads` is lowered to the cores that the process is allowed, and 0 asks for all of those.
    A run that takes longer than `time_limit_ms` raises CancelledError; 0 sets no limit.
    A `seed` other than 0 makes the random ops repeatable.
    `delegate_params` have the names of the command line's flags, such as `use_xnnpack=True`, and
    delegates are applied in their order. Threads that share a session take turns; give each a
    clone() to run them side by side.
    """

    def __init__(
        self,
        model: Model,
        num_threads: int = 1,
        *,
        time_limit_ms: int = 0,
        seed: int = 0,
        **delegate_params: bool | int | str | os.PathLike[str],
    ) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"a Session takes an oarlock.Model, not {type(model).__name__}")
        params = [
            (name, os.fspath(value) if isinstance(value, os.PathLike) else value)
            for name, value in delegate_params.items()
        ]
        self._model = model
        self._native = _native.Session(model._native, num_threads, time_limit_ms, seed, params)

    @property
    def model(self) -> Model:
        return self._model

    @property
    def num_threads(self) -> int:
        """How many threads a run uses, which may be fewer than were asked for."""
        return self._native.num_threads()

    def clone(self) -> "Session":
        """Returns a session that shares this one's packed weights, and has the initial state."""
        clone = copy.copy(self)
        clone._native = self._native.clone()
        return clone

    def run(
        self, inputs: Mapping[str, ArrayLike], lod: Mapping[str, Sequence[int]] | None = None
    ) -> list[Array]:
        """Returns new arrays in the order of `model.outputs`. Other threads run meanwhile.

        `lod` gives, for an input that holds sequences, where each starts and then the total.
        """
        return [array for array, _ in self.run_with_lod(inputs, lod)]

    def run_with_lod(
        self, inputs: Mapping[str, ArrayLike], lod: Mapping[str, Sequence[int]] | None = None
    ) -> list[tuple[Array, list[int]]]:
        """As run(), but pairs each output with its LoD, which is empty for an ordinary tensor."""
        if not isinstance(inputs, Mapping):
            raise TypeError(f"inputs must be a dict with the keys {self._input_names()}")
        lod = lod or {}
        self._check_names([*inputs, *lod])
        tensors = []
        for port in self._model.inputs:
            if port.name not in inputs:
                raise InvalidInputError(f"input {port.name!r} is missing")
            array = _to_array(inputs[port.name], port)
            offsets = [int(offset) for offset in lod.get(port.name, ())]
            tensors.append((array.dtype.name, array.shape, offsets, to_bytes(array)))
        return [
            (from_bytes(data, dtype, shape), list(starts))
            for dtype, shape, starts, data in self._native.run(tensors, _is_main_thread())
        ]

    def cancel(self) -> None:
        """Makes the run that is under way raise CancelledError. Later runs are not affected."""
        self._native.cancel()

    def reset_state(self) -> None:
        """Gives the persistable variables that runs have written the file's values again."""
        self._native.reset_state(_is_main_thread())

    def shrink(self) -> None:
        """Returns the working memory to the system. The packed weights and the state stay."""
        self._native.shrink(_is_main_thread())

    def _input_names(self) -> list[str]:
        return [port.name for port in self._model.inputs]

    def _check_names(self, given: Iterable[str]) -> None:
        names = self._input_names()
        for name in given:
            if name not in names:
                raise InvalidInputError(f"the model has no input named {name!r}; it has {names}")
