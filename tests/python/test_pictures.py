"""Pictures as inputs. The expected values are OpenCV's and NumPy's."""

import pickle
import platform
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from test_arrays import difference_and_echo
from test_package import DIGITS, NB, one_op_model

import oarlock
from oarlock import InvalidInputError, Pictures

OPENCV = runpy.run_path(str(Path(__file__).parents[2] / "tools/generate/make_opencv_levels.py"))
FORMATS = list(OPENCV["FORMATS"])
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PHOTO = np.random.default_rng(0).integers(0, 256, (300, 420, 3), np.uint8)
UINT8 = 20
needs_own_opencv = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="OpenCV may hand the work to a vendor's library"
)


def planes(picture):
    return np.atleast_3d(picture).transpose(2, 0, 1)[np.newaxis]


def check(got, wanted):
    assert (got.dtype, got.shape) == (np.float32, wanted.shape)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-6)


@needs_own_opencv
@pytest.mark.parametrize("channels", FORMATS[:5])
@pytest.mark.parametrize("format", FORMATS)
def test_every_level_is_opencvs(format, channels):
    random = np.random.default_rng([FORMATS.index(format), FORMATS.index(channels)])
    session = oarlock.Session(one_op_model(b"assign", UINT8), 2)
    for case in range(12):
        width, height = (2 * random.integers(1, (400, 60))).tolist()
        sizes = [
            (width, height),
            (width // 2, height // 2),
            random.integers(1, (700, 200)).tolist(),
        ]
        size = sizes[min(case // 2, 2)]
        full_range = format.startswith("nv") and case % 2 == 1
        picture = OPENCV["random_picture"](random, format, width, height)
        wanted = cv2.resize(OPENCV["convert"](picture, format, channels, full_range), size)
        given = Pictures(picture, format, size=size, channels=channels, full_range=full_range)
        np.testing.assert_array_equal(session.run(given)[0], planes(wanted))


@needs_own_opencv
def test_a_classifiers_resize_and_crop():
    cropped = cv2.resize(PHOTO, (358, 256))[16:240, 67:291, ::-1]
    given = Pictures(
        PHOTO, "bgr", size=(224, 224), places=[(-67, -16, 358, 256)], mean=MEAN, std=STD
    )
    check(np.asarray(given), planes((cropped / 255 - MEAN) / STD))


@needs_own_opencv
def test_lines_of_text_are_padded_to_the_longest():
    lines, widths = [PHOTO[10:40, 5:200], PHOTO[50:120, :300]], [312, 206]
    wanted = np.full((2, 3, 48, 312), 0.25)
    for image, line, width in zip(wanted, lines, widths, strict=True):
        image[..., :width] = planes(cv2.resize(line, (width, 48)) / 127.5 - 1)
    places = [(0, 0, width, 48) for width in widths]
    given = Pictures(lines, "bgr", channels="bgr", mean=0.5, std=0.5, places=places, fill=0.25)
    check(np.asarray(given), wanted)
    check(np.asarray(pickle.loads(pickle.dumps(given))), wanted)


@pytest.mark.parametrize(
    "view",
    [
        PHOTO[3:50:2, 7:90],
        PHOTO[::-1],
        PHOTO[:, ::2],
        PHOTO[..., ::-1],
        PHOTO.transpose(1, 0, 2),
        PHOTO[-1:, -1:],
        PHOTO[:, 5:6],
        np.broadcast_to(PHOTO[0], (9, 420, 3)),
    ],
)
def test_any_view_serves(view):
    check(np.asarray(Pictures(view, "rgb")), planes(view / 255))
    check(np.asarray(Pictures(view[..., 1], "gray", channels="gray")), planes(view[..., 1] / 255))


def test_an_array_of_rank_four_is_a_batch():
    batch = PHOTO.reshape(3, 100, 420, 3)
    check(np.asarray(Pictures(batch, "rgb")), batch.transpose(0, 3, 1, 2) / 255)


def test_pictures_go_beside_arrays_and_before_them():
    session, ones = difference_and_echo(), np.ones((1, 3, 300, 420), np.float32)
    difference, echo = session.run({"a": Pictures(PHOTO, "rgb"), "b": ones})
    check(echo, planes(PHOTO / 255))
    check(difference, echo - 1)
    check(session.run([ones, Pictures(PHOTO, "rgb")])[0], 1 - echo)
    check(session.run([ones, ones])[1], ones)
    with_lod = session.run_with_lod([Pictures(PHOTO, "rgb"), ones], {"a": [0, 1]})
    assert with_lod[1][1] == [0, 1]


@needs_own_opencv
def test_the_model_gives_the_size_to_every_tool():
    digit = cv2.resize(cv2.imread(str(DIGITS / "sample.png")), (75, 90))
    array = np.float32(planes(cv2.resize(digit, (32, 32))[..., ::-1] / 127.5 - 1))
    given, session = Pictures(digit, "bgr", mean=0.5, std=0.5), oarlock.Session(NB)
    (scores,) = session.run(given)
    assert scores.argmax() == 3
    np.testing.assert_allclose(scores, session.run(array)[0], rtol=1e-3)
    name = session.model.outputs[0].name
    np.testing.assert_allclose(oarlock.intermediates(NB, given, name)[name], scores, rtol=1e-3)


@pytest.mark.parametrize(
    ("pixels", "format", "options", "text"),
    [
        (PHOTO, "yuv", {}, "format must be one of"),
        (PHOTO / 255, "rgb", {}, "must be uint8, not float64"),
        (PHOTO, "rgba", {}, r"\(height, width, 4\)"),
        (PHOTO[0, :, 0], "gray", {}, r"\(height, width\)"),
        (PHOTO[:100, :, 0], "nv21", {}, "even height"),
        (PHOTO[:0], "rgb", {}, "picture 0: its sides"),
        ([], "rgb", {}, "no pictures"),
        (PHOTO, "rgb", {"size": (3,)}, r"size must be \(width, height\)"),
        (PHOTO, "rgb", {"mean": (1, 2)}, "mean has 2 values for 3 channels"),
        (PHOTO, "rgb", {"std": 0}, "cannot have"),
        (PHOTO, "rgb", {"places": []}, "0 places for 1 pictures"),
        (PHOTO, "rgb", {"channels": "gray"}, "input 'image'.*channels"),
    ],
)
def test_what_does_not_fit_is_refused(pixels, format, options, text):
    with pytest.raises(InvalidInputError, match=text):
        oarlock.Session(NB).run(Pictures(pixels, format, **options))


def test_an_argument_of_the_wrong_type_is_named():
    for name, value in [("mean", "0.5"), ("size", 224), ("channels", 3), ("full_range", 1)]:
        with pytest.raises(TypeError, match=name):
            Pictures(PHOTO, "rgb", **{name: value})
