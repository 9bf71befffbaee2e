"""Models and sessions in other processes."""

import copy
import multiprocessing
import pickle
import shutil
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from test_package import (
    EXPECTED,
    NB,
    PROGRAM,
    SAMPLE,
    WEIGHTS,
    accumulator,
    check,
    one_op_model,
)

import oarlock


def pickled(value, protocol=None):
    return pickle.loads(pickle.dumps(value, protocol))


class Named(oarlock.Session):
    def __init__(self, name):
        super().__init__(NB)
        self.name = name


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize(
    "arguments", [[NB], [PROGRAM], [PROGRAM.read_bytes(), WEIGHTS.read_bytes()]]
)
def test_a_model_arrives_whole(arguments, protocol):
    model = oarlock.Model(*arguments)
    weights = {name: weight.tobytes() for name, weight in model.weights.items()}
    twin = pickled(model, protocol)
    for name in ("format", "producer", "inputs", "outputs", "blocks"):
        assert getattr(twin, name) == getattr(model, name)
    assert {name: weight.tobytes() for name, weight in twin.weights.items()} == weights
    check(oarlock.Session(twin))


def test_a_model_keeps_its_limits_and_its_lack_of_weights():
    with pytest.raises(oarlock.LimitError, match="max_arena_bytes"):
        check(oarlock.Session(pickled(oarlock.Model(NB, limits={"max_arena_bytes": 1000}))))
    assert not pickled(oarlock.Model(PROGRAM.read_bytes())).has_weights


def test_the_file_may_be_gone_or_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(NB, "model.nb")
    session = oarlock.Session("model.nb")
    (tmp_path / "model.nb").unlink()
    data = pickle.dumps(session)
    (tmp_path / "model.nb").write_bytes(b"something else")
    check(pickle.loads(data))


def test_weights_that_were_overwritten_are_never_sent(tmp_path):
    path, old = tmp_path / "digits.nb", NB.read_bytes()
    path.write_bytes(old)
    time.sleep(0.05)  # A file that was written a moment ago is read whole.
    lazy, copied = oarlock.Model(path), oarlock.Model(path, copy=True)
    path.write_bytes(old[:16384] + bytes(len(old) - 16384))
    check(oarlock.Session(pickled(copied)))
    with pytest.raises(oarlock.FileError, match="has changed"):
        pickle.dumps(lazy)


def test_a_damaged_or_foreign_pickle_is_refused():
    version, snapshot, members = oarlock.Model(NB).__getstate__()
    model = oarlock.Model.__new__(oarlock.Model)
    with pytest.raises(oarlock.UnsupportedError, match="pickled by Oarlock 0.0.1"):
        model.__setstate__(("0.0.1", snapshot, members))
    for size in (0, 7, 40, 5000, len(snapshot) - 1):
        with pytest.raises(oarlock.InvalidModelError):
            model.__setstate__((version, snapshot[:size], members))


def test_options_travel():
    def delegates(session):
        return {step.delegate for step in session.profile(SAMPLE, repeats=1)}

    assert "simd" in delegates(pickled(oarlock.Session(NB)))
    assert delegates(pickled(oarlock.Session(NB, use_simd=False).clone())) == {"reference"}
    assert pickled(oarlock.Session(NB, 0)).num_threads == oarlock.Session(NB, 0).num_threads


@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy])
def test_state_travels_and_then_goes_its_own_way(duplicate):
    def add(session, x):
        return session.run({"x": [x]})[0].item()

    session = oarlock.Session(accumulator())
    assert add(duplicate(session), 1) == 11
    assert add(session, 5) == 15
    twin = duplicate(duplicate(session))
    assert (add(twin, 1), add(session, 2), add(twin, 1)) == (16, 17, 17)
    twin.reset_state()
    assert add(duplicate(twin), 0) == 10


def test_random_numbers_go_on_where_they_were():
    def draw(session):
        return session.run(np.full(200, 0.5, np.float32))[0].tolist()

    session = oarlock.Session(one_op_model(b"bernoulli", 5), seed=7)
    first = draw(session)
    twin = pickled(session)
    assert draw(twin) == draw(session) != first
    twin.reset_state()
    assert draw(twin) == first


def test_sessions_of_one_model_share_it_in_a_pickle():
    model = oarlock.Model(NB)
    first, second = pickled([oarlock.Session(model), oarlock.Session(model)])
    assert first.model is second.model


def test_a_subclass_keeps_its_members():
    twin = pickled(Named("digits"))
    assert (type(twin), twin.name, twin.clone().name) == (Named, "digits", "digits")
    check(twin)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_pool_of_processes_runs_a_session(method):
    session = oarlock.Session(NB, num_threads=2)
    check(session)
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        for (scores,) in pool.map(session.run, [SAMPLE] * 3):
            np.testing.assert_allclose(scores, EXPECTED, atol=1e-5)
        with pytest.raises(oarlock.InvalidInputError, match="rank 4"):
            pool.submit(session.run, SAMPLE[0]).result()
