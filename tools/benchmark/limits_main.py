"""Holds each step of a network against the least time that its arithmetic or its memory needs."""

import argparse
import json
import math
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import report
from .measure import positive
from .model_files import ModelFiles
from .report import number
from .workers import Worker
from .workloads import OARLOCK, WORKLOADS, Workload

FLOAT_BYTES = 4
ROUNDS = 5


@dataclass(frozen=True)
class Step:
    name: str
    shapes: str
    ms: float
    arithmetic_ms: float
    memory_ms: float

    @property
    def limit_ms(self) -> float:
        return max(self.arithmetic_ms, self.memory_ms)

    @property
    def lost_ms(self) -> float:
        """A step that multiplies less than a direct convolution would can beat its limit."""
        return max(self.ms - self.limit_ms, 0)


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/benchmark/limits.sh", description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path)
    add("--models", nargs="+", metavar="NAME", help="only those whose name has one of these in it")
    add("--steps", default=4, type=positive, help="how many of a model's largest losses to list")
    add("--output", type=Path, metavar="FILE", help="also write the tables there")
    for hidden in ("--cache", "--bin"):
        add(hidden, type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def profile(program: Path, files: ModelFiles, workload: Workload) -> Any:
    model = files.get(workload.model, "pb", workload.shape)
    shape = ",".join(map(str, workload.shape))
    command = [str(program), "bench", str(model), "--input_shape", shape, "--profile", "--json"]
    command += ["--warmup", "1", "--repeats", "3" if workload.conv_gflop > 1 else "30"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def fastest(benches: list[Any]) -> Any:
    """The limits are those of an undisturbed core, so each step gets its best round."""
    for rows in zip(*(bench["profile"]["nodes"] for bench in benches), strict=True):
        rows[0]["ms"] = min(row["ms"] for row in rows)
    return benches[0]


def steps_of(bench: Any, worker: Worker, peak_gflops: float) -> list[Step]:
    rows = bench["profile"]["nodes"]
    sizes = [
        FLOAT_BYTES * sum(map(math.prod, row["input_shapes"] + row["output_shapes"]))
        for row in rows
    ]
    # A network whose weights and arena fit a cache is held to the speed of that cache.
    footprint = min(sum(sizes), bench["arena_bytes"] + weight_bytes(rows))
    ms_for_byte = worker.ask(f"read {footprint}")[0] / footprint
    return [
        Step(
            row["type"].removeprefix("simd."),
            " → ".join(
                "x".join(map(str, row[side][0])) for side in ("input_shapes", "output_shapes")
            ),
            row["ms"],
            row["flops"] / peak_gflops / 1e6,
            size * ms_for_byte,
        )
        for row, size in zip(rows, sizes, strict=True)
    ]


def weight_bytes(rows: list[Any]) -> int:
    """A step lists the tensors that it reads and then its weights, which no step writes."""
    written = {tuple(shape) for row in rows for shape in row["output_shapes"]}
    read = (shape for row in rows for shape in row["input_shapes"])
    return FLOAT_BYTES * sum(math.prod(shape) for shape in read if tuple(shape) not in written)


def summary(model: str, steps: list[Step]) -> list[str]:
    total = sum(step.ms for step in steps)
    by_memory = sum(step.ms for step in steps if step.memory_ms > step.arithmetic_ms)
    lost = sum(step.lost_ms for step in steps)
    return [
        model,
        str(len(steps)),
        number(total),
        f"{by_memory / total:.0%}",
        f"{lost / total:.0%}",
    ]


def losses(model: str, steps: list[Step], count: int) -> list[list[str]]:
    total = sum(step.ms for step in steps)
    return [
        [
            model,
            step.name,
            step.shapes,
            *(number(1000 * ms) for ms in (step.ms, step.arithmetic_ms, step.memory_ms)),
            f"{step.lost_ms / total:.1%}",
        ]
        for step in sorted(steps, key=lambda step: -step.lost_ms)[:count]
    ]


def main() -> None:
    flags = parse_flags()
    corpus = flags.corpus.resolve()
    files = ModelFiles(corpus, flags.cache.resolve(), corpus.parent / "tools" / "fill_weights.py")
    wanted = [w for w in WORKLOADS if any(part in w.model for part in flags.models or [""])]
    command = [str(flags.bin / "benchmark_worker"), OARLOCK.name, ""]
    with closing(Worker(command, 1, (1,))) as worker:
        peak = worker.ask("peak")[0]
        program = flags.bin / "oarlock"
        rounds = [{w: profile(program, files, w) for w in wanted} for _ in range(ROUNDS)]
        measured = {
            w.model: steps_of(fastest([each[w] for each in rounds]), worker, peak) for w in wanted
        }
    text = "\n".join(
        [
            "# Each step against its limit\n",
            f"Written by `tools/benchmark/limits.sh` on one thread of {report.processor()}, whose"
            f" measured FMA peak is {peak:.0f} GFLOP/s.\n"
            "[benchmark.md](benchmark.md#limits-of-each-step) gives the method.\n",
            report.table(
                "Whole networks",
                ["model", "steps", "ms", "in steps bound by memory", "above the limits"],
                (summary(model, steps) for model, steps in measured.items()),
            ),
            report.table(
                "The largest losses, in microseconds",
                ["model", "step", "shapes", "time", "arithmetic", "memory", "loss, of the run"],
                (row for m, steps in measured.items() for row in losses(m, steps, flags.steps)),
            ),
        ]
    )
    print(text, end="")
    if flags.output:
        flags.output.write_text(text)


if __name__ == "__main__":
    main()
