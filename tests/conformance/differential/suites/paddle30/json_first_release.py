"""Calls whose results differ between PaddlePaddle 3.0 and the releases before or after it."""

from collections.abc import Iterator

import paddle

from differential.case import Recipe
from differential.json_program import api
from differential.values import f32, reals


def cases() -> Iterator[Recipe]:
    yield api("round", paddle.round, f32([0.5, 1.5, 2.5, -0.5]))
    yield api("equal", lambda x, y: [x == y, x != y], f32([0, 0, 1]), f32([1e-9, 1e-7, 1]))
    yield api("heaviside", paddle.heaviside, f32([0, -1]), f32([[5, 6]]))
    yield api("trace", lambda x: x.trace(1, 1, 0), reals(3, 3))
    yield api("shape", paddle.shape, reals(2, 3))
    rank = paddle.linalg.matrix_rank
    yield api("matrix_rank", lambda x: [rank(x), rank(x, 0.5), rank(x, atol=0.5)], reals(2, 3, 3))
