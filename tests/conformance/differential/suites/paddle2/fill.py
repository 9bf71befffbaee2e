"""The ops that make tensors."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import paddle

from differential.case import Recipe, Sequences
from differential.static_graph import Variable, append_op, foreign_op, op, program
from differential.values import f32, i32, i64, integers, reals

CONSTANTS: list[dict[str, Any]] = [
    {},
    {"value": 2.5},
    {"value": 2.5, "dtype": 2},
    {"value": 1.0, "dtype": 0},
    {"value": 0.5, "dtype": 4},
    {"value": 0.0, "str_value": "123456789012", "dtype": 3},
    {"value": 0.0, "str_value": "-3.0", "dtype": 3},
    {"value": 0.0, "str_value": "1e-300", "dtype": 6},
    {"str_value": "-inf"},
    {"str_value": "nan"},
]
STORED: list[dict[str, Any]] = [
    {"dtype": 5, "fp32_values": [1.5, -2.0]},
    {"dtype": 6, "fp64_values": [1e-300, 2.0]},
    {"dtype": 2, "int32_values": [1, -2]},
    {"dtype": 3, "int64_values": [2**40, -2]},
    {"dtype": 0, "bool_values": [1, 0]},
]
DRAWS: list[tuple[str, dict[str, Any]]] = [
    ("uniform_random", {}),
    ("uniform_random", {"min": 2.0, "max": 3.0, "seed": 7, "dtype": 6}),
    ("uniform_random", {"diag_num": 20000, "diag_step": 1, "diag_val": 2.0}),
    ("gaussian_random", {"mean": 3.0, "std": 0.5}),
    ("randint", {"low": -1, "high": 2}),
]
SAMPLES = 40000
# The means of two samples of this size differ by a standard deviation of at most 0.006.
CHANCE = 0.05


def moments(draws: Variable) -> list[Variable]:
    real = draws.astype("float32")
    return [real.mean(), real.std(), paddle.shape(draws), draws[:0]]


def draw(name: str, attrs: dict[str, Any]) -> list[Variable]:
    return moments(append_op(name, {}, attrs | {"shape": [SAMPLES]})[0])


def cases() -> Iterator[Recipe]:
    for attrs in CONSTANTS:
        yield op("fill_constant", {}, attrs | {"shape": [2, 1]}, atol=0)
    for shape in ([], [0, 2]):
        yield op("fill_constant", {}, {"shape": shape, "value": 1.0})
    yield op("fill_constant", {"ShapeTensor": i64([2, 3]), "ValueTensor": f32([4])})
    yield op("fill_constant", {"ShapeTensorList": [i32([2]), i32(1)]}, {"shape": [-1, -1]})
    like = {"shape": [2, 1], "value": 3.0}
    yield op("fill_constant_batch_size_like", {"Input": reals(3, 4)}, like)
    moved = like | {"input_dim_idx": 1, "output_dim_idx": 1, "dtype": 3}
    yield op("fill_constant_batch_size_like", {"Input": reals(3, 4)}, moved)
    yield op("fill_constant_batch_size_like", {"Input": Sequences(reals(5, 1), [0, 1, 2, 5])}, like)
    yield op("fill_any_like", {"X": integers(2, 2)}, {"value": 3.0})
    yield op("fill_any_like", {"X": reals()}, {"value": 1.0, "dtype": 0})
    yield op("fill_any_like", {"X": reals(2)}, {"value": f32([1.5])})
    yield op("fill_any", {"X": reals(2)}, {"value": 1.5})
    yield op("fill_zeros_like", {"X": integers(2, 2)})
    yield program("empty", lambda: paddle.empty([2, 3], "int32") * 0)
    for attrs in STORED:
        yield op("assign_value", {}, attrs | {"shape": [2, 1]}, atol=0)

    for make in (i32, i64, f32):
        for start, end, step in ((0, 5, 1), (9, -2, -3), (2, 2, 1)):
            bounds = {"Start": make([start]), "End": make([end]), "Step": make([step])}
            yield op("range", bounds, record=make is not i32)
    yield op("range", {"Start": f32([0]), "End": f32([0.6]), "Step": f32([0.1])})
    for count, dtype in ((1, 5), (5, 5), (4, 6), (4, 2)):
        ends = {"Start": f32([-1.5]), "Stop": f32([9]), "Num": i32([count])}
        yield op("linspace", ends, {"dtype": dtype})
    yield op("eye", {}, {"num_rows": 3})
    yield op("eye", {}, {"num_rows": 3, "num_columns": 2, "dtype": 3})
    yield op("eye", {}, {"num_rows": i64([2]), "num_columns": i64([4])})
    yield op("one_hot_v2", {"X": i64([[0, 2], [1, 1]])}, {"depth": 3})
    yield op("one_hot_v2", {"X": i32([1, 0]), "depth_tensor": i32([2])})
    yield foreign_op(
        "one_hot",
        {"X": i64([[2], [0]])},
        {"depth": 3},
        "Out",
        lambda x: paddle.nn.functional.one_hot(x.squeeze(1), 3),
    )

    for name, attrs in DRAWS:
        yield program(f"moments of {name} {attrs}", partial(draw, name, attrs), atol=CHANCE)
    yield program(
        "moments of sampling_id",
        lambda x: moments(append_op("sampling_id", {"X": x.tile([SAMPLES, 1])})[0]),
        [f32([[0.1, 0.2, 0.7]])],
        atol=CHANCE,
    )
