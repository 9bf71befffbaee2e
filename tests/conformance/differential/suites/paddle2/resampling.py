"""Resizing, sampling on grids, padding and shuffling of images."""

from collections.abc import Iterator
from typing import Any

from differential.case import Recipe
from differential.static_graph import append_op, foreign_op, op
from differential.suites.paddle2._sweep import (
    BOTH,
    combinations,
    recording_one_in,
)
from differential.values import f32, i32, integers, of_type, reals

METHODS = {"linear": 1, "bilinear": 2, "nearest": 2, "bicubic": 2, "trilinear": 3}


def resize(method: str, inputs: dict[str, Any], attrs: dict[str, Any]) -> Recipe:
    return op(f"{method}_interp_v2", inputs, attrs | {"interp_method": method})


def resize_sweep() -> Iterator[Recipe]:
    for method, rank in METHODS.items():
        sizes: list[dict[str, Any]] = [
            dict(zip(["out_w", "out_h", "out_d"], sides[:rank], strict=False))
            for sides in ([7, 2, 3], [1, 5, 1], [3, 4, 4])
        ]
        sizes += [{"scale": scale[:rank]} for scale in ([2.0] * 3, [1.7, 0.6, 1.3], [1.1] * 3)]
        for attrs in combinations(
            align_corners=BOTH, align_mode=[0, 1], data_layout=["NCHW", "NHWC"]
        ):
            sides = (2, 4, 3)[-rank:]
            shape = (1, 2, *sides) if attrs["data_layout"] == "NCHW" else (1, *sides, 2)
            for size in sizes:
                yield resize(method, {"X": reals(*shape)}, attrs | size)


def resize_precedence() -> Iterator[Recipe]:
    for method in ("bilinear", "nearest"):
        for given in combinations(SizeTensor=BOTH, OutSize=BOTH, Scale=BOTH, scale=BOTH):
            tensors = {
                "SizeTensor": [i32([3]), i32([7])],
                "OutSize": i32([5, 4]),
                "Scale": f32([1.5, 2]),
            }
            inputs = {slot: tensor for slot, tensor in tensors.items() if given[slot]}
            attrs = {
                "out_h": 2,
                "out_w": 3,
                "scale": [2.5, 1.5] if given["scale"] else [],
            }
            yield resize(
                method,
                {"X": reals(1, 1, 4, 5)} | inputs,
                attrs | {"align_corners": False},
            )


def resize_corners() -> Iterator[Recipe]:
    x = {"X": reals(1, 1, 4, 5)}
    for corners in combinations(align_corners=BOTH):
        yield resize("bilinear", x, corners | {"out_h": 5, "out_w": 1})
    yield resize("bilinear", x | {"Scale": f32([1.5])}, {"align_corners": False, "align_mode": 0})
    yield resize("bilinear", {"X": reals(2, 1, 1, 1, dtype="float64")}, {"out_h": 2, "out_w": 3})
    yield resize("nearest", {"X": reals(1, 1, 2, 2, 3)}, {"scale": [2.0, 1.0, 0.7]})
    for dtype in ("uint8", "int32", "int64"):
        yield resize("nearest", {"X": of_type(dtype, 1, 1, 2, 3)}, {"scale": [2.0, 1.5]})
    for method in ("bilinear", "nearest"):
        for size in [{"scale": 1.7}, {"scale": 0.0, "out_h": 3, "out_w": 7}]:
            attrs = {"interp_method": method, "align_corners": False, "align_mode": 0}
            yield op(f"{method}_interp", x, attrs | size)


def grid_sweep() -> Iterator[Recipe]:
    paddings = ["zeros", "border", "reflection"]
    for attrs in combinations(
        mode=["bilinear", "nearest"], padding_mode=paddings, align_corners=BOTH
    ):
        for sides in [(3, 4), (1, 2), (2, 3, 2)]:
            # In a volume, Paddle 2.6 (but not 3) tests the bounds before it rounds.
            far = (
                0.5
                if (len(sides), attrs["mode"], attrs["padding_mode"]) == (3, "nearest", "zeros")
                else 2.5
            )
            grid = reals(2, *[2] * len(sides), len(sides), low=-far, high=far)
            yield op("grid_sampler", {"X": reals(2, 2, *sides), "Grid": grid}, attrs)
        slots = {"X": reals(2, 3, 6, 7), "Grid": reals(2, 9, 8, 2, low=-1.2, high=1.2)}
        yield op("grid_sampler", slots, attrs, record=False)


