import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._arrays import Array, Bytes, from_bytes
from ._errors import UnsupportedError
from ._options import NativeOptions, to_bool, to_integer, wrong_type

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview


@dataclass(frozen=True)
class Port:
    """An input or output as the file declares it. An open dimension is negative."""

    name: str
    dtype: str | None
    shape: tuple[int, ...] | None
    lod_level: int


@dataclass(frozen=True)
class Variable(Port):
    """A variable as the file declares it. In a .nb file its type and shape can be stale."""

    persistable: bool


@dataclass(frozen=True)
class Op:
    """An op as stored. `inputs` and `outputs` map each slot to the names of its variables."""

    type: str
    inputs: Mapping[str, list[str]]
    outputs: Mapping[str, list[str]]
    attrs: Mapping[str, Any]


@dataclass(frozen=True)
class Block:
    """The model's body, or that of one of its loops or branches."""

    parent: int | None
    ops: tuple[Op, ...]
    variables: tuple[Variable, ...]


def _shape(dims: list[int] | None) -> tuple[int, ...] | None:
    return None if dims is None else tuple(dims)


def _port(name: str, dtype: str | None, dims: list[int] | None, lod_level: int) -> Port:
    return Port(name, dtype, _shape(dims), lod_level)


def _to_limits(limits: object) -> list[tuple[str, int]]:
    if not limits:
        return []
    if not isinstance(limits, Mapping):
        raise wrong_type("limits", "a dict", limits)
    return [(str(name), to_integer(f"the limit {name}", limit)) for name, limit in limits.items()]


def _to_buffer(name: str, source: Any) -> Bytes:
    try:
        return np.frombuffer(source, np.uint8)
    except TypeError:
        raise wrong_type(name, "a path or bytes", source) from None


class Model:
    """A verified model in any format. It is immutable, and threads may share it.

    `source` is a path (the program's file, the weights' file, their folder, archive or prefix)
    or the program's bytes. `weights` is of the same kind, and is needed only if they cannot be
    found from `source`. Weights are read from their file when they are needed, or at once if
    `copy` is set; bytes are always copied. `limits` changes bounds such as "max_arena_bytes".

    A pickle holds the program and the weights themselves, so it needs no file where it is loaded.
    """

    def __init__(
        self,
        source: Source,
        weights: Source | None = None,
        *,
        copy: bool = False,
        limits: Mapping[str, int] | None = None,
    ) -> None:
        self._limits = _to_limits(limits)
        copy = to_bool("copy", copy)
        if isinstance(source, str | os.PathLike):
            if not isinstance(weights, str | os.PathLike | None):
                raise TypeError("the model is given by its path, so its weights must be too")
            paths = os.fsencode(source), os.fsencode(weights or "")
            self._native = _native.Model.load(*paths, copy, self._limits, [])
        else:
            program = _to_buffer("the model", source)
            if isinstance(weights, str | os.PathLike):
                raise TypeError("the model is given as bytes, so its weights must be too")
            self._native = _native.Model.from_bytes(
                program, _to_buffer("weights", b"" if weights is None else weights), self._limits
            )

    @property
    def format(self) -> str:
        """One of nb0-dir, nb0, nb1, nb2, pb and pir."""
        return self._native.format()

    @property
    def producer(self) -> str:
        """The version of the tool that wrote the file. May be empty."""
        return self._native.producer()

    @cached_property
    def inputs(self) -> tuple[Port, ...]:
        """In feed order."""
        return tuple(_port(*port) for port in self._native.inputs())

    @cached_property
    def outputs(self) -> tuple[Port, ...]:
        """In fetch order."""
        return tuple(_port(*port) for port in self._native.outputs())

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """Block 0 is the model's body, and the others belong to its control flow."""
        return tuple(
            Block(
                parent,
                tuple(Op(*op) for op in ops),
                tuple(
                    Variable(name, dtype, _shape(dims), lod_level, persistable)
                    for name, dtype, dims, lod_level, persistable in variables
                ),
            )
            for parent, ops, variables in self._native.blocks()
        )

    @property
    def ops(self) -> tuple[Op, ...]:
        """Those of block 0."""
        return self.blocks[0].ops

    @property
    def has_weights(self) -> bool:
        """False if weights are needed and none were found. The model then cannot be run."""
        return self._native.has_weights()

    @cached_property
    def weights(self) -> Mapping[str, Array]:
        """Read-only views of the model's own bytes, which keep those alive."""
        return MappingProxyType(
            {
                name: from_bytes(data, dtype, shape)
                for name, dtype, shape, data in self._native.weights()
            }
        )

    @cached_property
    def unsupported_ops(self) -> tuple[str, ...]:
        """The ops that the outputs need and Oarlock lacks."""
        return tuple(self._native.unsupported_ops())

    def __repr__(self) -> str:
        inputs, outputs = ([port.name for port in ports] for ports in (self.inputs, self.outputs))
        return f"<oarlock.Model {self.format} inputs={inputs} outputs={outputs}>"

    def __copy__(self) -> "Model":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "Model":
        return self.__copy__()

    def __getstate__(self) -> tuple[str, Bytes, dict[str, Any]]:
        # Not the cached properties, but whatever a subclass has added.
        members = {
            name: value
            for name, value in vars(self).items()
            if name != "_native" and name not in vars(Model)
        }
        return _native.version(), self._native.snapshot(), members

    def __setstate__(self, state: tuple[str, Bytes, dict[str, Any]]) -> None:
        if state[0] != _native.version():
            raise UnsupportedError(
                f"the model was pickled by Oarlock {state[0]}, but this is {_native.version()}"
            )
        _, snapshot, members = state
        vars(self).update(members)
        self._native = _native.Model.from_snapshot(snapshot, self._limits)


def to_model(model: Model | Source) -> Model:
    return model if isinstance(model, Model) else Model(model)


def to_model_for_session(model: Model | Source, options: NativeOptions) -> Model:
    """The same, but a path is opened with the help of the cache that `options` may name."""
    if not isinstance(model, str | os.PathLike):
        return to_model(model)
    loaded = Model.__new__(Model)
    loaded._limits = []
    loaded._native = _native.Model.load(os.fsencode(model), b"", False, [], options)
    return loaded
