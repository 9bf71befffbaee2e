"""Writes tests/data/opencv_levels.txt: what OpenCV's cvtColor and resize make of random pictures.

A line has the picture's format, whether it has the full range, its width and height, the result's
format, width and height, and then the bytes of both in hexadecimal. A format is its number in
oarlock::PixelFormat. Run it with opencv-python-headless installed.
"""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

PATH = Path(__file__).resolve().parents[2] / "tests/data/opencv_levels.txt"
FORMATS = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "gray": 1, "nv21": 1, "nv12": 1}
# The same size, half of it, smaller, larger, and one side each way.
SIZES = [(10, 6), (5, 3), (7, 4), (13, 9), (3, 11)]


def random_picture(random: np.random.Generator, format: str, width: int, height: int) -> Array:
    rows = height * 3 // 2 if format.startswith("nv") else height
    shape = (rows, width) if FORMATS[format] == 1 else (rows, width, FORMATS[format])
    return random.integers(0, 256, shape, np.uint8)


def convert(picture: Array, format: str, channels: str, full_range: bool = False) -> Array:
    if format == channels:
        return picture
    if not format.startswith("nv"):
        return cv2.cvtColor(picture, getattr(cv2, f"COLOR_{format}2{channels}".upper()))
    if not full_range or channels == "gray":
        return cv2.cvtColor(picture, getattr(cv2, f"COLOR_YUV2{channels}_{format}".upper()))
    # OpenCV has the full range only for pictures with chroma in every pixel.
    luma, chroma = np.split(picture, [len(picture) // 3 * 2])
    pairs = chroma.reshape(len(chroma), -1, 2).repeat(2, axis=0).repeat(2, axis=1)
    whole = np.dstack([luma, pairs if format == "nv21" else pairs[..., ::-1]])
    return convert(cv2.cvtColor(whole, cv2.COLOR_YCrCb2RGB), "rgb", channels)


def main() -> None:
    random = np.random.default_rng(1)
    names = list(FORMATS)
    sources = [(name, False) for name in names] + [("nv21", True), ("nv12", True)]
    lines = []
    for row, (format, full_range) in enumerate(sources):
        for column, channels in enumerate(names[:5]):
            size = SIZES[(row + column) % len(SIZES)]
            picture = random_picture(random, format, *SIZES[0])
            levels = cv2.resize(convert(picture, format, channels, full_range), size)
            numbers = [names.index(format), int(full_range), *SIZES[0], column, *size]
            lines.append([*map(str, numbers), picture.tobytes().hex(), levels.tobytes().hex()])
    PATH.write_text("".join(" ".join(line) + "\n" for line in lines))


if __name__ == "__main__":
    main()
