"""The programs that the package installs."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import oarlock

DIGITS = Path(__file__).parents[2] / "models/digits"
SCRIPTS = Path(sysconfig.get_path("scripts"))
RUN = [SCRIPTS / "oarlock", "run", DIGITS / "digits.nb", "--input", DIGITS / "sample.npy"]


def call(*command, **options):
    return subprocess.run(command, capture_output=True, timeout=60, check=False, **options)


def test_the_version_is_the_packages():
    done = call(SCRIPTS / "oarlock", "--version")
    assert (done.returncode, done.stdout.decode()) == (0, f"oarlock {oarlock.__version__}\n")


def test_model_inspect_is_oarlock_inspect():
    done = call(SCRIPTS / "model-inspect", DIGITS / "digits.nb")
    assert done.returncode == 0 and b"conv2d" in done.stdout
    assert done.stdout == call(SCRIPTS / "oarlock", "inspect", DIGITS / "digits.nb").stdout


def test_a_failure_gives_its_status_and_no_traceback(tmp_path):
    done = call(SCRIPTS / "model-inspect", tmp_path / "missing.nb")
    assert done.returncode == 2
    assert done.stderr.startswith(b"error: ") and b"Traceback" not in done.stderr


def test_a_path_need_not_be_utf8(tmp_path):
    path = os.fsencode(tmp_path) + b"/\xff.nb"
    shutil.copy(DIGITS / "digits.nb", path)
    assert call(SCRIPTS / "model-inspect", path).returncode == 0


def test_numpy_is_not_imported():
    done = call(sys.executable, "-X", "importtime", *RUN)
    assert done.returncode == 0 and b"_oarlock_programs" in done.stderr
    assert b"numpy" not in done.stderr


def test_a_closed_pipe_ends_it_in_silence():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(RUN, stdout=writer, stderr=subprocess.PIPE, timeout=60, check=False)
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE and b"rror" not in done.stderr


def test_ctrl_c_ends_it():
    command = [SCRIPTS / "oarlock", "bench", *RUN[2:], "--repeats", "1000000"]
    # A shell has its background jobs ignore the signal.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        maps = Path(f"/proc/{process.pid}/maps")
        try:
            while process.poll() is None and "oarlock/_native" not in maps.read_text():
                time.sleep(0.01)
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=5) == -signal.SIGINT
        finally:
            process.kill()
