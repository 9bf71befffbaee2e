"""PaddlePaddle 3's arithmetic."""

from collections.abc import Iterator

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import _C_ops

from differential.case import Recipe
from differential.json_program import api, each, since, stand_in
from differential.values import bools, f32, i32, i64, integers, reals

UNARY = """abs asinh atan ceil cos cosh erf exp expm1 floor sign sin sinh square tan tanh trunc
stanh round"""
POSITIVE = "acos asin atanh log log10 log1p log2 logit reciprocal rsqrt sqrt"
ACTIVATIONS = """celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid
log_softmax mish relu relu6 selu sigmoid silu softmax softplus softshrink softsign swish tanhshrink
thresholded_relu"""
ARITHMETIC = "add atan2 divide fmax fmin maximum minimum multiply remainder subtract"
COMPARISONS = "equal greater_equal greater_than less_equal less_than not_equal"


def one_element() -> Iterator[Recipe]:
    yield api("unary", each(paddle, UNARY), 3 * reals(2, 3))
    yield api("unary_positive", each(paddle, POSITIVE), reals(2, 3, low=0.1, high=0.9))
    yield api("acosh", paddle.acosh, reals(5, low=1, high=4))
    yield api("activations", each(F, ACTIVATIONS), 4 * reals(2, 5))
    yield api(
        "activation_attributes",
        lambda x: [
            F.celu(x, 0.5),
            F.elu(x, 0.3),
            F.gelu(x, approximate=True),
            F.hardshrink(x, 2.0),
            F.hardsigmoid(x, 0.2, 0.4),
            F.hardtanh(x, -2.0, 0.5),
            F.leaky_relu(x, 0.3),
            F.softplus(x, 2, 3),
            F.softshrink(x, 1.5),
            F.thresholded_relu(x, 0.5, -2.0),
            F.softmax(x, 0),
            F.log_softmax(x, 0),
            F.selu(x, 1.5, 2.0),
            paddle.stanh(x, 0.5, 2.0),
        ],
        4 * reals(2, 5),
    )
    halves = f32([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.26, 17.0])
    yield api("round_halves", paddle.round, halves)
    yield api("round_decimals", lambda x: [paddle.round(x, 1), paddle.round(x, -1)], halves)
    special = f32([0, np.nan, np.inf, -np.inf])
    yield api("classify", each(paddle, "isfinite isinf isnan"), special)
    yield api("exp_of_integers", each(paddle, "exp log log1p expm1"), integers(4, low=1, high=5))
    yield api(
        "roots_of_integers",
        each(paddle, "sqrt rsqrt sin tanh reciprocal"),
        integers(4, low=1, high=5),
    )
    yield api(
        "rounding_integers", each(paddle, "floor ceil abs sign square"), integers(4, low=-5, high=5)
    )
    yield api(
        "cast",
        lambda x: [x.astype(t) for t in ("int32", "int64", "bool", "float64")],
        3 * reals(5),
    )
    # Earlier versions cut the digits off.
    yield from since("3.2", api("cast_to_half", lambda x: x.astype("float16"), reals(5)))
    yield api(
        "clip",
        lambda x, low, n: [
            x.clip(-0.5, 0.5),
            x.clip(min=0),
            x.clip(min=low),
            n.clip(max=2),
            n.clip(-1, 1),
        ],
        reals(6),
        f32([0.1]),
        integers(6, low=-5, high=5),
    )
    yield api(
        "scale",
        lambda x, s, n: [
            x * 0.1 + 2,
            paddle.scale(x, 3, 1, False),
            paddle.scale(x, s),
            1 - n,
            -n,
            n * 0.5,
            n / 2,
        ],
        reals(3),
        reals(1),
        integers(3, low=-5, high=5),
    )
    yield api(
        "pow",
        lambda x, n: [x**2, x**0.5, x**-1, 2**x, x**x, n**2],
        reals(4, low=0.5, high=2),
        integers(3, low=-5, high=5),
    )
    yield api("increment", lambda n: paddle.increment(n + 1, 2.0), integers(1, low=0, high=5))
    yield api(
        "prelu",
        lambda x, a, b: [F.prelu(x, a), F.prelu(x, b)],
        reals(1, 3, 2, 2),
        reals(3),
        reals(1),
    )


