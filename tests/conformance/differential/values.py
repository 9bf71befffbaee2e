"""Seeded tensors for cases."""

import zlib
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from differential.case import Array

T = TypeVar("T")

_random = np.random.RandomState(0)  # Unlike a Generator's, its stream is the same in every NumPy.


def seed(name: str) -> None:
    _random.seed(zlib.crc32(name.encode()))


def reals(*shape: int, low: float = -2, high: float = 2, dtype: str = "float32") -> Array:
    return np.asarray(_random.uniform(low, high, shape)).astype(dtype)


def integers(*shape: int, low: int = -9, high: int = 10, dtype: str = "int64") -> Array:
    """`high` is left out."""
    return np.asarray(_random.randint(low, high, shape)).astype(dtype)


def bools(*shape: int) -> Array:
    return integers(*shape, low=0, high=2, dtype="bool")


def of_type(dtype: str, *shape: int) -> Array:
    if dtype == "bool":
        return bools(*shape)
    if "float" in dtype:
        return reals(*shape, dtype=dtype)
    return integers(*shape, low=0 if dtype == "uint8" else -9, dtype=dtype)


def distinct(*shape: int, dtype: str = "float32") -> Array:
    """For ops that leave the order of equal elements open."""
    size = int(np.prod(shape))
    return np.asarray(_random.permutation(size) - size // 2).reshape(shape).astype(dtype)


def i32(values: object) -> Array:
    return np.array(values, "int32")


def i64(values: object) -> Array:
    return np.array(values, "int64")


def f32(values: object) -> Array:
    return np.array(values, "float32")


def pick(options: Sequence[T]) -> T:
    return options[_random.randint(len(options))]


def any_shape(rank: int) -> list[int]:
    return [pick([1, 1, 2, 3, 4, 5, 9]) for _ in range(rank)]


def any_order(count: int) -> list[int]:
    return [int(number) for number in _random.permutation(count)]
