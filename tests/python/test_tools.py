"""convert(), diff(), intermediates() and Session.profile()."""

import shutil
import signal

import numpy as np
import pytest
from test_package import EXPECTED, NB, PROGRAM, SAMPLE, WEIGHTS, accumulator, check, one_op_model

import oarlock

MODEL = oarlock.Model(PROGRAM)
CONVOLUTIONS = [index for index, op in enumerate(MODEL.ops) if op.type == "conv2d"]


@pytest.mark.parametrize(
    ("output", "options", "files", "format"),
    [
        ("a.nb", {}, ["a.nb"], "nb2"),
        ("a", {"to": "nb", "target": "x86"}, ["a"], "nb2"),
        ("a.pdmodel", {}, ["a.pdmodel", "a.pdiparams"], "pb"),
        ("a.v2", {"to": "pb"}, ["a.v2.pdmodel", "a.v2.pdiparams"], "pb"),
    ],
)
def test_a_converted_model_gives_paddles_result(tmp_path, output, options, files, format):
    paths = oarlock.convert(PROGRAM, tmp_path / output, **options)
    assert paths == [tmp_path / name for name in files]
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    session = oarlock.Session(paths[0])
    assert session.model.format == format
    check(session)


@pytest.mark.parametrize("shapes", [[(4, 3, 32, 32)], {"image": np.array([4, 3, 32, 32])}])
def test_convert_declares_the_given_shapes(tmp_path, shapes):
    model = oarlock.Model(oarlock.convert(MODEL, tmp_path / "a.pdmodel", input_shapes=shapes)[0])
    assert (model.inputs[0].shape, model.outputs[0].shape) == ((4, 3, 32, 32), (4, 10))


def test_convert_replaces_a_file_only_on_request_and_never_its_source(tmp_path):
    (tmp_path / "a.nb").write_bytes(b"old")
    with pytest.raises(oarlock.FileError, match="overwrite=True"):
        oarlock.convert(MODEL, tmp_path / "a.nb")
    assert (tmp_path / "a.nb").read_bytes() == b"old"
    check(oarlock.Session(*oarlock.convert(MODEL, tmp_path / "a.nb", overwrite=True)))
    source = shutil.copy(NB, tmp_path)
    with pytest.raises(oarlock.FileError, match="would damage"):
        oarlock.convert(source, source, overwrite=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, 'to must be "nb" or "pb"'),
        ({"to": "pb", "target": "arm"}, "target goes with"),
        ({"to": "nb", "target": "gpu"}, "not 'gpu'"),
        ({"to": "nb", "input_shapes": [[1, 5, 32, 32]]}, "give others with input_shapes"),
        ({"to": "nb", "input_shapes": {"x": [1]}}, "no input named 'x'"),
    ],
)
def test_bad_arguments_of_convert_are_named(tmp_path, options, message):
    with pytest.raises(oarlock.InvalidInputError, match=message):
        oarlock.convert(MODEL, tmp_path / "a", **options)
    assert not list(tmp_path.iterdir())


def test_the_delegates_agree_with_the_reference_kernels():
    result = oarlock.diff(PROGRAM, inputs=SAMPLE)
    assert (result.differs, result.first_difference, result.culprit) == (False, None, None)
    assert (result.tolerance, result.tolerance_on) == (0.001, "largest_error")
    assert len(result.tensors) > 2 and len(result.end_to_end) == 1
    last = result.tensors[-1]
    assert (last.op.type, last.output, last.shape) == ("softmax", 0, (1, 10))
    assert last.cosine == pytest.approx(1)
    assert "no difference" in repr(result)
    assert not oarlock.diff(MODEL, NB, inputs={"image": SAMPLE}).differs


def test_diff_blames_the_layer_whose_weights_were_changed():
    index = CONVOLUTIONS[1]
    weight = MODEL.weights[MODEL.ops[index].inputs["Filter"][0]]
    changed = WEIGHTS.read_bytes().replace(weight.tobytes(), (weight * 1.25).tobytes())
    other = oarlock.Model(PROGRAM.read_bytes(), changed)
    result = oarlock.diff(MODEL, other, inputs=[SAMPLE], use_simd=False)
    assert result.culprit == result.other_culprit == oarlock.OpId("conv2d", 0, index)
    assert result.differs and result.first_difference.largest_error > 0.1
    assert not result.tensors[0].differs
    assert not oarlock.diff(MODEL, other, inputs=[SAMPLE], tolerance=100).differs


