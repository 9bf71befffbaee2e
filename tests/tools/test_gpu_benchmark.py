"""The GPU benchmark counts right results and nothing else. tools/dev/lint.sh runs these tests."""

import lzma
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))

from benchmark.gpu import report  # noqa: E402
from benchmark.gpu.engines import ENGINES, Method, Result, error_of  # noqa: E402
from benchmark.gpu.kit import Kit, Network  # noqa: E402
from benchmark.gpu.oarlock_runs import Oarlock  # noqa: E402

NAMED = {engine.name: engine for engine in ENGINES}


def test_an_error_is_relative_to_the_deviation():
    expected = np.array([98, 102], np.float32)
    assert error_of(expected + 1, expected) == 0.5
    assert error_of(np.array([98, np.nan]), expected) == np.inf
    assert error_of(expected[:1], expected) == np.inf
    assert error_of(np.array([1, 2, 3, 9]), np.array([1, 2, 3, 4])) == 0.25


def test_the_ratio_is_to_the_faster_vulkan_peer_that_is_right():
    def ratio(ncnn_error):
        times = {"oarlock-float32": 4, "oarlock-cpu": 1, "torch-float32": 1, "webgpu-float32": 8}
        row = [Result(NAMED[name], "net", ms, 0) for name, ms in times.items()]
        return report.ratio([*row, Result(NAMED["ncnn-float32"], "net", 2, ncnn_error)])

    assert ratio(0) == 2
    assert ratio(0.01) == 0.5


@pytest.mark.parametrize(
    ("script", "failure"),
    [
        ("echo 'oarlock: warning: the model runs on the CPU' >&2", "runs on the CPU"),
        ("kill -KILL $$", "SIGKILL"),
        ("exec sleep 60", "took more than"),
    ],
)
def test_a_program_that_falls_back_dies_or_hangs_fails(tmp_path, script, failure):
    program = tmp_path / "oarlock"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    method = Method(0, 1, time_limit=0.1 if "sleep" in script else 60, jobs=1)
    pair = (NAMED["oarlock-float32"], Network("net", (1,), tmp_path))
    (result,) = Oarlock(program, [], method, with_layers=False).measure([pair])
    assert failure in result.failure
    assert not result.is_right


def test_only_what_changed_is_unpacked_again(tmp_path):
    packed = tmp_path / "networks" / "net" / "ncnn.bin.xz"
    packed.parent.mkdir(parents=True)
    (tmp_path / "networks.json").write_text('{"net": [1, 3, 2, 2]}')
    kit, plain = Kit(tmp_path, tmp_path / "work"), tmp_path / "work" / "net" / "ncnn.bin"
    for contents, found in [(b"old", b"old"), (b"old", b"kept"), (b"new", b"new")]:
        packed.write_bytes(lzma.compress(contents))
        kit.unpack(kit.networks, ["ncnn"], wheels=False)
        assert plain.read_bytes() == found
        plain.write_bytes(b"kept")
