"""Attributes, outputs and stored shapes that are valid in protobuf models, but rarely met."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import paddle

from differential.case import Recipe
from differential.static_graph import Variable, Weight, append_op, op, program, weight
from differential.values import f32, i32, i64, integers, reals


def ranges() -> Iterator[Recipe]:
    for axis, shape in product((0, 1), ((1, 3), (3, 1), (3, 1, 1))):
        stored = {"Scale": Weight(reals(*shape, low=0.5)), "ZeroPoint": Weight(f32([0] * 3))}
        yield op("quantize_linear", {"X": reals(3, 3, 2), **stored}, {"quant_axis": axis})
        if shape[0] == 3:  # Paddle checks only this dimension, and its quantiser gets past that.
            levels = Weight(integers(3, 3, 2, dtype="int8"))
            yield op("dequantize_linear", {"X": levels, **stored}, {"quant_axis": axis})
    for rounding, (axis, limits) in product((0, 1), [(1, [-1.5, 0.7, -0.2]), (-1, [-0.8])]):
        attrs = {"quant_axis": axis, "round_type": rounding}
        for scale in (f32(limits), Weight(f32(limits))):
            zeros = Weight(f32([0] * len(limits)))
            yield op(
                "quantize_linear", {"X": reals(4, 3), "Scale": scale, "ZeroPoint": zeros}, attrs
            )
    stored = {"Scale": Weight(f32([0.5, 2, 3])), "ZeroPoint": Weight(f32([0] * 3))}
    yield op("quantize_linear", {"X": reals(2, 3), **stored}, {"quant_axis": -1})


def layouts() -> Iterator[Recipe]:
    x = reals(1, 2, 2, 2)
    factors = {"Scale": Weight(reals(2)), "Bias": Weight(reals(2))}
    for layout in ("nchw", "nhwc"):
        for name in ("conv2d", "conv2d_transpose"):
            yield op(name, {"Input": x, "Filter": reals(2, 2, 1, 1)}, {"data_format": layout})
        yield op(
            "pool2d", {"X": x}, {"ksize": [2, 1], "pooling_type": "max", "data_format": layout}
        )
        yield op("group_norm", {"X": x, **factors}, {"groups": 2, "data_layout": layout})
        yield op("bilinear_interp_v2", {"X": x}, {"out_h": 3, "out_w": 4, "data_layout": layout})
    yield op("affine_channel", {"X": x, **factors}, {"data_layout": "AnyLayout"})
    for method in ("nearest", "bicubic"):
        yield op("bilinear_interp_v2", {"X": x}, {"out_h": 3, "out_w": 4, "interp_method": method})


def input_shape(x: Variable) -> list[Variable]:
    """Paddle can fetch XShape only from a variable that already has memory."""
    out, shape = append_op("flatten2", {"X": x}, {"axis": 2})[0], weight(f32([0]))
    out.op.desc.set_output("XShape", [shape.name])
    return [out, shape]


def unused_bias(x: Variable) -> Variable:
    out = append_op("conv2d", {"Input": x, "Filter": weight(reals(2, 2, 1, 1))})[0]
    out.op.desc.set_input("Bias", [weight(reals(2)).name])
    return out


def by_products() -> Iterator[Recipe]:
    x = reals(2, 4, 2, 3)
    for axis in (1, 2):
        yield op("layer_norm", {"X": x}, {"begin_norm_axis": axis}, "Y Mean Variance")
    yield op("group_norm", {"X": x}, {"groups": 2}, "Y Mean Variance")
    yield op("group_norm", {"X": x}, {"groups": 3, "data_layout": "NHWC"}, "Mean Variance")
    yield op("instance_norm", {"X": x}, {}, "Y SavedMean SavedVariance")
    yield program("XShape", input_shape, [x])


def sign_with_gradient(x: Variable) -> Variable:
    x.stop_gradient = False
    return paddle.static.nn.static_pylayer(paddle.sign, [x], lambda gradient: gradient * 2) + x


def checked(x: Variable) -> Variable:
    paddle.static.nn.control_flow.Assert(x.sum() > 0, [x])
    return x * 2


def cases() -> Iterator[Recipe]:
    yield from ranges()
    yield from layouts()
    yield from by_products()
    lists: dict[str, Any] = {"fp32_values": [0.5], "int32_values": [4], "int64_values": [7]}
    for dtype in (0, 2, 3, 5):
        yield op("assign_value", {}, lists | {"bool_values": [1], "shape": [1], "dtype": dtype})
    yield op("dropout", {"X": reals(2, 3)}, {"is_test": True, "dropout_prob": f32([0.3])})
    for count in (1, 4):
        choices = [reals(index + 1) for index in range(count)]
        yield program(
            f"select_input of {count}",
            lambda mask, *x: append_op("select_input", {"X": list(x), "Mask": mask}),
            *([i32([mask]), *choices] for mask in range(count)),
        )
    yield op("broadcast_tensors", {"X": [reals(2, 1), reals(3)]}, {}, {"Out": 2})
    yield program(
        "two index tensors",
        lambda x, i, j: x[i, j],
        *([reals(3, 4, 2), i64(np.arange(n)), i64(np.arange(n) + 1)] for n in (2, 3)),
        record=True,
    )
    yield program("Bias of conv2d", unused_bias, [reals(1, 2, 2, 2)])
    yield program("pylayer", sign_with_gradient, [reals(4)], record=True)
    yield program("assert", checked, [reals(3, low=0.5)])
