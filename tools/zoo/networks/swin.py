"""Swin-T, a classifier that attends within shifting windows, with seeded weights."""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional

from ..catalogue import Array, Inputs
from .common import SCENE, Tensor, export, picture, seed_weights

SIDE = 224
PATCH = 4
WINDOW = 7
AREA = WINDOW * WINDOW
FIRST_WIDTH = 96
HEAD_DEPTH = 32
BLOCK_COUNTS = (2, 2, 6, 2)


def relative_positions() -> Array:
    """For each pair of places in a window, the row of their offset in the table of biases."""
    rows, columns = np.divmod(np.arange(AREA), WINDOW)
    down, across = (x[:, None] - x[None] + WINDOW - 1 for x in (rows, columns))
    return np.asarray(down * (2 * WINDOW - 1) + across).ravel()


def shift_mask(side: int, shift: int) -> Array:
    """Keeps apart the places that share a window only because the map was rolled."""
    wrapped = np.arange(side) >= side - shift
    regions = 2 * wrapped[:, None] + wrapped[None]
    count = side // WINDOW
    windows = regions.reshape(count, WINDOW, count, WINDOW).swapaxes(1, 2).reshape(-1, AREA)
    return np.where(windows[:, :, None] == windows[:, None], 0, -100).astype(np.float32)


class Block(nn.Layer):
    def __init__(self, channels: int, side: int, shift: int) -> None:
        super().__init__()
        self.channels, self.side, self.shift = channels, side, shift
        self.heads = channels // HEAD_DEPTH
        self.norm1, self.norm2 = nn.LayerNorm(channels), nn.LayerNorm(channels)
        self.qkv, self.out = nn.Linear(channels, 3 * channels), nn.Linear(channels, channels)
        self.biases = self.create_parameter([(2 * WINDOW - 1) ** 2, self.heads])
        self.register_buffer("positions", paddle.to_tensor(relative_positions()))
        if shift:
            self.register_buffer("mask", paddle.to_tensor(shift_mask(side, shift)))
        self.mlp = nn.Sequential(
            nn.Linear(channels, 4 * channels), nn.GELU(), nn.Linear(4 * channels, channels)
        )

    def attend(self, windows: Tensor) -> Tensor:
        qkv = self.qkv(windows).reshape([-1, AREA, 3, self.heads, HEAD_DEPTH])
        qkv = qkv.transpose([2, 0, 3, 1, 4])
        scores = (qkv[0] * HEAD_DEPTH**-0.5) @ qkv[1].transpose([0, 1, 3, 2])
        bias = paddle.index_select(self.biases, self.positions).reshape([AREA, AREA, -1])
        scores = scores + bias.transpose([2, 0, 1]).unsqueeze(0)
        if self.shift:
            scores = scores.reshape([-1, self.mask.shape[0], self.heads, AREA, AREA])
            scores = scores + self.mask.unsqueeze(1).unsqueeze(0)
            scores = scores.reshape([-1, self.heads, AREA, AREA])
        mixed = functional.softmax(scores) @ qkv[2]
        return self.out(mixed.transpose([0, 2, 1, 3]).reshape([-1, AREA, self.channels]))

    def forward(self, x: Tensor) -> Tensor:
        side, channels, count = self.side, self.channels, self.side // WINDOW
        y = self.norm1(x).reshape([-1, side, side, channels])
        if self.shift:
            y = paddle.roll(y, [-self.shift, -self.shift], axis=[1, 2])
        y = y.reshape([-1, count, WINDOW, count, WINDOW, channels]).transpose([0, 1, 3, 2, 4, 5])
        y = self.attend(y.reshape([-1, AREA, channels]))
        y = y.reshape([-1, count, count, WINDOW, WINDOW, channels]).transpose([0, 1, 3, 2, 4, 5])
        y = y.reshape([-1, side, side, channels])
        if self.shift:
            y = paddle.roll(y, [self.shift, self.shift], axis=[1, 2])
        x = x + y.reshape([-1, side * side, channels])
        return x + self.mlp(self.norm2(x))


class Merge(nn.Layer):
    """Makes one token of each square of four."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.channels, self.side = channels, side
        self.norm = nn.LayerNorm(4 * channels)
        self.reduce = nn.Linear(4 * channels, 2 * channels, bias_attr=False)

    def forward(self, x: Tensor) -> Tensor:
        x = x.reshape([-1, self.side, self.side, self.channels])
        corners = [x[:, row::2, column::2] for column in (0, 1) for row in (0, 1)]
        x = paddle.concat(corners, axis=-1).reshape([-1, self.side**2 // 4, 4 * self.channels])
        return self.reduce(self.norm(x))


class Swin(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        channels, side = FIRST_WIDTH, SIDE // PATCH
        self.embed = nn.Conv2D(3, channels, PATCH, stride=PATCH)
        layers = [nn.LayerNorm(channels)]
        for stage, count in enumerate(BLOCK_COUNTS):
            if stage > 0:
                layers.append(Merge(channels, side))
                channels, side = 2 * channels, side // 2
            shift = WINDOW // 2 if side > WINDOW else 0
            layers += [Block(channels, side, shift * (index % 2)) for index in range(count)]
        self.body = nn.Sequential(*layers, nn.LayerNorm(channels))
        self.head = nn.Linear(channels, 1000)

    def forward(self, x: Tensor) -> Tensor:
        x = self.body(self.embed(x).flatten(2).transpose([0, 2, 1]))
        pooled = functional.adaptive_avg_pool1d(x.transpose([0, 2, 1]), 1)
        return functional.softmax(self.head(pooled.flatten(1)))


def write(_name: str, corpus: Path, prefix: Path) -> Inputs:
    network, inputs = Swin(), {"x": picture(corpus, SCENE, SIDE, SIDE)}
    seed_weights(network, inputs)
    return export(network, inputs, prefix, open_axes=(0,))
