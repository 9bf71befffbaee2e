"""Sweeps over attributes, of which only some cases are recorded."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from differential.case import Array, Recipe, Sequences

BOTH = (False, True)


def combinations(**choices: Sequence[Any]) -> Iterator[dict[str, Any]]:
    for values in itertools.product(*choices.values()):
        yield dict(zip(choices, values, strict=True))


def recording_one_in(step: int, recipes: Iterable[Recipe]) -> Iterator[Recipe]:
    for i, recipe in enumerate(recipes):
        yield recipe if i % step == 0 else dataclasses.replace(recipe, record=False)


def sequences(array: Array, *lengths: int) -> Sequences:
    return Sequences(array, [0, *itertools.accumulate(lengths)])
