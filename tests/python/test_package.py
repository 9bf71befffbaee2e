"""Tests of the installed package; tools/dev/check_python.sh runs them."""

import array
import gc
import importlib.metadata
import importlib.util
import struct
import subprocess
import sys
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import oarlock

DIGITS = Path(__file__).parents[2] / "models" / "digits"
NB, PROGRAM, WEIGHTS = (DIGITS / f"digits.{end}" for end in ("nb", "pdmodel", "pdiparams"))
SAMPLE = np.load(DIGITS / "sample.npy")
EXPECTED = np.load(DIGITS / "expected.npy")  # From PaddlePaddle.


@pytest.fixture
def session():
    return oarlock.Session(oarlock.Model(NB))


def check(session, image=SAMPLE):
    (scores,) = session.run({"image": image})
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores, EXPECTED, rtol=1e-3, atol=1e-7)


def field(number, value):
    """One protobuf field: a number below 128, or bytes."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    size = len(value)
    length = bytes([size]) if size < 128 else bytes([size & 127 | 128, size >> 7])
    return bytes([number << 3 | 2]) + length + value


def op(kind, target, **sources):
    """An op in PaddlePaddle's protobuf format, with a keyword for each input slot."""
    parts = [field(1, field(1, slot.encode()) + field(2, name)) for slot, name in sources.items()]
    parts += [field(2, field(1, b"Out") + field(2, target)), field(3, kind)]
    if kind in (b"feed", b"fetch"):
        parts.append(field(4, field(1, b"col") + field(2, 0) + field(3, 0)))
    return field(4, b"".join(parts))


def program(variables, ops):
    no_parent = bytes([2 << 3, *[255] * 9, 1])
    return field(1, field(1, 0) + no_parent + b"".join(variables + ops))


def one_op_model(op_type, element_type, input_slots=("X",), **options):
    """x -> op -> y, with no shape declared."""
    tensor = field(1, 7) + field(3, field(1, field(1, element_type)))
    ops = [
        op(b"feed", b"x", X=b"feed"),
        op(op_type, b"y", **dict.fromkeys(input_slots, b"x")),
        op(b"fetch", b"fetch", X=b"y"),
    ]
    return oarlock.Model(program([field(3, field(1, b"x") + field(2, tensor))], ops), **options)


def test_a_seed_makes_random_ops_repeatable():
    def draw(**options):
        session = oarlock.Session(one_op_model(b"bernoulli", 5), **options)
        return session.run({"x": np.full(200, 0.5, np.float32)})[0].tolist()

    assert draw(seed=7) == draw(seed=7) != draw(seed=8)
    assert draw() != draw()


@pytest.mark.parametrize(
    "arguments",
    [
        [NB],
        [str(PROGRAM)],
        [PROGRAM, WEIGHTS],
        [NB.read_bytes()],
        [bytearray(PROGRAM.read_bytes()), memoryview(WEIGHTS.read_bytes())],
    ],
)
def test_each_source_gives_paddles_result(arguments):
    check(oarlock.Session(oarlock.Model(*arguments), num_threads=2))


def test_model_describes_itself():
    model = oarlock.Model(PROGRAM, copy=True)
    assert (model.format, model.has_weights, model.unsupported_ops) == ("pb", True, ())
    assert model.inputs == (oarlock.Port("image", "float32", (-1, 3, 32, 32), 0),)
    assert [port.shape for port in model.outputs] == [(-1, 10)]
    conv = next(op for op in model.ops if op.type == "conv2d")
    assert conv.inputs["Input"] == ["image"]
    assert (conv.attrs["strides"], conv.attrs["groups"]) == ([2, 2], 1)
    assert conv.attrs["data_format"] == "NCHW"
    (name,) = conv.inputs["Filter"]
    assert model.weights[name].shape == (16, 3, 3, 3)
    (block,) = model.blocks
    assert block.parent is None
    assert oarlock.Variable(name, "float32", (16, 3, 3, 3), 0, True) in block.variables
    assert "image" in repr(model)


