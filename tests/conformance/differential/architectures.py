"""Small networks with the structure, and the idioms, of published model families."""
# mypy: allow-subclassing-any

import math
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import nn


class TextEncoder(nn.Layer):
    """As ERNIE: embeddings, a mask from the padding id, transformer layers and a pooler."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(50, 16, padding_idx=0)
        self.positions = nn.Embedding(20, 16)
        self.norm = nn.LayerNorm(16)
        layer = nn.TransformerEncoderLayer(16, 4, 32, activation="gelu")
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.pooler = nn.Linear(16, 16)

    def forward(self, ids: Any) -> Any:
        mask = paddle.unsqueeze((ids == 0).astype("float32") * -1e4, axis=[1, 2])
        ones = paddle.ones_like(ids)
        x = self.words(ids) + self.positions(paddle.cumsum(ones, axis=1) - ones)
        x = self.encoder(self.norm(x), mask)
        return x, paddle.tanh(self.pooler(x[:, 0]))


class Translator(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.transformer = nn.Transformer(16, 2, 1, 2, 24, normalize_before=True)

    def forward(self, source: Any, target: Any) -> Any:
        length = paddle.shape(target)[1]
        mask = paddle.triu(paddle.full([length, length], -math.inf), 1)
        return self.transformer(source, target, tgt_mask=mask)


class Tagger(nn.Layer):
    def __init__(self, recurrent: Any) -> None:
        super().__init__()
        self.words = nn.Embedding(50, 8)
        self.recurrent = recurrent(8, 12, num_layers=2, direction="bidirect")
        self.tags = nn.Linear(24, 5)

    def forward(self, ids: Any, lengths: Any) -> Any:
        x, _ = self.recurrent(self.words(ids), sequence_length=lengths)
        return F.log_softmax(self.tags(x))


class WindowAttention(nn.Layer):
    """As Swin: shifted windows with a relative bias, then patch merging."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2D(3, 8, 4, 4)
        self.norm = nn.LayerNorm(8)
        self.qkv = nn.Linear(8, 24)
        self.bias = self.create_parameter([9, 2])
        self.relative = paddle.arange(16) % 9
        self.merge = nn.Linear(16, 8)

    def forward(self, image: Any) -> Any:
        x = self.patches(image).transpose([0, 2, 3, 1])
        shifted = paddle.roll(self.norm(x), (-1, -1), (1, 2))
        windows = shifted.reshape([-1, 2, 2, 2, 2, 8]).transpose([0, 1, 3, 2, 4, 5])
        qkv = self.qkv(windows.reshape([-1, 4, 8])).reshape([0, 4, 3, 2, 4])
        q, k, v = qkv.transpose([2, 0, 3, 1, 4]).unbind()
        bias = paddle.index_select(self.bias, self.relative).reshape([4, 4, 2])
        scores = paddle.matmul(q * 0.5, k, transpose_y=True) + bias.transpose([2, 0, 1])
        windows = (F.softmax(scores) @ v).transpose([0, 2, 1, 3]).reshape([-1, 2, 2, 2, 2, 8])
        shifted = windows.transpose([0, 1, 3, 2, 4, 5]).reshape([-1, 4, 4, 8])
        x = x + F.gelu(paddle.roll(shifted, (1, 1), (1, 2)))
        return self.merge(paddle.concat([x[:, 0::2, 0::2], x[:, 1::2, 1::2]], -1))


