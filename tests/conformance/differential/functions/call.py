"""One call of a public function, with its inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import paddle

from differential.case import Array

PADDLE3 = paddle.__version__.startswith("3")


@dataclass(frozen=True)
class Call:
    name: str
    build: Callable[..., Any]
    inputs: tuple[Array, ...]
    atol: float
    record: bool


def call(
    name: str, build: Callable[..., Any], *inputs: Array, atol: float = 1e-5, record: bool = True
) -> Call:
    return Call(name, build, inputs, atol, record)
