"""Converts models with `oarlock convert`, runs the results, and compares their outputs.

Oarlock runs every conversion. Each outside engine runs too if its Python is given.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from cases import Array, Case, corpus_cases, recorded_cases

FORMS = {
    "pb": ("model", ["--to", "pb"]),
    "pb-sized": ("model", ["--to", "pb", "--input_shape"]),
    "nb-arm": ("model.nb", ["--to", "nb", "--target", "arm"]),
    "nb-x86": ("model.nb", ["--to", "nb", "--target", "x86"]),
}
# ONNX Runtime alone insists on the declared dimensions.
ENGINE_FORMS = {"paddle": "pb", "onednn": "pb", "onnx": "pb-sized", "lite": "nb-x86"}
UNSUPPORTED = 3


def call(*command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)


def run_oarlock(oarlock: Path, model: Path, case: Case) -> list[Array] | str:
    """The outputs, or the error."""
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--output_dir", scratch]
        for index, (name, array) in enumerate(case.inputs.items()):
            np.save(f"{scratch}/input_{index}.npy", array)
            flags += ["--input", f"{name}={scratch}/input_{index}.npy"]
        for name, lod in case.lods.items():
            flags += ["--lod", f"{name}={','.join(map(str, lod))}"]
        done = call(oarlock, "run", model, *flags)
        count = len(list(Path(scratch).glob("output_*.npy")))
        outputs = [np.load(f"{scratch}/output_{index}.npy") for index in range(count)]
        return done.stderr.strip() if done.returncode else outputs


def difference(got: Array, want: Array, case: Case) -> str:
    if got.shape != want.shape:
        return f"the shape is {got.shape}, not {want.shape}"
    got, want = got.astype(np.float64), want.astype(np.float64)
    if case.detects and got.ndim > 0:
        got, want = np.sort(got, axis=0), np.sort(want, axis=0)
    if case.quantised:  # One rounding that falls the other way spreads.
        error = np.abs(got - want).sum() / np.abs(want).sum()
        return "" if error <= 0.1 else f"the relative L1 error is {error:.3f}"
    allowed = max(case.atol, 1e-3 * np.abs(want[np.isfinite(want)]).max(initial=1e-3))
    if np.allclose(got, want, rtol=0, atol=allowed, equal_nan=True):
        return ""
    with np.errstate(invalid="ignore"):
        return f"the largest error is {np.abs(got - want).max():.3g}, above {allowed:.3g}"


def fault(outputs: list[Array] | str, case: Case) -> str:
    if isinstance(outputs, str):
        return outputs
    if len(outputs) != len(case.expected):
        return f"there are {len(outputs)} outputs, not {len(case.expected)}"
    faults = (difference(got, case.expected[i], case) for i, got in enumerate(outputs))
    return next(filter(None, faults), "")


class Report:
    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = {}

    def add(self, check: str, case: Case, problem: str, kind: str = "FAILED") -> None:
        self.counts.setdefault(check, Counter())[kind if problem else "passed"] += 1
        if problem:
            print(f"{kind}: {check}: {case.name}: {problem[:400]}", flush=True)


def convert(oarlock: Path, case: Case, forms: list[str], folder: Path, report: Report) -> None:
    """Leaves each conversion that succeeds, with its inputs, in a folder named after its form."""
    original = run_oarlock(oarlock, case.model, case)
    if isinstance(original, str):
        report.add("original", case, original)
        return
    case.expected = dict(enumerate(original)) | case.expected
    for form in forms:
        file, flags = FORMS[form]
        if form == "pb-sized":
            ports = json.loads(call(oarlock, "inspect", case.model, "--json").stdout)["inputs"]
            shapes = (",".join(map(str, case.inputs[port["name"]].shape)) for port in ports)
            flags = [*flags, ":".join(shapes)]
        model = folder / form / file
        model.parent.mkdir(parents=True)
        done = call(oarlock, "convert", case.model, *flags, "--output", model)
        if done.returncode:
            kind = "refused" if done.returncode == UNSUPPORTED else "FAILED"
            report.add(f"{form} in oarlock", case, done.stderr.strip() or "it crashed", kind)
            continue
        report.add(f"{form} in oarlock", case, fault(run_oarlock(oarlock, model, case), case))
        arrays: dict[str, Any] = {f"lod of {name}": lod for name, lod in case.lods.items()}
        np.savez(model.parent / "inputs.npz", allow_pickle=False, **(arrays | case.inputs))


def engine_outputs(folder: Path) -> list[Array] | str:
    if (folder / "outputs.npz").exists():
        outputs = list(np.load(folder / "outputs.npz").values())
        (folder / "outputs.npz").unlink()
        return outputs
    lines = (folder / "log.txt").read_text(errors="replace").splitlines()
    errors = [line.strip() for line in lines if re.search(r"Error:|ERROR|^\[F|Oops", line)]
    return " ".join(dict.fromkeys(errors[:1] + errors[-1:])) or "it crashed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a corpus with cases.json, or recorded packs")
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--only", default="", help="a pattern for the cases' names")
    parser.add_argument("--paddle", metavar="PYTHON", help="with paddlepaddle 2.6")
    parser.add_argument("--onednn", metavar="PYTHON", help="the same, in its default configuration")
    parser.add_argument("--lite", metavar="PYTHON", help="with paddlelite 2.14")
    parser.add_argument("--onnx", metavar="PYTHON", help="with paddle2onnx 1.x and onnxruntime")
    args = parser.parse_args()
    report = Report()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        is_corpus = (args.folder / "cases.json").exists()
        found = corpus_cases(args.folder) if is_corpus else recorded_cases(args.folder, scratch)
        cases = [case for case in found if re.search(args.only, case.name)]
        forms = [form for form in FORMS if args.onnx or form != "pb-sized"]
        for index, case in enumerate(cases):
            convert(args.bin / "oarlock", case, forms, scratch / str(index), report)
        for engine, form in ENGINE_FORMS.items():
            if not (python := getattr(args, engine)):
                continue
            jobs = {scratch / str(index) / form: case for index, case in enumerate(cases)}
            jobs = {path: case for path, case in jobs.items() if (path / "inputs.npz").exists()}
            subprocess.run(
                [python, Path(__file__).with_name("engine.py"), engine, *jobs], check=True
            )
            for path, case in jobs.items():
                report.add(f"{form} in {engine}", case, fault(engine_outputs(path), case))
    for check, counts in report.counts.items():
        print(f"{check}: " + ", ".join(f"{count} {kind}" for kind, count in counts.items()))
    return int(not cases or any(counts["FAILED"] for counts in report.counts.values()))


if __name__ == "__main__":
    sys.exit(main())
