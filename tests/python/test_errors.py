"""What a mistake in an argument raises."""

import errno
import pickle
import shutil

import numpy as np
import pytest
from test_package import NB, PROGRAM, check

import oarlock


@pytest.mark.parametrize(
    "action",
    [
        lambda folder: oarlock.Model(folder / "absent.nb"),
        lambda folder: oarlock.Session(str(folder / "absent" / "model")),
        lambda folder: oarlock.Model(PROGRAM, folder / "absent.pdiparams"),
        lambda folder: oarlock.Session(shutil.copy(PROGRAM, folder)),
        lambda folder: oarlock.convert(PROGRAM, folder / "absent" / "model.nb"),
    ],
)
def test_an_absent_file_is_not_found(tmp_path, action):
    with pytest.raises(FileNotFoundError, match=tmp_path.name) as raised:
        action(tmp_path)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert isinstance(error, oarlock.FileError) and isinstance(error, oarlock.NoSuchFileError)
        assert (error.errno, str(error)) == (errno.ENOENT, raised.value.args[0])


def test_a_chinese_path_is_opened_and_is_named_when_absent(tmp_path):
    check(oarlock.Session(shutil.copy(NB, tmp_path / "数字.nb"), cache_dir=tmp_path / "缓存"))
    with pytest.raises(FileNotFoundError, match="没有"):
        oarlock.Model(tmp_path / "没有.nb")


def test_other_faults_of_files_are_not_that(tmp_path):
    with pytest.raises(oarlock.FileError, match="empty") as raised:
        oarlock.Model(tmp_path)
    assert not isinstance(raised.value, FileNotFoundError)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"num_threads": "2"}, TypeError, "num_threads must be an integer, not str"),
        ({"num_threads": None}, TypeError, "num_threads must be an integer, not None"),
        ({"time_limit_ms": 0.5}, TypeError, "time_limit_ms must be an integer, not float"),
        ({"use_simd": None}, TypeError, "use_simd must be a bool, .* not None"),
        ({"use_simd": "false"}, oarlock.InvalidInputError, "use_simd.* must be true or false"),
        ({"min_nodes_per_partition": True}, oarlock.InvalidInputError, "must be an integer"),
        ({"seed": 2**64}, oarlock.InvalidInputError, "seed must fit in 64 bits"),
        ({"num_threads": 2**40}, oarlock.InvalidInputError, "num_threads"),
        ({"providers": ["CPU"]}, TypeError, "providers must be a bool, .* not list"),
        ({"threads": 2}, oarlock.InvalidInputError, "no option 'threads'.* num_threads"),
        ({"max_ops": 1}, oarlock.InvalidInputError, "max_ops is for loading a model"),
    ],
)
def test_a_bad_option_of_a_session_is_named(options, kind, message):
    with pytest.raises(kind, match=message):
        oarlock.Session(NB, **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": 7}, "the model must be a path or bytes, not int"),
        ({"source": b"", "weights": 7}, "weights must be a path or bytes, not int"),
        ({"source": NB, "copy": "no"}, "copy must be True or False, not str"),
        ({"source": NB, "limits": 7}, "limits must be a dict, not int"),
        ({"source": NB, "limits": {"max_ops": 1e3}}, "max_ops must be an integer, not float"),
    ],
)
def test_a_bad_argument_of_a_model_is_named(arguments, message):
    with pytest.raises(TypeError, match=message):
        oarlock.Model(**arguments)


def test_numpys_scalars_serve_as_options():
    check(oarlock.Session(NB, np.int64(1), use_simd=np.True_, min_nodes_per_partition=np.int8(1)))
