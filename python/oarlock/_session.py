import copy
import os
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, from_bytes, to_bytes
from ._errors import InvalidInputError
from ._model import Model, Port


def _to_array(value: ArrayLike, port: Port) -> Array:
    array = np.asarray(value)
    # An array has a type that its maker chose. Plain numbers have none, and take the model's.
    if not hasattr(value, "dtype") and port.dtype not in (None, "bfloat16"):
        declared = np.dtype(port.dtype)
        if np.can_cast(array.dtype, declared, "same_kind") or array.size == 0:
            return np.asarray(value, declared)
    if array.dtype.hasobject:
        raise InvalidInputError(f"input {port.name!r} must hold numbers, not Python objects")
    return array


class Session:
    """Runs a model.

    `delegate_params` have the names of the command line's flags, such as `use_xnnpack=True`, and
    delegates are applied in their order. Threads that share a session take turns; give each a
    clone() to run them side by side.
    """

    def __init__(
        self,
        model: Model,
        num_threads: int = 1,
        **delegate_params: bool | int | str | os.PathLike[str],
    ) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"a Session takes an oarlock.Model, not {type(model).__name__}")
        params = [
            (name, os.fspath(value) if isinstance(value, os.PathLike) else value)
            for name, value in delegate_params.items()
        ]
        self._model = model
        self._native = _native.Session(model._native, num_threads, params)

    @property
    def model(self) -> Model:
        return self._model

    def clone(self) -> "Session":
        """Returns a session that shares this one's packed weights."""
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
            for dtype, shape, starts, data in self._native.run(tensors)
        ]

    def _input_names(self) -> list[str]:
        return [port.name for port in self._model.inputs]

    def _check_names(self, given: Iterable[str]) -> None:
        names = self._input_names()
        for name in given:
            if name not in names:
                raise InvalidInputError(f"the model has no input named {name!r}; it has {names}")