def affine_grids() -> Iterator[Recipe]:
    for attrs in combinations(align_corners=BOTH):
        yield op(
            "affine_grid",
            {"Theta": reals(2, 2, 3)},
            attrs | {"output_shape": [2, 1, 3, 4]},
        )
        slots = {"Theta": reals(1, 3, 4), "OutputShape": i32([1, 1, 2, 3, 2])}
        yield op("affine_grid", slots, attrs)


def pad2d(mode: str, layout: str, paddings_as_tensor: bool) -> Recipe:
    """Paddle 2.6 no longer has its kernel, so the results are pad3d's on a volume of depth 1."""
    top, bottom, left, right = paddings = [1, 0, 2, 1]

    def equivalent(x: Any, *_: Any) -> Any:
        depth = layout.index("H")
        attrs = {
            "paddings": [left, right, top, bottom, 0, 0],
            "mode": mode.replace("edge", "replicate"),
            "data_format": layout.replace("H", "DH"),
            "value": 1.5,
        }
        return append_op("pad3d", {"X": x.unsqueeze(depth)}, attrs)[0].squeeze(depth)

    inputs = {"X": reals(1, 3, 3, 3)}
    attrs = {"mode": mode, "data_format": layout, "pad_value": 1.5, "paddings": paddings}
    if paddings_as_tensor:
        inputs["Paddings"], attrs["paddings"] = i32(paddings), [0] * 4
    return foreign_op("pad2d", inputs, attrs, "Out", equivalent)


def pad_sweep() -> Iterator[Recipe]:
    for choice in combinations(
        mode=["constant", "reflect", "edge"], layout=["NCHW", "NHWC"], paddings_as_tensor=BOTH
    ):
        yield pad2d(**choice)
    modes = ["constant", "reflect", "replicate", "circular"]
    for attrs in combinations(mode=modes, data_format=["NCDHW", "NDHWC"]):
        x = {"X": reals(1, 2, 2, 3, 3)}
        yield op("pad3d", x, attrs | {"paddings": [2, 1, 0, 1, 1, 0], "value": -1.0})
        x = {"X": integers(1, 2, 2, 2, 2), "Paddings": i32([1, 0, 0, 0, 0, 1])}
        yield op("pad3d", x, attrs | {"paddings": [0] * 6, "value": 3.0})


def pad_corners() -> Iterator[Recipe]:
    for dtype in ("float32", "float64", "int32", "int64"):
        yield op(
            "pad",
            {"X": of_type(dtype, 2, 3)},
            {"paddings": [1, 0, 1, 2], "pad_value": 2.0},
        )
    yield op("pad", {"X": reals(3)}, {"paddings": [0, 2], "pad_value": f32([7])})
    yield op("pad3d", {"X": reals(1, 1, 1, 3, 4)}, {"paddings": [-1, 1, 1, -2, 0, 0]})
    yield op(
        "pad3d",
        {"X": reals(1, 1, 1, 1, 2)},
        {"paddings": [5, 3, 0, 0, 0, 0], "mode": "circular"},
    )


def shuffles() -> Iterator[Recipe]:
    for layout in combinations(data_format=["NCHW", "NHWC"]):
        first = layout["data_format"] == "NCHW"
        x = {"X": reals(2, 8, 2, 2) if first else reals(2, 2, 2, 8)}
        yield op("pixel_shuffle", x, layout | {"upscale_factor": 2})
        yield op("channel_shuffle", x, layout | {"groups": 2})
        x = {"X": reals(1, 2, 4, 6) if first else reals(1, 4, 6, 2)}
        yield op("pixel_unshuffle", x, layout | {"downscale_factor": 2})
        x = {"X": reals(6, 5, 1, 2) if first else reals(6, 1, 2, 5)}
        yield op("temporal_shift", x, layout | {"seg_num": 3, "shift_ratio": 0.3})
    yield op("shuffle_channel", {"X": reals(2, 6, 1, 2)}, {"group": 3})


def cases() -> Iterator[Recipe]:
    yield from recording_one_in(19, resize_sweep())
    yield from recording_one_in(5, resize_precedence())
    yield from resize_corners()
    yield from recording_one_in(5, grid_sweep())
    yield from affine_grids()
    yield from recording_one_in(3, pad_sweep())
    yield from pad_corners()
    yield from shuffles()
