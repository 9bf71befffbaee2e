"""Ops that Paddle-Lite's newest converter leaves in a form of its own."""

from collections.abc import Iterator
from functools import partial

import paddle
from paddle.nn import functional

from differential.case import Recipe
from differential.static_graph import Variable
from differential.suites.paddle2._layers import conv
from differential.suites.paddle2.converter import VERSIONS, Conversion, convert


def pads(x: Variable) -> list[Variable]:
    """The converter fuses the three ops of each into a pad2d."""
    return [
        conv(functional.pad(x, [1, 2, 0, 3], value=0.5)),
        functional.pad(x, [2, 0, 1, 0], mode="reflect"),
        functional.pad(x, [0, 1, 2, 0], data_format="NHWC"),
    ]


def scalars(x: Variable) -> list[Variable]:
    """The converter gives the constants an axis, and leaves the other 0-D tensors alone."""
    y = conv(x)
    element, total, constant = y[0, 1, 2, 3], y.sum(), paddle.full([], 2.0)
    return [
        element,
        paddle.stack([element, total]),
        paddle.stack([constant, element]) * 2,
        paddle.stack([element - constant, total - constant]),
        paddle.concat([element.unsqueeze(0), (total - constant).unsqueeze(0)]),
    ]


def cases() -> Iterator[Recipe]:
    for network in (pads, scalars):
        for target in ("arm", "x86"):
            make = partial(convert, Conversion(network, target, VERSIONS[-1]), VERSIONS[-1])
            yield Recipe(f"{network.__name__} {target}", make, record=True)
