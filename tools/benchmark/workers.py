"""One engine with one model, in a process of its own.

A worker reads a command from each line, and answers with a line of numbers:

    input N C H W   takes the input from the start of input.f32
    array NAME TYPE DIMS...   takes the input of that name from NAME.bin
    open            opens the model, and gives the milliseconds
    run COUNT       gives each run's milliseconds, from setting the input to having the outputs
    serve CLIENTS N C H W...   answers a request of each shape, none larger than the input, with
                    so many under way at once, and gives the milliseconds
    barriers        gives a run's barriers and its serial milliseconds (Oarlock's worker only)
    save            writes the outputs to outputs.f32, and gives their sizes
    cache FOLDER    has the next `open` use that cache_dir (Oarlock's worker only)
    peak            gives one core's FMA peak in GFLOP/s (likewise)
    read BYTES      gives the milliseconds in which one core reads so much memory (likewise)
"""

import math
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .workloads import Shape

Outputs = list[NDArray[np.float32]]
# OpenVINO reports its use to a server unless it runs in CI.
NO_TELEMETRY = {"CI": "true", "ORT_DISABLE_TELEMETRY": "1"}


class EngineError(Exception):
    """An engine refused a model, or crashed on it."""


def noise(shape: Shape) -> NDArray[np.float32]:
    values = np.random.default_rng(0).random(math.prod(shape), np.float32)
    return (2 * values - 1).reshape(shape)


def describe_failure(status: int, log: bytes) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", log.decode(errors="replace"))
    text = re.sub(r"(?<![\w/])/(?:[\w.+-]+/)+", "", text)  # The results name no local folder.
    lines = [" ".join(line.split()) for line in text.splitlines() if re.search(r"\w", line)]
    how = f"crashed with {signal.Signals(-status).name}" if status < 0 else "refused"
    return f"{how}: {lines[-1][:200]}" if lines else how


class Worker:
    """It is frozen between commands, so that an engine's spinning threads disturb no other."""

    def __init__(self, command: list[str], threads: int, shape: Shape = ()) -> None:
        """`shape` is the largest that the command `input` will ask for."""
        self._temporary = tempfile.TemporaryDirectory(prefix="oarlock-benchmark-")
        self._folder = Path(self._temporary.name)
        noise(shape).tofile(self._folder / "input.f32")
        cores = sorted(os.sched_getaffinity(0))[:threads]
        settings = {"OMP_NUM_THREADS": str(threads), "INPUT_SHAPE": " ".join(map(str, shape))}
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [*command, str(threads)],
                cwd=self._folder,
                env=os.environ | NO_TELEMETRY | settings,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                preexec_fn=lambda: os.sched_setaffinity(0, cores),
            )
        self._proc = Path("/proc", str(self._process.pid))

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._temporary.cleanup()

    def ask(self, *words: str | int, freeze: bool = True) -> list[float]:
        assert self._process.stdin and self._process.stdout
        self._process.send_signal(signal.SIGCONT)
        try:
            self._process.stdin.write(" ".join(map(str, words)).encode() + b"\n")
            answer = self._process.stdout.readline()
        except BrokenPipeError:
            answer = b""
        if not answer.endswith(b"\n"):
            status = self._process.wait()
            raise EngineError(describe_failure(status, (self._folder / "log").read_bytes()))
        if freeze:
            self._process.send_signal(signal.SIGSTOP)
        return [float(word) for word in answer.split()]

    def give(self, inputs: dict[str, NDArray[Any]]) -> None:
        for name, array in inputs.items():
            array.tofile(self._folder / f"{name}.bin")
            self.ask("array", name, array.dtype.name, *array.shape)

    def outputs(self) -> Outputs:
        ends = np.cumsum(self.ask("save"), dtype=int)
        return list(np.split(np.fromfile(self._folder / "outputs.f32", np.float32), ends[:-1]))

    def reset_peak_memory(self) -> None:
        (self._proc / "clear_refs").write_text("5")

    def peak_mb(self) -> float:
        fields = (self._proc / "status").read_text().split()
        return int(fields[fields.index("VmHWM:") + 1]) / 1024

    def idle_cpu_share(self) -> float:
        """The share of one core that the worker uses in the half second after a run."""
        self.ask("run", 1, freeze=False)
        before = self._cpu_seconds()
        time.sleep(0.5)
        return (self._cpu_seconds() - before) / 0.5

    def _cpu_seconds(self) -> float:
        files = self._proc.glob("task/*/schedstat")
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9