class DetrHead(nn.Layer):
    """As RT-DETR: top-k queries, deformable attention over two levels, and box decoding."""

    def __init__(self) -> None:
        super().__init__()
        self.levels = nn.LayerList([nn.Conv2D(3, 8, 4, 4), nn.Conv2D(8, 8, 3, 2, 1)])
        self.scores = nn.Linear(8, 3)
        self.boxes = nn.Linear(8, 4)
        self.offsets = nn.Linear(8, 16)
        self.weights = nn.Linear(8, 8)

    def anchors(self, level: Any) -> Any:
        height, width = paddle.shape(level)[2], paddle.shape(level)[3]
        y, x = paddle.meshgrid(
            paddle.arange(end=height, dtype="float32"), paddle.arange(end=width, dtype="float32")
        )
        sides = paddle.stack([width, height]).astype("float32")
        centres = (paddle.stack([x, y], -1).unsqueeze(0) + 0.5) / sides
        anchors = paddle.concat([centres, paddle.ones_like(centres) * 0.2], -1).reshape([1, -1, 4])
        valid = ((anchors > 0.01) & (anchors < 0.9)).all(-1, keepdim=True)
        return paddle.where(valid, paddle.log(anchors / (1 - anchors)), paddle.to_tensor(9.0))

    def attend(self, queries: Any, reference: Any, levels: list[Any]) -> Any:
        """Two heads, each of which samples two points on each level."""
        offsets = self.offsets(queries).reshape([0, 0, 2, 2, 2, 2])
        weights = F.softmax(self.weights(queries).reshape([0, 0, 2, 4]))
        centres = reference[:, :, None, None, None, :2]
        grids = 2 * (centres + offsets * reference[:, :, None, None, None, 2:] * 0.5) - 1
        samples = []
        for index, level in enumerate(levels):
            value = level.reshape([-1, 4, paddle.shape(level)[2], paddle.shape(level)[3]])
            grid = grids[:, :, :, index].transpose([0, 2, 1, 3, 4]).flatten(0, 1)
            samples.append(F.grid_sample(value, grid, align_corners=False))
        weights = weights.transpose([0, 2, 1, 3]).reshape([-1, 1, 5, 4])
        mixed = (paddle.stack(samples, -2).flatten(-2) * weights).sum(-1)
        return mixed.reshape([-1, 8, 5]).transpose([0, 2, 1])

    def forward(self, image: Any, sizes: Any) -> Any:
        fine = F.silu(self.levels[0](image))
        levels = [fine, F.silu(self.levels[1](fine))]
        memory = paddle.concat([level.flatten(2).transpose([0, 2, 1]) for level in levels], 1)
        anchors = paddle.concat([self.anchors(level) for level in levels], 1)
        _, best = paddle.topk(self.scores(memory).max(-1), 5, axis=1)
        batch = paddle.arange(end=paddle.shape(image)[0]).astype("int64").unsqueeze(-1).tile([1, 5])
        best = paddle.stack([batch, best], -1)
        reference = F.sigmoid(paddle.gather_nd(self.boxes(memory) + anchors, best))
        queries = paddle.gather_nd(memory, best).detach()
        queries = queries + self.attend(queries, reference, levels)

        logits = paddle.log(reference.clip(min=1e-5) / (1 - reference).clip(min=1e-5))
        centres, sides = F.sigmoid(self.boxes(queries) + logits).split(2, -1)
        boxes = paddle.concat([centres - sides / 2, centres + sides / 2], -1)
        boxes *= paddle.floor(sizes + 0.5).flip(1).tile([1, 2]).unsqueeze(1)
        scores, index = paddle.topk(F.sigmoid(self.scores(queries)).flatten(1), 5)
        boxes = paddle.gather_nd(boxes, paddle.stack([batch, index // 3], -1))
        labels = (index % 3).unsqueeze(-1).astype("float32")
        return paddle.concat([labels, scores.unsqueeze(-1), boxes], -1).reshape([-1, 6])


class Segmenter(nn.Layer):
    """As PaddleSeg's models: pyramid pooling, and resizing to sizes known only in the run."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2D(3, 8, 3, 2, 1), nn.BatchNorm2D(8), nn.PReLU(8), nn.MaxPool2D(3, 2, "SAME")
        )
        self.context = nn.Conv2D(24, 8, 3, padding=2, dilation=2, padding_mode="reflect")
        self.up = nn.Sequential(nn.Conv2DTranspose(8, 4, 2, 2), nn.GroupNorm(2, 4))

    def forward(self, image: Any) -> Any:
        x = self.stem(image)
        pooled = [
            F.interpolate(F.adaptive_avg_pool2d(x, bins), paddle.shape(x)[2:], mode="bilinear")
            for bins in (1, 3)
        ]
        x = self.up(self.context(paddle.concat([x, *pooled], 1)))
        logits = F.interpolate(x, paddle.shape(image)[2:], mode="bilinear", align_corners=True)
        return logits, paddle.argmax(logits, 1, dtype="int32")


class GreedyDecoder(nn.Layer):
    """As table and formula recognisers: Python's loop, list, item assignment and break."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.GRUCell(10, 6)
        self.tokens = nn.Linear(6, 4)

    def forward(self, features: Any, limit: Any) -> Any:
        batch = paddle.shape(features)[0]
        hidden = paddle.zeros([batch, 6])
        token = paddle.zeros([batch], "int64")
        table = paddle.zeros([batch, 8, 4])
        states = []
        for step in range(limit):
            weights = F.softmax(paddle.bmm(features, hidden.unsqueeze(-1)), 1)
            glimpse = (weights * features).sum(1)
            hidden, _ = self.cell(paddle.concat([glimpse, F.one_hot(token, 4)], 1), hidden)
            scores = self.tokens(hidden)
            token = scores.argmax(1)
            table[:, step, :] = scores
            states.append(hidden)
            if step > 3 and (token >= 0).all():
                break
        return table, paddle.stack(states, 1)
