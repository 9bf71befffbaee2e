"""Exports of PaddleX's model classes, with seeded weights.

Their own `forward` methods take and give NumPy arrays, or loop in Python, so each gets a wrapper.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn
from paddlex.inference.models.formula_recognition.modeling import PPFormulaNet
from paddlex.inference.models.object_detection.modeling import RTDETR, PPDocLayoutV2, PPDocLayoutV3
from paddlex.inference.models.table_structure_recognition.modeling import SLANeXt
from paddlex.inference.models.text_detection.modeling import PPOCRV6MediumDet, PPOCRV6SmallDet
from paddlex.inference.models.text_recognition.modeling import PPOCRV6SmallRec
from paddlex.modules.base.utils.pdparams2safetensors.model_config import MODEL_CONFIGS

from ..catalogue import Inputs
from ..taps import attributes, ops_of_type
from .common import HALVES, PAGE, SCENE, TEXT_LINE, UNCHANGED, Tensor, export, picture, seed_weights

# The class, and the name of the released configuration or else None for the class's default.
CLASSES = {
    "ppocrv6-small-det": (PPOCRV6SmallDet, "PP-OCRv6_small_det"),
    "ppocrv6-medium-det": (PPOCRV6MediumDet, "PP-OCRv6_medium_det"),
    "ppocrv6-small-rec": (PPOCRV6SmallRec, "PP-OCRv6_small_rec"),
    "ppocrv6-medium-rec": (PPOCRV6SmallRec, "PP-OCRv6_medium_rec"),
    "rt-detr-l": (RTDETR, None),
    "doclayout-v2": (PPDocLayoutV2, "PP-DocLayoutV2"),
    "doclayout-v3": (PPDocLayoutV3, "PP-DocLayoutV3"),
    "slanext": (SLANeXt, "SLANeXt_wired"),
    "formulanet": (PPFormulaNet, None),
}
FORMULA_TOKENS = 64


class Wrapper(nn.Layer):
    def __init__(self, inner: nn.Layer) -> None:
        super().__init__()
        self.inner = inner


class Ocr(Wrapper):
    def forward(self, x: Tensor) -> Tensor:
        return self.inner.head(self.inner.model(x))


class Detector(Wrapper):
    def forward(self, im_shape: Tensor, image: Tensor, scale_factor: Tensor) -> Any:
        return self.inner([im_shape, image, scale_factor])


class Table(Wrapper):
    """As in the published SLANet, each step writes its row of a tensor of the largest size."""

    def forward(self, x: Tensor) -> Tensor:
        head, config = self.inner.head, self.inner.config
        features = self.inner.backbone(x)
        batch, steps, classes = x.shape[0], config.max_text_length + 1, config.out_channels

        def goes_on(step: Tensor, ended: Tensor, *_: Tensor) -> Tensor:
            return paddle.logical_and(step < steps, paddle.logical_not(ended.all()))

        def advance(step: Tensor, ended: Tensor, token: Tensor, state: Tensor, rows: Tensor) -> Any:
            one_hot = nn.functional.one_hot(token, classes)
            state, _ = head.structure_attention_cell(state, features, one_hot)
            row = head.structure_generator(state)
            token = row.argmax(axis=1)
            rows = paddle.static.setitem(rows, (slice(None), step), row)
            return [step + 1, paddle.logical_or(ended, token == classes - 1), token, state, rows]

        start = [
            paddle.zeros([], "int64"),
            paddle.zeros([batch], "bool"),
            paddle.zeros([batch], "int64"),
            paddle.zeros([batch, config.hidden_size]),
            paddle.zeros([batch, steps, classes]),
        ]
        step, *_, rows = paddle.static.nn.while_loop(goes_on, advance, start)
        return nn.functional.softmax(rows[:, :step])


class Formula(Wrapper):
    """Greedy decoding of one picture, until the end token or `new_tokens`."""

    def forward(self, x: Tensor, new_tokens: Tensor) -> Tensor:
        decoder, config = self.inner.model.decoder, self.inner.config.text_config
        features = self.inner.model.encoder(x)

        def predict(token: Tensor, position: Tensor, caches: list[dict[str, Tensor]]) -> Tensor:
            hidden = decoder.embed_tokens(token) + decoder.embed_positions(position.unsqueeze(0))
            hidden = decoder.layernorm_embedding(hidden)
            for layer, cache in zip(decoder.layers, caches):  # noqa: B905
                hidden = layer(hidden, encoder_hidden_states=features, cache=cache)
            return self.inner.lm_head(decoder.layer_norm(hidden)).argmax(axis=-1)

        first: list[dict[str, Tensor]] = [{} for _ in decoder.layers]
        start_token = paddle.full([1, 1], config.decoder_start_token_id, "int64")
        token = predict(start_token, paddle.zeros([1], "int64"), first)

        def growing(caches: list[dict[str, Tensor]]) -> list[list[Tensor]]:
            return [[cache["self_k"], cache["self_v"]] for cache in caches]

        def goes_on(count: Tensor, token: Tensor, *_: Any) -> Tensor:
            return paddle.logical_and(count < new_tokens, token[0] != config.eos_token_id)

        def advance(count: Tensor, token: Tensor, tokens: Tensor, past: Any) -> Any:
            caches = [
                {**first[index], "self_k": pair[0], "self_v": pair[1]}
                for index, pair in enumerate(past)
            ]
            token = predict(token, count, caches)
            return [count + 1, token, paddle.concat([tokens, token], axis=1), growing(caches)]

        start = [paddle.ones([1], "int64"), token, token.clone(), growing(first)]
        return paddle.static.nn.while_loop(goes_on, advance, start)[2]


def steady_boxes(detector: nn.Layer) -> None:
    """Makes each decoder layer move its boxes and sampling points a little, as trained ones do.

    Large random moves over random features would magnify rounding errors in every layer.
    """
    for name, layer in detector.named_sublayers():
        if isinstance(layer, nn.Linear) and (layer.weight.shape[1] == 4 or "offsets" in name):
            layer.weight.set_value(layer.weight * 0.05)


def complete_permutations(file: Path) -> None:
    """The detectors name four axes of five in a transpose, which only Paddle's eager mode takes."""
    program = json.loads(file.read_text())
    for op in ops_of_type(program, "transpose"):
        axes, rank = attributes(op)["perm"]["D"], len(op["O"][0]["TT"]["D"][1])
        axes += [{**axes[0], "D": axis} for axis in range(len(axes), rank)]
    file.write_text(json.dumps(program))


