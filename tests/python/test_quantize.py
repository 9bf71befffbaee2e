"""quantize(). The quantiser's arithmetic is tested in tests/quantize."""

import numpy as np
import pytest
from test_package import EXPECTED, PROGRAM, SAMPLE

import oarlock

SAMPLES = [np.roll(SAMPLE, shift, axis=-1) for shift in (0, 1, -1, 2, -2)]


def test_arrays_and_their_folder_give_one_model_that_agrees_with_paddle(tmp_path):
    def refilled():
        buffer = np.empty_like(SAMPLE)
        for sample in SAMPLES:
            buffer[...] = sample
            yield buffer

    stages = []
    result = oarlock.quantize(
        PROGRAM, refilled(), tmp_path / "a", progress=lambda *told: stages.append(told)
    )
    assert result.paths == (tmp_path / "a.pdmodel", tmp_path / "a.pdiparams")
    assert result.quantized_bytes == sum(path.stat().st_size for path in result.paths)
    assert result.error < 0.05
    assert "int8" in [layer.form for layer in result.layers]
    assert ("finding ranges", 3, 4) in stages
    (output,) = oarlock.Session(result.paths[0]).run(SAMPLE)
    assert np.linalg.norm(output - EXPECTED) < 0.05 * np.linalg.norm(EXPECTED)

    (tmp_path / "samples").mkdir()
    for index, sample in enumerate(SAMPLES):
        np.save(tmp_path / "samples" / str(index), sample)
    other = oarlock.quantize(PROGRAM, tmp_path / "samples", tmp_path / "b")
    assert other.paths[1].read_bytes() == result.paths[1].read_bytes()
    with pytest.raises(oarlock.FileError, match="overwrite=True"):
        oarlock.quantize(PROGRAM, SAMPLES, tmp_path / "b")


def interrupt(stage, done, total):
    if stage == "rounding weights":
        raise KeyboardInterrupt("now")


@pytest.mark.parametrize(
    ("calibration", "options", "error", "text"),
    [
        (SAMPLE, {}, TypeError, "a list of samples"),
        ([], {}, oarlock.InvalidInputError, "no samples"),
        ([SAMPLE, SAMPLE[0]], {}, oarlock.InvalidInputError, "sample 1: "),
        (SAMPLES, {"max_error": "1%"}, TypeError, "max_error"),
        (SAMPLES, {"ranges": "kl"}, oarlock.InvalidInputError, "least_error"),
        (SAMPLES, {"mean": 0.5}, oarlock.InvalidInputError, "folder of pictures"),
        (".", {"mean": [127, 127, 127]}, oarlock.InvalidInputError, "255"),
        (SAMPLES, {"progress": interrupt}, KeyboardInterrupt, "now"),
    ],
)
def test_a_failure_writes_nothing(tmp_path, calibration, options, error, text):
    with pytest.raises(error, match=text):
        oarlock.quantize(PROGRAM, calibration, tmp_path / "a", **options)
    assert not list(tmp_path.iterdir())
