#!/usr/bin/env python3
"""Reads the text in a photo with PaddleOCR's models, and draws numbered boxes on it.

    pip install . opencv-python-headless
    python3 examples/ocr/ocr.py det.nb rec.nb ppocr_keys_v1.txt photo.jpg --output boxes.jpg

Prints a line for each box: its number, its confidence and its text.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

import oarlock

Picture: TypeAlias = NDArray[Any]  # Rows of BGR pixels, as PaddleOCR's models were trained on.
Box: TypeAlias = NDArray[np.float32]  # Four (x, y) corners, clockwise from the top left.

# PaddleOCR's default settings.
LONGEST_SIDE = 960
TEXT_THRESHOLD = 0.3
BOX_THRESHOLD = 0.6
GROWTH = 1.5
MIN_CONFIDENCE = 0.5


@dataclass
class Line:
    box: Box
    text: str
    confidence: float


def run(session: oarlock.Session, pixels: Picture) -> NDArray[np.float32]:
    batch = pixels.astype(np.float32).transpose(2, 0, 1)[np.newaxis]
    result: NDArray[np.float32] = session.run({session.model.inputs[0].name: batch})[0][0]
    return result


def clockwise(corners: Box) -> Box:
    left, right = np.split(corners[np.argsort(corners[:, 0])], 2)
    top_left, bottom_left = left[np.argsort(left[:, 1])]
    top_right, bottom_right = right[np.argsort(right[:, 1])]
    return np.array([top_left, top_right, bottom_right, bottom_left], np.float32)


def find_boxes(text_map: NDArray[np.float32]) -> list[Box]:
    """`text_map` says how likely each pixel is to lie in the core of a line of text."""
    cores = (text_map > TEXT_THRESHOLD).astype(np.uint8)
    boxes = []
    for outline in cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        centre, (width, height), angle = cv2.minAreaRect(outline)
        inside = np.zeros_like(cores)
        cv2.fillPoly(inside, [outline], (1,))
        if min(width, height) < 3 or text_map[inside == 1].mean() < BOX_THRESHOLD:
            continue
        # Training shrank each line by a margin in proportion to its area over its perimeter.
        margin = GROWTH * width * height / (2 * (width + height))
        grown = cv2.boxPoints((centre, (width + 2 * margin, height + 2 * margin), angle))
        boxes.append(clockwise(np.asarray(grown, np.float32)))
    return boxes


def detect(detector: oarlock.Session, photo: Picture) -> list[Box]:
    size = np.array(photo.shape[1::-1])
    # The network halves its picture five times.
    width, height = np.maximum(np.round(size * min(1, LONGEST_SIDE / size.max()) / 32), 1) * 32
    pixels = cv2.resize(photo, (int(width), int(height))) / 255
    text_map = run(detector, (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))[0]
    scale = (size / (width, height)).astype(np.float32)
    return [box * scale for box in find_boxes(text_map)]


def in_reading_order(boxes: list[Box]) -> list[Box]:
    rows: list[list[Box]] = []
    for box in sorted(boxes, key=lambda box: box[:, 1].mean()):
        if rows and box[:, 1].mean() < rows[-1][0][3, 1]:
            rows[-1].append(box)
        else:
            rows.append([box])
    return [box for row in rows for box in sorted(row, key=lambda box: box[0, 0])]


def cut_out(photo: Picture, box: Box) -> Picture:
    width, height = (max(1, round(float(np.linalg.norm(box[i] - box[0])))) for i in (1, 3))
    upright = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    transform = cv2.getPerspectiveTransform(box, upright)
    strip = cv2.warpPerspective(photo, transform, (width, height), borderMode=cv2.BORDER_REPLICATE)
    is_column = height >= 1.5 * width
    return np.ascontiguousarray(np.rot90(strip)) if is_column else strip


def decode(scores: NDArray[np.float32], alphabet: list[str]) -> tuple[str, float]:
    """CTC: takes each step's best class, and drops repeats and then class 0, the blank."""
    # Some models have one more class, for the space.
    if scores.shape[1] - len(alphabet) not in (1, 2):
        raise ValueError(
            f"the model has {scores.shape[1]} classes, but the dictionary has {len(alphabet)} lines"
        )
    symbols = ["", *alphabet, " "]
    best = scores.argmax(axis=1)
    kept = (best != 0) & (np.diff(best, prepend=0) != 0)
    confidence = float(scores.max(axis=1)[kept].mean()) if kept.any() else 0.0
    return "".join(symbols[index] for index in best[kept]), confidence


def recognise(recogniser: oarlock.Session, strip: Picture) -> NDArray[np.float32]:
    # Up to PP-OCRv2 the models declare 32 rows. Those that leave it open take 48.
    declared = recogniser.model.inputs[0].shape
    height = declared[2] if declared and declared[2] > 0 else 48
    width = max(1, round(height * strip.shape[1] / strip.shape[0]))
    pixels = cv2.resize(strip, (width, height)) / 127.5 - 1
    # Training padded short lines to 320 columns.
    return run(recogniser, np.pad(pixels, ((0, 0), (0, max(0, 320 - width)), (0, 0))))


def read(
    detector: oarlock.Session, recogniser: oarlock.Session, alphabet: list[str], photo: Picture
) -> list[Line]:
    lines = [
        Line(box, *decode(recognise(recogniser, cut_out(photo, box)), alphabet))
        for box in in_reading_order(detect(detector, photo))
    ]
    return [line for line in lines if line.confidence >= MIN_CONFIDENCE]


def draw(photo: Picture, lines: list[Line]) -> Picture:
    drawn = photo.copy()
    pen = max(1, max(photo.shape) // 700)
    for number, line in enumerate(lines, 1):
        corners = np.round(line.box).astype(np.int32)
        cv2.polylines(drawn, [corners], True, (0, 0, 255), pen, cv2.LINE_AA)
        place = (int(corners[2, 0]) + 2 * pen, int(corners[2, 1]))
        cv2.putText(drawn, str(number), place, cv2.FONT_HERSHEY_SIMPLEX, pen / 2, (255, 0, 0), pen)
    return drawn


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("detector", help="the detection model")
    parser.add_argument("recogniser", help="the recognition model")
    parser.add_argument("dictionary", type=Path, help="the recogniser's characters, one a line")
    parser.add_argument("photo")
    parser.add_argument("--output", help="where to save the photo with its boxes")
    parser.add_argument("--num_threads", type=int, default=1)
    args = parser.parse_args()
    try:
        photo = cv2.imread(args.photo)
        if photo is None:
            raise OSError(f"cannot read the picture {args.photo}")
        alphabet = args.dictionary.read_text("utf-8-sig").rstrip("\n").split("\n")
        detector, recogniser = (
            oarlock.Session(oarlock.Model(path), args.num_threads)
            for path in (args.detector, args.recogniser)
        )
        lines = read(detector, recogniser, alphabet, photo)
        for number, line in enumerate(lines, 1):
            print(f"{number}\t{line.confidence:.2f}\t{line.text}")
        if args.output and not cv2.imwrite(args.output, draw(photo, lines)):
            raise OSError(f"cannot write {args.output}")
    except (oarlock.Error, OSError, ValueError, cv2.error) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
