"""The ops on batches of sequences."""

from collections.abc import Iterator
from typing import Any

import paddle

from differential.case import Recipe
from differential.static_graph import Weight, append_op, op, program
from differential.suites.paddle2._sweep import (
    combinations,
    recording_one_in,
    sequences,
)
from differential.values import i32, i64, of_type, reals


def arithmetic() -> Iterator[Recipe]:
    for kind in ("SUM", "AVERAGE", "SQRT", "MAX", "FIRST", "LAST"):
        attrs: dict[str, Any] = {"pooltype": kind, "pad_value": 0.5, "is_test": True}
        yield op("sequence_pool", {"X": sequences(reals(6, 2), 2, 0, 3, 1)}, attrs)
    yield op("sequence_pool", {"X": sequences(reals(2, 2, 3, dtype="float64"), 1, 1)})
    yield op("sequence_softmax", {"X": sequences(reals(6, 1), 2, 3, 1)})
    for attrs in combinations(contextLength=[1, 3], contextStart=[-2, 0, 1]):
        weights = Weight(reals(2 * attrs["contextLength"], 3))
        yield op(
            "sequence_conv",
            {"X": sequences(reals(7, 2), 2, 1, 4), "Filter": weights},
            attrs,
        )


def handling(dtype: str) -> Iterator[Recipe]:
    x = sequences(of_type(dtype, 6, 2), 2, 3, 1)
    y = sequences(reals(5, 1), 2, 0, 3)
    rows = of_type(dtype, 3, 2)
    yield op("sequence_expand", {"X": x, "Y": y})
    yield op("sequence_expand", {"X": rows, "Y": y}, {"ref_level": 0})
    yield op("sequence_expand_as", {"X": rows, "Y": y})
    yield op("sequence_concat", {"X": [x, sequences(of_type(dtype, 4, 2), 1, 0, 3)]})
    yield op("sequence_reverse", {"X": x})
    yield op("sequence_reshape", {"X": x}, {"new_dim": 1})
    yield op("sequence_reshape", {"X": sequences(x.array, 2, 4)}, {"new_dim": 4})
    yield op("sequence_pad", {"X": x, "PadValue": of_type(dtype, 1)}, {}, "Out Length")
    yield op("sequence_pad", {"X": x, "PadValue": of_type(dtype, 2)}, {"padded_length": 4})
    for shape in [(2, 3), (2, 3, 2)]:
        yield op("sequence_unpad", {"X": of_type(dtype, *shape), "Length": i64([1, 3])})
    yield op("lod_reset", {"X": x}, {"target_lod": [0, 4, 6]})
    yield op("lod_reset", {"X": x, "Y": sequences(reals(6, 1), 1, 5)})
    yield op("lod_reset", {"X": x.array, "Y": i32([0, 3, 3, 6])})


def masks() -> Iterator[Recipe]:
    lengths = {"X": i64([[2, 0], [4, 1]])}
    for attrs in [
        {"out_dtype": 3},
        {"out_dtype": 5, "maxlen": 3},
        {"out_dtype": 0, "maxlen": 5},
    ]:
        yield op("sequence_mask", lengths, attrs)
    yield op("sequence_mask", {"X": i32([1, 3]), "MaxLenTensor": i32([4])}, {"out_dtype": 2})


def cases() -> Iterator[Recipe]:
    yield from arithmetic()
    yield from handling("float32")
    yield from recording_one_in(5, handling("int64"))
    yield from masks()
    yield program(
        "sequence_pool of one shape with changing LoDs",
        lambda x: append_op("sequence_pool", {"X": paddle.tanh(x)}, {"pooltype": "SUM"}),
        *[[sequences(reals(4, 2), *lengths)] for lengths in [(1, 3), (3, 1), (2, 1, 1)]],
    )
