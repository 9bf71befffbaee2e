"""8-bit pictures as a model's input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arrays import Array, Bytes, from_bytes
from ._errors import InvalidInputError
from ._model import Port
from ._options import to_bool, to_integers, wrong_type

# The bytes in a pixel, or in its luma. The order is that of oarlock::PixelFormat.
_FORMATS = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "gray": 1, "nv21": 1, "nv12": 1}
_YUV = ("nv21", "nv12")


def _format_number(name: str, value: object) -> int:
    if not isinstance(value, str):
        raise wrong_type(name, "a string", value)
    if value not in _FORMATS:
        raise InvalidInputError(f"{name} must be one of {list(_FORMATS)}, not {value!r}")
    return list(_FORMATS).index(value)


def _fixed_integers(name: str, values: object, parts: Sequence[str]) -> list[int]:
    numbers = to_integers(name, values)
    if len(numbers) != len(parts):
        raise InvalidInputError(f"{name} must be ({', '.join(parts)}), not {tuple(numbers)}")
    return numbers


def _for_each_channel(name: str, value: ArrayLike, channels: int) -> list[float]:
    numbers = np.asarray(value).reshape(-1)
    if numbers.dtype.kind not in "iuf":
        raise wrong_type(name, "a number or a list of numbers", value)
    if len(numbers) not in (1, channels):
        raise InvalidInputError(f"{name} has {len(numbers)} values for {channels} channels")
    return [float(numbers[min(channel, len(numbers) - 1)]) for channel in range(4)]


def _to_rows(picture: ArrayLike, format: str) -> tuple[Bytes, int, int, int]:
    """The memory, the width, the height and the stride. Only gaps between rows save a copy."""
    array = np.asarray(picture)
    if array.dtype != np.uint8:
        raise InvalidInputError(f"a picture must be uint8, not {array.dtype.name}")
    depth = _FORMATS[format]
    if array.shape[2:] not in ([(), (1,)] if depth == 1 else [(depth,)]) or array.ndim < 2:
        wanted = "(height, width)" if depth == 1 else f"(height, width, {depth})"
        raise InvalidInputError(f"a picture in {format} must be {wanted}, not {array.shape}")
    rows, width = array.shape[:2]
    if format in _YUV and (rows % 3 != 0 or width % 2 != 0):
        raise InvalidInputError(
            f"a picture in {format} must be (height * 3 / 2, width) with an even height and width, "
            f"not {array.shape}"
        )
    height = rows // 3 * 2 if format in _YUV else rows
    stride = array.strides[0]
    if array.flags.c_contiguous or stride < width * depth or not array[0].flags.c_contiguous:
        return np.ascontiguousarray(array).reshape(-1), width, height, 0
    memory = as_strided(array, ((rows - 1) * stride + width * depth,), (1,), writeable=False)
    return memory, width, height, stride


class Pictures:
    """Stands for the batch that 8-bit pictures make, wherever a model's input is given.

    Session.run() converts, resizes and normalises them in one step, straight into its input. The
    levels are those of OpenCV's cvtColor and then resize with INTER_LINEAR.

    `pixels` is a uint8 array of (height, width, channels), a list of them, or an array of rank 4.
    It is viewed, so it must not change before the run. `format` is "rgb", "bgr", "rgba", "bgra",
    "gray", "nv21" or "nv12". The last two are arrays of (height * 3 / 2, width), whose luma runs
    from 16 to 235 unless `full_range` is set.

    `size` is the input's (width, height). A side of 0 is the one that the model declares, or else
    the least that holds every picture. `channels` is the format that the model expects. A value
    is (level / 255 - mean) / std, with one number for all of `channels` or one for each.

    `places` has a (left, top, width, height) for each picture, which is resized to that rectangle
    of the input and not to all of it. What lies outside the input is cut off, and the rest of the
    input gets the value `fill`.

    numpy.asarray() gives the batch as float32 in NCHW.
    """

    def __init__(
        self,
        pixels: ArrayLike | Sequence[ArrayLike],
        format: str,
        *,
        size: Sequence[int] = (0, 0),
        channels: str = "rgb",
        mean: ArrayLike = 0,
        std: ArrayLike = 1,
        places: Sequence[Sequence[int]] | None = None,
        fill: ArrayLike = 0,
        full_range: bool = False,
    ) -> None:
        source, target = _format_number("format", format), _format_number("channels", channels)
        given: Any = pixels
        if not isinstance(given, list | tuple):
            array = np.asarray(given)
            given = array if array.ndim == 4 else [array]
        if places is None:
            places = [(0, 0, 0, 0)] * len(given)
        rectangles = [
            _fixed_integers("each of places", place, ("left", "top", "width", "height"))
            for place in places
        ]
        if len(rectangles) != len(given):
            raise InvalidInputError(f"there are {len(rectangles)} places for {len(given)} pictures")
        width, height = _fixed_integers("size", size, ("width", "height"))
        count = _FORMATS[channels]
        self._native: _native._Pictures = (
            [
                (*_to_rows(picture, format), place)
                for picture, place in zip(given, rectangles, strict=True)
            ],
            source,
            to_bool("full_range", full_range),
            (
                width,
                height,
                target,
                _for_each_channel("mean", mean, count),
                _for_each_channel("std", std, count),
                _for_each_channel("fill", fill, count),
            ),
        )

    def _to_array(self, port: Port | None) -> Array:
        declared = (None, None) if port is None else (port.dtype, port.shape)
        dtype, shape, data = _native.preprocess(self._native, *declared)
        return from_bytes(data, dtype, shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise InvalidInputError("the batch of some pictures is always a new array")
        return np.asarray(self._to_array(None), dtype)
