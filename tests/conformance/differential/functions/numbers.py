"""Functions of elements, statistics and random draws."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F

from differential.functions.call import PADDLE3, Call, call
from differential.values import distinct, f32, i32, i64, integers, reals

DRAWS = 40_000


def elements() -> Iterator[Call]:
    odd = f32([0, -0.0, 1, -2.5, np.nan, np.inf, -np.inf])
    yield call("erfinv", paddle.erfinv, f32([0, 1e-6, -0.3, 0.9, 0.9999, 1, -1]))
    yield call(
        "gamma",
        lambda x: [x.lgamma(), x.digamma(), paddle.polygamma(x.abs(), 2)],
        f32([0.1, 1, 4.5, -1.5, 30]),
    )
    yield call(
        "bessel",
        lambda x: [f(x) for f in (paddle.i0, paddle.i0e, paddle.i1, paddle.i1e)],
        5 * reals(5),
    )
    yield call(
        "heaviside",
        lambda x, y, n: [x.heaviside(y), x[None].heaviside(y), n.heaviside(n + 2)],
        odd,
        reals(2, 1),
        i64([-1, 0, 4]),
    )
    yield call("nextafter", lambda x, y: (paddle.nextafter(x, y) - x) * 1e7, reals(4), reals(4))
    yield call(
        "closeness",
        lambda x, y: [
            x.isclose(y),
            x.isclose(y, 0.1, 0.0, True),
            x.allclose(y),
            y[:4].allclose(x[:4], 0.1, 0.5),
        ],
        *(odd, f32([1e-9, 0.1, 1.05, -2.5, np.nan, np.inf, 1])),
    )
    yield call(
        "equal_all",
        lambda x, y: [x.equal_all(x), x.equal_all(y), x.equal_all(x[:2])],
        i64([1, 2, 3]),
        i64([1, 2, 4]),
    )
    yield call("rrelu", lambda x: F.rrelu(x, 0.1, 0.5, training=False), reals(6))
    yield call("logspace", lambda x: x + paddle.logspace(-1, 2, 4, 3), reals(4))
    if not PADDLE3:
        return
    yield call(
        "copysign",
        lambda x, y, n: [x.copysign(y), n.copysign(n - 1)],
        odd,
        f32([[-0.0], [2]]),
        i32([-3, 0, 4]),
    )
    yield call(
        "trunc_divide",
        lambda x, y: paddle.divide(x, y, rounding_mode="trunc"),
        f32([1, -7, 7]),
        f32([0.1, 2, -2]),
    )
    yield call(
        "whole trunc_divide",
        lambda x, y: paddle.divide(x, y, rounding_mode="trunc"),
        i64([7, -7]),
        i64([[2], [-2]]),
    )
    yield call(
        "incomplete gamma",
        lambda a, x: [paddle.gammaincc(a, x), a.gammaln()],
        reals(5, low=0.1, high=5),
        reals(5, low=0, high=5),
    )
    for dtype in ("int8", "uint8", "int64"):
        yield call(
            f"shifts of {dtype}",
            lambda x, n: [
                f(x, n, signed)
                for f in (paddle.bitwise_left_shift, paddle.bitwise_right_shift)
                for signed in (True, False)
            ],
            *(i64([[-100], [77]]).astype(dtype), i64([0, 1, 7, 8, 63, 64, -1]).astype(dtype)),
            record=dtype == "int8",
        )
    swiglu = F.swiglu
    yield call("swiglu", lambda x, y: [swiglu(x), swiglu(x, y)], reals(2, 4), reals(2, 4))


def statistics() -> Iterator[Call]:
    gaps = f32([[3, np.nan, 1, 2, 8], [4, 0, 9, 7, 5], [np.nan] * 5])
    for x in (integers(3, 5, low=0, high=3), gaps):
        yield call(
            "running extremes",
            lambda x: [paddle.cummax(x, -1), paddle.cummin(x, 0, "int32"), paddle.cummax(x)],
            x,
        )
    yield call("logcumsumexp", lambda x: [x.logcumsumexp(), x.logcumsumexp(0)], 50 * reals(3, 4))
    yield call(
        "mode", lambda x: [x.mode(), x.mode(0, True), x[0].mode()], integers(4, 7, low=0, high=3)
    )
    yield call("median", lambda x: [x.median(), x.median(1), x.median(0, True)], distinct(3, 4))
    yield call("nanmedian", lambda x: [x.nanmedian(), x.nanmedian(1), x.nanmedian([0], True)], gaps)
    if PADDLE3:
        yield call(
            "lesser median",
            lambda x: [x.median(1, mode="min"), x.nanmedian(1, mode="min"), x.median(1)],
            gaps,
        )
        yield call(
            "whole median",
            lambda x: [x.median(1), x.median(1, mode="min")],
            distinct(3, 4, dtype="int64"),
        )
        yield call(
            "weighted histogram",
            lambda x, w: [
                paddle.histogram(x, 3, weight=w),
                paddle.histogram(x, 4, -1.5, 1.0, density=True),
            ],
            reals(20),
            reals(20),
        )
    yield call(
        "bincount",
        lambda n, w: [n.bincount(), n.bincount(w, 9), n.bincount(n)],
        integers(8, low=0, high=5),
        reals(8),
    )
    yield call(
        "histogram",
        lambda x, n: [x.histogram(5), x.histogram(10, -1, 1), n.histogram(4), n[:1].histogram(3)],
        *(f32(np.arange(-12, 13) / 10), integers(12)),
    )
    yield call(
        "unique_consecutive",
        lambda x: [
            x.unique_consecutive(True, True),
            x.unique_consecutive(True, True, 1, "int32"),
            x.unique_consecutive(axis=0),
        ],
        i64([[1, 1, 2, 2, 1], [1, 1, 3, 2, 2], [1, 1, 3, 2, 2]]),
    )
    yield call(
        "dist",
        lambda x, y: [x.dist(y, p) for p in (2, 0, 1.5, np.inf, -np.inf)],
        reals(2, 3),
        reals(3),
    )
    yield call(
        "renorm",
        lambda x: [
            x.renorm(1, 1, 5.0),
            paddle.nn.clip.clip_by_norm(x, 2.0),
            paddle.nn.clip.clip_by_norm(x, 99.0),
        ],
        reals(2, 3, 2),
    )


def scalars() -> Iterator[Call]:
    """Each function is given a tensor without axes."""
    for name in ("cummax", "erfinv", "logcumsumexp", "median", "mode", "nanmedian"):
        yield call(f"0-D {name}", getattr(paddle, name), f32(0.5), record=False)
    for name in ("allclose", "dist", "equal_all", "heaviside", "isclose", "kron"):
        yield call(f"0-D {name}", getattr(paddle, name), f32(0.5), f32(-2), record=False)


def moments(name: str, draw: Callable[..., Any], *row: float) -> Call:
    """Compares a random op by the type and the first two moments of its draws for many rows."""

    def build(x: Any) -> list[Any]:
        drawn = draw(x.unsqueeze(0).tile([DRAWS, 1]))
        real = drawn.astype("float32")
        return [real.mean(0), (real * real).mean(0).sqrt(), drawn[:0]]

    return call(name, build, f32(row), atol=0.05)


def draws() -> Iterator[Call]:
    yield moments("bernoulli", paddle.bernoulli, 0, 0.3, 1)
    yield moments("poisson", paddle.poisson, 0, 0.4, 1.5)
    yield moments("exponential", lambda x: (x + 0).exponential_(2.0), 0)
    yield moments("multinomial", lambda x: paddle.multinomial(x, 2, True), 1, 0, 3, 2)
    yield moments("without replacement", lambda x: paddle.multinomial(x, 3), 1, 0, 6, 2)
    yield moments("gumbel_softmax", lambda x: F.gumbel_softmax(x, 0.5), 1, 0, -1)
    yield moments("hard gumbel_softmax", lambda x: F.gumbel_softmax(x, hard=True), 1, 0, -1)
    yield moments("dirichlet", lambda x: paddle.distribution.dirichlet._dirichlet(x), 0.2, 1, 3)
    yield call("randperm", lambda x: x + paddle.randperm(9, "int32").sort(), i32([0]))
    if PADDLE3:
        yield moments("binomial", lambda x: paddle.binomial(x * 0 + 4, x), 0, 0.3, 1)
        yield moments("standard_gamma", paddle.standard_gamma, 0.3, 1.5)
        yield moments(
            "uniform_", lambda x: paddle._C_ops.uniform_inplace(x, 1.0, 2.0, 0, 0, 0, 1.0), 0
        )
        yield moments("normal_", lambda x: paddle._C_ops.gaussian_inplace(x, 1.0, 0.5, 0), 0)
