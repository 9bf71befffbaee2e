"""Holds Oarlock to PaddlePaddle along the depth of each model, and to the publishers' results.

Flags after `--` go to `oarlock run`. The status is 1 if a model disagrees or is not built.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import publishers
from .catalogue import MODELS, Array, Folder, Model, named
from .compare import allowance, decision_error, error_of, outputs_error
from .taps import Decision


class RunError(Exception):
    pass


@dataclass(frozen=True)
class Finding:
    label: str
    error: float
    allowed: float

    def __str__(self) -> str:
        return f"{self.label} {self.error:.1e} of {self.allowed:.1e}"


@contextmanager
def outputs_of(command: list[str]) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory(prefix="oarlock-zoo-") as folder:
        done = subprocess.run([*command, "--output_dir", folder], capture_output=True, text=True)
        if done.returncode != 0:
            raise RunError(" ".join(done.stderr.split())[-400:] or f"status {done.returncode}")
        count = len(list(Path(folder).iterdir()))
        yield [Path(folder, f"output_{index}.npy") for index in range(count)]


def along_depth(folder: Folder, run: list[str]) -> list[Finding]:
    record = folder.record()
    decisions = {fields["result"]: Decision(**fields) for fields in record["decisions"]}
    imposed = [f"--input={d.input_name}={folder.expected_file(i)}" for i, d in decisions.items()]

    def compare(index: int, actual: Array, label: str) -> Finding:
        expected = np.load(folder.expected_file(index))
        if decision := decisions.get(index):
            operands = [np.load(folder.expected_file(operand)) for operand in decision.operands]
            error = decision_error(decision, actual, expected, *operands)
            return Finding(label, error, allowance(record["spreads"][decision.operands[0]]))
        return Finding(label, error_of(actual, expected), allowance(record["spreads"][index]))

    with outputs_of([*run, str(folder.depth_prefix), *folder.input_flags(), *imposed]) as files:
        return [
            compare(index, np.load(file), label)
            for index, (file, label) in enumerate(zip(files, record["labels"], strict=True))
        ]


def check(model: Model, folder: Folder, run: list[str], depth: bool) -> tuple[bool, str]:
    if not folder.record_file.exists():
        return False, "it is not built; run tools/zoo/build.sh"
    # Taps keep ops from being merged, so the model also runs as it is.
    with outputs_of([*run, str(folder.prefix), *folder.input_flags()]) as files:
        outputs = [np.load(file) for file in files]
    difference = outputs_error(model.kind, outputs, folder.expected_outputs())
    allowed = allowance(max(folder.record()["spreads"][: len(outputs)]))
    findings = [Finding("outputs", difference, allowed)]
    if (error := publishers.error(model.name, outputs[0])) is not None:
        findings.append(Finding("publisher's result", error, allowance()))
    notes = list(map(str, findings))
    if depth:
        inner = along_depth(folder, run)
        findings += inner
        worst = max(inner, key=lambda finding: finding.error / finding.allowed)
        notes.append(f"worst of {len(inner)} tensors: {worst}")
    if wrong := [finding for finding in findings if not finding.error <= finding.allowed]:
        notes.append(f"first wrong: {', '.join(map(str, wrong[:4]))}")
    return not wrong, "; ".join(notes)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/zoo/check.sh", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", type=named, metavar="NAME", help="default: all")
    add("--bin", type=Path, required=True, help="the folder of `oarlock`; default: build/bin")
    add("--outputs_only", action="store_true", help="leave out the inner tensors")
    add("--zoo", type=Path, required=True, help=argparse.SUPPRESS)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    flags = parser.parse_args(sys.argv[1:split])
    if not (flags.bin / "oarlock").is_file():
        parser.error(f"{flags.bin} has no program oarlock")
    run = [str(flags.bin.resolve() / "oarlock"), "run", *sys.argv[split + 1 :]]

    failed = False
    for model in flags.models or MODELS:
        try:
            agrees, verdict = check(
                model, Folder(flags.zoo / model.name), run, depth=not flags.outputs_only
            )
        except RunError as error:
            agrees, verdict = False, str(error)
        print(f"{'ok  ' if agrees else 'FAIL'} {model.name}: {verdict}", flush=True)
        failed |= not agrees
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
