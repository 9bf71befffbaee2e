"""Measures how a run scales with its threads, and how many requests the cores can answer."""

import argparse
import math
import os
import random
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import geometric_mean, median

from . import report
from .measure import LINE_WIDTHS, difference, positive
from .model_files import ModelFiles
from .report import number
from .scaling import Subject, core_count, scaling_table, start
from .workers import EngineError, Worker
from .workloads import LINE_HEIGHTS, WORKLOADS, Shape

TABLES = ["scaling", "throughput"]
LINES_FOR_A_CORE = 24
LINES_IN_A_BATCH = 6  # As in PaddleOCR.
# The models that get requests of one shape, and how many for each core.
REQUESTS_FOR_A_CORE = {
    "ppocrv3-det-ch-pb": 4,
    "ppocr-cls-v2-reexport-pb": 120,
    "graph-mobilenetv3-small-pb": 40,
}
OPENVINO = "OpenVINO"


@dataclass(frozen=True)
class Traffic:
    model: str
    title: str
    requests: list[Shape]


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/benchmark/threads.sh", description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path)
    add("--models", nargs="+", default=[""], metavar="PART", help="those whose names hold a PART")
    add("--tables", nargs="+", default=TABLES, choices=TABLES)
    add("--cores", default=len(os.sched_getaffinity(0)), type=core_count)
    add("--rounds", default=7, type=positive)
    for hidden in ("--cache", "--worker"):
        add(hidden, type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def all_traffic(cores: int) -> list[Traffic]:
    widths = random.Random(0).choices(LINE_WIDTHS, k=LINES_FOR_A_CORE * cores)
    # PaddleOCR sorts the lines, and pads those of a batch to the widest.
    padded = sorted(widths, reverse=True)[::LINES_IN_A_BATCH]
    traffic = []
    for model, height in LINE_HEIGHTS.items():
        traffic += [
            Traffic(model, "lines", [(1, 3, height, width) for width in widths]),
            Traffic(model, "batches", [(LINES_IN_A_BATCH, 3, height, width) for width in padded]),
        ]
    for workload in WORKLOADS:
        if count := REQUESTS_FOR_A_CORE.get(workload.model):
            traffic.append(Traffic(workload.model, "pictures", [workload.shape] * count * cores))
    return traffic


@dataclass(frozen=True)
class Bench:
    files: ModelFiles
    oarlock_worker: Path
    cores: int
    rounds: int

    def throughput(self, traffic: Traffic) -> dict[str, float]:
        """Inputs a second, by the way of serving them. OpenVINO is left out if it fails."""
        largest = max(traffic.requests, key=math.prod)
        file = str(self.files.get(traffic.model, "pb", largest))
        ways = {
            "one session": ("oarlock", 1),
            "clones, all threads": ("oarlock", self.cores),
            "clones, one thread": ("single", self.cores),
        }
        with ExitStack() as stack:
            servers = {
                way: (start(stack, [str(self.oarlock_worker), name, file], self.cores, largest), n)
                for way, (name, n) in ways.items()
            }
            try:
                script = Path(__file__).with_name("openvino_server.py")
                widths = "fixed" if len(set(traffic.requests)) == 1 else "varying"
                command = [str(self.files.python("peers")), str(script), widths, file]
                servers[OPENVINO] = (start(stack, command, self.cores, largest), self.cores)
            except EngineError as error:
                print(f"{traffic.model}, {OPENVINO}: {error}", file=sys.stderr)
            require_agreement(traffic, [worker for worker, _ in servers.values()])
            dims = list(chain.from_iterable(traffic.requests))
            times: dict[str, list[float]] = {way: [] for way in servers}
            for _ in range(1 + self.rounds):  # The first round meets each shape anew.
                for way, (worker, clients) in servers.items():
                    times[way] += worker.ask("serve", clients, *dims)
        inputs = sum(shape[0] for shape in traffic.requests)
        return {way: 1000 * inputs / median(taken[1:]) for way, taken in times.items()}


def require_agreement(traffic: Traffic, workers: list[Worker]) -> None:
    for worker in workers:
        worker.ask("serve", 1, *traffic.requests[0])
    *others, expected = (worker.outputs() for worker in workers)
    for outputs in others:
        if difference(traffic.model, outputs, expected) > report.MOST_DIFFERENCE:
            raise EngineError(f"the engines disagree on {traffic.model}")


def throughput_table(bench: Bench, traffic: list[Traffic]) -> str:
    rates = [bench.throughput(each) for each in traffic]
    ways = list(dict.fromkeys(chain.from_iterable(rates)))
    rows = []
    ratios = []
    for each, rate in zip(traffic, rates, strict=True):
        rows.append([each.model, each.title, *(number(rate.get(way)) for way in ways), "-"])
        if OPENVINO in rate:
            ratios.append(rate["clones, all threads"] / rate[OPENVINO])
            rows[-1][-1] = number(ratios[-1])
    if ratios:
        rows.append(["geometric mean", *[""] * (len(ways) + 1), number(geometric_mean(ratios))])
    return report.table("Inputs a second", ["model", "requests", *ways, "over OpenVINO"], rows)


def main() -> None:
    flags = parse_flags()
    corpus = flags.corpus.resolve()
    files = ModelFiles(corpus, flags.cache.resolve(), corpus.parent / "tools" / "fill_weights.py")
    bench = Bench(files, flags.worker.resolve(), flags.cores, flags.rounds)
    chosen = [each for each in WORKLOADS if any(part in each.model for part in flags.models)]
    print(f"{flags.cores} cores of {report.processor()}, {flags.rounds} rounds\n")
    if "scaling" in flags.tables:
        subjects = (Subject(w.model, files.get(w.model, "pb", w.shape), w.shape) for w in chosen)
        print(scaling_table(bench.oarlock_worker, subjects, flags.cores, flags.rounds), flush=True)
    if "throughput" in flags.tables:
        names = {workload.model for workload in chosen}
        print(throughput_table(bench, [t for t in all_traffic(flags.cores) if t.model in names]))


if __name__ == "__main__":
    main()