def two_elements() -> Iterator[Recipe]:
    yield api("arithmetic", each(paddle, ARITHMETIC), reals(2, 3), reals(2, 3))
    yield api("broadcast", each(paddle, "add subtract divide"), reals(3, 1), reals(2, 1, 4))
    dividend, divisor = i64([7, -7, 7, -7, 6]), i64([2, 2, -2, -2, 3])
    yield api(
        "integer_division", lambda a, b: [a // b, a % b, a / b, a // 2, a % 3], dividend, divisor
    )
    yield api("integer_divide", paddle.divide, dividend, divisor)
    yield api("real_floor_divide", paddle.floor_divide, 5 * reals(6), reals(6, low=0.5, high=2))
    yield api(
        "comparisons",
        each(paddle, COMPARISONS),
        integers(2, 4, low=0, high=3),
        integers(4, low=0, high=3),
    )
    logic = "logical_and logical_or logical_xor"
    yield api(
        "logic",
        lambda a, b: [*each(paddle, logic)(a, b), paddle.logical_not(a)],
        bools(6),
        bools(6),
    )
    yield api(
        "bitwise",
        lambda a, b: [a & b, a | b, a ^ b, ~a],
        integers(4, low=-9, high=9),
        integers(4, low=-9, high=9),
    )
    yield api("bitwise_flags", lambda a, b: [a & b, a | b, a ^ b, ~a], bools(6), bools(6))
    yield api(
        "promotion",
        lambda a, b: [a + b, a * b, a < b, paddle.maximum(a, b)],
        reals(3),
        reals(3).astype("float64"),
    )
    yield api("promotion_of_scalars", lambda a, n: [a * n, n + a, a > n], reals(3), i64(2))
    yield api("add_n", lambda a, b: paddle.add_n([a, b, a]), reals(3), reals(3))
    yield api(
        "lerp",
        lambda a, b, w: [paddle.lerp(a, b, w), paddle.lerp(a, b, 0.25)],
        reals(2, 3),
        reals(3),
        reals(2, 1),
    )
    yield api(
        "where",
        lambda c, a, b: [paddle.where(c, a, b), paddle.where(c, a, 1.5)],
        bools(2, 1),
        reals(2, 3),
        reals(3),
    )
    yield api(
        "masked_fill",
        lambda x, m: [x.masked_fill(m, -np.inf), x.masked_fill(m, 2)],
        reals(2, 2, 3),
        bools(2, 1, 3),
    )


def reductions() -> Iterator[Recipe]:
    names = ["sum", "mean", "max", "min", "prod", "amax", "amin", "logsumexp"]
    for label, options in {
        "all": {},
        "axis": {"axis": -1},
        "kept": {"axis": [0, 2], "keepdim": True},
    }.items():
        yield api(
            f"reduce_{label}",
            lambda x, o=options: [getattr(paddle, n)(x, **o) for n in names],
            reals(2, 3, 2),
        )
    yield api(
        "sum_types",
        lambda f, n: [f.sum(), f.sum(0), n.sum(1), n.sum(dtype="float32"), n.cumsum(1), n.prod(1)],
        bools(2, 3),
        integers(2, 3, low=0, high=5).astype("int32"),
    )
    yield api("sum_over_tensor_axis", lambda x, axis: paddle.sum(x, axis), reals(2, 3), i64([1]))
    yield api(
        "all_any", lambda f: [f.all(), f.any(), f.all(1), f.any(0, keepdim=True)], bools(3, 2)
    )
    yield api("mean_all", _C_ops.mean_all, reals(2, 3))
    yield api(
        "moments",
        lambda x: [x.var(), x.std(1), x.var([0, 2], unbiased=False, keepdim=True)],
        reals(2, 3, 2),
    )
    yield from since(
        "3.3",
        stand_in(
            "moments_of_gpus",
            lambda x: [
                _C_ops.var(x, [], False, True, 1.0),
                _C_ops.std(x, [0, 2], True, False, 0.0),
            ],
            lambda x: [x.var(), x.std([0, 2], unbiased=False, keepdim=True)],
            reals(2, 3, 2),
        ),
    )
    yield api(
        "arg_extremes",
        lambda x: [
            x.argmax(),
            x.argmax(1, keepdim=True),
            x.argmin(-1, dtype="int32"),
            x.argmin(keepdim=True),
        ],
        reals(2, 3, 2),
    )
    yield api("sort", lambda x: [x.argsort(), x.sort(0, descending=True)], reals(3, 4))
    yield api("kthvalue", lambda x: x.kthvalue(2), reals(3, 4))
    yield api(
        "topk", lambda x, k: [*x.topk(2), *x.topk(k, axis=0, largest=False)], reals(3, 4), i32([2])
    )
    yield api("cumsum", lambda x: [x.cumsum(), x.cumsum(-1), x.cumprod(0)], reals(2, 3))
    yield api("nonzero", lambda f: [paddle.nonzero(f), *paddle.where(f)], bools(3, 4))
    yield api("unique", lambda n: paddle.unique(n, True, True, True), integers(9, low=0, high=5))
    yield api("unique_values", paddle.unique, integers(9, low=0, high=5))
    yield api(
        "norms",
        lambda x: [
            F.normalize(x),
            paddle.norm(x, 1, axis=0),
            paddle.norm(x),
            paddle.norm(x, "fro", axis=[0, 1]),
            _C_ops.norm(x, 1, 1e-10, True)[0],
        ],
        reals(3, 4),
    )
    yield api("cosine_similarity", F.cosine_similarity, reals(2, 4), reals(2, 4))


def products() -> Iterator[Recipe]:
    yield api(
        "matmul",
        lambda a, b: [a @ b.T, paddle.matmul(a, b, False, True), paddle.matmul(a, a, True)],
        reals(2, 3, 4),
        reals(2, 4),
    )
    yield api(
        "matmul_with_flatten",
        lambda a, b: _C_ops.matmul_with_flatten(a, b, 1, 1),
        reals(2, 2, 3),
        reals(6, 2),
    )
    yield api("bmm", paddle.bmm, reals(2, 3, 4), reals(2, 4, 2))
    yield api(
        "vectors",
        lambda m, v: [paddle.mv(m, v), paddle.dot(v, v), paddle.dot(m, m)],
        reals(2, 3),
        reals(3),
    )
    yield api(
        "addmm",
        lambda c, a, b: paddle.addmm(c, a, b, 0.5, 2.0),
        reals(1, 2),
        reals(3, 4),
        reals(4, 2),
    )
    yield api(
        "baddbmm",
        lambda c, a, b: paddle.baddbmm(c, a, b, 0.5, 2.0),
        reals(2, 3, 2),
        reals(2, 3, 4),
        reals(2, 4, 2),
    )
    yield api(
        "linear",
        lambda x, w, b: [F.linear(x, w, b), F.linear(x, w)],
        reals(2, 3, 4),
        reals(4, 2),
        reals(2),
    )
    yield from since(
        "3.3",
        api(
            "linear_v2",
            lambda x, w, b: [_C_ops.linear_v2(x, w, b, False), _C_ops.linear_v2(x, w, b, True)],
            reals(2, 3),
            reals(3, 3),
            reals(3),
        ),
    )
    yield api(
        "einsum",
        lambda a, b: [paddle.einsum("bqc,bchw->bqhw", a, b), paddle.einsum("bqc->cb", a)],
        reals(2, 2, 3),
        reals(2, 3, 2, 2),
    )
    yield api("inverse", paddle.inverse, reals(2, 3, 3) + 3 * np.eye(3, dtype="float32"))


def cases() -> Iterator[Recipe]:
    yield from one_element()
    yield from two_elements()
    yield from reductions()
    yield from products()
