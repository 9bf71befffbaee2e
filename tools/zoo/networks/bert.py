"""all-MiniLM-L6-v2 on Paddle's own encoder layers. It gives an embedding for each text."""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from tokenizers import Tokenizer

from ..catalogue import Inputs
from ..publishers import TEXTS
from .common import Tensor, Weights, download, export, load, trained_weights

WIDTH = 384
HEADS = 12
LAYERS = 6
EPSILON = 1e-12
LONG_TEXT = 5120
POSITIONS = "embeddings.position_embeddings.weight"
SOURCES = {
    "self_attn.q_proj": "attention.self.query",
    "self_attn.k_proj": "attention.self.key",
    "self_attn.v_proj": "attention.self.value",
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


def embedding(weights: Weights, name: str) -> nn.Layer:
    layer = nn.Embedding(*weights[f"{name}.weight"].shape)
    load(layer, weights, name)
    return layer


class Encoder(nn.Layer):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.words = embedding(weights, "embeddings.word_embeddings")
        self.positions = embedding(weights, "embeddings.position_embeddings")
        self.types = embedding(weights, "embeddings.token_type_embeddings")
        self.norm = nn.LayerNorm(WIDTH, EPSILON)
        load(self.norm, weights, "embeddings.LayerNorm")
        first = nn.TransformerEncoderLayer(
            WIDTH, HEADS, 4 * WIDTH, activation="gelu", act_dropout=0, layer_norm_eps=EPSILON
        )
        self.encoder = nn.TransformerEncoder(first, LAYERS)
        for index, layer in enumerate(self.encoder.layers):
            parts = dict(layer.named_sublayers())
            for part, source in SOURCES.items():
                load(parts[part], weights, f"encoder.layer.{index}.{source}")

    def forward(self, input_ids: Tensor, token_type_ids: Tensor, attention_mask: Tensor) -> Tensor:
        ones = paddle.ones_like(input_ids)
        positions = paddle.cumsum(ones, axis=1) - ones
        x = self.words(input_ids) + self.positions(positions) + self.types(token_type_ids)
        present = attention_mask.astype("float32")
        x = self.encoder(self.norm(x), (1 - present.unsqueeze([1, 2])) * -1e4)
        mean = (x * present.unsqueeze(2)).sum(axis=1) / present.sum(axis=1, keepdim=True)
        return nn.functional.normalize(mean, axis=1)


def write(name: str, _corpus: Path, prefix: Path) -> Inputs:
    weights = trained_weights("minilm")
    tokenizer = Tokenizer.from_file(download("minilm", "tokenizer.json"))
    encodings = tokenizer.compile().encode_batch(TEXTS)
    ids = np.array([encoding.ids for encoding in encodings], np.int64)
    mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
    if name != "minilm":  # The model knows 512 positions, so they repeat, as the text does.
        weights[POSITIONS] = np.resize(weights[POSITIONS], (LONG_TEXT, WIDTH))
        ids = np.resize(ids[0], (1, LONG_TEXT))
        mask = np.ones_like(ids)
    inputs = {"input_ids": ids, "token_type_ids": np.zeros_like(ids), "attention_mask": mask}
    return export(Encoder(weights), inputs, prefix, open_axes=(0, 1))
