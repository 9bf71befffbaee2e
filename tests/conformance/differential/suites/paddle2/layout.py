"""The ops that reshape, rearrange, join, split and slice tensors."""

from collections.abc import Iterator

import numpy as np
import paddle

from differential.case import Array, Recipe, Sequences
from differential.static_graph import Slots, each_type, foreign_op, op, program
from differential.values import any_order, any_shape, f32, i32, i64, of_type, pick, reals

MOST = 2**31 - 1
# The axes, starts, ends and dropped axes, on a shape of [3, 4, 2].
SLICES = [
    ([0], [1], [3], []),
    ([1, 2], [-3, 0], [-1, MOST], []),
    ([1], [-99], [99], []),
    ([1], [2], [2], []),
    ([0, 1], [1, 0], [2, 3], [0]),
    ([0, 1, 2], [1, 2, 0], [2, 3, 1], [0, 1, 2]),
    ([2], [-1], [MOST], [2]),
]
# The start, end and step, on an axis of 7.
STRIDES = [(0, 7, 2), (1, MOST, 3), (-5, -1, 2), (6, 1, -2), (-1, -1, -1), (99, -5, -3), (2, 3, 9)]
CAST_TYPES = {"bool": 0, "int16": 1, "int32": 2, "int64": 3, "float16": 4, "float32": 5}
CAST_TYPES |= {"float64": 6, "uint8": 20, "int8": 21}


def listed(*numbers: int) -> list[Array]:
    return [i32([number]) for number in numbers]


def cube(dtype: str) -> Slots:
    return {"X": of_type(dtype, 2, 3, 2)}


def reshapes() -> Iterator[Recipe]:
    x = reals(2, 1, 3, 1)
    for shape in ([6], [0, -1], [-1, 0, 3], [3, 2, 1, 1, 1]):
        yield op("reshape2", {"X": x}, {"shape": shape})
    yield op("reshape2", {"X": x, "Shape": i32([3, -1])}, {"shape": [6, 1]})
    yield op("reshape2", {"X": x, "ShapeTensor": listed(-1, 2)}, {"shape": [-1, 2]})
    yield op("reshape2", {"X": reals(1)}, {"shape": []})
    yield program(  # Paddle loses the shape of an empty view when it fetches one.
        "reshape2 of an empty tensor",
        lambda x: [paddle.shape(x.reshape(shape)) for shape in ([-1, 2], [0, 2, 2])],
        [reals(0, 4)],
    )
    for axes in ([], [1], [-1, 1], [0, 1], i64([3])):
        yield op("squeeze2", {"X": x}, {"axes": axes})
    yield op("squeeze2", {"X": reals(1, 1)})
    for axes in ([0], [-1], [0, 2], [2, 0], [-1, -1], [1, 1]):
        yield op("unsqueeze2", {"X": reals(2, 3)}, {"axes": axes})
    yield op("unsqueeze2", {"X": reals()}, {"axes": [0]})
    yield op("unsqueeze2", {"X": x, "AxesTensor": i32([1, 0])})
    yield op("unsqueeze2", {"X": x, "AxesTensorList": listed(4)})
    for axis in (0, 2, 4):
        yield op("flatten2", {"X": x}, {"axis": axis})
    for start, stop in ((0, -1), (1, 2), (-2, -2)):
        yield op("flatten_contiguous_range", {"X": x}, {"start_axis": start, "stop_axis": stop})
    yield op("flatten_contiguous_range", {"X": reals()}, {"start_axis": 0, "stop_axis": -1})
    yield op("assign", {"X": Sequences(reals(3, 1), [0, 1, 3])})
    yield op("share_data", {"X": x})
    yield op(
        "print", {"In": x}, {"first_n": 1, "message": "", "summarize": 1, "print_phase": "BACKWARD"}
    )
    for tensor in (x, reals(), reals(0, 2)):
        yield op("shape", {"Input": tensor})
        yield op("size", {"Input": tensor})
        yield op("is_empty", {"X": tensor})
    for source, source_code in CAST_TYPES.items():
        for target, target_code in CAST_TYPES.items():
            values = f32(
                [0, 0.375, 1, 2.75, 100] + ([] if "uint8" in (source, target) else [-3.75])
            )
            attrs = {"in_dtype": source_code, "out_dtype": target_code}
            yield op("cast", {"X": values.astype(source)}, attrs, record=source == "float32")
    for code in (2, 3, 4, 22):
        huge = f32([1e30, -1e30, np.inf, np.nan, 65536])
        yield op(
            "cast", {"X": huge[2:] if code == 22 else huge}, {"in_dtype": 5, "out_dtype": code}
        )


