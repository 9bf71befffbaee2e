"""Attributes, results and ops that are valid in JSON models, but rarely met."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import paddle
from paddle import _C_ops
from paddle.nn import functional

from differential.case import Array, Recipe
from differential.json_program import api, gpu_op, since, stand_in
from differential.suites.paddle3.json_control import filled_array
from differential.values import f32, i64, integers, reals


def resize(name: str, x: Array, **options: Any) -> Recipe:
    return api(f"{name} {options}", partial(functional.interpolate, **options), x)


def resizes() -> Iterator[Recipe]:
    # 90 times 0.7 is 63 in float32 and 62.99... in float64.
    yield resize("scale", reals(1, 1, 90), scale_factor=0.7, mode="linear", data_format="NCW")
    for mode in ("nearest", "bilinear", "bicubic"):
        yield resize("scale", reals(1, 1, 2, 90), scale_factor=[1.0, 0.7], mode=mode)
        yield resize("one pixel", reals(1, 1, 4, 5), size=[1, 2], mode=mode)
    yield resize("one pixel", reals(1, 1, 6), size=[1], mode="linear", data_format="NCW")
    for mode in ("nearest", "trilinear"):
        yield resize("one pixel", reals(1, 1, 3, 4, 5), size=[2, 1, 3], mode=mode)
        yield resize("scale", reals(1, 1, 2, 2, 90), scale_factor=[1.0, 1.0, 0.7], mode=mode)
    for mode, corners in product(("bilinear", "bicubic"), (False, True)):
        options = {"mode": mode, "align_corners": corners, "antialias": True}
        yield from since(
            "3.3",
            resize("antialias", reals(1, 2, 9, 4), size=[4, 7], **options),
            resize("antialias", reals(1, 7, 8, 2), size=[1, 3], data_format="NHWC", **options),
            resize("antialias", reals(1, 1, 9, 10), scale_factor=[0.4, 0.7], **options),
        )


def fake_quantization(x: Any, limit: Any, limits: Any) -> list[Any]:
    stored = (x, limit, None, None, 0.9, 8, True, 1)
    return [
        _C_ops.fake_quantize_dequantize_moving_average_abs_max(*stored)[0],
        _C_ops.fake_quantize_moving_average_abs_max(*stored)[0],
        _C_ops.fake_quantize_range_abs_max(x, limit, None, 100, 8, True, 0)[0],
        *_C_ops.fake_quantize_abs_max(x, 4, 1),
        *_C_ops.fake_quantize_dequantize_abs_max(x, 8, 0),
        *_C_ops.fake_channel_wise_quantize_dequantize_abs_max(x, 8, 1, 0),
        _C_ops.fake_dequantize_max_abs(x, limit, 127.0),
        _C_ops.fake_channel_wise_dequantize_max_abs(x, [limits], [8], 1, 1),
    ]


def levels_by_channel(x: Any) -> Any:
    return paddle.round(x * 127 / x.abs().max(axis=0))


def statistics(x: Any) -> list[Any]:
    return [
        *_C_ops.layer_norm(x, None, None, 1e-5, 2),
        *_C_ops.group_norm(x, None, None, 1e-5, 2, "NCHW"),
    ]


def unpooled(x: Any) -> Any:
    return functional.max_unpool2d(*functional.max_pool2d(x, 2, return_mask=True), 2)


def popped_from_middle(x: Any, n: Any) -> Any:
    array = filled_array(x, n)
    return [array.pop(1), array.pop(-2), paddle.concat(array)]


def sign_with_gradient(x: Any) -> Any:
    x.stop_gradient = False
    return paddle.static.nn.static_pylayer(paddle.sign, [x], lambda gradient: gradient * 2) + x


def checked(x: Any) -> Any:
    paddle.static.nn.control_flow.Assert(x.sum() > 0, [x])
    return x * 2


def fused_ops() -> Iterator[Recipe]:
    """The networks of the suite json_optimized do not make Paddle's passes write these two."""
    yield gpu_op(
        "fused_elementwise_div",
        [reals(2, 3), reals(3, low=0.5)],
        {"axis": -1, "fuse_activation": "tanh", "fused_output_scale": 2.0},
        lambda x, y: paddle.tanh(x / y) * 2,
    )
    yield gpu_op(
        "conv2d_transpose_bias",
        [reals(1, 2, 2, 2), reals(2, 3, 2, 2), reals(3)],
        {"strides": [2, 2], "fuse_activation": "relu"},
        lambda x, w, b: functional.relu(functional.conv2d_transpose(x, w, b, stride=2)),
    )


def cases() -> Iterator[Recipe]:
    yield from resizes()
    yield from fused_ops()
    yield api("fake quantisation", fake_quantization, reals(2, 3), f32([1.5]), reals(3, low=0.5))
    yield stand_in(  # Once it is saved, Paddle looks for ranges that the file does not have.
        "fake_channel_wise_quantize_abs_max",
        lambda x: _C_ops.fake_channel_wise_quantize_abs_max(x, 8, 1, 1, False)[0],
        levels_by_channel,
        reals(2, 3),
    )
    yield api(
        "dequantize_abs_max",
        lambda x, limit: _C_ops.dequantize_abs_max(x, limit, 127.0),
        integers(4, dtype="int8"),
        f32([0.7]),
    )
    observed = {"moving_rate": 0.9, "is_test": True}
    yield gpu_op("moving_average_abs_max_scale", [reals(3), None, None], observed, paddle.assign)
    yield api("statistics", statistics, reals(2, 4, 2, 3))
    for layout, shape in {"NCHW": (2, 3, 2, 2), "NHWC": (2, 2, 2, 3), "NC": (4, 3)}.items():
        yield api(
            f"batch statistics {layout}",
            partial(functional.batch_norm, data_format=layout, use_global_stats=False),
            reals(*shape),
            *(reals(3, low=0.5) for _ in range(4)),
        )
    yield api(
        "computed dropout",
        lambda x, p: functional.dropout(x, p, training=False, mode="downscale_in_infer"),
        reals(2, 3),
        f32([0.3]),
    )
    yield api(
        "max_pool3d with indices",
        lambda x: functional.adaptive_max_pool3d(x, 2, return_mask=True),
        reals(1, 1, 3, 4, 5),
    )
    yield api(
        "nearly equal", lambda x, y: [x == y, x != y], f32([0, 1e-9, 1]), f32([1e-9, 1e-9, 1])
    )
    yield api("backwards to -1", lambda x: [x[2:-1:-1], x[:-3:-1], x[::-1]], reals(5))
    yield api("unpool", unpooled, reals(1, 2, 4, 4))
    yield api("reverse", lambda x: _C_ops.reverse(x, [1]), reals(2, 3))
    yield api("shuffle_channel", lambda x: _C_ops.shuffle_channel(x, 2), reals(1, 6, 1, 2))
    yield api("pop from the middle", popped_from_middle, reals(1, 2), i64([5]))
    yield api("pylayer", sign_with_gradient, reals(4))
    yield api("assert", checked, reals(3, low=0.5))
