"""Ops whose meaning has changed since PaddlePaddle 1.8.5, which writes and runs these models."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from differential.case import Array, Case, Recipe, Run
from differential.suites.paddle2 import _old_paddle
from differential.values import f32, i32, i64, integers, reals

Op = tuple[str, dict[str, Array], dict[str, Any]]


def ops() -> Iterator[Op]:
    yield "flip", {"X": reals(2, 3)}, {"dims": [1]}
    yield "roll", {"X": reals(2, 3)}, {"dims": [0], "shifts": [1]}
    signs = {"X": i64([7, -7, 7, -7, 6, -6]), "Y": i64([2, 2, -2, -2, 3, 3])}
    yield "elementwise_floordiv", signs, {}
    yield "elementwise_mod", signs, {}
    yield "elementwise_mod", {name: f32(x) * f32(0.7) for name, x in signs.items()}, {}
    for alpha in (0.5, 1.5):
        yield "leaky_relu", {"X": reals(6)}, {"alpha": alpha}
    yield "hard_shrink", {"X": reals(12)}, {"threshold": -1.0}
    yield "dot", {"X": reals(2, 3), "Y": reals(2, 3)}, {}
    yield "reduce_sum", {"X": integers(2, 3, dtype="int32")}, {"dim": [1]}
    yield "mean", {"X": reals(2, 3)}, {}
    bounds = {"Start": reals(1, dtype="float64"), "Stop": reals(1, dtype="float64")}
    yield "linspace", bounds | {"Num": i32([4])}, {}
    average = {"pooling_type": "avg", "exclusive": False, "ksize": [3, 2], "strides": [2, 3]}
    yield "pool2d", {"X": reals(1, 2, 6, 4)}, average | {"ceil_mode": True}
    yield "pool2d", {"X": reals(1, 2, 6, 4)}, average | {"paddings": [0, 2, 0, 1]}
    pooled = {"X": reals(1, 1, 2, 2), "Indices": i32([[[[0, 3], [9, 14]]]])}
    yield "unpool", pooled, {"unpooling_type": "max", "ksize": [2, 2], "strides": [2, 2]}


def job(op_type: str, inputs: dict[str, Array], attrs: dict[str, Any]) -> _old_paddle.Job:
    variables = [{"name": name, "shape": x.shape, "dtype": x.dtype} for name, x in inputs.items()]
    slots = {"inputs": {name: [name] for name in inputs}, "outputs": {"Out": ["out"]}}
    return {
        "variables": [*variables, {"name": "out", "dtype": variables[0]["dtype"]}],
        "ops": [{"type": op_type, **slots, "attrs": attrs, "defaults": []}],
        "weights": b"",
        "feed": {name: (x, []) for name, x in inputs.items()},
        "fetch": ["out"],
    }


def cases() -> Iterator[Recipe]:
    listed = list(ops())
    _, results = _old_paddle.run(_old_paddle.paddle1_python(), [job(*op) for op in listed])
    for (op_type, inputs, attrs), result in zip(listed, results, strict=True):
        if result is None:
            raise RuntimeError(f"Paddle 1 cannot run {op_type} {attrs}")
        program, outputs = result
        yield Recipe(f"{op_type} {attrs}", partial(Case, program, b"", [Run(inputs, outputs)]))