def rearrangements() -> Iterator[Recipe]:
    yield from each_type("transpose2", cube, {"axis": [2, 0, 1]})
    yield op("transpose2", {"X": of_type("bool", 2, 19, 3)}, {"axis": [0, 2, 1]})
    yield op("transpose2", {"X": reals(0, 3)}, {"axis": [1, 0]})
    yield op("transpose2", {"X": reals()}, {"axis": []})
    for _ in range(60):
        rank = pick(range(1, 7))
        x = reals(*any_shape(rank))
        yield op("transpose2", {"X": x}, {"axis": any_order(rank)}, record=False)
    for _ in range(30):
        x = reals(*any_shape(pick(range(1, 4))))
        times = [pick([1, 2, 3]) for _ in range(pick(range(1, 5)))]
        yield op("tile", {"X": x}, {"repeat_times": times}, record=False)

    x = reals(2, 1)
    for shape in ([2, 3], [-1, 3], [2, -1, -1]):
        yield op("expand_v2", {"X": x}, {"shape": shape})
    yield op("expand_v2", {"X": reals()}, {"shape": [2, 2]})
    yield op("expand_v2", {"X": x, "Shape": i32([2, 2, 2])})
    yield op("expand_v2", {"X": x, "expand_shapes_tensor": listed(2, 3)}, {"shape": [-1, -1]})
    yield op("expand_as_v2", {"X": x}, {"target_shape": [2, 2, 3]})
    yield op("expand_as_v2", {"X": x, "Y": reals(2, 3)}, {"target_shape": [2, 3]})
    for repeats in ([2], [2, 3], [2, 1, 2], i32([1, 2]), listed(2, 2)):
        yield op("tile", {"X": x}, {"repeat_times": repeats})
    yield op("tile", {"X": x, "RepeatTimes": i32([2, 2])})
    yield op("tile", {"X": x, "repeat_times_tensor": listed(3, 1)}, {"repeat_times": [-1, 1]})
    yield from each_type("tile", cube, {"repeat_times": [1, 2, 2]})
    yield op("expand", {"X": x}, {"expand_times": [2, 3]})
    yield op("expand", {"X": x, "ExpandTimes": i32([2, 2])})
    like = {"X": x, "target_tensor": reals(4, 3)}
    yield foreign_op("expand_as", like, {}, "Out", lambda x, _: paddle.tile(x, [2, 3]))
    yield op("meshgrid", {"X": [reals(2), reals(), reals(3)]}, {}, {"Out": 3})

    yield from each_type("flip", cube, {"axis": [0, -1]})
    yield op("reverse", cube("float32"), {"axis": [1]})
    yield op("reverse", cube("float32"), {"axis": i32([0, 2])})
    for shifts, axes in (([5], []), ([-1], [1]), ([1, 7, 1], [0, 1, -1]), ([1, 1], [1, 1])):
        yield op("roll", cube("float32"), {"shifts": shifts, "axis": axes})
    yield op("roll", {"X": reals(2, 3), "ShiftsTensor": i64([2])}, {"axis": [1]})
    yield from each_type("repeat_interleave", cube, {"Repeats": 2, "dim": 1})
    yield op("repeat_interleave", {"X": reals(2, 3), "RepeatsTensor": i32([2, 0, 1])}, {"dim": -1})
    for diagonal in (-9, -1, 0, 2):
        for lower in (False, True):
            attrs = {"diagonal": diagonal, "lower": lower}
            yield op("tril_triu", {"X": reals(2, 3, 4)}, attrs, record=diagonal == -1)


def joins() -> Iterator[Recipe]:
    yield from each_type(
        "concat", lambda t: {"X": [of_type(t, 2, 1), of_type(t, 2, 9)]}, {"axis": -1}
    )
    yield op("concat", {"X": [reals(1, 2), reals(0, 2), reals(2, 2)]})
    yield op("concat", {"X": [reals(2, 1, 2), reals(2, 2, 2)], "AxisTensor": i32([1])})
    sequences = [Sequences(reals(3, 1), [0, 1, 3]), Sequences(reals(2, 1), [0, 2])]
    yield op("concat", {"X": sequences})
    yield program(
        "concat of a cast argmax and a float max",
        lambda x: paddle.concat([x.argmax(1).astype("float32"), x.max(1)]),
        [reals(2, 5)],
    )
    for axis in (0, 1, -1):
        yield op("stack", {"X": [reals(2, 2) for _ in range(3)]}, {"axis": axis})
        yield op("unstack", {"X": reals(2, 2, 2)}, {"axis": axis, "num": 2}, {"Y": 2})
    yield op("stack", {"X": [reals(), reals()]})
    yield op("unbind", {"X": reals(2, 3)}, {"axis": 1}, {"Out": 3})
    yield op("unbind", {"X": reals(2)}, {}, {"Out": 2})
    x = reals(2, 6)
    yield from each_type("split", cube, {"num": 3, "axis": 1}, {"Out": 3}, skip="int16")
    for sections in ([1, 2, 3], [2, -1, 1], [0, 5, 1]):
        yield op("split", {"X": x}, {"sections": sections, "axis": 1}, {"Out": 3})
    yield op("split", {"X": x, "AxisTensor": i32([1])}, {"num": 2}, {"Out": 2})
    parts: Slots = {"X": x, "SectionsTensorList": listed(4, 2)}
    yield op("split", parts, {"sections": [-1, -1], "axis": 1}, {"Out": 2})


