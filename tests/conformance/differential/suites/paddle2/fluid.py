"""Ops whose meaning has changed since PaddlePaddle 1.8.5, which writes and runs these models.

That release needs Python 3.7. OARLOCK_PADDLE1_PYTHON names an interpreter that has it. Otherwise it
is installed under build-python/fluid, with the Python that the suite `converter` uses.
"""

import os
import pickle
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from differential.case import Array, Case, Recipe, Run
from differential.suites.paddle2.converter import INSTALLS, PYTHON, RUNNER
from differential.values import f32, i32, i64, integers, reals

Job = tuple[str, dict[str, Array], dict[str, Any], str]

# Paddle's own list has a version of OpenCV that needs a display.
PACKAGES = """numpy<1.20 protobuf<3.21 opencv-python-headless<4.3 astor decorator funcsigs
gast==0.3.3 graphviz nltk objgraph pillow prettytable pyyaml rarfile requests scipy six"""


def interpreter() -> str:
    if given := os.environ.get("OARLOCK_PADDLE1_PYTHON"):
        return given
    folder = INSTALLS.with_name("fluid")
    if not folder.exists():
        subprocess.run([PYTHON, "-m", "venv", str(folder)], check=True)
        pip = [str(folder / "bin/pip"), "install", "--quiet", "--only-binary=:all:"]
        subprocess.run([*pip, *PACKAGES.split()], check=True)
        subprocess.run([*pip, "--no-deps", "paddlepaddle==1.8.5"], check=True)
    return str(folder / "bin/python")


def jobs() -> Iterator[Job]:
    yield "flip", {"X": reals(2, 3)}, {"dims": [1]}, "Out"
    yield "roll", {"X": reals(2, 3)}, {"dims": [0], "shifts": [1]}, "Out"
    signs = {"X": i64([7, -7, 7, -7, 6, -6]), "Y": i64([2, 2, -2, -2, 3, 3])}
    yield "elementwise_floordiv", signs, {}, "Out"
    yield "elementwise_mod", signs, {}, "Out"
    yield "elementwise_mod", {name: f32(x) * f32(0.7) for name, x in signs.items()}, {}, "Out"
    for alpha in (0.5, 1.5):
        yield "leaky_relu", {"X": reals(6)}, {"alpha": alpha}, "Out"
    yield "hard_shrink", {"X": reals(12)}, {"threshold": -1.0}, "Out"
    yield "dot", {"X": reals(2, 3), "Y": reals(2, 3)}, {}, "Out"
    yield "reduce_sum", {"X": integers(2, 3, dtype="int32")}, {"dim": [1]}, "Out"
    yield "mean", {"X": reals(2, 3)}, {}, "Out"
    bounds = {"Start": reals(1, dtype="float64"), "Stop": reals(1, dtype="float64")}
    yield "linspace", bounds | {"Num": i32([4])}, {}, "Out"
    average = {"pooling_type": "avg", "exclusive": False, "ksize": [3, 2], "strides": [2, 3]}
    yield "pool2d", {"X": reals(1, 2, 6, 4)}, average | {"ceil_mode": True}, "Out"
    yield "pool2d", {"X": reals(1, 2, 6, 4)}, average | {"paddings": [0, 2, 0, 1]}, "Out"
    pooled = {"X": reals(1, 1, 2, 2), "Indices": i32([[[[0, 3], [9, 14]]]])}
    yield "unpool", pooled, {"unpooling_type": "max", "ksize": [2, 2], "strides": [2, 2]}, "Out"


def cases() -> Iterator[Recipe]:
    listed = list(jobs())
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "jobs"), Path(folder, "results")
        asked.write_bytes(pickle.dumps(listed, protocol=4))
        subprocess.run(
            [interpreter(), RUNNER.with_name("run_fluid.py"), asked, answered], check=True
        )
        results = pickle.loads(answered.read_bytes())
    for (op_type, inputs, attrs, _), (program, output) in zip(listed, results, strict=True):
        yield Recipe(f"{op_type} {attrs}", partial(Case, program, b"", [Run(inputs, [output])]))
