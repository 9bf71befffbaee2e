"""Convolution, pooling and the other ops with sliding windows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle

from differential.case import Array, Recipe
from differential.static_graph import Weight, foreign_op, op, program
from differential.suites.paddle2._sweep import (
    BOTH,
    combinations,
    recording_one_in,
)
from differential.values import i32, integers, reals

PADDINGS: list[dict[str, Any]] = [
    {},
    {"paddings": [1, 2]},
    {"paddings": [0, 1, 2, 1]},
    {"padding_algorithm": "SAME"},
    {"padding_algorithm": "VALID", "paddings": [1, 1]},
]


def image(layout: str, channels: int, *sides: int, batch: int = 1) -> Array:
    if layout.endswith("C"):
        return reals(batch, *sides, channels)
    return reals(batch, channels, *sides)


def conv_sweep() -> Iterator[Recipe]:
    choices = combinations(
        strides=[[1, 1], [2, 1], [3, 2]],
        dilations=[[1, 1], [2, 1]],
        groups=[1, 2],
        data_format=["NCHW", "NHWC"],
    )
    for attrs in choices:
        for padding in PADDINGS:
            x = image(attrs["data_format"], 2, 6, 5)
            weights = Weight(reals(4, 2 // attrs["groups"], 3, 2))
            yield op("conv2d", {"Input": x, "Filter": weights}, attrs | padding)
            x = image(attrs["data_format"], 2, 3, 4)
            weights = Weight(reals(2, 1, 3, 2))
            yield op("conv2d_transpose", {"Input": x, "Filter": weights}, attrs | padding)


def conv_sizes() -> Iterator[Recipe]:
    """Around the edges of tiles, and large enough to be cut into runs of rows."""
    for inputs, outputs, side, kernel in [
        (3, 5, 9, 1),
        (17, 19, 23, 3),
        (8, 16, 40, 5),
    ]:
        x = reals(2, inputs, side, side + 1)
        for stride in (1, 2):
            attrs = {"strides": [stride] * 2, "paddings": [kernel // 2] * 2}
            for op_type, shape, groups in [
                ("conv2d", (outputs, inputs), 1),
                ("depthwise_conv2d", (inputs, 1), inputs),
                ("depthwise_conv2d", (2 * inputs, 1), inputs),
                ("conv2d_transpose", (inputs, outputs), 1),
            ]:
                weights = Weight(reals(*shape, kernel, kernel, low=-0.2, high=0.2))
                slots: dict[str, Any] = {"Input": x, "Filter": weights}
                yield op(op_type, slots, attrs | {"groups": groups}, record=False)


def conv_corners() -> Iterator[Recipe]:
    slots: dict[str, Any] = {"Input": reals(2, 2, 4, 3), "Filter": Weight(reals(2, 2, 2, 3))}
    same = {"padding_algorithm": "SAME"}
    yield op("conv2d", slots, same | {"strides": [2, 1]})
    yield op("conv2d", slots, same | {"dilations": [2, 2]})
    yield op("conv2d", slots, {"paddings": [3, 4], "strides": [3, 3]})
    yield op("conv2d_transpose", slots, {"strides": [2, 2], "output_padding": [1, 0]})
    yield op("conv2d_transpose", slots, {"strides": [2, 2], "output_size": [9, 7]})
    yield op("conv2d_transpose", slots, {"strides": [2, 2], "output_size": i32([8, 8])})
    yield program(
        "conv2d whose weight is computed at run time",
        lambda x, w: paddle.nn.functional.conv2d(x, paddle.tanh(w)),
        [reals(1, 2, 4, 4), reals(3, 2, 3, 3)],
        [reals(1, 2, 4, 4), reals(3, 2, 3, 3)],
    )
    doubles = {
        "Input": reals(1, 2, 3, 3, dtype="float64"),
        "Filter": reals(2, 2, 2, 2, dtype="float64"),
    }
    for op_type in ("conv2d", "conv2d_transpose"):
        yield op(op_type, doubles, rtol=1e-12, atol=1e-12)
    for op_type in ("conv3d", "conv3d_transpose"):
        for layout, paddings in [("NCDHW", [1, 0, 1]), ("NDHWC", [0, 1, 1, 0, 0, 1])]:
            volume: dict[str, Any] = {
                "Input": image(layout, 2, 3, 2, 3),
                "Filter": Weight(reals(2, 1, 2, 2, 3)),
            }
            attrs = {"strides": [2, 1, 2], "paddings": paddings, "groups": 2}
            name = {"NCDHW": "NCHW", "NDHWC": "NHWC"}[layout] if "trans" in op_type else layout
            yield op(op_type, volume, attrs | {"data_format": name})


def pool_sweep() -> Iterator[Recipe]:
    choices = combinations(
        pooling_type=["max", "avg"],
        ksize=[[3, 2], [3, 3]],
        strides=[[1, 1], [2, 3]],
        ceil_mode=BOTH,
        exclusive=BOTH,
        data_format=["NCHW", "NHWC"],
    )
    for attrs in choices:
        for padding in PADDINGS:
            yield op("pool2d", {"X": image(attrs["data_format"], 2, 6, 5)}, attrs | padding)


def pool_corners() -> Iterator[Recipe]:
    average = {"pooling_type": "avg"}
    padded = {"ksize": [4, 4], "paddings": [1, 2, 1, 2], "exclusive": False}
    yield op("pool2d", {"X": np.ones((1, 1, 8, 5), "float32")}, average | padded)
    for kind in combinations(pooling_type=["max", "avg"]):
        outside = {"ksize": [1, 1], "strides": [2, 2], "ceil_mode": True}
        yield op("pool2d", {"X": reals(1, 1, 6, 7)}, kind | outside)
        whole = {"ksize": [7, 7], "global_pooling": True, "paddings": [1, 1]}
        yield op("pool2d", {"X": reals(2, 3, 2, 3)}, kind | whole)
        yield op(
            "pool2d",
            {"X": reals(1, 2, 2, 4)},
            kind | {"ksize": [3, 2], "strides": [2, 2]},
        )
        volume = {"X": reals(1, 2, 3, 4, 3, dtype="float64")}
        sliding = {"ksize": [2, 3, 2], "strides": [2, 1, 2], "paddings": [1, 1, 0]}
        yield op("pool3d", volume, kind | sliding | {"exclusive": False})
    yield op(
        "pool3d", volume, average | {"ksize": [2, 2, 2], "adaptive": True, "data_format": "NDHWC"}
    )
    yield op("max_pool3d_with_index", volume, sliding, "Out Mask")
    tall = {"X": reals(1, 1, 10, 3)}
    adaptive = {"ksize": [3, 5], "adaptive": True}
    yield op("pool2d", tall, average | adaptive)
    # Paddle's own pool2d ignores `adaptive` for a maximum; its API uses another op.
    yield foreign_op(
        "pool2d",
        tall,
        adaptive | {"pooling_type": "max"},
        "Out",
        lambda x: paddle.nn.functional.adaptive_max_pool2d(x, [3, 5]),
    )
    yield program(
        "unpool after max_pool2d_with_index",
        lambda x: paddle.nn.functional.max_unpool2d(
            *paddle.nn.functional.max_pool2d(x, 2, return_mask=True), 2, output_size=[5, 4]
        ),
        [reals(2, 2, 5, 4)],
    )
    yield op(
        "pool2d",
        {"X": reals(1, 1, 5, 4)},
        average | {"ksize": i32([2, 3]), "adaptive": True},
    )
    windows: list[dict[str, Any]] = [
        {"strides": [2, 1], "paddings": [1, 1]},
        {"adaptive": True},
        {"global_pooling": True},
    ]
    for window in windows:
        x = integers(1, 2, 5, 4, dtype="float32")
        yield op("max_pool2d_with_index", {"X": x}, {"ksize": [3, 2]} | window, "Out Mask")


def patches() -> Iterator[Recipe]:
    for attrs in combinations(strides=[[1, 1], [2, 1]], paddings=[[0, 0, 0, 0], [1, 0, 2, 1]]):
        x = {"X": reals(2, 2, 4, 3)}
        yield op("unfold", x, attrs | {"kernel_sizes": [2, 2], "dilations": [2, 1]})
        yield op("im2sequence", x, attrs | {"kernels": [2, 3]})


def deformable() -> Iterator[Recipe]:
    for attrs in combinations(groups=[1, 2], deformable_groups=[1, 2], dilations=[[1, 1], [1, 2]]):
        taps, width = 4 * attrs["deformable_groups"], 3 - attrs["dilations"][1]
        slots = {
            "Input": reals(2, 4, 3, 3),
            "Offset": reals(2, 2 * taps, 2, width),
            "Filter": reals(2, 4 // attrs["groups"], 2, 2),
        }
        attrs |= {"strides": [2, 1], "paddings": [1, 0]}
        yield op("deformable_conv", slots | {"Mask": reals(2, taps, 2, width)}, attrs)
        yield op("deformable_conv_v1", slots, attrs)


def cases() -> Iterator[Recipe]:
    yield from recording_one_in(17, conv_sweep())
    yield from conv_sizes()
    yield from conv_corners()
    yield from recording_one_in(37, pool_sweep())
    yield from pool_corners()
    yield from recording_one_in(7, patches())
    yield from recording_one_in(15, deformable())
