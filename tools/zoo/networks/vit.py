"""ViT-B/16 with trained weights. It gives the logits of ImageNet's classes."""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional

from ..catalogue import Inputs
from ..publishers import PHOTO
from .common import HALVES, Tensor, Weights, export, load, picture, trained_weights

SIDE = 224
PATCH = 16
TOKENS = (SIDE // PATCH) ** 2 + 1
WIDTH = 768
HEADS = 12
BLOCKS = 12
EPSILON = 1e-12


class Block(nn.Layer):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, EPSILON), nn.LayerNorm(WIDTH, EPSILON)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        parts = [f"{name}.attention.attention.{part}" for part in ("query", "key", "value")]
        joined = {
            f"qkv.{kind}": np.concatenate([weights[f"{part}.{kind}"] for part in parts])
            for kind in ("weight", "bias")
        }
        load(self.qkv, joined, "qkv")
        load(self.out, weights, f"{name}.attention.output.dense")
        load(self.norm1, weights, f"{name}.layernorm_before")
        load(self.norm2, weights, f"{name}.layernorm_after")
        load(self.widen, weights, f"{name}.intermediate.dense")
        load(self.narrow, weights, f"{name}.output.dense")

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.norm1(x)).reshape([-1, TOKENS, 3, HEADS, WIDTH // HEADS])
        qkv = qkv.transpose([2, 0, 3, 1, 4])
        scores = qkv[0] @ qkv[1].transpose([0, 1, 3, 2]) * (WIDTH // HEADS) ** -0.5
        mixed = functional.softmax(scores) @ qkv[2]
        x = x + self.out(mixed.transpose([0, 2, 1, 3]).reshape([-1, TOKENS, WIDTH]))
        return x + self.narrow(functional.gelu(self.widen(self.norm2(x))))


class VisionTransformer(nn.Layer):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.embed = nn.Conv2D(3, WIDTH, PATCH, stride=PATCH)
        self.class_token = self.create_parameter([1, 1, WIDTH])
        self.positions = self.create_parameter([1, TOKENS, WIDTH])
        self.blocks = nn.Sequential(
            *(Block(weights, f"vit.encoder.layer.{index}") for index in range(BLOCKS))
        )
        self.norm, self.head = nn.LayerNorm(WIDTH, EPSILON), nn.Linear(WIDTH, 1000)
        self.class_token.set_value(weights["vit.embeddings.cls_token"])
        self.positions.set_value(weights["vit.embeddings.position_embeddings"])
        load(self.embed, weights, "vit.embeddings.patch_embeddings.projection")
        load(self.norm, weights, "vit.layernorm")
        load(self.head, weights, "classifier")

    def forward(self, x: Tensor) -> Tensor:
        patches = self.embed(x).flatten(2).transpose([0, 2, 1])
        tokens = paddle.concat([self.class_token.expand([x.shape[0], -1, -1]), patches], axis=1)
        return self.head(self.norm(self.blocks(tokens + self.positions))[:, 0])


def write(name: str, corpus: Path, prefix: Path) -> Inputs:
    inputs = {"x": picture(corpus, PHOTO, SIDE, SIDE, HALVES)}
    return export(VisionTransformer(trained_weights(name)), inputs, prefix, open_axes=(0,))
