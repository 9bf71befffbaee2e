"""The forms in which tensors go into a run and come out of it."""

import ctypes
import mmap
import sys

import numpy as np
import pytest
from test_package import EXPECTED, NB, PROGRAM, SAMPLE, field, one_op_model, op, program

import oarlock

FLOAT32, BFLOAT16 = 5, 22
A, B = np.float32([[5, 7, 9]]), np.float32([[1, 2, 3]])


def difference_and_echo():
    """From a and b, to a - b and a itself."""

    def port(kind, column, source, target):
        slots = field(1, field(1, b"X") + field(2, source))
        slots += field(2, field(1, b"Out") + field(2, target))
        attribute = field(4, field(1, b"col") + field(2, 0) + field(3, column))
        return field(4, slots + field(3, kind) + attribute)

    tensor = field(2, field(1, 7) + field(3, field(1, field(1, FLOAT32))))
    ops = [
        port(b"feed", 0, b"feed", b"a"),
        port(b"feed", 1, b"feed", b"b"),
        op(b"elementwise_sub", b"difference", X=b"a", Y=b"b"),
        port(b"fetch", 0, b"difference", b"fetch"),
        port(b"fetch", 1, b"a", b"fetch"),
    ]
    variables = [field(3, field(1, name) + tensor) for name in (b"a", b"b")]
    return oarlock.Session(program(variables, ops))


class Foreign:
    """A tensor of some other library, which speaks DLPack and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def altered_capsule(array, offset, byte):
    """The array's DLTensor, with another device (at offset 8) or type code (at 20)."""
    capsule = array.__dlpack__()
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    ctypes.c_uint8.from_address(get_pointer(capsule, b"dltensor") + offset).value = byte
    return capsule


def guarded(values, gap):
    """A read-only copy that ends `gap` bytes before a page that cannot be read."""
    size = -(-(values.nbytes + gap) // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    copy = pages[size - gap - values.nbytes : size - gap].view(values.dtype).reshape(values.shape)
    copy[...] = values
    protect = ctypes.CDLL(None).mprotect
    protect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    assert protect(pages.ctypes.data, size, mmap.PROT_READ) == 0
    assert protect(pages.ctypes.data + size, mmap.PAGESIZE, 0) == 0
    return copy


def check_scores(scores):
    np.testing.assert_allclose(scores, EXPECTED, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("source", [NB, str(PROGRAM), NB.read_bytes()], ids=["nb", "pb", "bytes"])
def test_a_session_opens_its_model(source):
    check_scores(oarlock.Session(source).run(SAMPLE)[0])


@pytest.mark.parametrize("inputs", [[A, B], (A, B.tolist()), {"b": B, "a": A}])
def test_inputs_come_by_place_or_by_name(inputs):
    assert [x.tolist() for x in difference_and_echo().run(inputs)] == [[[4, 5, 6]], [[5, 7, 9]]]


@pytest.mark.parametrize("inputs", [A, [A], [A, B, B], np.stack([A, B])])
def test_each_input_needs_its_own_array(inputs):
    with pytest.raises(oarlock.InvalidInputError, match=r"inputs are \['a', 'b'\]"):
        difference_and_echo().run(inputs)


def test_names_of_outputs_are_not_taken_for_inputs():
    with pytest.raises(TypeError, match="all are returned"):
        difference_and_echo().run(["difference"], {"a": A, "b": B})


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_a_dense_input_takes_no_memory_of_the_session(wrap):
    model = one_op_model(b"mean", FLOAT32, limits={"max_arena_bytes": 1 << 19})
    values = np.full(1 << 18, 2, np.float32)
    assert oarlock.Session(model).run(wrap(guarded(values, 256)))[0].item() == 2
    # Too near the end of its memory, it is copied, and a copy is past the limit.
    with pytest.raises(oarlock.LimitError, match="max_arena_bytes"):
        oarlock.Session(model).run(wrap(guarded(values, 252)))


@pytest.mark.parametrize("gap", [0, 4, 252, 256, 258, 260])
@pytest.mark.parametrize("use_simd", [True, False])
def test_an_input_is_never_written_nor_read_past_its_pages(gap, use_simd):
    check_scores(oarlock.Session(NB, use_simd=use_simd).run(guarded(SAMPLE, gap))[0])


def test_an_input_survives_the_sessions_own_shrinking():
    session = oarlock.Session(one_op_model(b"relu", FLOAT32))
    session.run(guarded(np.ones(3_000_000, np.float32), 0))
    for number in range(20):
        assert session.run(guarded(np.float32([-1, number]), 256))[0].tolist() == [0, number]


def test_nothing_of_an_input_is_kept():
    session, a = difference_and_echo(), A.copy()
    holders = sys.getrefcount(a)
    echo = session.run([a, B])[1]
    with pytest.raises(oarlock.InvalidInputError):
        session.run([a, np.zeros(7, np.float32)])
    assert sys.getrefcount(a) == holders
    a[:] = 1
    assert echo.tolist() == A.tolist()
    assert session.run([a, B])[0].tolist() == [[0, -1, -2]]


@pytest.mark.parametrize(
    "scores",
    [
        np.zeros((1, 10), np.float32),
        np.zeros((1, 20), np.float32)[:, ::2],
        np.zeros((1, 10), ">f4"),
        np.frombuffer(bytearray(41), np.float32, offset=1).reshape(1, 10),
    ],
)
def test_an_output_goes_into_the_callers_array(scores):
    assert oarlock.Session(NB).run(SAMPLE, out=scores)[0] is scores
    check_scores(scores)


@pytest.mark.parametrize("form", [lambda x: [None, x], lambda x: {"a": x}])
def test_some_outputs_may_be_new(form):
    echo = np.zeros_like(A)
    results = difference_and_echo().run([A, B], out=form(echo))
    assert results[1] is echo
    assert [x.tolist() for x in results] == [[[4, 5, 6]], [[5, 7, 9]]]


def test_outputs_may_overwrite_the_inputs():
    a, b = A.copy(), B.copy()
    difference_and_echo().run([a, b], out=[a, b])
    assert (a.tolist(), b.tolist()) == ([[4, 5, 6]], [[5, 7, 9]])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (np.zeros((3, 1), np.float32), r"'a' is float32 \[1, 3\], but .* is float32 \[3, 1\]"),
        (np.zeros((1, 3), np.int32), "the array for it is int32"),
        (np.zeros((1, 3), object), "the array for it is object"),
        (np.broadcast_to(np.float32(0), (1, 3)), "is read-only"),
        (Foreign(np.frombuffer(bytes(12), np.float32).reshape(1, 3)), "must be writable"),
    ],
)
def test_no_output_is_written_unless_all_fit(second, message):
    first = np.zeros_like(A)
    with pytest.raises(oarlock.InvalidInputError, match=message):
        difference_and_echo().run([A, B], out=[first, second])
    assert not first.any()


