"""Hands models to a release of PaddlePaddle from before 2.6, in a Python of its own.

A job is a dictionary of plain values:

- `variables`: the arguments of Block.create_var() for each variable.
- `ops`: each op's `type`, `inputs`, `outputs` and `attrs`, and in `defaults` the names of the
  attributes that a release may lack, since they have their default values.
- `weights`: a combined weights file, or nothing.
- `feed`: each input's array and LoD, by its name.
- `fetch`: the names of the outputs.
"""

import os
import pickle
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from differential.case import Array, Sequences, Tensor
from differential.suites.paddle2.converter import INSTALLS, PYTHON, RUNNER

Job = dict[str, Any]
Result = tuple[bytes, list[Tensor]]  # The model as the release wrote it, and its outputs.

# Paddle's own list has a version of OpenCV that needs a display.
PACKAGES = """numpy<1.20 protobuf<3.21 opencv-python-headless<4.3 astor decorator funcsigs
gast==0.3.3 graphviz nltk objgraph pillow prettytable pyyaml rarfile requests scipy six"""


def paddle1_python() -> str:
    """OARLOCK_PADDLE1_PYTHON, or else an installation of 1.8.5 under build-python/fluid."""
    if given := os.environ.get("OARLOCK_PADDLE1_PYTHON"):
        return given
    folder = INSTALLS.with_name("fluid")
    if not folder.exists():
        subprocess.run([PYTHON, "-m", "venv", str(folder)], check=True)
        pip = [str(folder / "bin/pip"), "install", "--quiet", "--only-binary=:all:"]
        subprocess.run([*pip, *PACKAGES.split()], check=True)
        subprocess.run([*pip, "--no-deps", "paddlepaddle==1.8.5"], check=True)
    return str(folder / "bin/python")


def _tensor(array: Array, lod: list[list[int]]) -> Tensor:
    return Sequences(array, lod[-1]) if lod and array.shape[:1] == (lod[-1][-1],) else array


def run(python: str, jobs: list[Job]) -> tuple[str, list[Result | None]]:
    """Gives the release's name, and a result for each job that it can run."""
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "jobs"), Path(folder, "results")
        asked.write_bytes(pickle.dumps(jobs, protocol=4))
        command = [python, RUNNER.with_name("run_old_release.py"), asked, answered]
        subprocess.run(command, check=True)
        release, answers = pickle.loads(answered.read_bytes())
    return release, [a and (a[0], [_tensor(*output) for output in a[1]]) for a in answers]
