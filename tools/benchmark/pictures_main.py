"""Times the step from pixels to an input. pictures.sh starts it. The status is 1 on a mismatch."""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import oarlock

from .measure import positive
from .model_files import ModelFiles
from .report import processor, table

Array = NDArray[Any]

MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
RUNS_IN_TURN = 2
MOST_DIFFERENCE = 1e-5  # A level is 0.017.


@dataclass(frozen=True)
class Case:
    title: str
    model: str
    format: str
    shapes: list[tuple[int, ...]]  # Of the pictures' arrays.
    size: tuple[int, int]
    places: list[tuple[int, int, int, int]] | None = None  # Each crops, or pads at the right.


CLASSIFIER, DETECTOR = "graph-mobilenetv3-small-pb", "ppocrv3-det-ch-pb"
LINE_WIDTHS = range(70, 130, 10)
CASES = [
    Case(
        "640x480 BGR to 341x256, cropped to 224x224",
        CLASSIFIER,
        "bgr",
        [(480, 640, 3)],
        (224, 224),
        [(-58, -16, 341, 256)],
    ),
    Case("1280x720 NV21 to 224x224", CLASSIFIER, "nv21", [(1080, 1280)], (224, 224)),
    Case("224x224 RGBA, not resized", CLASSIFIER, "rgba", [(224, 224, 4)], (224, 224)),
    Case("1920x1080 BGR to 960x544", DETECTOR, "bgr", [(1080, 1920, 3)], (960, 544)),
    Case(
        "six lines of text, padded to 192x48",
        "ppocr-cls-v2-reexport-pb",
        "bgr",
        [(32, width, 3) for width in LINE_WIDTHS],
        (192, 48),
        [(0, 0, width * 3 // 2, 48) for width in LINE_WIDTHS],
    ),
]


def with_opencv(case: Case, pictures: list[Array], normalize: Callable[[Array], Array]) -> Array:
    """The model takes BGR, so that a picture in that format needs no conversion."""
    width, height = case.size
    images = []
    for index, picture in enumerate(pictures):
        if case.format != "bgr":
            code = cv2.COLOR_YUV2BGR_NV21 if case.format == "nv21" else cv2.COLOR_RGBA2BGR
            picture = cv2.cvtColor(picture, code)
        left, top, *size = case.places[index] if case.places else (0, 0, width, height)
        if picture.shape[1::-1] != tuple(size):
            picture = cv2.resize(picture, size)
        images.append(normalize(picture[-top : height - top, -left : width - left]))
    if len(images) == 1:
        return images[0][np.newaxis]
    batch = np.zeros((len(images), 3, height, width), np.float32)
    for padded, image in zip(batch, images, strict=True):
        padded[..., : image.shape[2]] = image
    return batch


def normalize_plainly(picture: Array) -> Array:
    """As most programs do."""
    values = (picture.astype(np.float32) / 255 - MEAN) / STD
    return np.ascontiguousarray(values.transpose(2, 0, 1))


OFFSETS, FACTORS = (255 * MEAN).reshape(3, 1, 1), (1 / (255 * STD)).reshape(3, 1, 1)


def normalize_in_planes(picture: Array) -> Array:
    """NumPy is several times faster along whole planes, and in place."""
    values = np.array(cv2.split(picture), np.float32)
    values -= OFFSETS
    values *= FACTORS
    return values


def median_ms(ways: list[Callable[[], object]], rounds: int) -> list[float]:
    """Of the processor's time. They take turns, and the first run of a turn does not count."""
    times: list[list[float]] = [[] for _ in ways]
    for _ in range(rounds):
        for way, own in zip(ways, times, strict=True):
            way()
            for _ in range(RUNS_IN_TURN):
                start = time.thread_time()
                way()
                own.append(1000 * (time.thread_time() - start))
    return list(map(median, times))


def measure(case: Case, files: ModelFiles, rounds: int) -> list[str]:
    random = np.random.default_rng(0)
    pictures = [random.integers(0, 256, shape, np.uint8) for shape in case.shapes]
    session = oarlock.Session(files.get(case.model, "pb", ()))

    def fused() -> oarlock.Pictures:
        return oarlock.Pictures(
            pictures,
            case.format,
            size=case.size,
            channels="bgr",
            mean=MEAN,
            std=STD,
            places=case.places,
        )

    alone: list[Callable[[], Array]] = [
        lambda: with_opencv(case, pictures, normalize_plainly),
        lambda: with_opencv(case, pictures, normalize_in_planes),
        lambda: np.asarray(fused()),
    ]
    for theirs in alone[:2]:
        if not np.abs(theirs() - alone[2]()).max() <= MOST_DIFFERENCE:
            sys.exit(f"{case.title}: Oarlock's input is not OpenCV's")
    requests = [lambda: session.run(alone[1]()), lambda: session.run(fused())]
    times = median_ms([*alone], rounds) + median_ms([*requests], rounds)
    return [case.title, *(f"{ms:.3f}" if ms < 10 else f"{ms:.1f}" for ms in times)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/benchmark/pictures.sh WHEEL", description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds models/")
    parser.add_argument("--rounds", default=50, type=positive, help="the turns that each way gets")
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    corpus = flags.corpus.resolve()
    files = ModelFiles(corpus, flags.cache, corpus.parent / "tools" / "fill_weights.py")
    cv2.setNumThreads(1)
    title = f"Median ms on one thread of {processor()}"
    title += f", with OpenCV {cv2.__version__} and NumPy {np.__version__}"
    header = ["pictures", "OpenCV, plain NumPy", "OpenCV, tuned NumPy", "Oarlock"]
    header += ["request with tuned NumPy", "request with `Pictures`"]
    print(table(title, header, (measure(case, files, flags.rounds) for case in CASES)), end="")


if __name__ == "__main__":
    main()