def test_bad_forms_of_out_are_named():
    session = difference_and_echo()
    with pytest.raises(oarlock.InvalidInputError, match="no output named 'b'"):
        session.run([A, B], out={"b": A.copy()})
    with pytest.raises(TypeError, match="output 'a' must be a NumPy array or a DLPack tensor"):
        session.run([A, B], out=[None, [0, 0, 0]])


@pytest.mark.parametrize(
    "values",
    [A, np.arange(12, dtype=np.float32).reshape(3, 4).T[::2], np.array(3, np.float32), A[:0]],
)
@pytest.mark.parametrize("wrap", [Foreign, lambda array: array.__dlpack__()])
def test_dlpack_goes_in_and_comes_out(values, wrap):
    session = oarlock.Session(one_op_model(b"square", FLOAT32))
    (result,) = session.run(wrap(values))
    shared = np.from_dlpack(Foreign(result))
    assert (shared.shape, shared.tolist()) == (values.shape, (values**2).tolist())
    assert shared.size == 0 or (np.shares_memory(shared, result) and shared.ctypes.data % 64 == 0)
    target = np.zeros(values.shape, np.float32)
    session.run(wrap(values), out=wrap(target))
    assert target.tolist() == (values**2).tolist()


def test_dlpack_brings_bfloat16():
    bits = np.uint16([0x3FC0, 0xC000])
    session = oarlock.Session(one_op_model(b"assign", BFLOAT16))
    target = np.zeros(2, np.float32)
    session.run(altered_capsule(bits, 20, 4), out=target)
    assert target.tolist() == [1.5, -2]


def test_dlpack_tensors_that_cannot_serve_are_refused():
    session = oarlock.Session(one_op_model(b"assign", FLOAT32))
    with pytest.raises(oarlock.InvalidInputError, match="must be float32, not float64"):
        session.run(Foreign(np.ones(2)))
    with pytest.raises(oarlock.InvalidInputError, match="processor's memory"):
        session.run(altered_capsule(A, 8, 2))
    capsule = A.__dlpack__()
    session.run(capsule)
    with pytest.raises(oarlock.InvalidInputError, match="only once"):
        session.run(capsule)


def test_a_tensor_on_a_device_is_asked_for_a_copy():
    class OnDevice:
        def __dlpack__(self, **options):
            return altered_capsule(B, 8, 2)

        def __array__(self, *arguments, **options):
            return A

    (result,) = oarlock.Session(one_op_model(b"assign", FLOAT32)).run(OnDevice())
    assert result.tolist() == A.tolist()


@pytest.mark.parametrize(
    "lod",
    [
        {"x": [[0, 1, 3]]},
        {"x": np.array([[0, 1, 3]])},
        {"x": [0.0, 1.0, 3.0]},
        [[0, 1, 3]],
        (0, 1, 3),
    ],
)
def test_a_lod_may_be_nested_as_in_paddle(lod):
    session = oarlock.Session(one_op_model(b"sequence_pool", FLOAT32))
    assert session.run(np.float32([[1], [2], [4]]), lod)[0].tolist() == [[1], [3]]


@pytest.mark.parametrize("lod", [[], [[]], {"x": []}, {}])
def test_an_empty_lod_is_none(lod):
    assert oarlock.Session(one_op_model(b"relu", FLOAT32)).run_with_lod(A, lod)[0][1] == []


def test_bad_lods_are_named():
    session = oarlock.Session(one_op_model(b"relu", FLOAT32))
    with pytest.raises(oarlock.UnsupportedError, match="'x' has 2 levels"):
        session.run(A, [[0, 1], [0, 1]])
    with pytest.raises(TypeError, match="each offset in the LoD of 'x' must be an integer"):
        session.run(A, [0, 0.5, 1])
    with pytest.raises(TypeError, match="lod must be a dict"):
        difference_and_echo().run([A, B], [0, 1])
