"""SegFormer-B0 with seeded weights. It gives one of Cityscapes' 19 classes for each pixel."""

from pathlib import Path

import paddle
from paddle import nn
from paddle.nn import functional

from ..catalogue import Inputs
from .common import HALVES, SCENE, Tensor, export, picture, seed_weights

WIDTHS = (32, 64, 160, 256)
HEADS = (1, 2, 5, 8)
REDUCTIONS = (8, 4, 2, 1)
DECODER_WIDTH = 256
CLASSES = 19


def as_tokens(x: Tensor) -> Tensor:
    return x.flatten(2).transpose([0, 2, 1])


def as_map(x: Tensor, height: Tensor, width: Tensor) -> Tensor:
    return x.transpose([0, 2, 1]).reshape([0, x.shape[2], height, width])


class Attention(nn.Layer):
    """Keys and values come from a map whose sides are `reduction` times shorter."""

    def __init__(self, channels: int, heads: int, reduction: int) -> None:
        super().__init__()
        self.heads, self.depth, self.reduction = heads, channels // heads, reduction
        self.query = nn.Linear(channels, channels)
        self.key_value = nn.Linear(channels, 2 * channels)
        self.out = nn.Linear(channels, channels)
        if reduction > 1:
            self.reduce = nn.Conv2D(channels, channels, reduction, stride=reduction)
            self.norm = nn.LayerNorm(channels)

    def forward(self, x: Tensor, height: Tensor, width: Tensor) -> Tensor:
        query = self.query(x).reshape([0, 0, self.heads, self.depth]).transpose([0, 2, 1, 3])
        if self.reduction > 1:
            x = self.norm(as_tokens(self.reduce(as_map(x, height, width))))
        pair = self.key_value(x).reshape([0, 0, 2, self.heads, self.depth])
        pair = pair.transpose([2, 0, 3, 1, 4])
        scores = query @ pair[0].transpose([0, 1, 3, 2]) * self.depth**-0.5
        mixed = functional.softmax(scores) @ pair[1]
        return self.out(mixed.transpose([0, 2, 1, 3]).reshape([0, 0, self.heads * self.depth]))


class Block(nn.Layer):
    def __init__(self, channels: int, heads: int, reduction: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(channels, 1e-6), nn.LayerNorm(channels, 1e-6)
        self.attention = Attention(channels, heads, reduction)
        self.widen = nn.Linear(channels, 4 * channels)
        self.mix = nn.Conv2D(4 * channels, 4 * channels, 3, padding=1, groups=4 * channels)
        self.narrow = nn.Linear(4 * channels, channels)

    def forward(self, x: Tensor, height: Tensor, width: Tensor) -> Tensor:
        x = x + self.attention(self.norm1(x), height, width)
        hidden = as_tokens(self.mix(as_map(self.widen(self.norm2(x)), height, width)))
        return x + self.narrow(functional.gelu(hidden))


class Stage(nn.Layer):
    def __init__(self, index: int) -> None:
        super().__init__()
        channels = WIDTHS[index]
        before, size, stride = (WIDTHS[index - 1], 3, 2) if index else (3, 7, 4)
        self.embed = nn.Conv2D(before, channels, size, stride=stride, padding=size // 2)
        self.norm1, self.norm2 = nn.LayerNorm(channels), nn.LayerNorm(channels, 1e-6)
        self.blocks = nn.LayerList(
            Block(channels, HEADS[index], REDUCTIONS[index]) for _ in range(2)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.embed(x)
        height, width = x.shape[2], x.shape[3]
        x = self.norm1(as_tokens(x))
        for block in self.blocks:
            x = block(x, height, width)
        return as_map(self.norm2(x), height, width)


class SegFormer(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.LayerList(Stage(index) for index in range(len(WIDTHS)))
        self.projections = nn.LayerList(nn.Linear(width, DECODER_WIDTH) for width in WIDTHS)
        self.head = nn.Sequential(
            nn.Conv2D(len(WIDTHS) * DECODER_WIDTH, DECODER_WIDTH, 1, bias_attr=False),
            nn.BatchNorm2D(DECODER_WIDTH),
            nn.ReLU(),
            nn.Conv2D(DECODER_WIDTH, CLASSES, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        maps: list[Tensor] = []
        feature = x
        for index, stage in enumerate(self.stages):
            feature = stage(feature)
            tokens = self.projections[index](as_tokens(feature))
            projected = as_map(tokens, feature.shape[2], feature.shape[3])
            if index > 0:
                projected = functional.interpolate(projected, maps[0].shape[2:], mode="bilinear")
            maps.append(projected)
        logits = self.head(paddle.concat(maps[::-1], axis=1))
        logits = functional.interpolate(logits, x.shape[2:], mode="bilinear")
        return logits.argmax(axis=1, dtype="int32")


def write(_name: str, corpus: Path, prefix: Path) -> Inputs:
    network, inputs = SegFormer(), {"x": picture(corpus, SCENE, 512, 512, HALVES)}
    seed_weights(network, inputs)
    return export(network, inputs, prefix, open_axes=(0, 2, 3))
