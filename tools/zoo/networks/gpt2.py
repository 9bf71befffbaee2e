"""distilgpt2 with its greedy loop and its cache of keys and values inside the graph.

It gives the `new_tokens` tokens that follow a prompt, and at least one.
"""

from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional
from tokenizers import Tokenizer

from ..catalogue import Inputs
from ..publishers import NEW_TOKENS, PROMPT
from .common import Tensor, Weights, download, export, load, trained_weights

WIDTH = 768
HEADS = 12
BLOCKS = 6
Cache = list[Tensor]  # The keys and the values.


class Block(nn.Layer):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        layers = [self.norm1, self.qkv, self.out, self.norm2, self.widen, self.narrow]
        sources = ["ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"]
        for layer, source in zip(layers, sources, strict=True):
            load(layer, weights, f"{name}.{source}", transposed=False)

    def forward(self, x: Tensor, mask: Tensor, cache: Cache | None) -> tuple[Tensor, Cache]:
        query, key, value = [
            part.reshape([0, 0, HEADS, WIDTH // HEADS]).transpose([0, 2, 1, 3])
            for part in self.qkv(self.norm1(x)).split(3, axis=-1)
        ]
        if cache is not None:
            key = paddle.concat([cache[0], key], axis=2)
            value = paddle.concat([cache[1], value], axis=2)
        scores = paddle.matmul(query * (WIDTH // HEADS) ** -0.5, key, transpose_y=True)
        if mask is not None:
            scores = scores + mask
        mixed = functional.softmax(scores) @ value
        x = x + self.out(mixed.transpose([0, 2, 1, 3]).reshape([0, 0, WIDTH]))
        hidden = functional.gelu(self.widen(self.norm2(x)), approximate=True)
        return x + self.narrow(hidden), [key, value]


class Generator(nn.Layer):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.words = nn.Embedding(*weights["transformer.wte.weight"].shape)
        self.positions = nn.Embedding(*weights["transformer.wpe.weight"].shape)
        self.blocks = nn.LayerList(Block(weights, f"transformer.h.{i}") for i in range(BLOCKS))
        self.norm = nn.LayerNorm(WIDTH)
        load(self.words, weights, "transformer.wte")
        load(self.positions, weights, "transformer.wpe")
        load(self.norm, weights, "transformer.ln_f")

    def predict(self, ids: Tensor, positions: Tensor, mask: Tensor, past: Any) -> Any:
        x = self.words(ids) + self.positions(positions)
        caches = []
        for index, block in enumerate(self.blocks):
            x, cache = block(x, mask, past[index])
            caches.append(cache)
        logits = paddle.matmul(self.norm(x[:, -1]), self.words.weight, transpose_y=True)
        return logits.argmax(axis=-1, keepdim=True), caches

    def forward(self, input_ids: Tensor, new_tokens: Tensor) -> Tensor:
        length = paddle.shape(input_ids)[1]
        causal = paddle.triu(paddle.full([length, length], -1e4), diagonal=1)
        token, caches = self.predict(input_ids, paddle.arange(length), causal, [None] * BLOCKS)

        def goes_on(count: Tensor, *_: Any) -> Tensor:
            return count < new_tokens

        def advance(count: Tensor, token: Tensor, tokens: Tensor, past: list[Cache]) -> Any:
            token, caches = self.predict(token, length + count - 1, None, past)
            return [count + 1, token, paddle.concat([tokens, token], axis=1), caches]

        start = [paddle.ones([1], "int64"), token, token.clone(), caches]
        return paddle.static.nn.while_loop(goes_on, advance, start)[2]


def write(name: str, _corpus: Path, prefix: Path) -> Inputs:
    tokenizer = Tokenizer.from_file(download("distilgpt2", "tokenizer.json"))
    inputs = {
        "input_ids": np.array([tokenizer.compile().encode(PROMPT).ids], np.int64),
        "new_tokens": np.array([NEW_TOKENS[name]]),
    }
    return export(Generator(trained_weights("distilgpt2")), inputs, prefix, open_axes=(0, 1))
