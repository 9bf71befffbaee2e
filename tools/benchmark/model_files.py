"""Each model in the form that an engine reads, made once and kept in the cache."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .workers import NO_TELEMETRY, EngineError, describe_failure, noise
from .workloads import INT8_TWINS, Shape

# The environment whose tool makes the form, and the file's name.
CONVERSIONS = {
    "onnx": ("peers", "model.onnx"),
    "onnx_int8": ("peers", "model.onnx"),
    "json": ("peers", "model.json"),
    "x86": ("lite", "model.nb"),
    "arm": ("lite", "model.nb"),
}


@dataclass(frozen=True)
class ModelFiles:
    corpus: Path
    cache: Path
    fill_weights: Path
    oarlock: Path = Path("oarlock")  # The program, for the form "quantized".

    def python(self, environment: str) -> Path:
        # The set-up script writes this file last.
        if not (self.cache / environment / "requirements.txt").exists():
            raise EngineError(f"the environment '{environment}' is not installed")
        return self.cache / environment / "bin" / "python"

    def get(self, model: str, form: str, shape: Shape) -> Path:
        """For the form "pb" it is the two files' shared prefix."""
        if form == "pb":
            return self._protobuf(model)
        if form == "int8":
            return self.corpus / "models" / INT8_TWINS[model]
        if form == "published":
            return self.corpus / "models" / model
        if form == "quantized":
            return self._quantized(model, shape)
        if form == "ncnn":
            return self._ncnn(model, shape)
        environment, name = CONVERSIONS[form]
        folder = self.cache / "models" / model / form
        if not (folder / name).exists():
            print(f"{model}: converting to {form}", file=sys.stderr)
            script = Path(__file__).with_name("convert.py")
            command = [self.python(environment), script, form, self._protobuf(model), folder / name]
            fill(folder, [*map(str, command), ",".join(map(str, shape))])
        return folder / name

    def _ncnn(self, model: str, shape: Shape) -> Path:
        folder = self.cache / "models" / model / "ncnn"
        if not (folder / "ncnn.bin").exists():
            (pnnx,) = self.python("ncnn").parents[1].glob("lib/*/site-packages/pnnx/pnnx")
            source = self.get(model, "onnx", shape)
            print(f"{model}: converting to ncnn", file=sys.stderr)
            command = [self.python("peers"), "-m", "benchmark.ncnn_convert", source, pnnx, folder]
            fill(folder, [*map(str, command)])
        return folder

    def _quantized(self, model: str, shape: Shape) -> Path:
        """All its layers are quantised, for inputs like the benchmark's."""
        folder = self.cache / "models" / model / "quantized"
        if not folder.exists():
            print(f"{model}: quantising", file=sys.stderr)
            with tempfile.TemporaryDirectory() as samples:
                np.save(Path(samples, "noise.npy"), noise(shape))
                command = [
                    self.oarlock,
                    "quantize",
                    self._protobuf(model),
                    "--calibration",
                    samples,
                ]
                command += ["--output", folder / "inference", "--max_error", "none"]
                fill(folder, [*map(str, command)])
        return folder / "inference"

    def _protobuf(self, model: str) -> Path:
        folder = self.corpus / "models" / model
        if model.startswith("graph-"):
            source, folder = folder, self.cache / "models" / model / "pb"
            if not folder.exists():
                fill(folder, [sys.executable, str(self.fill_weights), str(source), str(folder)])
        return folder / "inference"


def fill(folder: Path, command: list[str]) -> None:
    """Runs a command that writes to `folder`, and keeps nothing of a failed attempt."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        subprocess.run(
            command,
            check=True,
            env=os.environ | NO_TELEMETRY,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except BaseException as error:
        shutil.rmtree(folder)
        if isinstance(error, subprocess.CalledProcessError):
            why = describe_failure(error.returncode, error.output)
            raise EngineError(f"conversion {why}") from error
        raise
