"""Networks as Paddle Inference saves them after its passes, with and without oneDNN.

The expected results are those of each network before the passes. PaddlePaddle 2.6 and 3 both run
this.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import paddle
from paddle import nn
from paddle.nn import functional

from differential import architectures, networks
from differential.case import Array, Case, Recipe
from differential.values import reals

ACTIVATIONS = [
    functional.relu,
    functional.relu6,
    functional.hardswish,
    functional.hardsigmoid,
    functional.sigmoid,
    functional.swish,
    functional.mish,
    functional.gelu,
    partial(functional.gelu, approximate=True),
    partial(paddle.clip, min=-0.5, max=0.7),
    paddle.tanh,
    paddle.abs,
]
if paddle.__version__ < "3":  # The passes of 3.3 crash on it.
    ACTIVATIONS.append(partial(functional.leaky_relu, negative_slope=0.3))


class Activations(nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.convs = nn.LayerList([nn.Conv2D(2, 2, 1, bias_attr=False) for _ in ACTIVATIONS])

    def forward(self, x: Any) -> Any:
        x = x * 4
        return paddle.concat([ACTIVATIONS[i](self.convs[i](x)) for i in range(len(ACTIVATIONS))])


class Convolutions(nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2D(2, 3, 3, padding=1)
        self.norm = nn.BatchNorm2D(3)
        self.depthwise = nn.Conv2D(3, 3, 3, padding=1, groups=3)
        self.plain = nn.Conv2D(3, 3, 1, bias_attr=False)
        self.grow = nn.Conv2DTranspose(3, 2, 2, stride=2)
        self.volume = nn.Conv3D(1, 2, 2)

    def forward(self, x: Any) -> Any:
        x = functional.relu(self.norm(self.first(x)))
        x = functional.relu(x + self.plain(functional.hardswish(self.depthwise(x))))
        y = functional.sigmoid(self.volume(x.unsqueeze(1)))
        return functional.relu(self.grow(functional.max_pool2d(x, 2))), y


class Products(nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.LayerList([nn.Linear(4, 4) for _ in range(5)])

    def forward(self, x: Any) -> Any:
        a, b, c, d, e = self.layers
        x = functional.relu(b(functional.relu(a(x))))
        heads = (c(x) * 0.5).reshape([0, 0, 2, 2]).transpose([0, 2, 1, 3])
        keys = functional.gelu(d(x)).reshape([0, 0, 2, 2]).transpose([0, 2, 1, 3])
        scores = functional.softmax(paddle.matmul(heads, keys, transpose_y=True) * 0.7)
        mixed = paddle.matmul(scores, keys).transpose([0, 2, 1, 3]).reshape([0, 0, 4])
        square = paddle.matmul(x, mixed, transpose_x=True)
        return e(mixed) + x, paddle.tanh(paddle.matmul(square, square) + square)


class Elementwise(nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(4, 4)

    def forward(self, x: Any) -> Any:
        y = self.linear(x)
        return [
            functional.relu(x + y),
            (x - y) * 3,
            (x * y).unsqueeze(1),
            paddle.tanh(x / (y * y + 1)),
            paddle.tanh(functional.softplus(y)),
            y.transpose([0, 2, 1]).unsqueeze(1),
            y.transpose([1, 0, 2]).reshape([3, -1]),
            y.unsqueeze(2).exp().squeeze(2).transpose([2, 1, 0]),
        ]


def perceptron() -> Any:
    return nn.Sequential(*(layer for _ in range(3) for layer in (nn.Linear(4, 4), nn.ReLU())))


def optimize(case: Case, onednn: bool) -> Case:
    suffix = ".json" if case.program.startswith(b"{") else ".pdmodel"
    with tempfile.TemporaryDirectory() as folder:
        program, weights = Path(folder, f"model{suffix}"), Path(folder, "model.pdiparams")
        program.write_bytes(case.program)
        weights.write_bytes(case.weights)
        config = paddle.inference.Config(str(program), str(weights))
        config.disable_glog_info()
        (config.enable_mkldnn if onednn else config.disable_mkldnn)()
        config.enable_save_optim_model(True)
        paddle.inference.create_predictor(config)
        saved = Path(folder, f"_optimized{suffix}")
        stored = saved.with_suffix(".pdiparams").read_bytes()
        return replace(case, program=networks.read_program(saved), weights=stored)


def make_case(make: Callable[[], Any], x: Array, onednn: bool) -> Case:
    return optimize(networks.make_case(make, [[x]]), onednn)


def cases() -> Iterator[Recipe]:
    for make, x, record in [
        (Activations, reals(1, 2, 2, 3), True),
        (Convolutions, reals(1, 2, 4, 4), True),
        (Products, reals(2, 3, 4), True),
        (Elementwise, reals(2, 3, 4), True),
        (perceptron, reals(2, 4), True),
        (architectures.TextEncoder, networks.ids(2, 7), False),
        (architectures.Segmenter, reals(1, 3, 19, 24), False),
        (partial(networks.classifier, "mobilenet_v3_small", 64), reals(1, 3, 64, 64), False),
    ]:
        for onednn in (True, False):
            name = f"{getattr(make, '__name__', 'classifier')} with oneDNN {onednn}"
            yield Recipe(
                name, partial(make_case, make, x, onednn), record and (onednn or make is perceptron)
            )
