"""The ops that gather, scatter and sort."""

import math
from collections.abc import Iterator

from differential.case import Recipe
from differential.static_graph import Slots, each_type, op
from differential.values import bools, distinct, f32, i32, i64, integers, of_type, reals

UNIQUE_OUTPUTS = "Out Indices Index Counts"


def gathers() -> Iterator[Recipe]:
    x = reals(3, 4, 2)
    for index in (i32([2, 0, 2]), i64([[1], [0]]), i64(1), i64([])):
        yield op("gather", {"X": x, "Index": index})
    yield op("gather", {"X": x, "Index": i64([3, 1])}, {"axis": 1})
    yield op("gather", {"X": x, "Index": i64(1)}, {"axis": 2})
    yield op("gather", {"X": x, "Index": i64([1]), "Axis": i32([2])})
    yield from each_type("gather", lambda t: {"X": of_type(t, 3, 2), "Index": i32([2, 0])})
    yield op("index_select", {"X": x, "Index": i64([1, 1, 0])}, {"dim": -1})
    yield op("index_select", {"X": x, "Index": i32([2])})
    for index in (
        i32([[2], [0]]),
        i64([[[2, 3]], [[0, 1]]]),
        i64([2, 3, 1]),
        integers(2, 0),
        integers(0, 2),
    ):
        yield op("gather_nd", {"X": x, "Index": index})
    yield from each_type(
        "index_sample", lambda t: {"X": of_type(t, 2, 3), "Index": i32([[2, 2], [0, 1]])}
    )
    for axis, shape in ((1, (3, 2, 2)), (-1, (3, 4, 3)), (0, (1, 4, 2))):
        index = integers(*shape, low=0, high=2)
        yield op("take_along_axis", {"Input": x, "Index": index}, {"Axis": axis % 3})
    yield from each_type("masked_select", lambda t: {"X": of_type(t, 2, 4), "Mask": bools(2, 4)})
    yield op("masked_select", {"X": x, "Mask": i32([1, 0]).astype(bool)})
    yield op("masked_select", {"X": reals(2), "Mask": i32([0, 0]).astype(bool)})
    for condition in (bools(2, 3, 2), f32([0, 0.5, 0, -1]), i64([[0, 0]])):
        yield op("where_index", {"Condition": condition})


def scatters() -> Iterator[Recipe]:
    x = reals(4, 2)
    for overwrite in (False, True):
        rows = {"X": x, "Ids": i64([2, 0, 2]), "Updates": reals(3, 2)}
        yield op("scatter", rows, {"overwrite": overwrite})
    yield op("scatter", {"X": x, "Ids": i32([[1]]), "Updates": reals(1, 2)})
    yield op("scatter", {"X": x, "Ids": i64(3), "Updates": reals(2)})
    yield from each_type(
        "scatter", lambda t: {"X": of_type(t, 3), "Ids": i32([2]), "Updates": of_type(t, 1)}
    )
    for index, shape in (
        (i64([[1], [1]]), (2, 2)),
        (i32([[[3, 1], [0, 0]]]), (1, 2)),
        (integers(2, 0), (2, 4, 2)),
    ):
        yield op("scatter_nd_add", {"X": x, "Index": index, "Updates": reals(*shape)})
    yield op("index_add", {"X": x, "Index": i64([1, 1, 0]), "AddValue": reals(4, 3)}, {"axis": 1})
    along = {"Input": x, "Index": i64([[1, 0], [1, 3]]), "Value": reals(2, 2)}
    for merge in ("assign", "add", "mul", "amax", "amin", "mean"):
        for with_self in (True, False):
            attrs = {"Axis": 0, "Reduce": merge, "Include_self": with_self}
            yield op("put_along_axis", along, attrs, record=with_self or merge == "mean")
    yield op("put_along_axis", along | {"Value": reals(3, 2)}, {"Axis": 0})
    puts: list[Slots] = [
        {"indices": [i64([0, 3, -1]), i64([1, 0, 1])], "value": reals(3)},
        {"indices": [i32([[0], [2]]), i32([1, 0])], "value": reals(1)},
        {"indices": [i64([2, 1])], "value": reals(2)},
        {"indices": [i32([1, 0, 0, 1]).astype(bool)], "value": reals(2, 2)},
        {"indices": [x > 0], "value": reals()},
    ]
    for put in puts:
        for accumulate in (False, True):
            yield op("index_put", {"x": x, **put}, {"accumulate": accumulate}, record=accumulate)


def sorts() -> Iterator[Recipe]:
    x = distinct(2, 4, 3)
    both = "Out Indices"
    for axis in (0, 1, -1):
        for flag in (False, True):
            yield op(
                "argsort", {"X": x}, {"axis": axis, "descending": flag}, both, record=axis == 1
            )
            yield op(
                "top_k_v2",
                {"X": x},
                {"axis": axis, "k": 2, "largest": flag},
                both,
                record=axis == 1,
            )
    for name in ("argsort", "top_k_v2"):
        yield from each_type(name, lambda t: {"X": distinct(2, 4, dtype=t)}, {}, both)
        yield op(name, {"X": reals()}, {}, both)
        yield op(name, {"X": f32([1, math.nan, -math.inf, math.inf, -2])}, {}, both)
    yield op("top_k_v2", {"X": x, "K": i32([3])}, {}, both)
    yield op("top_k_v2", {"X": distinct(2, 5000)}, {"k": 300}, both)
    yield op("top_k", {"X": x}, {"k": 2}, both)
    for keep in (False, True):
        yield op("kthvalue", {"X": x}, {"k": 2, "axis": 1, "keepdim": keep}, both)
        edges = f32([[1, 2, 2, 5], [0, 3, 4, 4]])
        values = f32([[2, 9, 0], [4, 3.5, -1]])
        attrs = {"right": keep, "out_int32": keep}
        yield op(
            "searchsorted", {"SortedSequence": edges if keep else edges[0], "Values": values}, attrs
        )

    wanted = dict.fromkeys(("is_sorted", "return_index", "return_inverse", "return_counts"), True)
    yield from each_type(
        "unique", lambda t: {"X": i32([[3, 1, 3], [-2, 1, 3]]).astype(t)}, wanted, UNIQUE_OUTPUTS
    )
    for axis in (0, 1):
        table = {"X": f32([[2, 1, 2], [0, 5, 0], [2, 1, 2], [0, 4, 0]])}
        yield op("unique", table, {**wanted, "axis": [axis], "dtype": 2}, UNIQUE_OUTPUTS)
    ids = {"X": i64([5, 2, 5, 9, 2, 5])}
    yield op("unique", ids, {"dtype": 2}, "Out Index")
    yield op("unique_with_counts", ids, {"dtype": 3}, "Out Index Count")


def cases() -> Iterator[Recipe]:
    yield from gathers()
    yield from scatters()
    yield from sorts()
