"""Layers with seeded weights, made of ops as PaddlePaddle has exported them over the years."""

from typing import Any

import numpy as np
import paddle
from paddle.base import core

from differential.case import Array
from differential.static_graph import Variable, append_op, weight
from differential.values import f32, integers, reals

_UNTYPED = ("matmul", "nearest_interp", "lookup_table")  # Paddle infers no type for these.
_PARAMETERS: dict[str, dict[str, Any]] = {
    "relu6": {"threshold": 6.0},
    "leaky_relu": {"alpha": 0.3},
    "hard_swish": {"threshold": 6.0, "scale": 6.0, "offset": 3.0},
    "hard_sigmoid": {"slope": 0.3, "offset": 0.4},
    "swish": {"beta": 1.0},
}


def emit(op_type: str, inputs: dict[str, Any], attrs: dict[str, Any]) -> Variable:
    """Adds an op and returns its first output. The converter wants a type for every variable."""
    out = append_op(op_type, inputs, attrs)[0]
    for name in out.op.output_arg_names:
        if name != out.name or "quantize" in op_type or op_type in _UNTYPED:
            out.block.var(name).desc.set_dtype(core.VarDesc.VarType.FP32)
    return out


def unary(op_type: str, x: Variable, **attrs: Any) -> Variable:
    return emit(op_type, {"X": x}, _PARAMETERS.get(op_type, {}) | attrs)


def binary(op_type: str, x: Variable, y: Variable, **attrs: Any) -> Variable:
    return emit(op_type, {"X": x, "Y": y}, attrs)


def add(x: Variable, y: Variable, axis: int = -1) -> Variable:
    return binary("elementwise_add", x, y, axis=axis)


def prelu(x: Variable) -> Variable:
    alpha = weight(reals(x.shape[1]))
    return emit("prelu", {"X": x, "Alpha": alpha}, {"mode": "channel"})


def scale(x: Variable, factor: float, bias: float = 0.0, after: bool = True) -> Variable:
    return unary("scale", x, scale=factor, bias=bias, bias_after_scale=after)


def convolve(
    x: Variable,
    kernel: Variable,
    op_type: str = "conv2d",
    groups: int = 1,
    stride: int = 1,
) -> Variable:
    attrs = {
        "strides": [stride] * 2,
        "paddings": [kernel.shape[2] // 2] * 2,
        "groups": groups,
    }
    return append_op(op_type, {"Input": x, "Filter": kernel}, attrs | {"dilations": [1, 1]})[0]


def biased(x: Variable, axis: int = 1) -> Variable:
    return add(x, weight(reals(x.shape[axis])), axis % len(x.shape))


def conv(x: Variable, channels: int = 4, side: int = 1) -> Variable:
    return biased(convolve(x, weight(reals(channels, x.shape[1], side, side))))


def batch_norm(x: Variable) -> Variable:
    mean, factor, bias = (weight(reals(x.shape[1])) for _ in range(3))
    return paddle.nn.functional.batch_norm(
        x, mean, weight(reals(x.shape[1], low=0.5)), factor, bias
    )


def by_channel(values: Array, rank: int, axis: int) -> Array:
    return values.reshape([-1 if i == axis else 1 for i in range(rank)])


def ternary(*shape: int, axis: int) -> Array:
    """Each channel holds only 0 and its own plus or minus s, so any number of bits is exact."""
    signs = integers(*shape, low=-1, high=2, dtype="float32")
    np.moveaxis(signs, axis, 0)[(slice(None),) + (0,) * (len(shape) - 1)] = 1
    return f32(signs * by_channel(reals(shape[axis], low=0.2), len(shape), axis))


def levels(*shape: int, axis: int) -> Array:
    """Whole numbers that reach 127 in each channel."""
    values = integers(*shape, low=-127, high=128, dtype="float32")
    np.moveaxis(values, axis, 0)[(slice(None),) + (0,) * (len(shape) - 1)] = 127
    return values


def observed(op_type: str, x: Variable, limit: float) -> list[Variable]:
    """Quantises an activation by a stored range. Returns it and the range."""
    stored = weight(f32([limit]))
    attrs = {"bit_length": 8, "is_test": True}
    out = emit(op_type, {"X": x, "InScale": stored}, attrs)
    out.op.desc.set_output("OutScale", [stored.name])
    return [out, stored]


def simulated(x: Variable, limit: float) -> Variable:
    return observed("fake_quantize_dequantize_moving_average_abs_max", x, limit)[0]


def simulated_weight(values: Array, axis: int) -> Variable:
    op_type = "fake_channel_wise_quantize_dequantize_abs_max"
    out = unary(op_type, weight(values), bit_length=8, quant_axis=axis)
    limits = np.abs(np.moveaxis(values, axis, 0)).reshape(values.shape[axis], -1).max(axis=1)
    out.op.desc.set_output("OutScale", [weight(limits).name])
    return out


def linear_range(limits: Array) -> dict[str, Variable]:
    return {"Scale": weight(limits), "ZeroPoint": weight(np.zeros_like(limits))}


def linear_pair(x: Variable, limit: float) -> Variable:
    stored, attrs = linear_range(f32([limit])), {"bit_length": 8, "quant_axis": -1}
    x = emit("quantize_linear", {"X": x} | stored, attrs)
    return emit("dequantize_linear", {"X": x} | stored, attrs)


def linear_weight(values: Array, axis: int, dtype: str = "int8") -> Variable:
    limits = reals(values.shape[axis], low=0.2, high=0.6)
    inputs = {"X": weight(values.astype(dtype))} | linear_range(limits)
    return emit("dequantize_linear", inputs, {"bit_length": 8, "quant_axis": axis})
