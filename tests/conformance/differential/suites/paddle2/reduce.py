"""The ops that sum, scan or search along axes."""

import math
from collections.abc import Iterator
from typing import Any

import paddle

from differential.case import Recipe
from differential.static_graph import Slots, each_type, foreign_op, op
from differential.values import any_order, any_shape, bools, f32, i64, of_type, pick, reals

FORMS: list[dict[str, Any]] = [
    {},
    {"dim": [1], "keep_dim": True},
    {"dim": [0, -1]},
    {"dim": []},
    {"dim": [0, 1, 2]},
    {"dim": [1], "reduce_all": True, "keep_dim": True},
]
SEARCHES: list[dict[str, Any]] = [
    {"axis": 1},
    {"axis": -1, "keepdims": True, "dtype": 2},
    {"axis": 0, "flatten": True},
    {"axis": 0, "flatten": True, "keepdims": True},
    {"axis": i64([0])},
]
SCANS: list[dict[str, Any]] = [
    {},
    {"axis": 1, "exclusive": True},
    {"axis": 0, "reverse": True},
    {"axis": 1, "reverse": True, "exclusive": True},
    {"flatten": True},
    {"axis": i64([1])},
]


def cube(dtype: str = "float32") -> Slots:
    return {"X": of_type(dtype, 2, 3, 2)}


def reductions() -> Iterator[Recipe]:
    for name in ("sum", "mean", "prod", "max", "min", "amax", "amin", "all", "any"):
        dtype = "bool" if name in ("all", "any") else "float32"
        for attrs in FORMS[:-1] if name in ("amax", "amin") else FORMS:  # These lack reduce_all.
            yield op(
                f"reduce_{name}", cube(dtype), attrs, record=name == "sum" or attrs == FORMS[1]
            )
        yield op(f"reduce_{name}", {"X": of_type(dtype)}, {"dim": []}, record=name == "sum")
        skip = {"sum": "float16", "mean": "bool"}.get(name, "")
        yield from each_type(f"reduce_{name}", cube, {"dim": [1]}, skip=skip)
    for _ in range(60):
        rank = pick(range(1, 6))
        attrs = {
            "dim": any_order(rank)[: pick(range(1, rank + 1))],
            "keep_dim": pick([False, True]),
        }
        name = pick(["reduce_sum", "reduce_mean", "reduce_max"])
        yield op(name, {"X": reals(*any_shape(rank))}, attrs, record=False)
    yield op("reduce_sum", cube(), {"dim": i64([0, 2])})
    yield op("reduce_max", cube(), {"dim": [i64([0]), i64([1])]})
    yield op("reduce_sum", {"X": bools(2, 9)}, {"dim": [1]})
    yield op("reduce_sum", cube("int32"), {"dim": [1]})
    yield op("reduce_sum", cube(), {"dim": [1], "in_dtype": 5, "out_dtype": 2})
    yield op("reduce_max", {"X": f32([[1, math.inf, 3], [-math.inf] * 3])}, {"dim": [1]})
    yield op("mean", cube())


def searches() -> Iterator[Recipe]:
    for name in ("arg_max", "arg_min"):
        for attrs in SEARCHES:
            yield op(name, cube(), attrs, record=name == "arg_max")
        yield from each_type(name, cube, {"axis": 1})
        yield op(name, {"X": f32([1, 3, 3, 1])}, {"axis": 0})
        yield op(name, {"X": reals()}, {"axis": 0}, record=False)
    for attrs in SCANS:
        yield op("cumsum", cube(), attrs)
    yield op("cumsum", {"X": reals()})
    yield from each_type("cumsum", cube, {"axis": 1})
    yield from each_type("cumprod", cube, {"dim": -2})


def norms() -> Iterator[Recipe]:
    for order in (0.0, 1.0, 2.0, 2.5, math.inf, -math.inf):
        yield op("p_norm", cube(), {"porder": order, "axis": 1, "keepdim": order == 2})
    yield op("p_norm", cube(), {"asvector": True})
    yield op("p_norm", cube(), {"asvector": True, "keepdim": True})
    yield op("frobenius_norm", cube(), {"dim": [1, 2]})
    yield op("logsumexp", {"X": reals(2, 3, low=-900, high=900)}, {"axis": [1], "keepdim": True})
    yield op("logsumexp", cube(), {"axis": [0, 2]})
    yield op("logsumexp", cube(), {"reduce_all": True})
    yield op("norm", cube(), {"axis": 1})
    yield op("norm", cube("float64"), {"axis": -1, "epsilon": 0.5})
    for rows in (1, 3):
        yield foreign_op(
            "cos_sim",
            {"X": reals(3, 4), "Y": reals(rows, 4)},
            {},
            "Out XNorm YNorm",
            lambda x, y: [
                paddle.nn.functional.cosine_similarity(x, y).unsqueeze(1),
                x.norm(2, 1, keepdim=True),
                y.norm(2, 1, keepdim=True),
            ],
        )


def cases() -> Iterator[Recipe]:
    yield from reductions()
    yield from searches()
    yield from norms()
