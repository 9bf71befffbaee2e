"""Attention in the forms that models write it. PaddlePaddle 2.6 and 3 both run this."""
# mypy: allow-subclassing-any

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import nn

from differential.case import Recipe
from differential.networks import network
from differential.values import reals

Form = Callable[[Any, Any, Any], Any]


def scores(q: Any, k: Any) -> Any:
    return paddle.matmul(q, k, transpose_y=True) / 2


def masked_fill(q: Any, k: Any, v: Any) -> Any:
    hidden = (k[:, :1, :, 0] > 0.5).unsqueeze(2)
    return F.softmax(paddle.masked_fill(scores(q, k), hidden, -1e4)) @ v


def filled_shape(q: Any, k: Any, v: Any) -> Any:
    x = scores(q, k)
    hidden = (k[:, :1, :, 0] > 0.5).unsqueeze(2)
    return F.softmax(paddle.where(hidden, paddle.full_like(x, -1e4), x)) @ v


def kept_by_triangle(q: Any, k: Any, v: Any) -> Any:
    length = paddle.shape(q)[2]
    seen = paddle.tril(paddle.ones([length, length])).astype("bool")
    return F.softmax(paddle.where(seen, scores(q, k), paddle.full([1], -1e4))) @ v


def heads_as_batch(q: Any, k: Any, v: Any) -> Any:
    length = paddle.shape(q)[2]
    mask = k[:, :1, :, :1].transpose([0, 1, 3, 2])
    q, k, v = (x.flatten(0, 1) for x in (q * 0.5, k, v))
    x = paddle.bmm(q, k.transpose([0, 2, 1])).reshape([-1, 2, length, length]) + mask
    return paddle.bmm(F.softmax(x.reshape([-1, length, length])), v)


def grouped_heads(q: Any, k: Any, v: Any) -> Any:
    k, v = (x[:, :1].unsqueeze(2).tile([1, 1, 2, 1, 1]).flatten(1, 2) for x in (k, v))
    return F.softmax(scores(q, k), dtype="float32") @ v


def by_einsum(q: Any, k: Any, v: Any) -> Any:
    weights = F.softmax(paddle.einsum("bhid,bhjd->bhij", q, k) * 0.5)
    return paddle.einsum("bhij,bhjd->bhid", weights, v)


class Heads(nn.Layer):
    def __init__(self, form: Form) -> None:
        super().__init__()
        self.form = form
        self.project = nn.Linear(4, 24)

    def forward(self, x: Any) -> Any:
        q, k, v = self.project(x).reshape([0, 0, 3, 2, 4]).transpose([2, 0, 3, 1, 4]).unbind()
        return self.form(q, k, v)


def cases() -> Iterator[Recipe]:
    forms = masked_fill, filled_shape, kept_by_triangle, heads_as_batch, grouped_heads, by_einsum
    for form in forms:
        feeds = [reals(1, 5, 4)], [reals(2, 2, 4)]
        yield network(f"attention: {form.__name__}", partial(Heads, form), *feeds, record=True)
