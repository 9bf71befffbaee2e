"""Runs the kit's ONNX files in PyTorch, one call for each op. It knows only what they need."""

import importlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

onnx: Any = importlib.import_module("onnx")
torch: Any = importlib.import_module("torch")
functional = torch.nn.functional

Tensor = Any
Attributes = dict[str, Any]


def padded(a: Attributes, x: Tensor, window: list[int], fill: float) -> tuple[Tensor, list[int]]:
    """PyTorch pads both sides alike, so any other padding is applied here."""
    pads = a.get("pads", [0] * 4)
    if a.get("auto_pad") == b"SAME_UPPER":
        axes = zip(x.shape[2:], window, a["strides"], strict=True)
        totals = [max(0, (n - 1) // stride * stride + size - n) for n, size, stride in axes]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    top, left, bottom, right = pads
    if (top, left) == (bottom, right):
        return x, [top, left]
    return functional.pad(x, [left, right, top, bottom], value=fill), [0, 0]


def convolution(a: Attributes, x: Tensor, weight: Tensor, bias: Tensor = None) -> Tensor:
    x, padding = padded(a, x, weight.shape[2:], 0)
    return functional.conv2d(
        x, weight, bias, a["strides"], padding, a.get("dilations", 1), a["group"]
    )


def deconvolution(a: Attributes, x: Tensor, weight: Tensor, bias: Tensor = None) -> Tensor:
    return functional.conv_transpose2d(x, weight, bias, a["strides"], a.get("pads", [0, 0])[:2])


def max_pool(a: Attributes, x: Tensor) -> Tensor:
    x, padding = padded(a, x, a["kernel_shape"], -math.inf)
    return functional.max_pool2d(x, a["kernel_shape"], a["strides"], padding)


def average_pool(a: Attributes, x: Tensor) -> Tensor:
    window, counts_padding = a["kernel_shape"], bool(a.get("count_include_pad"))
    inner, padding = padded(a, x, window, 0)
    y = functional.avg_pool2d(inner, window, a["strides"], padding, False, counts_padding)
    if inner is x or counts_padding:
        return y
    inside, _ = padded(a, torch.ones_like(x[:, :1]), window, 0)
    return y / functional.avg_pool2d(inside, window, a["strides"])


def resize(a: Attributes, x: Tensor, _region: Any, scales: Any, sizes: Any = None) -> Tensor:
    size = sizes[2:] if sizes else [int(n * s) for n, s in zip(x.shape, scales, strict=True)][2:]
    if a["mode"] == b"nearest":
        return functional.interpolate(x, size)
    corners = a["coordinate_transformation_mode"] == b"align_corners"
    return functional.interpolate(x, size, mode="bilinear", align_corners=corners)


def cut(_: Attributes, x: Tensor, starts: Any, ends: Any, axes: Any, steps: Any = (1,)) -> Tensor:
    (start,), (end,), (axis,), (step,) = starts, ends, axes, steps
    return x[(slice(None),) * axis + (slice(start, end, step),)]


def hard_sigmoid(a: Attributes, x: Tensor) -> Tensor:
    if math.isclose(a["alpha"], 1 / 6, rel_tol=1e-5) and a["beta"] == 0.5:
        return functional.hardsigmoid(x)
    return (x * a["alpha"]).add_(a["beta"]).clamp_(0, 1)


OPS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda _, x, y: x + y,
    "ArgMax": lambda a, x: x.argmax(a["axis"], bool(a["keepdims"])),
    "AveragePool": average_pool,
    "BatchNormalization": lambda a, x, scale, shift, mean, variance: functional.batch_norm(
        x, mean, variance, scale, shift, eps=a["epsilon"]
    ),
    "Cast": lambda a, x: x.to(getattr(torch, onnx.helper.tensor_dtype_to_np_dtype(a["to"]).name)),
    "Concat": lambda a, *parts: torch.cat(parts, a["axis"]),
    "Conv": convolution,
    "ConvTranspose": deconvolution,
    "Div": lambda _, x, y: x / y,
    "Erf": lambda _, x: x.erf(),
    "Flatten": lambda a, x: x.reshape(math.prod(x.shape[: a["axis"]]), -1),
    "GlobalAveragePool": lambda _, x: functional.adaptive_avg_pool2d(x, 1),
    "HardSigmoid": hard_sigmoid,
    "HardSwish": lambda _, x: functional.hardswish(x),
    "LayerNormalization": lambda a, x, scale, shift: functional.layer_norm(
        x, scale.shape, scale, shift, a["epsilon"]
    ),
    "MatMul": lambda _, x, y: x @ y,
    "MaxPool": max_pool,
    "Mul": lambda _, x, y: x * y,
    "Relu": lambda _, x: x.relu(),
    "Reshape": lambda _, x, shape: x.reshape([n or x.shape[i] for i, n in enumerate(shape)]),
    "Resize": resize,
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Slice": cut,
    "Softmax": lambda a, x: x.softmax(a["axis"]),
    "Squeeze": lambda _, x, axes: x.squeeze(axes),
    "Transpose": lambda a, x: x.permute(a["perm"]),
    "Unsqueeze": lambda _, x, axes: x.unsqueeze(*axes),
}
# Their operands after the first are lists on the host.
SHAPING_OPS = {"Reshape", "Resize", "Slice", "Squeeze", "Unsqueeze"}


class TorchGraph:
    def __init__(self, file: Path, device: str, channels_last: bool) -> None:
        graph = onnx.load(file).graph
        self._layout = torch.channels_last if channels_last else torch.contiguous_format
        self._input, self._output = graph.input[0].name, graph.output[0].name
        lists = {name for n in graph.node if n.op_type in SHAPING_OPS for name in n.input[1:]}
        self._constants: dict[str, Any] = {"": None}
        for tensor in graph.initializer:
            value = torch.from_numpy(onnx.numpy_helper.to_array(tensor).copy())
            is_list = tensor.name in lists
            self._constants[tensor.name] = (
                value.tolist() if is_list else self._laid(value.to(device))
            )
        self._steps = []
        for node in graph.node:
            attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            self._steps.append((OPS[node.op_type], attributes, list(node.input), node.output[0]))

    def __call__(self, x: Tensor) -> Tensor:
        values = self._constants | {self._input: self._laid(x)}
        for op, attributes, inputs, output in self._steps:
            values[output] = op(attributes, *(values[name] for name in inputs))
        return values[self._output].contiguous()

    def _laid(self, x: Tensor) -> Tensor:
        return x.contiguous(memory_format=self._layout) if x.ndim == 4 else x