def slices() -> Iterator[Recipe]:
    x = reals(3, 4, 2)
    for axes, starts, ends, dropped in SLICES:
        attrs = {"axes": axes, "starts": starts, "ends": ends}
        yield op("slice", {"Input": x}, attrs | {"decrease_axis": dropped})
        yield op(
            "set_value",
            {"Input": x, "ValueTensor": f32([7])},
            attrs | {"steps": [1] * len(axes), "decrease_axes": dropped},
            record=bool(dropped),
        )
    row = {"axes": [1], "starts": [1], "ends": [3]}
    yield from each_type("slice", lambda t: {"Input": of_type(t, 2, 3)}, row)
    open_row = {"axes": [1], "starts": [-1], "ends": [-1], "infer_flags": [-1]}
    yield op("slice", {"Input": x, "StartsTensor": i64([1]), "EndsTensor": i32([3])}, open_row)
    last: Slots = {"Input": x, "StartsTensorList": listed(-1), "EndsTensorList": listed(0)}
    yield op("slice", last, open_row | {"decrease_axis": [1]})
    yield op("slice", {"Input": reals(0, 6)}, row)

    x = reals(2, 7)
    for start, end, step in STRIDES:
        attrs = {"axes": [1], "starts": [start], "ends": [end]}
        yield op("strided_slice", {"Input": x}, attrs | {"strides": [step], "infer_flags": [1]})
        yield op(
            "set_value",
            {"Input": x, "ValueTensor": reals(2, 1)},
            attrs | {"steps": [step]},
            record=step < 0,
        )
    both = {"axes": [0, 1], "starts": [1, 5], "ends": [2, 0], "strides": [1, -2]}
    yield op("strided_slice", {"Input": x}, both | {"decrease_axis": [0], "infer_flags": [1, 1]})
    bounds = {"Starts": 1, "Ends": 6, "Strides": 2}
    tensors = {f"{name}Tensor": i32([value]) for name, value in bounds.items()}
    yield op("strided_slice", {"Input": x} | tensors, {"axes": [1], "infer_flags": [-1]})
    lists = {f"{name}TensorList": listed(value) for name, value in bounds.items()}
    yield op("strided_slice", {"Input": x, **lists}, open_row | {"strides": [-1]})

    row |= {"steps": [1]}
    yield from each_type(
        "set_value", lambda t: {"Input": of_type(t, 2, 3), "ValueTensor": of_type(t, 2)}, row
    )
    yield op("set_value", {"Input": x}, row | {"values": [1.5, -2.5], "shape": [2, 1]})
    yield op(
        "set_value",
        {"Input": i64([[1, 2, 3]])},
        row | {"values": [2**40], "shape": [1], "dtype": 3},
    )
    yield op(
        "set_value",
        {"Input": of_type("bool", 2, 3)},
        row | {"values": [True], "shape": [1], "dtype": 0},
    )
    yield op("set_value", {"Input": x, "ValueTensor": reals(2, 1, 2)}, row | {"none_axes": [1]})
    lists["StepsTensorList"] = lists.pop("StridesTensorList")
    yield op("set_value", {"Input": x, "ValueTensor": reals(3), **lists}, row)

    yield op("crop", {"X": x}, {"shape": [1, 3], "offsets": [1, 2]})
    yield op("crop", {"X": x, "Y": reals(2, 2), "Offsets": i32([0, 5])})
    yield op("crop_tensor", {"X": x}, {"shape": [-1, 3], "offsets": [1, 2]})
    yield op("crop_tensor", {"X": x, "Shape": i32([2, 2]), "Offsets": i32([0, 1])})
    sides: Slots = {"X": x, "ShapeTensor": listed(1, 4), "OffsetsTensor": listed(1, 3)}
    yield op("crop_tensor", sides, {"shape": [-1, -1], "offsets": [-1, -1]})


def cases() -> Iterator[Recipe]:
    yield from reshapes()
    yield from rearrangements()
    yield from joins()
    yield from slices()
