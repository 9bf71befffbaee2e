"""The zoo's models, and the folder that each is built into."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Inputs = dict[str, Array]

# What the first output holds. In boxes and in a map of classes, a near tie may go either way.
Kind = Literal["values", "boxes", "classes"]


@dataclass(frozen=True)
class Model:
    name: str
    module: str  # The one in networks/ that writes it.
    kind: Kind = "values"
    tapped_op: str | None = None  # The only type of op to tap, where others' results are huge.


MODELS = [
    Model("ppocrv5-det", "published"),
    Model("ppocrv5-rec", "published"),
    Model("ppocrv5-server-rec", "published"),
    Model("pplcnet-doc-ori", "published"),
    Model("slanet", "published"),
    Model("uvdoc", "published"),
    Model("ppocrv6-small-det", "paddlex_classes"),
    Model("ppocrv6-medium-det", "paddlex_classes"),
    Model("ppocrv6-small-rec", "paddlex_classes"),
    Model("ppocrv6-medium-rec", "paddlex_classes"),
    Model("rt-detr-l", "paddlex_classes", "boxes"),
    Model("doclayout-v2", "paddlex_classes", "boxes"),
    Model("doclayout-v3", "paddlex_classes", "boxes"),
    Model("slanext", "paddlex_classes"),
    Model("formulanet", "paddlex_classes"),
    Model("segformer-b0", "segformer", "classes"),
    Model("swin-t", "swin"),
    Model("resnet-50", "resnet"),
    Model("vit-b16", "vit"),
    Model("minilm", "bert"),
    Model("minilm-5120", "bert", tapped_op="layer_norm"),
    Model("distilgpt2", "gpt2"),
    Model("distilgpt2-320", "gpt2"),
]


def named(name: str) -> Model:
    for model in MODELS:
        if model.name == name:
            return model
    raise argparse.ArgumentTypeError(f"'{name}' is none of {', '.join(m.name for m in MODELS)}")


@dataclass(frozen=True)
class Folder:
    """A built model.

    model/      inference.json and inference.pdiparams
    inputs/     NAME.npy for each input
    depth/      the same model with more outputs; see taps.py
    expected/   output_N.npy, which PaddlePaddle gave for those. The model's own come first
    record.json what those outputs are. It is written last
    """

    path: Path

    @property
    def prefix(self) -> Path:
        return self.path / "model" / "inference"

    @property
    def depth_prefix(self) -> Path:
        return self.path / "depth" / "inference"

    @property
    def record_file(self) -> Path:
        return self.path / "record.json"

    def input_file(self, name: str) -> Path:
        return self.path / "inputs" / f"{name}.npy"

    def expected_file(self, index: int) -> Path:
        return self.path / "expected" / f"output_{index}.npy"

    def record(self) -> Any:
        return json.loads(self.record_file.read_text())

    def inputs(self) -> Inputs:
        return {name: np.load(self.input_file(name)) for name in self.record()["inputs"]}

    def input_flags(self) -> list[str]:
        return [f"--input={name}={self.input_file(name)}" for name in self.record()["inputs"]]

    def expected_outputs(self) -> list[Array]:
        return [np.load(self.expected_file(index)) for index in range(self.record()["outputs"])]
