"""Normalisations, softmax and the other layers that work along one axis."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle

from differential.case import Recipe
from differential.static_graph import Weight, append_op, foreign_op, op, program, weight
from differential.suites.paddle2._sweep import (
    combinations,
    recording_one_in,
)
from differential.values import f32, reals

LAYOUTS = ["NCHW", "NHWC"]


def affine(channels: int, dtype: str = "float32") -> dict[str, Any]:
    return {slot: Weight(reals(channels, dtype=dtype)) for slot in ("Scale", "Bias")}


def norms(dtype: str) -> Iterator[Recipe]:
    for layout in combinations(data_layout=LAYOUTS):
        for shape in [(2, 4, 3, 2), (3, 2), (2, 2, 4), (1, 2, 2, 3, 4)]:
            x = {"X": reals(*shape, dtype=dtype)}
            channels = shape[1 if layout["data_layout"] == "NCHW" else -1]
            slots = x | affine(channels, dtype)
            statistics = {
                "Mean": Weight(reals(channels, dtype=dtype)),
                "Variance": Weight(reals(channels, low=0.1, dtype=dtype)),
            }
            attrs = layout | {"is_test": True, "epsilon": 1e-3}
            yield program(
                f"batch_norm {dtype}{shape} {attrs}",
                lambda x, s=slots | statistics, a=attrs: batch_norm(x, s, a),
                [x["X"]],
            )
            yield op("group_norm", slots, layout | {"groups": 2})
            if len(shape) == 4:
                yield op("affine_channel", slots, layout)
                yield op("group_norm", x, layout | {"groups": 1, "epsilon": 1e-3})
    for shape in [(2, 3, 2, 2), (2, 3, 5)]:
        x = {"X": reals(*shape, dtype=dtype)}
        yield op("instance_norm", x | affine(3, dtype), {"epsilon": 1e-3})
        yield op("instance_norm", x)
    x = {"X": reals(2, 3, 4, dtype=dtype)}
    yield op("layer_norm", x | affine(12, dtype))
    yield op("layer_norm", x | affine(4, dtype), {"begin_norm_axis": 2, "epsilon": 1e-3})
    yield op("layer_norm", x | {"Bias": reals(4, dtype=dtype)}, {"begin_norm_axis": 2})
    yield op("layer_norm", x)


def batch_norm(x: Any, slots: dict[str, Any], attrs: dict[str, Any]) -> Any:
    """Through the API, since the op must name its statistics as outputs too."""
    weights = [weight(slots[slot].array) for slot in ("Mean", "Variance", "Scale", "Bias")]
    return paddle.nn.functional.batch_norm(
        x, *weights, epsilon=attrs["epsilon"], data_format=attrs["data_layout"]
    )


def softmaxes() -> Iterator[Recipe]:
    for op_type in ("softmax", "log_softmax"):
        for axis in (-1, 0, 1):
            yield op(op_type, {"X": reals(2, 3, 4)}, {"axis": axis})
        yield op(op_type, {"X": f32([[1000, 999, 900], [-np.inf, 0, -70]])})
        yield op(op_type, {"X": reals()})
        yield op(op_type, {"X": reals(5, dtype="float64")}, rtol=1e-12, atol=1e-12)
        yield op(op_type, {"X": reals(3, 1000, low=-20, high=20)}, record=False)
    yield op("softmax", {"X": reals(0, 3)})


def by_channel() -> Iterator[Recipe]:
    x = {"X": reals(2, 4, 1, 6)}
    yield op("prelu", x | {"Alpha": Weight(reals(1))})
    yield op("prelu", x | {"Alpha": Weight(reals(1, 4, 1, 6))}, {"mode": "element"})
    yield op("prelu", {"X": reals(3, 2), "Alpha": reals(2)}, {"mode": "channel"})
    for layout, axis in [("NCHW", 1), ("NHWC", 3)]:
        alpha = Weight(reals(x["X"].shape[axis]))
        yield op("prelu", x | {"Alpha": alpha}, {"mode": "channel", "data_format": layout})
        yield op(
            "lrn",
            x,
            {"n": 3, "k": 1.0, "alpha": 0.3, "beta": 0.6, "data_format": layout},
        )
        yield op("maxout", x, {"groups": 2, "axis": axis})
    yield op("lrn", x)


def halves() -> Iterator[Recipe]:
    """Paddle has no float16 kernels for these on a CPU, so it computes them in float32."""
    for op_type, slot in [("softmax", "Out"), ("layer_norm", "Y"), ("instance_norm", "Y")]:

        def in_float32(x: Any, op_type: str = op_type) -> Any:
            return append_op(op_type, {"X": x.astype("float32")})[0].astype("float16")

        x = reals(2, 2, 3, dtype="float16")
        yield foreign_op(op_type, {"X": x}, {}, slot, in_float32, rtol=1e-3)


def cases() -> Iterator[Recipe]:
    yield from recording_one_in(3, norms("float32"))
    yield from recording_one_in(13, norms("float64"))
    yield from softmaxes()
    yield from by_channel()
    yield from halves()