def test_package_is_typed_and_versioned():
    assert (Path(oarlock.__file__).parent / "py.typed").exists()
    assert oarlock.__version__ == importlib.metadata.version("oarlock")


def test_weights_are_read_only_views_that_keep_the_model_alive():
    model = oarlock.Model(PROGRAM)
    last = model.weights[max(model.weights)]
    del model
    gc.collect()
    assert not last.flags.writeable and not last.flags.owndata
    assert last.flat[-1] == struct.unpack("<f", WEIGHTS.read_bytes()[-4:])[0]


@pytest.mark.parametrize(
    "image",
    [
        np.asfortranarray(SAMPLE),
        SAMPLE.repeat(2, axis=3)[..., ::2],
        SAMPLE[..., ::-1].copy()[..., ::-1],
        SAMPLE.astype(">f4"),
        np.frombuffer(b"\0" + SAMPLE.tobytes(), np.float32, offset=1).reshape(SAMPLE.shape),
        SAMPLE.tolist(),
    ],
)
def test_any_layout_gives_the_same_result(session, image):
    check(session, image)


def test_outputs_outlast_the_next_run(session):
    (first,) = session.run({"image": SAMPLE})
    (second,) = session.run({"image": np.zeros((3, 3, 32, 32), np.float32)})
    assert second.shape == (3, 10)
    assert first.flags.writeable
    np.testing.assert_allclose(first, EXPECTED, atol=1e-5)


@pytest.mark.parametrize(
    ("dtype", "code"), [("bool", 0), ("int64", 3), ("float16", 4), ("float64", 6), ("uint8", 20)]
)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_types_and_shapes_pass_through(dtype, code, shape):
    x = np.arange(int(np.prod(shape))).reshape(shape).astype(dtype)
    (y,) = oarlock.Session(one_op_model(b"assign", code)).run({"x": x})
    assert (y.dtype, y.shape, y.tolist()) == (x.dtype, shape, x.tolist())


@pytest.mark.parametrize(
    "value",
    [
        [np.ones(2, np.uint8)],
        ([np.ones(2, np.float64)],),
        [np.ones(2, np.float32), np.ones(2, np.uint8)],
        [[1.0, 2.0], np.ones(2, np.uint8)],
        [np.uint8(1), 2.0],
        [np.float64(1)],
        deque([np.ones(2, np.int64)]),
        array.array("B", [1, 2]),
        [memoryview(b"ab")],
        type("Picture", (), {"__array__": lambda *_, **__: np.ones(2, np.uint8)})(),
    ],
)
def test_an_array_keeps_its_type_inside_a_list(value):
    with pytest.raises(oarlock.InvalidInputError, match="must be float32, not"):
        oarlock.Session(one_op_model(b"assign", 5)).run({"x": value})


def test_plain_numbers_take_the_models_type_if_they_fit():
    floats, integers = (oarlock.Session(one_op_model(b"assign", code)) for code in (5, 2))
    assert floats.run({"x": [np.ones(2, np.float32), (2, 0.5)]})[0].tolist() == [[1, 1], [2, 0.5]]
    assert integers.run({"x": range(3)})[0].dtype == np.int32
    for value in ([2**40], [0.5]):
        with pytest.raises(oarlock.InvalidInputError, match="int32"):
            integers.run({"x": value})


def accumulator():
    """Adds its input to a weight that starts at 10, and returns the total."""
    one_float = field(1, 5) + field(2, 1)
    tensor = field(2, field(1, 7) + field(3, field(1, one_float)))
    variables = [
        field(3, field(1, b"x") + tensor),
        field(3, field(1, b"total") + tensor + field(3, 1)),
    ]
    ops = [
        op(b"feed", b"x", X=b"feed"),
        op(b"elementwise_add", b"total", X=b"x", Y=b"total"),
        op(b"fetch", b"fetch", X=b"total"),
    ]
    weights = struct.pack("<16xI4sf", len(one_float), one_float, 10)
    return oarlock.Model(program(variables, ops), weights)


def test_state_is_kept_until_it_is_reset():
    session = oarlock.Session(accumulator())
    assert [session.run({"x": [x]})[0].item() for x in (1, 2, 3)] == [11, 13, 16]
    session.reset_state()
    assert session.run({"x": [1]})[0].item() == 11


