"""The engines, and what is found out about each on a network."""

import math
import re
import signal
from dataclasses import dataclass
from typing import Any

import numpy as np

from .kit import Array

TITLES = {"oarlock": "Oarlock", "ncnn": "ncnn", "webgpu": "WebGPU", "torch": "PyTorch"}
VULKAN_PEERS = ("ncnn", "webgpu")


@dataclass(frozen=True)
class Engine:
    family: str
    precision: str  # Or "cpu", for float32 on the processor.
    form: str  # Of the files that it reads; see FORMS.
    settings: tuple[str, ...] = ("",)  # Those likely to be fastest come first.

    @property
    def name(self) -> str:
        return f"{self.family}-{self.precision}"

    @property
    def largest_error(self) -> float:
        """Rounding stays well below this, and an unrelated result gives about 1."""
        return 0.1 if self.precision == "float16" else 1e-3


WEBGPU_SETTINGS = ("replay", "", "replay channels_first")
ENGINES = [
    Engine("oarlock", "float32", "paddle"),
    Engine("oarlock", "float16", "paddle"),
    Engine("oarlock", "cpu", "paddle"),
    Engine("ncnn", "float32", "ncnn", ("", "no_winograd")),
    Engine("ncnn", "float16", "ncnn", ("", "float32_arithmetic", "no_winograd")),
    Engine("torch", "float32", "onnx-float32", ("replay channels_first", "replay", "")),
    Engine("torch", "float16", "onnx-float16", ("replay", "replay channels_first", "")),
    Engine("webgpu", "float32", "onnx-float32", WEBGPU_SETTINGS),
    Engine("webgpu", "float16", "onnx-float16", WEBGPU_SETTINGS),
]


@dataclass(frozen=True)
class Method:
    warmup: int
    repeats: int
    time_limit: float  # In seconds, for each step of one engine on one network.
    jobs: int  # How many may get ready at once.


@dataclass
class Result:
    engine: Engine
    network: str
    ms: float = math.inf
    error: float = math.inf
    failure: str = ""
    settings: str = ""
    remark: str = ""
    about: str = ""  # The engine's version and device.
    layers: Any = None  # The profile from `oarlock bench`.

    @property
    def is_right(self) -> bool:
        return not self.failure and self.error <= self.engine.largest_error

    def __str__(self) -> str:
        verdict = f"{self.ms:.3f} ms, error {self.error:.1e}{'' if self.is_right else ', wrong'}"
        parts = [self.failure or verdict, self.settings, self.remark]
        return f"{self.network}, {self.engine.name}: {'; '.join(filter(None, parts))}"


class EngineError(Exception):
    """An engine refused a network, crashed on it, or took too long."""


def error_of(output: Array, expected: Array) -> float:
    """The errors' root mean square over the values' deviation, or the share of wrong classes."""
    if output.size != expected.size or not np.isfinite(output).all():
        return math.inf
    difference = output.ravel().astype(np.float64) - expected.ravel()
    if expected.dtype.kind == "i":
        return float(np.mean(difference != 0))
    return float(np.sqrt(np.mean(np.square(difference))) / np.std(expected))


def last_words(status: int, log: str) -> str:
    """The end of a log as one line that names no local folder."""
    plain = re.sub(r"\x1b\[[0-9;]*m|(?<![\w/])/(?:[\w.+-]+/)+", "", log).strip()
    ending = signal.Signals(-status).name if status < 0 else f"status {status}"
    return " ".join([f"ended with {ending}:", *plain.rpartition("\n")[2][-200:].split()])
