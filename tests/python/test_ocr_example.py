"""The example's own steps, with stand-ins for the two networks, which are not bundled."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import oarlock

pytest.importorskip("cv2")
sys.path.insert(0, str(Path(__file__).parents[2] / "examples" / "ocr"))
import ocr  # noqa: E402


def network(shape, compute):
    model = SimpleNamespace(inputs=[oarlock.Port("x", "float32", shape, 0)])
    return SimpleNamespace(model=model, run=lambda inputs: [compute(inputs["x"])])


def scores_for(classes):
    return np.eye(4, dtype=np.float32)[classes] * 0.8


def test_decode_drops_repeats_and_then_blanks():
    text, confidence = ocr.decode(scores_for([1, 1, 0, 1, 3, 2, 2, 0]), ["a", "b"])
    assert (text, confidence) == ("aa b", pytest.approx(0.8))
    assert ocr.decode(scores_for([0, 0]), ["a", "b"]) == ("", 0)
    with pytest.raises(ValueError, match="4 classes, but the dictionary has 5 lines"):
        ocr.decode(scores_for([1]), list("abcde"))


def test_bars_are_found_read_in_order_and_drawn():
    photo = np.full((600, 1920, 3), 255, np.uint8)
    bars = [(100, 104, "a"), (1000, 100, "b"), (500, 400, "a")]
    for left, top, letter in bars:
        photo[top : top + 40, left : left + 400] = (0, 0, 0 if letter == "a" else 255)

    def find_bars(x):
        assert x.shape == (1, 3, 288, 960)
        return (x[:, :1] < 0).astype(np.float32)

    def read_colour(x):
        assert x.shape[:3] == (1, 3, 32)
        return scores_for([2 if x[0, 2, 16, 60] > 0 else 1])[np.newaxis]

    detector, recogniser = network(None, find_bars), network((-1, 3, 32, 100), read_colour)
    lines = ocr.read(detector, recogniser, ["a", "b"], photo)
    assert [line.text for line in lines] == ["a", "b", "a"]
    for line, (left, top, _) in zip(lines, bars, strict=True):
        np.testing.assert_allclose(line.box.mean(axis=0), (left + 200, top + 20), atol=3)
        assert (line.box[0] < (left, top)).all() and (line.box[2] > (left + 400, top + 40)).all()
        x, y = np.round(line.box[0]).astype(int)
        assert ocr.draw(photo, lines)[y, x].tolist() == [0, 0, 255]
