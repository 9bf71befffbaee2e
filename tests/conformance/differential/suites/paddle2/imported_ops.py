"""Protobuf ops that have no kernel of their own: old forms, and quantisation."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from differential.case import Recipe
from differential.static_graph import Variable, Weight, foreign_op, op, program, weight
from differential.suites.paddle2 import _lite_networks as networks
from differential.suites.paddle2._layers import scale, unary
from differential.values import f32, i32, integers, reals

# With a range of 127 these fall exactly between two levels, or beyond the last.
TIES = f32([-200, -127.5, -2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5, 126.5, 127.5, 200])


def old_ops() -> Iterator[Recipe]:
    attrs: dict[str, Any]
    x = reals(2, 1, 3)
    yield op("reshape", {"X": x}, {"shape": [0, -1]})
    yield op("transpose", {"X": x}, {"axis": [2, 0, 1]})
    for old, new, attrs in [
        ("squeeze", "squeeze2", {"axes": [1]}),
        ("unsqueeze", "unsqueeze2", {"axes": [0, 2]}),
    ]:
        yield foreign_op(old, {"X": x}, attrs, "Out", lambda x, t=new, a=attrs: unary(t, x, **a))
    yield foreign_op(
        "flatten", {"X": x}, {"axis": 2}, "Out", lambda x: unary("reshape2", x, shape=[2, 3])
    )
    for name in ("memcpy", "memcpy_d2h", "memcpy_h2d", "share_data"):
        yield foreign_op(name, {"X": x}, {}, "Out", lambda x: scale(x, 1.0))
    yield foreign_op("print", {"In": x}, {}, "Out", lambda x: scale(x, 1.0))
    yield op("dropout", {"X": x}, {"is_test": True})
    for form in ("downgrade_in_infer", "upscale_in_train"):
        attrs = {"is_test": True, "dropout_prob": 0.3, "dropout_implementation": form}
        yield op("dropout", {"X": x}, attrs)

    for left, right in product((False, True), repeat=2):
        attrs = {"transpose_X": left, "transpose_Y": right, "alpha": 0.5}
        yield op("matmul", {"X": reals(2, 3, 3), "Y": reals(3, 3)}, attrs)
    for a, b in [((3,), (3,)), ((3,), (2, 3, 4)), ((2, 4, 3), (3,))]:
        yield op("matmul", {"X": reals(*a), "Y": reals(*b)})
    for columns, activation in [(1, ""), (2, "relu")]:
        w = Weight(reals(12 if columns == 1 else 4, 5))
        attrs = {"in_num_col_dims": columns, "activation_type": activation}
        yield op("fc", {"Input": reals(2, 3, 4), "W": w, "Bias": Weight(reals(1, 5))}, attrs)
    yield op("fc", {"Input": reals(2, 3), "W": Weight(reals(7, 6))}, {"padding_weights": True})


def old_resizes() -> Iterator[Recipe]:
    for method, rank in [
        ("nearest", 4),
        ("bilinear", 4),
        ("bicubic", 4),
        ("linear", 3),
        ("trilinear", 5),
    ]:
        x = reals(*(1, 2, 3, 5, 2)[:rank])
        attrs = {"interp_method": method, "align_corners": False, "align_mode": 0}
        yield op(f"{method}_interp", {"X": x}, attrs | {"scale": 1.5})
        yield op(f"{method}_interp", {"X": x, "Scale": f32([1.7])}, attrs)
        size = i32([4, 7, 3][: rank - 2])
        yield op(f"{method}_interp", {"X": x, "OutSize": size}, attrs | {"scale": 2.0})


def by_stored_ranges(attrs: dict[str, int], x: Variable) -> Variable:
    """In inference this op reads its output OutScale."""
    out = unary("fake_channel_wise_quantize_abs_max", x, is_test=True, **attrs)
    out.op.desc.set_output("OutScale", [weight(reals(x.shape[attrs["quant_axis"]], low=0.5)).name])
    return out


def fake_quantization() -> Iterator[Recipe]:
    attrs: dict[str, Any]
    for both, bits in product(("", "dequantize_"), (8, 4)):
        attrs = {"bit_length": bits}
        stored = attrs | {"is_test": True}
        moving = f"fake_quantize_{both}moving_average_abs_max"
        yield op(f"fake_quantize_{both}abs_max", {"X": reals(3, 4)}, attrs, "Out OutScale")
        yield op(moving, {"X": reals(3, 4), "InScale": Weight(f32([1.5]))}, stored)
        yield op(moving, {"X": reals(3, 4), "InScale": f32([1.5])}, stored)
        for axis, shape in product((0, 1), ((3, 4), (2, 3, 2, 2))):
            x, each = reals(*shape), attrs | {"quant_axis": axis}
            if both:
                name = "fake_channel_wise_quantize_dequantize_abs_max"
                yield op(name, {"X": x}, each, "Out OutScale")
            else:
                yield program(
                    f"stored channel ranges {shape} {each}", partial(by_stored_ranges, each), [x]
                )
    test = {"is_test": True}
    yield op("fake_quantize_range_abs_max", {"X": TIES, "InScale": Weight(f32([127]))}, test)
    yield op("fake_quantize_dequantize_abs_max", {"X": np.zeros(3, "float32")})
    yield op("moving_average_abs_max_scale", {"X": reals(3)}, test, "Out")

    x = integers(2, 3, 4, low=-127, high=128, dtype="float32")
    limit = f32([0.7])
    yield op("fake_dequantize_max_abs", {"X": x, "Scale": limit}, {"max_range": 127.0})
    inputs = {"X": Weight(x.astype("int8")), "Scale": Weight(limit)}
    yield op("dequantize_abs_max", inputs, {"max_range": 127.0})
    name = "fake_channel_wise_dequantize_max_abs"
    for axis in (0, 1):
        limits = Weight(reals(x.shape[axis], low=0.1))
        yield op(name, {"X": x, "Scales": [limits]}, {"quant_bits": [8], "quant_axis": axis})
        limits = Weight(reals(x.shape[axis + 1], low=0.1))
        attrs = {"quant_bits": [8, 6], "x_num_col_dims": axis + 1}
        yield op(name, {"X": x, "Scales": [limits, limit]}, attrs)


def linear_quantization() -> Iterator[Recipe]:
    for rounding in (0, 1):
        stored = {"Scale": Weight(f32([127])), "ZeroPoint": Weight(f32([0]))}
        yield op(
            "quantize_linear", {"X": TIES, **stored}, {"quant_axis": -1, "round_type": rounding}
        )
    for axis in (-1, 0, 1):
        limits = reals([2, 3, 1][axis], low=0.5)
        stored = {"Scale": Weight(limits), "ZeroPoint": Weight(np.zeros_like(limits))}
        levels = integers(2, 3, 2, low=-128, high=128, dtype="int8")
        attrs = {"quant_axis": axis}
        yield op("quantize_linear", {"X": reals(2, 3, 2), **stored}, attrs)
        yield op("dequantize_linear", {"X": Weight(levels), **stored}, attrs)
        yield op("dequantize_linear", {"X": levels, **stored}, attrs)
        yield op("quantize_linear", {"X": reals(2, 3), **stored}, attrs | {"only_observer": True})


def cases() -> Iterator[Recipe]:
    yield from old_ops()
    yield from old_resizes()
    yield from fake_quantization()
    yield from linear_quantization()
    for network in (networks.int8_frozen, networks.int8_simulated, networks.int8_linear):
        yield program(network.__name__, network, [reals(1, 4, 4, 5)], record=True)