def test_diff_measures_errors_as_it_says():
    x = np.float32([-1, 2, 4])
    (y,) = oarlock.diff(one_op_model(b"abs", 5), one_op_model(b"relu", 5), inputs=x).tensors
    assert (y.largest_error, y.mean_error) == pytest.approx((1 / 4, 1 / 7))
    assert y.cosine == pytest.approx((20 / 21) ** 0.5)


def test_diff_gives_the_other_model_its_own_type():
    single, double, whole = (one_op_model(b"abs", code) for code in (5, 6, 3))
    assert not oarlock.diff(single, double, inputs=np.float32([-1, 2])).differs
    with pytest.raises(oarlock.InvalidInputError, match="other model's input x: it takes int64"):
        oarlock.diff(single, whole, inputs=np.float32([-1, 2]))


@pytest.mark.parametrize(
    ("tolerance", "kind"), [(-1, ValueError), (np.nan, ValueError), ("1", TypeError)]
)
def test_a_bad_tolerance_is_refused(tolerance, kind):
    with pytest.raises(kind, match="tolerance must be"):
        oarlock.diff(MODEL, inputs=SAMPLE, tolerance=tolerance)


@pytest.mark.parametrize("use_simd", [True, False])
def test_an_intermediate_tensor_is_what_numpy_computes(use_simd):
    conv = MODEL.ops[CONVOLUTIONS[0]]
    assert (conv.attrs["strides"], conv.attrs["paddings"]) == ([2, 2], [1, 1])
    padded = np.pad(SAMPLE, ((0, 0), (0, 0), (1, 1), (1, 1)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2]
    expected = np.einsum("nchwij,ocij->nohw", windows, MODEL.weights[conv.inputs["Filter"][0]])
    (name,) = conv.outputs["Output"]
    tensors = oarlock.intermediates(MODEL, SAMPLE, name, use_simd=use_simd)
    assert list(tensors) == [name]
    np.testing.assert_allclose(tensors[name], expected, atol=1e-5)


def test_intermediates_are_chosen_by_patterns():
    everything = oarlock.intermediates(PROGRAM, SAMPLE)
    np.testing.assert_allclose(everything[MODEL.outputs[0].name], EXPECTED, atol=1e-5)
    names = {MODEL.ops[index].outputs["Output"][0] for index in CONVOLUTIONS}
    some = oarlock.intermediates(MODEL, SAMPLE, ["conv2d*", "image"])
    assert names | {"image"} <= set(some) < set(everything)
    with pytest.raises(oarlock.InvalidInputError, match='no op computes a tensor "absent"'):
        oarlock.intermediates(MODEL, SAMPLE, "absent")
    with pytest.raises(TypeError, match="names must be a string or a list of strings"):
        oarlock.intermediates(MODEL, SAMPLE, [1])


def test_a_profile_accounts_for_the_ops_and_their_arithmetic():
    steps = oarlock.Session(MODEL, use_simd=False).profile(SAMPLE, repeats=2)
    assert sum(step.share for step in steps) == pytest.approx(1)
    assert all(MODEL.ops[op.index].type == op.type for step in steps for op in step.ops)
    convolutions = [step for step in steps if step.ops[0].type == "conv2d"]
    assert [step.ops[0].index for step in convolutions] == CONVOLUTIONS
    first = convolutions[0]
    assert (first.delegate, first.output_shapes) == ("reference", ((1, 16, 16, 16),))
    assert SAMPLE.shape in first.input_shapes and first.milliseconds > 0
    assert first.flops == pytest.approx(2 * 27 * 16**3, rel=0.05)


def test_a_profile_leaves_the_state_alone():
    session = oarlock.Session(accumulator())
    assert session.run({"x": [1]})[0].item() == 11
    assert session.profile({"x": [100]})
    assert session.run({"x": [1]})[0].item() == 12
    with pytest.raises(oarlock.InvalidInputError, match="repeats must be at least 1"):
        session.profile({"x": [1]}, repeats=0)


@pytest.mark.parametrize(
    "work",
    [
        lambda model, x: oarlock.diff(model, inputs=x),
        lambda model, x: oarlock.intermediates(model, x, "y", use_simd=False),
        lambda model, x: oarlock.Session(model).profile(x[:2, :2], repeats=2**40),
    ],
)
def test_a_signal_stops_long_work(work):
    model = one_op_model(b"matmul_v2", 5, ["X", "Y"])
    x = np.zeros((4000, 4000), np.float32)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            work(model, x)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
