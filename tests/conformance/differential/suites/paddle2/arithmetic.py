"""Broadcast arithmetic, comparisons, logic and matrix products."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import paddle

from differential.case import Recipe
from differential.static_graph import Slots, Weight, each_type, foreign_op, op, program
from differential.values import any_shape, bools, f32, i64, integers, of_type, pick, reals

COMPARISONS = ("equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal")
# The shapes of X and Y, and the axis.
BROADCASTS = [
    ((2, 3, 4), (2, 3, 4), -1),
    ((2, 3, 4), (4,), -1),
    ((2, 3, 2, 2), (3,), 1),
    ((3,), (2, 3, 4), 1),
    ((2, 3), (2, 3, 4), 0),
    ((3, 1), (1, 3), -1),
    ((2, 1, 4), (3, 1), -1),
    ((), (), -1),
    ((), (2, 3), -1),
    ((2, 3), (1,), -1),
]
# The shapes of X and Y, and whether each is transposed.
PRODUCTS = [
    ((3, 4), (4, 5), False, False),
    ((4, 3), (4, 5), True, False),
    ((3, 4), (5, 4), False, True),
    ((2, 4, 3), (2, 5, 4), True, True),
    ((2, 1, 3, 2), (3, 2, 2), False, False),
    ((2, 3), (3, 37), False, False),
    ((4,), (4,), False, False),
    ((4,), (2, 4, 3), False, False),
    ((4,), (2, 3, 4), True, True),
    ((2, 3, 4), (4,), False, False),
    ((2, 4, 3), (4,), True, True),
]
EINSUMS = [
    ("ij,jk->ik", (2, 3), (3, 4)),
    ("bqc,bchw->bqhw", (2, 2, 3), (2, 3, 2, 2)),
    ("bind,bjnd->bnij", (1, 3, 2, 2), (1, 2, 2, 2)),
    ("...ij,...jk->...ik", (2, 2, 3), (2, 3, 2)),
    ("i,j->ji", (3,), (2,)),
    ("i,i->", (3,), (3,)),
    ("ij,k->i", (2, 3), (4,)),
    ("ijk->kj", (2, 3, 2)),
    ("ii->i", (3, 3)),
    ("ii", (3, 3)),
    ("kj,ji", (2, 3), (3, 4)),
    ("ij,jk,kl->il", (2, 3), (3, 2), (2, 4)),
]


def pair(dtype: str) -> Slots:
    return {"X": of_type(dtype, 2, 5), "Y": of_type(dtype, 5)}


def with_divisor(dtype: str) -> Slots:
    divisor = np.array([1, 2, 3, 4, 7] if dtype in ("uint8", "bool") else [-1, 2, -3, 4, 7])
    return {"X": of_type(dtype, 2, 5), "Y": divisor.astype(dtype)}


def single(dtype: str) -> Slots:
    return {"X": of_type(dtype, 6)}


def broadcasts() -> Iterator[Recipe]:
    for name in ("add", "sub", "mul", "div", "max", "min"):
        for x, y, axis in BROADCASTS:
            inputs = {"X": reals(*x), "Y": reals(*y, low=0.5)}
            yield op(f"elementwise_{name}", inputs, {"axis": axis}, record=name == "sub")
        yield op(f"elementwise_{name}", {"X": reals(1, 3, 2, 2), "Y": Weight(reals(3, 1, 1))})
    for _ in range(100):
        shape = any_shape(pick(range(1, 6)))
        x_shape, y_shape = ([pick([side, side, 1]) for side in shape] for _ in range(2))
        operands = [reals(*x_shape), reals(*y_shape[pick(range(len(shape))) :])]
        slots = pick(["XY", "YX"])
        yield op("elementwise_sub", dict(zip(slots, operands, strict=True)), record=False)


def elementwise() -> Iterator[Recipe]:
    for name in ("add", "sub", "mul", "max", "min", "fmax", "fmin"):
        yield from each_type(f"elementwise_{name}", pair)
    for name in ("div", "mod", "floordiv"):
        yield from each_type(f"elementwise_{name}", with_divisor)
    yield op("elementwise_mod", with_divisor("float32"))
    yield op("elementwise_pow", {"X": reals(2, 3, low=0.1), "Y": reals(3)})
    yield op("elementwise_pow", {"X": reals(2, 3), "Y": f32([2])}, record=False)
    yield op("elementwise_pow", {"X": integers(2, 4), "Y": i64([0, 1, 2, 5])})
    odd = {"X": f32([np.nan, 1, np.inf, -np.inf, 0]), "Y": f32([1, np.nan, np.inf, 2, 1e-9])}
    for name in ("elementwise_fmax", "elementwise_fmin", "elementwise_div", *COMPARISONS):
        yield op(name, odd)
    for name in COMPARISONS:
        yield from each_type(name, pair)
        yield op(name, {"X": integers(3, 1, low=0, high=3), "Y": i64([0, 1, 2])}, record=False)
    for kind in ("logical", "bitwise"):
        for name in ("and", "or", "xor"):
            yield from each_type(f"{kind}_{name}", pair)
        yield from each_type(f"{kind}_not", single)
        yield op(f"{kind}_not", single("bool"))
    for name in ("isnan_v2", "isinf_v2", "isfinite_v2"):
        yield op(name, {"X": odd["X"]})
        yield from each_type(name, single)
    yield from each_type("atan2", lambda t: {"X1": of_type(t, 6), "X2": of_type(t, 6)})
    yield from each_type(
        "where", lambda t: {"Condition": bools(2, 3), "X": of_type(t, 2, 3), "Y": of_type(t, 2, 3)}
    )
    yield op("lerp", {"X": reals(2, 3), "Y": reals(3), "Weight": reals(2, 1)})
    yield from each_type("sum", lambda t: {"X": [of_type(t, 2, 3) for _ in range(3)]})
    yield op("sum", {"X": [reals(0), reals(3), reals(3)]})
    yield foreign_op(
        "axpy",
        {"Scale": reals(2, 3, 1, 1), "X": reals(2, 3, 1, 2), "Bias": reals(2, 3, 1, 2)},
        {},
        "Out",
        lambda scale, x, bias: scale * x + bias,
    )


def products() -> Iterator[Recipe]:
    for x, y, trans_x, trans_y in PRODUCTS:
        attrs = {"trans_x": trans_x, "trans_y": trans_y}
        yield op("matmul_v2", {"X": reals(*x), "Y": reals(*y)}, attrs)
        yield op("matmul_v2", {"X": reals(*x), "Y": Weight(reals(*y))}, attrs, record=False)
    for n in (1, 3, 4, 31, 32, 33, 70):
        yield op("matmul_v2", {"X": reals(2, 7, 19), "Y": reals(19, n)}, record=False)
    yield from each_type("matmul_v2", lambda t: {"X": of_type(t, 2, 3), "Y": of_type(t, 3, 5)})
    yield op("bmm", {"X": reals(2, 2, 3), "Y": reals(2, 3, 4)})
    yield op("mv", {"X": reals(2, 3), "Vec": reals(3)})
    yield op("mul", {"X": reals(2, 2, 3), "Y": reals(6, 2)})
    splits = {"x_num_col_dims": 2, "y_num_col_dims": 2}
    yield op("mul", {"X": reals(2, 2, 4), "Y": Weight(reals(2, 2, 3, 1))}, splits)
    yield op("dot", {"X": reals(5), "Y": reals(5)})
    yield from each_type("dot", lambda t: {"X": of_type(t, 2, 3), "Y": of_type(t, 2, 3)})
    for shape in ((2, 4), (4,), (2, 1)):
        inputs = {"Input": reals(*shape), "X": reals(2, 3), "Y": reals(3, 4)}
        yield op("addmm", inputs, {"Alpha": 0.5, "Beta": -2.0})
    yield op("inverse", {"Input": f32([[0, 2], [4, 1]])})
    yield op("inverse", {"Input": reals(2, 3, 3, dtype="float64")})
    for equation, *shapes in EINSUMS:
        operands = {"Operands": [reals(*shape) for shape in shapes]}
        einsum = partial(paddle.einsum, equation)
        yield program(f"einsum {equation}", einsum, operands["Operands"], record=False)
        # Paddle's Python rewrites the equation; this file has it as given.
        yield foreign_op("einsum", operands, {"equation": equation}, "Out", einsum)


def cases() -> Iterator[Recipe]:
    yield from broadcasts()
    yield from elementwise()
    yield from products()