def write(name: str, corpus: Path, prefix: Path) -> Inputs:
    model_class, released = CLASSES[name]
    inner = model_class(model_class.config_class(**(MODEL_CONFIGS[released] if released else {})))
    network: nn.Layer
    open_axes: tuple[int, ...] = ()
    if name.endswith("-det"):
        network, open_axes = Ocr(inner), (0, 2, 3)
        inputs = {"x": picture(corpus, PAGE, 736, 736)}
    elif name.endswith("-rec"):
        network, open_axes = Ocr(inner), (0, 3)
        inputs = {"x": picture(corpus, TEXT_LINE, 48, 320, HALVES)}
    elif name == "slanext":
        network, inputs = Table(inner), {"x": picture(corpus, PAGE, 512, 512)}
    elif name == "formulanet":
        network = Formula(inner)
        inputs = {"x": picture(corpus, PAGE, 512, 512), "new_tokens": np.array([FORMULA_TOKENS])}
    else:
        file, side = (SCENE, 640) if name == "rt-detr-l" else (PAGE, 800)
        network = Detector(inner)
        inputs = {
            "im_shape": np.array([[side, side]], np.float32),
            "image": picture(corpus, file, side, side, UNCHANGED),
            "scale_factor": np.ones((1, 2), np.float32),
        }
    seed_weights(network, inputs)
    if isinstance(network, Detector):
        steady_boxes(network)
    export(network, inputs, prefix, open_axes)
    complete_permutations(prefix.with_suffix(".json"))
    return inputs
