"""The ops that map each element by itself."""

from collections.abc import Iterator
from typing import Any

import paddle

from differential.case import Recipe
from differential.static_graph import foreign_op, op
from differential.values import f32, i32, i64, integers, reals

ANY_REAL = """abs asinh atan ceil celu cos cosh elu erf exp expm1 floor gelu hard_shrink
    hard_sigmoid hard_swish leaky_relu logsigmoid mish reciprocal relu relu6 round selu sigmoid sign
    silu sin sinh soft_relu softplus softshrink softsign square stanh swish tanh tanh_shrink
    thresholded_relu trunc brelu pow scale"""
DOMAINS = {
    ANY_REAL: (-8, 8),
    "log log10 log1p log2 sqrt rsqrt": (0.01, 50),
    "acos asin atanh tan": (-0.99, 0.99),
    "acosh": (1, 9),
    "logit": (0, 1),
}
ATTRIBUTES: list[tuple[str, dict[str, Any]]] = [
    ("brelu", {"t_min": -1.0, "t_max": 2.0}),
    ("celu", {"alpha": 0.4}),
    ("clip", {"min": -1.5, "max": 0.5}),
    ("elu", {"alpha": 0.3}),
    ("gelu", {"approximate": True}),
    ("hard_shrink", {"threshold": 3.0}),
    ("hard_sigmoid", {"slope": 0.1666667, "offset": 0.4}),
    ("leaky_relu", {"alpha": 0.1}),
    ("leaky_relu", {"alpha": 1.5}),
    ("logit", {"eps": 0.2}),
    ("mish", {"threshold": 2.0}),
    ("pow", {"factor": 2.0}),
    ("pow", {"factor": 3.0}),
    ("pow", {"factor": -0.5}),
    ("scale", {"scale": 1.5, "bias": -2.0}),
    ("scale", {"scale": 1.5, "bias": -2.0, "bias_after_scale": False}),
    ("selu", {"scale": 1.5, "alpha": 0.5}),
    ("soft_relu", {"threshold": 2.0}),
    ("softplus", {"beta": 2.0, "threshold": 30.0}),
    ("softplus", {"beta": 2.0, "threshold": 1.0}),
    ("softshrink", {"lambda": 2.0}),
    ("stanh", {"scale_a": 0.3, "scale_b": 2.0}),
    ("thresholded_relu", {"threshold": -2.0}),
]
FOR_INTEGERS: list[tuple[str, dict[str, Any]]] = [
    ("abs", {}),
    ("square", {}),
    ("sign", {}),
    ("trunc", {}),
    ("exp", {}),
    ("pow", {"factor": 3.0}),
    ("clip", {"min": -3.0, "max": 4.0}),
    ("scale", {"scale": 3.0, "bias": -1.0}),
    ("scale", {"scale": 2.5, "bias": 1.5, "bias_after_scale": False}),
]


def cases() -> Iterator[Recipe]:
    for names, (low, high) in DOMAINS.items():
        for name in names.split():
            yield op(name, {"X": reals(2, 7, low=low, high=high)})
            for shape, dtype in [((), "float32"), ((2, 3, 5, 7), "float32"), ((9,), "float64")]:
                x = reals(*shape, low=low, high=high, dtype=dtype)
                yield op(name, {"X": x}, record=False)
    for name, attrs in ATTRIBUTES:
        yield op(name, {"X": reals(2, 7, low=-6, high=6)}, attrs)
    for name, attrs in FOR_INTEGERS:
        yield op(name, {"X": integers(8)}, attrs)
        yield op(name, {"X": integers(8, dtype="int32")}, attrs, record=False)
    for dtype in ("int8", "uint8", "int16"):
        yield op("scale", {"X": integers(8, low=0, dtype=dtype)}, {"scale": 3.0, "bias": 1.0})

    extremes = f32([-1e4, -100, -20, -1e-9, 0, 1e-9, 20, 100, 1e4])
    for name in (
        "sigmoid",
        "tanh",
        "swish",
        "gelu",
        "mish",
        "softplus",
        "elu",
        "logsigmoid",
        "exp",
    ):
        yield op(name, {"X": extremes})
    yield op("round", {"X": f32([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.49999997])})
    yield op("log", {"X": f32([-1, 0, 1])})
    yield op("relu", {"X": reals(0, 3)})

    limits = {"min": -9.0, "max": 9.0}
    yield op("clip", {"X": reals(9), "Min": f32([-0.5]), "Max": f32([1])}, limits)
    yield op("clip", {"X": integers(9), "Max": i64([2])}, limits)
    yield op("scale", {"X": reals(5), "ScaleTensor": f32([3])}, {"bias": 1.0})
    yield op("pow", {"X": reals(5), "FactorTensor": f32([3])})
    for x in (f32([1.5]), i32([4]), i64([2**40])):
        yield op("increment", {"X": x}, {"step": 2.0})

    yield foreign_op("negative", {"X": reals(5)}, {}, "Out", paddle.neg)
    yield foreign_op(
        "relu_clipped",
        {"X": reals(9)},
        {"Relu_clipped_coef": 1.0},
        "Out",
        lambda x: paddle.clip(x, 0, 1),
    )
