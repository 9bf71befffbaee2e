"""Gives a network weights that compress to almost nothing, and that keep its values ordinary.

Each large weight repeats a short seeded pattern. Converters fold a batch norm into the filter
before it, so a norm scales all its channels alike, and the folded filter still repeats.
"""

import importlib
import mmap
from pathlib import Path
from typing import Any

import numpy as np

from .gpu.kit import Array

onnx: Any = importlib.import_module("onnx")
onnxruntime: Any = importlib.import_module("onnxruntime")

# It is a prime, so that the rows of a matrix start at different places in the pattern.
PERIOD = 4099
LEVELS = 32  # To a standard deviation. Few distinct values compress well.
PRODUCTS = {"Conv", "ConvTranspose", "MatMul", "Gemm"}
# Float16 reaches 65,504, and the sums inside a layer need room.
LARGEST_VALUE = 1000


class Weights:
    """The constants of an ONNX model, and their twins in the Paddle file that it came from."""

    def __init__(self, model: Any, paddle_file: mmap.mmap) -> None:
        self._file = paddle_file
        self._tensors = {tensor.name: tensor for tensor in model.graph.initializer}
        for node in model.graph.node:
            if node.op_type == "Constant":
                self._tensors[node.output[0]] = node.attribute[0].t
        self.values = {name: onnx.numpy_helper.to_array(t) for name, t in self._tensors.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def set(self, name: str, values: Any) -> None:
        """The twin is found by its random contents, because a converter may rename it."""
        old = self.values[name]
        new = np.broadcast_to(values, old.shape).astype(np.float32)
        start = self._file.find(old.tobytes()[:64], 0)
        if start < 0 or self._file[start : start + old.nbytes] != old.tobytes():
            raise ValueError(f"the Paddle file holds no twin of the weight {name}")
        self._file[start : start + old.nbytes] = new.tobytes()
        self._tensors[name].CopyFrom(onnx.numpy_helper.from_array(new, self._tensors[name].name))
        self.values[name] = new


def pattern(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    steps = np.floor(LEVELS * rng.standard_normal(PERIOD)) + 0.5  # None is zero.
    return np.resize((steps / LEVELS).astype(np.float32), shape)


def evaluate(model: Any, node: Any, values: dict[str, Array]) -> list[Array]:
    helper = onnx.helper
    # An empty operand stands for an absent one, which only a constant can show.
    operands = {name: values[name] for name in node.input if name and values[name].size}
    absent = {name for name in node.input if name and name not in operands}
    constants = [onnx.numpy_helper.from_array(values[name], name) for name in absent]
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in operands.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
    graph = helper.make_graph([node], "node", inputs, outputs, constants)
    alone = helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return list(
        onnxruntime.InferenceSession(alone.SerializeToString(), options).run(None, operands)
    )


def channel_means(x: Array) -> Array:
    """Zero unless `x` is an image. Of a single pixel, nothing would be left without its mean."""
    if x.ndim != 4 or x.shape[2:] == (1, 1):
        return np.zeros(1, np.float32)
    return np.asarray(x.mean(axis=(0, 2, 3), keepdims=True))


class Leveller:
    """Runs a model node by node, and sets each weight when its node's input is known."""

    def __init__(self, model: Any, weights: Weights) -> None:
        self._model, self._weights, self._values = model, weights, weights.values
        self._producers = {name: node for node in model.graph.node for name in node.output}
        self._rng = np.random.default_rng(0)

    def run(self, x: Array) -> None:
        self._values[self._model.graph.input[0].name] = x
        for node in self._model.graph.node:
            if node.op_type == "Constant":
                continue
            if node.op_type in PRODUCTS and node.input[1] in self._weights:
                self._set_filter(node)
            elif node.op_type == "BatchNormalization":
                self._set_batch_norm(*node.input)
            elif node.op_type == "LayerNormalization":
                self._weights.set(node.input[2], self._small(node.input[2]))
            elif node.op_type == "Add":
                self._set_shift(*node.input)
            for name, y in zip(node.output, evaluate(self._model, node, self._values), strict=True):
                if y.dtype == np.float32 and not np.all(np.abs(y) < LARGEST_VALUE):
                    raise ValueError(f"{name} reaches {np.abs(y).max()}, too much for float16")
                self._values[name] = y

    def _small(self, name: str) -> Array:
        return pattern(self._rng, self._values[name].shape) / 10

    def _set_filter(self, node: Any) -> None:
        name = node.input[1]
        trial = pattern(self._rng, self._values[name].shape)
        (y,) = evaluate(self._model, node, self._values | {name: trial})
        self._weights.set(name, trial / np.std(y - channel_means(y)))

    def _set_batch_norm(self, x: str, scale: str, _shift: str, mean: str, variance: str) -> None:
        means = channel_means(self._values[x])
        self._weights.set(scale, self._rng.uniform(0.5, 1))
        self._weights.set(mean, means.ravel())
        self._weights.set(variance, np.mean(np.square(self._values[x] - means)))

    def _set_shift(self, operand: str, shift: str) -> None:
        """Offsets that pile up would drown the picture, and no output would depend on it."""
        x, name = self._values[operand], self._origin(shift, {"Identity", "Reshape"})
        if name not in self._weights:
            return
        if self._values[name].size > 1:
            means = np.resize(channel_means(x), self._values[name].shape)
            self._weights.set(name, self._small(name) - means)
        elif self._producers[self._origin(operand, {"Identity", "Mul"})].op_type == "HardSwish":
            self._weights.set(name, -x.mean())
        else:
            return
        self._values[shift] = self._values[name].reshape(self._values[shift].shape)

    def _origin(self, name: str, through: set[str]) -> str:
        """Follows a value back through these ops, and through the larger factor of a product."""
        while name in self._producers and self._producers[name].op_type in through:
            node = self._producers[name]
            candidates = node.input if node.op_type == "Mul" else node.input[:1]
            name = max(candidates, key=lambda candidate: self._values[candidate].size)
        return name


def rewrite(model: Any, paddle_file: Path, x: Array) -> None:
    """Changes both `model` and the file, which must hold the same random weights."""
    with paddle_file.open("r+b") as file, mmap.mmap(file.fileno(), 0) as contents:
        Leveller(model, Weights(model, contents)).run(x)
