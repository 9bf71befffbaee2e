"""Compares Oarlock with PaddlePaddle, along their whole depth, on the models of a corpus.

CORPUS holds cases.json, models/ and inputs/. The cases that have no recorded reference are taken.
A program that comes without weights gets them from `FILL_WEIGHTS FROM TO`. Flags after `--` go to
`oarlock run`. The exit status is 1 if any model disagrees, or if PaddlePaddle ran none.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Of a tensor's largest magnitude. Sums in another order differ by about 1e-6 in each layer.
TOLERANCE = 1e-4


def find_program(folder: Path) -> Path | None:
    found = [path for name in ("*.pdmodel", "__model__", "*.json") for path in folder.glob(name)]
    return found[0] if found else None


def match_detections(actual: NDArray[Any], expected: NDArray[Any]) -> NDArray[Any]:
    """Orders rows of [class, score, box] as expected where only a rounding of the score differs."""
    ordered = actual.copy()
    for row, wanted in enumerate(expected):
        tied = row + np.flatnonzero(np.isclose(ordered[row:, 1], ordered[row, 1], 1e-6, 0))
        nearest = min(
            map(int, tied), key=lambda other: np.abs(ordered[other] - wanted).max(), default=row
        )
        ordered[[row, nearest]] = ordered[[nearest, row]]
    return ordered


def error_of(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """The largest difference, as a share of the largest magnitude. Integers must be equal."""
    # In a model from before 2.5 a scalar has the shape [1], which PaddlePaddle 2.6 forgets.
    if actual.shape == (1,):
        expected = np.atleast_1d(expected)
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return np.inf
    if np.array_equal(actual, expected):
        return 0.0
    if expected.dtype.kind != "f":
        return np.inf
    if expected.shape[1:] == (6,):
        actual = match_detections(actual, expected)
    error = np.abs(actual.astype(np.float64) - expected).max() / np.abs(expected).max()
    return float(np.nan_to_num(error, nan=np.inf))


def run(*command: object) -> str | None:
    """Returns the end of what a failing command said."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode == 0:
        return None
    return " ".join(done.stderr.split())[-400:] or f"exit status {done.returncode}"


def record(case: dict[str, Any], program: Path, out: Path, args: argparse.Namespace) -> str | None:
    """Returns why PaddlePaddle could not run the model."""
    if "inputs" not in case:
        filled = out / "filled"
        subprocess.run([sys.executable, args.fill_weights, program.parent, filled], check=True)
        program = find_program(filled) or program
    python = args.paddle3 if program.suffix == ".json" else args.paddle2
    files = case.get("inputs", {})
    inputs = {name: str(args.corpus / "inputs" / file) for name, file in files.items()}
    return run(
        *(python, Path(__file__).with_name("record.py"), program, out),
        *("--taps", args.taps, "--inputs", json.dumps(inputs)),
        *("--lod", json.dumps(case.get("lod", {}))),
    )


def compare(out: Path, oarlock: Path, flags: list[str]) -> tuple[bool, str]:
    recorded = json.loads((out / "record.json").read_text())
    for index, port in enumerate(recorded["inputs"]):
        flags = [*flags, "--input", f"{port['name']}={out}/input_{index}.npy"]
        if port["lod"]:
            flags += ["--lod", f"{port['name']}={','.join(map(str, port['lod']))}"]
    with tempfile.TemporaryDirectory() as actual:
        if failure := run(oarlock, "run", out / "model", "--output_dir", actual, *flags):
            return False, failure
        errors = [
            (
                error_of(np.load(f"{actual}/output_{i}.npy"), np.load(out / f"expected_{i}.npy")),
                name,
            )
            for i, name in enumerate(recorded["outputs"])
        ]
    largest, where = max(errors)
    verdict = f"{len(errors)} tensors, largest error {largest:.1e} ({where})"
    wrong = [name for error, name in errors if error > TOLERANCE]
    return not wrong, f"{verdict}; wrong: {', '.join(wrong[:6])}" if wrong else verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--paddle2", required=True, help="a Python that has PaddlePaddle 2.6")
    parser.add_argument("--paddle3", required=True, help="a Python that has PaddlePaddle 3")
    parser.add_argument("--fill_weights", required=True, help="a Python script")
    parser.add_argument("--work", type=Path, required=True, help="keeps PaddlePaddle's results")
    parser.add_argument("--taps", type=int, default=40, help="inner tensors to compare in a model")
    parser.add_argument("--only", default="", help="take the cases whose names hold this")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_args(sys.argv[1:split])

    verdicts = []
    for case in json.loads((args.corpus / "cases.json").read_text()):
        name = case["name"]
        program = find_program(args.corpus / "models" / name)
        if "compare" in case or program is None or args.only not in name:
            continue
        out = args.work / f"{name}-{args.taps}"
        if not (out / "record.json").exists() and (failure := record(case, program, out, args)):
            print(f"skip {name}: PaddlePaddle fails: {failure}", flush=True)
            continue
        agrees, verdict = compare(out, args.bin / "oarlock", sys.argv[split + 1 :])
        print(f"{'ok  ' if agrees else 'FAIL'} {name}: {verdict}", flush=True)
        verdicts.append(agrees)
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
