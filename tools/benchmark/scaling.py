"""Measures how a run of any model with one float input scales with its threads."""

import argparse
import os
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import report
from .measure import Result, positive, take_turn
from .report import number
from .workers import Worker
from .workloads import Shape


@dataclass(frozen=True)
class Subject:
    name: str
    file: Path
    shape: Shape


def start(stack: ExitStack, command: list[str], cores: int, shape: Shape) -> Worker:
    worker = stack.enter_context(closing(Worker(command, cores, shape)))
    worker.ask("input", *shape)
    worker.ask("open")
    return worker


def measure(program: Path, subject: Subject, counts: list[int], rounds: int) -> list[str]:
    command = [str(program), "oarlock", str(subject.file)]
    with ExitStack() as stack:
        workers = [start(stack, command, threads, subject.shape) for threads in counts]
        results = [Result() for _ in workers]
        serial_ms = []
        for worker in workers:
            worker.ask("run", 1)
        for _ in range(rounds):
            for worker, result in zip(workers, results, strict=True):
                take_turn(worker, result)
            workers[-1].ask("run", 1, freeze=False)
            barriers, serial = workers[-1].ask("barriers")
            serial_ms.append(serial)
    alone = results[0].median_ms
    ratios = [number(result.median_ms / alone) for result in results[1:]]
    serial_share = f"{median(serial_ms) / alone:.1%}"
    return [subject.name, number(alone), *ratios, f"{barriers:.0f}", serial_share]


def scaling_table(program: Path, subjects: Iterable[Subject], cores: int, rounds: int) -> str:
    counts = sorted({cores, *(2**power for power in range(cores.bit_length()))})
    titles = map(report.thread_count, counts[1:])
    header = ["model", "1 thread, ms", *titles, "barriers", "serial fraction"]
    rows = (measure(program, subject, counts, rounds) for subject in subjects)
    return report.table("Time over that on one thread", header, rows)


def core_count(text: str) -> int:
    at_hand = len(os.sched_getaffinity(0))
    if positive(text) > at_hand:
        raise argparse.ArgumentTypeError(f"there are only {at_hand}")
    return int(text)


def model_and_shape(text: str) -> Subject:
    path, dims = text.rsplit("=", 1)
    file = Path(path).resolve()
    return Subject(file.name, file, tuple(map(positive, dims.split(","))))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m benchmark.scaling", description=__doc__)
    add = parser.add_argument
    add("worker", type=Path, help="the program benchmark_worker")
    add("subjects", nargs="+", type=model_and_shape, metavar="MODEL=N,C,H,W")
    add("--cores", default=len(os.sched_getaffinity(0)), type=core_count)
    add("--rounds", default=7, type=positive)
    flags = parser.parse_args()
    print(f"{flags.cores} cores of {report.processor()}, {flags.rounds} rounds\n")
    print(scaling_table(flags.worker.resolve(), flags.subjects, flags.cores, flags.rounds))


if __name__ == "__main__":
    main()
