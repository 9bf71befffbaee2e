"""A case, and its form in a pack. tests/support/pack.cc reads what `encode` writes."""

import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Sequences:
    """A tensor with a LoD: where each sequence starts, and then the total."""

    array: Array
    lod: Sequence[int]


Tensor = Array | Sequences


@dataclass(frozen=True)
class Run:
    inputs: Mapping[str, Tensor]
    outputs: Sequence[Tensor]  # In the order of the model's outputs.


@dataclass(frozen=True)
class Case:
    """Real numbers may be off by `atol` plus `rtol` times the expected value, others not at all."""

    program: bytes  # A file in any format that Oarlock reads.
    weights: bytes  # A combined weights file, or nothing.
    runs: Sequence[Run]  # One session makes them all.
    rtol: float = 1e-4
    atol: float = 1e-5


@dataclass(frozen=True)
class Recipe:
    """What a suite yields. `record` puts the case in the recorded set or not, whatever its size."""

    name: str
    make: Callable[[], Case]
    record: bool | None = None


def _count(number: int) -> bytes:
    return struct.pack("<I", number)


def _field(content: bytes) -> bytes:
    return _count(len(content)) + content


def _tensor(name: str, tensor: Tensor) -> bytes:
    array, lod = (tensor.array, tensor.lod) if isinstance(tensor, Sequences) else (tensor, ())
    dtype = "bfloat16" if array.dtype == np.uint16 else array.dtype.name  # As Paddle has it.
    shape, starts = (np.array(numbers, "<i8").tobytes() for numbers in (array.shape, lod))
    return b"".join(map(_field, (name.encode(), dtype.encode(), shape, starts, array.tobytes())))


def encode(name: str, case: Case) -> bytes:
    parts = [_field(name.encode()), _field(case.program), _field(case.weights)]
    parts += [struct.pack("<dd", case.rtol, case.atol), _count(len(case.runs))]
    for run in case.runs:
        parts += [_count(len(run.inputs)), *(_tensor(*item) for item in run.inputs.items())]
        parts += [_count(len(run.outputs)), *(_tensor("", output) for output in run.outputs)]
    return b"".join(parts)
