"""Builds the zoo's models, and records what PaddlePaddle computes along the depth of each."""

import argparse
import importlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from .catalogue import MODELS, Folder, Inputs, Model, named
from .compare import spread_of
from .taps import add_taps, impose, ops_of_type

TAP_COUNT = 48
# These packages would otherwise call hosts from which nothing is wanted.
QUIET_CLIENTS = {"PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True", "HF_HUB_DISABLE_TELEMETRY": "1"}


def nudge_pictures(inputs: Inputs) -> Inputs:
    """Moves each number to a neighbouring float, so that every later rounding falls anew."""
    rng = np.random.default_rng(0)
    return {
        name: np.nextafter(array, rng.choice(np.array([-np.inf, np.inf], array.dtype), array.shape))
        for name, array in inputs.items()
        if array.ndim == 4
    }


def record(model: Model, folder: Folder, inputs: Inputs) -> None:
    from .networks.common import PaddleModel

    program = json.loads(folder.prefix.with_suffix(".json").read_text())
    output_count = len(ops_of_type(program, "fetch"))
    taps = add_taps(program, TAP_COUNT, model.tapped_op)
    depth = folder.depth_prefix
    depth.with_suffix(".pdiparams").hardlink_to(folder.prefix.with_suffix(".pdiparams"))
    depth.with_suffix(".json").write_text(json.dumps(program))
    results = PaddleModel(depth).run(inputs)
    for index, result in enumerate(results):
        if np.isnan(result).any():
            raise ValueError(f"PaddlePaddle gives NaN for {taps.labels[index]}")
        np.save(folder.expected_file(index), result)
    impose(program, taps.decisions)
    depth.with_suffix(".json").write_text(json.dumps(program))
    spreads = [0.0] * len(results)
    if nudged := nudge_pictures(inputs):
        decided = {decision.input_name: results[decision.result] for decision in taps.decisions}
        again = PaddleModel(depth).run(inputs | nudged | decided)
        spreads = list(map(spread_of, again, results))
    for name, array in inputs.items():
        np.save(folder.input_file(name), array)
    fields = {"inputs": list(inputs), "outputs": output_count, "spreads": spreads, **asdict(taps)}
    folder.record_file.write_text(json.dumps(fields))


def build_here(model: Model, folder: Folder, corpus: Path) -> None:
    if folder.path.exists():
        shutil.rmtree(folder.path)
    for part in ("model", "inputs", "depth", "expected"):
        (folder.path / part).mkdir(parents=True)
    module = importlib.import_module(f"{__package__}.networks.{model.module}")
    record(model, folder, module.write(model.name, corpus, folder.prefix))


def build(model: Model, zoo: Path, corpus: Path) -> bool:
    """Each model gets a process, because Paddle keeps names, weights and its mode in globals."""
    print(f"Building {model.name}", file=sys.stderr)
    command = [sys.executable, "-m", "zoo.build", model.name, "--here"]
    done = subprocess.run(
        [*command, "--zoo", str(zoo), "--corpus", str(corpus)],
        env=os.environ | QUIET_CLIENTS | {"FLAGS_new_executor_serial_run": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode != 0:
        print(
            f"{model.name} failed:", done.stdout.decode(errors="replace")[-3000:], file=sys.stderr
        )
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/zoo/build.sh", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", type=named, metavar="NAME", help="default: all")
    add("--corpus", type=Path, required=True, help="the folder that holds models/ and assets/")
    add("--force", action="store_true", help="also build what is already there")
    add("--zoo", type=Path, required=True, help=argparse.SUPPRESS)
    add("--here", action="store_true", help=argparse.SUPPRESS)
    flags = parser.parse_args()

    failed = False
    for model in flags.models or MODELS:
        folder = Folder(flags.zoo / model.name)
        if flags.here:
            build_here(model, folder, flags.corpus)
        elif flags.force or not folder.record_file.exists():
            failed |= not build(model, flags.zoo, flags.corpus)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
