"""Published programs, which the corpus holds without their weights."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from PIL import Image, ImageFilter

from ..catalogue import Inputs
from ..taps import Json, add_fetch, attributes, main_block, op_type, ops_of_type
from .common import (
    HALVES,
    IMAGENET,
    PAGE,
    TEXT_LINE,
    UNCHANGED,
    PaddleModel,
    as_batch,
    open_picture,
)

PICTURES = {
    "ppocrv5-det": (PAGE, 736, 736, IMAGENET),
    "ppocrv5-rec": (TEXT_LINE, 48, 320, HALVES),
    "ppocrv5-server-rec": (TEXT_LINE, 48, 320, HALVES),
    "pplcnet-doc-ori": (PAGE, 224, 224, IMAGENET),
    "slanet": (PAGE, 488, 488, IMAGENET),
    "uvdoc": (PAGE, 1024, 768, UNCHANGED),
}

# UVDoc's last filter gives a grid. With this deviation its points lie inside the picture.
GRID_DEVIATION = 0.2
BLUR_RADIUS = 8
LEVELLING_SIDE = 224


def weight(program: Json, operand: Json) -> Any:
    """The tensor in Paddle's scope."""
    name = next(op["A"][-1] for op in ops_of_type(program, "p") if op["O"]["%"] == operand["%"])
    return paddle.static.global_scope().find_var(name).get_tensor()


def multiply(tensor: Any, factor: float) -> None:
    tensor.set(np.array(tensor) * np.float32(factor), paddle.CPUPlace())


def bare_convolutions(program: Json) -> list[Json]:
    """Those whose batch norm was merged into them before publishing, or that never had one."""
    normed = {norm["I"][0]["%"] for norm in ops_of_type(program, "batch_norm_")}
    ops = main_block(program)
    return [op for op in ops if "conv2d" in op_type(op) and op["O"][0]["%"] not in normed]


def calibrate(name: str, prefix: Path, inputs: Inputs) -> None:
    """Rewrites the weights, so that the picture's variation neither fades nor grows with depth."""
    file = prefix.with_suffix(".json")
    published = file.read_bytes()
    program = json.loads(published)
    # A run as in training, with no momentum, leaves each batch norm the statistics that it met.
    for norm in ops_of_type(program, "batch_norm_"):
        for key, value in {"is_test": False, "use_global_stats": False, "momentum": 0.0}.items():
            attributes(norm)[key]["D"] = value
    convolutions, first = bare_convolutions(program), len(ops_of_type(program, "fetch"))
    if name == "uvdoc":  # Batch norms follow the others' biases.
        convolutions = convolutions[-1:]
    for convolution in convolutions:
        add_fetch(program, convolution["O"][0])
    file.write_text(json.dumps(program))
    model = PaddleModel(prefix)
    file.write_bytes(published)

    corner = {key: x[..., :LEVELLING_SIDE, :LEVELLING_SIDE].copy() for key, x in inputs.items()}
    for index, convolution in enumerate(convolutions):
        if deviation := model.run(corner)[first + index].std(axis=(2, 3)).mean():
            multiply(weight(program, convolution["I"][1]), 1 / deviation)
    if name == "uvdoc":
        multiply(weight(program, convolutions[-1]["I"][1]), GRID_DEVIATION)
        multiply(weight(program, ops_of_type(program, "reshape")[-1]["I"][0]), 0)
    model.run(inputs)
    weights = prefix.with_suffix(".pdiparams")
    paddle.static.pir_io.save_vars_pir(str(weights.parent), model.program, filename=weights.name)


def write(name: str, corpus: Path, prefix: Path) -> Inputs:
    fill_weights = corpus.resolve().parent / "tools" / "fill_weights.py"
    source = corpus / "models" / f"graph-{name}-pir"
    subprocess.run([sys.executable, "-B", fill_weights, source, prefix.parent], check=True)
    (data,) = ops_of_type(json.loads(prefix.with_suffix(".json").read_text()), "data")
    file, height, width, normalisation = PICTURES[name]
    page = open_picture(corpus, file).resize((width, height), Image.Resampling.BILINEAR)
    if name == "uvdoc":  # At a sharp edge, the grid's last bit would show in the sampled picture.
        page = page.filter(ImageFilter.GaussianBlur(BLUR_RADIUS))
    inputs = {attributes(data)["name"]["D"]: as_batch(page, normalisation)}
    calibrate(name, prefix, inputs)
    return inputs