def test_lod_goes_in_and_comes_out():
    session = oarlock.Session(one_op_model(b"relu", 5))
    ((y, lod),) = session.run_with_lod({"x": [[-1], [2], [3]]}, {"x": np.array([0, 1, 3])})
    assert (y.tolist(), lod) == ([[0], [2], [3]], [0, 1, 3])


def test_names_that_are_not_utf8_survive():
    model = one_op_model(b"caf\xe9", 5)
    assert model.ops[1].type.encode(errors="surrogateescape") == b"caf\xe9"
    with pytest.raises(oarlock.UnsupportedError, match="caf"):
        oarlock.Session(model)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "'image' is missing"),
        ({"x": SAMPLE}, r"no input named 'x'; it has \['image'\]"),
        ({"image": SAMPLE.astype(float)}, "must be float32, not float64"),
        ({"image": SAMPLE.astype(complex)}, "cannot hold complex128"),
        ({"image": None}, "must hold numbers"),
        ({"image": SAMPLE[0]}, "must have rank 4"),
        ({"image": SAMPLE[:, :2]}, r"was float32 \[1, 2, 32, 32\]"),
    ],
)
def test_bad_inputs_are_named_and_the_session_lives_on(session, inputs, message):
    check(session)
    with pytest.raises(oarlock.InvalidInputError, match=message):
        session.run(inputs)
    check(session)


def test_each_kind_of_failure_has_its_exception(session):
    with pytest.raises(OSError, match="absent.nb"):
        oarlock.Model("absent.nb")
    with pytest.raises(oarlock.InvalidModelError):
        oarlock.Model(NB.read_bytes()[:500])
    with pytest.raises(oarlock.LimitError, match="max_ops"):
        oarlock.Model(NB, limits={"max_ops": 1})
    with pytest.raises(ValueError, match="max_fun"):
        oarlock.Model(NB, limits={"max_fun": 1})
    with pytest.raises(oarlock.Error, match="weights are missing"):
        oarlock.Session(oarlock.Model(PROGRAM.read_bytes()))
    with pytest.raises(oarlock.InvalidInputError, match="use_gpu"):
        oarlock.Session(session.model, use_gpu=True)
    with pytest.raises(TypeError, match="so its weights must be too"):
        oarlock.Model(PROGRAM, WEIGHTS.read_bytes())
    with pytest.raises(TypeError, match="the inputs come first"):
        session.run(None, {"image": SAMPLE})


def test_threads_may_share_or_clone_a_session(session):
    def classify(count):
        own = session if count % 2 else session.clone()
        return own.run({"image": SAMPLE.repeat(count, axis=0)})[0]

    with ThreadPoolExecutor(8) as pool:
        for count, scores in enumerate(pool.map(classify, range(1, 33)), 1):
            np.testing.assert_allclose(scores, EXPECTED.repeat(count, axis=0), atol=1e-5)


def test_run_releases_the_gil():
    session = oarlock.Session(oarlock.Model(NB), use_simd=False)
    inputs = {"image": SAMPLE.repeat(64, axis=0)}
    go, other_ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and other_ran.set())
    interval = sys.getswitchinterval()
    # The other thread now runs only if this one lets go of the GIL.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(session.run(inputs) and other_ran.is_set() for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.skipif(not importlib.util.find_spec("paddle"), reason="PaddlePaddle is not installed")
@pytest.mark.parametrize("imports", ["paddle, oarlock", "oarlock, paddle"])
def test_one_process_with_paddle(imports):
    script = f"""
import {imports}, numpy as np
image = np.load({str(DIGITS / "sample.npy")!r})
config = paddle.inference.Config({str(PROGRAM)!r}, {str(WEIGHTS)!r})
(theirs,) = paddle.inference.create_predictor(config).run([paddle.to_tensor(image)])
(ours,) = oarlock.Session(oarlock.Model({str(PROGRAM)!r})).run({{"image": image}})
np.testing.assert_allclose(ours, theirs.numpy(), atol=1e-5)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
