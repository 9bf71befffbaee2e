"""Calls of Paddle's public functions. PaddlePaddle 2.6 and 3 both export and run each of them, so
an op that runs in one format must run in the other. The suites give each a way to make a case."""

from collections.abc import Iterator

from differential.functions import layers, matrices, numbers, signals
from differential.functions.call import Call


def calls() -> Iterator[Call]:
    yield from signals.transforms()
    yield from signals.complex_numbers()
    yield from matrices.linear_algebra()
    yield from numbers.elements()
    yield from numbers.statistics()
    yield from numbers.scalars()
    yield from matrices.matrices()
    yield from layers.layers()
    yield from layers.losses()
    yield from numbers.draws()
