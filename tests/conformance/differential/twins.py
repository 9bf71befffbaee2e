"""Calls that PaddlePaddle 2.6 and 3 write as different ops. Both run this, and a test checks that
each pair of models ends in the same graph ops."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import paddle
from paddle import nn
from paddle.nn import functional

from differential import networks
from differential.case import Recipe
from differential.values import reals

Call = Callable[[Any, Any], Any]

# Each takes an image [1, 4, 2, 4] and a weight [4, 4].
CALLS: dict[str, Call] = {
    "bmm": lambda x, _: paddle.bmm(x[0], x[0].transpose([0, 2, 1])),
    "mv": lambda x, w: paddle.mv(w, x[0, 0, 0]),
    "addmm": lambda x, w: paddle.addmm(x[0, 0], x[0, 1], w, beta=0.5, alpha=2.0),
    "linear": lambda x, w: functional.linear(x, w, w[0]),
    "amax": lambda x, _: paddle.amax(x, 1) + paddle.amin(x, 1),
    "hardtanh": lambda x, _: functional.hardtanh(x),
    "clip": lambda x, w: paddle.clip(x, w[0, :1] - 9, w[0, :1]),
    "broadcast_tensors": lambda x, w: paddle.broadcast_tensors([x, w[0]]),
    "depthwise": lambda x, w: functional.conv2d(x, w.reshape([4, 1, 2, 2]), w[0], groups=4),
    "dropout": lambda x, _: functional.dropout(x, training=False, mode="downscale_in_infer"),
}


class OneCall(nn.Layer):  # type: ignore[misc]
    def __init__(self, call: Call) -> None:
        super().__init__()
        self.call = call
        self.weight = self.create_parameter([4, 4])

    def forward(self, x: Any) -> Any:
        return self.call(x, self.weight), self.weight.sum() + x


def cases() -> Iterator[Recipe]:
    for name, call in CALLS.items():
        yield networks.network(name, partial(OneCall, call), [reals(1, 4, 2, 4)], record=True)
