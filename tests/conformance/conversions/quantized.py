"""Quantises trained models of each format, and runs the files in PaddlePaddle and Paddle-Lite.

An engine's result is held against the corpus's recorded result of the float model, on the input
that calibrated it. Engines round ties apart, so two of them agree no better than that.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

MAX_ERROR = 0.05
# Protobuf with a transposed convolution, with an LSTM and with products, .nb of two ages.
MODELS = [
    "ppocrv3-det-ch-pb",
    "ppocrv2-rec-en-lstm-pb",
    "pplcnet-small-cls-pb",
    "ppocr-cls-v214",
    "demo-facekeypoints-nb0",
]


def call(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout


def prepare(args, name, case, folder):
    """Leaves the files for each engine in a folder of its name, and returns the report."""
    inputs = {port: np.load(args.corpus / "inputs" / file) for port, file in case["inputs"].items()}
    (folder / "samples").mkdir(parents=True)
    np.savez(folder / "samples/inputs.npz", **inputs)
    for engine in ("paddle", "onednn", "lite"):
        shutil.copytree(folder / "samples", folder / engine)
    oarlock, prefix = args.bin / "oarlock", folder / "paddle/model"
    source = [args.corpus / "models" / name, "--calibration", folder / "samples"]
    report = call(oarlock, "quantize", *source, "--output", prefix, "--json")
    shutil.copytree(folder / "paddle", folder / "onednn", dirs_exist_ok=True)
    lite = folder / "lite" / "model.nb"
    call(oarlock, "convert", prefix, "--to", "nb", "--target", "x86", "--output", lite)
    return json.loads(report)


def error_of(folder, expected):
    if not (folder / "outputs.npz").exists():
        print((folder / "log.txt").read_text(errors="replace")[-1000:])
        return np.inf
    actual = np.load(folder / "outputs.npz")["arr_0"]
    return np.linalg.norm(actual.ravel() - expected.ravel()) / np.linalg.norm(expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--paddle", required=True, help="a Python with PaddlePaddle 2.6")
    parser.add_argument("--lite", required=True, help="a Python with Paddle-Lite 2.14")
    args = parser.parse_args()
    cases = {case["name"]: case for case in json.loads((args.corpus / "cases.json").read_text())}
    engines = {"paddle": args.paddle, "onednn": args.paddle, "lite": args.lite}
    passed = True
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        reports = {name: prepare(args, name, cases[name], work / name) for name in MODELS}
        for engine, python in engines.items():
            folders = [work / name / engine for name in MODELS]
            call(python, Path(__file__).with_name("engine.py"), engine, *folders)
        for name, report in reports.items():
            expected = np.load(args.corpus / "expected" / name / "output_0.npy")
            errors = {engine: error_of(work / name / engine, expected) for engine in engines}
            ok = report["int8_share"] > 0 and all(error <= MAX_ERROR for error in errors.values())
            passed &= ok
            listed = ", ".join(f"{engine} {error:.4f}" for engine, error in errors.items())
            own = f"{report['int8_share']:.0%} in int8, oarlock {report['error']:.4f}"
            print(f"{'ok  ' if ok else 'FAIL'} {name}: {own}, {listed}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
