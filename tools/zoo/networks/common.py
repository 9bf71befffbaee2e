"""What the networks share: pictures, weights, exporting and running."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from huggingface_hub import hf_hub_download
from paddle import nn
from PIL import Image
from safetensors.numpy import load_file

from ..catalogue import Array, Inputs
from ..publishers import REPOSITORIES

Tensor = Any
Weights = dict[str, Array]

# A mean and a deviation for each channel.
IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
HALVES = ((0.5,) * 3, (0.5,) * 3)
UNCHANGED = ((0.0,) * 3, (1.0,) * 3)
Normalisation = tuple[tuple[float, ...], tuple[float, ...]]

PAGE = "ocr_photo_11.jpg"
TEXT_LINE = "line_ch_word_4.jpg"
SCENE = "kite.jpg"


def open_picture(corpus: Path, name: str) -> Any:
    return Image.open(corpus / "assets" / name).convert("RGB")


def as_batch(image: Any, normalisation: Normalisation) -> Array:
    mean, deviation = normalisation
    pixels = (np.asarray(image) / 255 - mean) / deviation
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


def picture(
    corpus: Path, name: str, height: int, width: int, normalisation: Normalisation = IMAGENET
) -> Array:
    resized = open_picture(corpus, name).resize((width, height), Image.Resampling.BILINEAR)
    return as_batch(resized, normalisation)


def download(model: str, file: str) -> str:
    return str(hf_hub_download(REPOSITORIES[model], file))


def trained_weights(model: str) -> Weights:
    return dict(load_file(download(model, "model.safetensors")))


def load(layer: nn.Layer, weights: Weights, name: str, transposed: bool = True) -> None:
    """PyTorch's linear layers hold their weights transposed."""
    weight = weights[f"{name}.weight"]
    layer.weight.set_value(
        weight.T.copy() if transposed and isinstance(layer, nn.Linear) else weight
    )
    if getattr(layer, "bias", None) is not None:
        layer.bias.set_value(weights[f"{name}.bias"])
    if _is_batch_norm(layer):
        layer._mean.set_value(weights[f"{name}.running_mean"])
        layer._variance.set_value(weights[f"{name}.running_var"])


def _is_batch_norm(layer: nn.Layer) -> bool:
    # PaddleX has frozen ones of its own, which share no class with Paddle's.
    return hasattr(layer, "_variance")


def _draw(rng: np.random.Generator, layer: nn.Layer, name: str, shape: list[int]) -> Array:
    if len(shape) > 1:
        fan_in = shape[0] if isinstance(layer, nn.Linear) else shape[-1]
        if isinstance(layer, nn.Conv2D | nn.Conv2DTranspose):
            fan_in = math.prod(shape[1:])
        return np.asarray(rng.standard_normal(shape, np.float32) / math.sqrt(fan_in))
    # Positive shifts keep most units alive. With shifts around zero, a deep random network
    # magnifies rounding errors far more than a trained one does.
    if name in ("weight", "scale") or _is_batch_norm(layer):
        return rng.uniform(0.5, 1.0, shape).astype(np.float32)
    return rng.normal(0, 0.1, shape).astype(np.float32)


def seed_weights(network: nn.Layer, inputs: Inputs) -> None:
    """Draws the weights, and gives each batch norm the statistics that it meets on `inputs`."""
    rng = np.random.default_rng(0)
    layers = network.sublayers(include_self=True)
    for layer in layers:
        tensors = dict(layer.named_parameters(include_sublayers=False))
        if _is_batch_norm(layer):
            tensors = {"weight": layer.weight, "bias": layer.bias}
        for name, tensor in tensors.items():
            tensor.set_value(_draw(rng, layer, name, list(tensor.shape)))

    def calibrate(norm: nn.Layer, arguments: tuple[Tensor]) -> None:
        x = arguments[0].numpy()
        norm._mean.set_value(x.mean(axis=(0, 2, 3)))
        norm._variance.set_value(x.var(axis=(0, 2, 3)))

    hooks = [
        layer.register_forward_pre_hook(calibrate) for layer in layers if _is_batch_norm(layer)
    ]
    if hooks:
        network.eval()
        with paddle.no_grad():
            network(*map(paddle.to_tensor, inputs.values()))
    for hook in hooks:
        hook.remove()


def export(network: nn.Layer, inputs: Inputs, prefix: Path, open_axes: tuple[int, ...]) -> Inputs:
    """The file leaves the given axes open in each input of more than one axis."""
    specs = []
    for name, array in inputs.items():
        shape = [
            None if array.ndim > 1 and axis in open_axes else extent
            for axis, extent in enumerate(array.shape)
        ]
        specs.append(paddle.static.InputSpec(shape, array.dtype.name, name))
    network.eval()
    paddle.jit.save(paddle.jit.to_static(network, input_spec=specs, full_graph=True), str(prefix))
    return inputs


class PaddleModel:
    """Runs on Paddle's plain kernels. All share one set of weights, that of the last loaded."""

    def __init__(self, prefix: Path) -> None:
        paddle.enable_static()
        self._executor = paddle.static.Executor(paddle.CPUPlace())
        self.program, _, self._fetches = paddle.static.load_inference_model(
            str(prefix), self._executor
        )

    def run(self, inputs: Inputs) -> list[Array]:
        return list(self._executor.run(self.program, feed=inputs, fetch_list=self._fetches))
