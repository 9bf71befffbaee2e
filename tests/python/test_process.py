"""Oarlock as a guest in a Python process: signals, forks and the exit."""

import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from test_package import NB, check, one_op_model

import oarlock

# `busy()` starts a daemon thread that is nearly always inside a run of `session`.
PRELUDE = """
import os, signal, sys, threading, time
import numpy as np, oarlock
from test_package import NB, SAMPLE, check
from test_process import LARGE, slow_session, works
signal.alarm(120)
session = oarlock.Session(oarlock.Model(NB), num_threads=4)

def busy(work=lambda batch=SAMPLE.repeat(32, axis=0): session.run({"image": batch})):
    def repeat():
        while True:
            work()
    threading.Thread(target=repeat, daemon=True).start()
    time.sleep(0.1)

def in_child(work):
    if os.fork() == 0:
        signal.alarm(60)
        work()
        sys.exit(0)
    assert os.wait()[1] == 0
"""

# Its square takes the reference kernel half a minute or more.
LARGE = {"x": np.zeros((6000, 6000), np.float32)}


def slow_session(**options):
    return oarlock.Session(one_op_model(b"matmul_v2", 5, ["X", "Y"]), use_simd=False, **options)


def works(session):
    return session.run({"x": [[1, 2], [3, 4]]})[0].tolist() == [[7, 10], [15, 22]]


def run_script(script):
    """It must succeed in silence."""
    result = subprocess.run(
        [sys.executable, "-B", "-W", "ignore", "-c", PRELUDE + textwrap.dedent(script)],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_time_limit():
    session = slow_session(time_limit_ms=300)
    with pytest.raises(oarlock.CancelledError, match="time_limit_ms"):
        session.run(LARGE)
    assert works(session)


def test_cancel_from_another_thread():
    session, done = slow_session(), threading.Event()

    def keep_cancelling():
        while not done.wait(0.01):
            session.cancel()

    canceller = threading.Thread(target=keep_cancelling)
    canceller.start()
    try:
        with pytest.raises(oarlock.CancelledError, match="cancelled"):
            session.run(LARGE)
    finally:
        done.set()
        canceller.join()
    assert works(session)


@pytest.mark.parametrize("is_waiting_for_its_turn", [False, True])
def test_ctrl_c(is_waiting_for_its_turn):
    run_script(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(20)
        slow = slow_session()
        if {is_waiting_for_its_turn}:
            busy(lambda: slow.run(LARGE))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            slow.run(LARGE)
            sys.exit("the run ended")
        except KeyboardInterrupt:
            assert {is_waiting_for_its_turn} or works(slow)
    """)


def test_a_handler_that_returns_lets_the_run_go_on():
    run_script("""
        slow, calls = slow_session(), []

        def handle(*_):
            try:
                works(slow)
            except oarlock.InvalidInputError:
                calls.append(1)
            if len(calls) == 3:
                slow.cancel()
            else:
                threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGUSR1)).start()

        signal.signal(signal.SIGUSR1, handle)
        handle()
        try:
            slow.run(LARGE)
        except oarlock.CancelledError:
            pass
        assert len(calls) == 3
    """)


@pytest.mark.parametrize(
    "work",
    [
        "",
        "lambda slow=slow_session(): slow.run(LARGE)",
        "lambda: oarlock.Session(oarlock.Model(NB))",
        "lambda: time.sleep(100)",
    ],
    ids=["short runs", "a long run", "loading", "idle"],
)
def test_exit_with_daemon_threads(work):
    run_script(f"busy({work}); busy({work})")


@pytest.mark.parametrize("before", ["time.sleep(0.1)", "busy()"])
def test_fork(before):
    run_script(f"""
        check(session)
        {before}
        in_child(lambda: None)
        in_child(lambda: globals().pop("session"))
        for _ in range(3):
            in_child(lambda: (check(session), check(session.clone())))
        check(session)
    """)


def test_threads_are_capped_and_memory_is_returned():
    run_script("""
        from test_package import one_op_model

        def resident_bytes():
            with open("/proc/self/statm") as statm:
                return int(statm.read().split()[1]) * os.sysconf("SC_PAGESIZE")

        # The session holds the output alone, since it reads the input in place.
        relu = oarlock.Session(one_op_model(b"relu", 5))
        relu.run({"x": np.ones(20_000_000, np.float32)})
        before = resident_bytes()
        relu.shrink()
        assert before - resident_bytes() > 70_000_000
        assert relu.run({"x": [-1, 2]})[0].tolist() == [0, 2]

        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        assert [oarlock.Session(session.model, n).num_threads for n in (0, 10)] == [1, 1]
    """)


@pytest.mark.parametrize("change", ["overwrite", "truncate"])
def test_a_changed_file_gives_the_old_answers_or_an_error(tmp_path, change):
    path, old = tmp_path / "digits.nb", NB.read_bytes()
    path.write_bytes(old)
    time.sleep(0.05)  # A file that was written a moment ago is read whole.
    model, copied = oarlock.Model(path), oarlock.Model(path, copy=True)
    unread = oarlock.Model(path)  # The sessions of one model share the weights that any has read.
    warm, cold = oarlock.Session(model), oarlock.Session(unread)
    check(warm)
    path.write_bytes(old[:16384] + bytes(len(old) - 16384) if change == "overwrite" else b"")
    check(warm)
    check(oarlock.Session(model))
    check(oarlock.Session(copied))
    for use in (lambda: check(cold), lambda: check(oarlock.Session(unread)), lambda: model.weights):
        with pytest.raises(oarlock.FileError, match="has changed"):
            use()


def test_bad_options():
    with pytest.raises(oarlock.InvalidInputError, match="time_limit_ms"):
        oarlock.Session(oarlock.Model(NB), time_limit_ms=-1)
