"""The measurements."""

import math
import random
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import numpy as np

from .model_files import ModelFiles
from .workers import EngineError, Outputs, Worker
from .workloads import CLASS_MAPS, OARLOCK, Engine, Shape

# An engine's turn is long enough to warm the caches of a small model, and short enough that all
# engines meet the same state of the machine.
TURN_MS = 60
WARM_STARTS = 7
LINE_COUNT = 500
LINE_WIDTHS = range(32, 641)


@dataclass
class Result:
    """Of one engine on one model."""

    failure: str = ""
    run_ms: list[float] = field(default_factory=list)
    startups_ms: list[float] = field(default_factory=list)  # One for each new process.
    warm_startups_ms: list[float] = field(default_factory=list)  # With a filled cache_dir.
    added_mb: float = 0
    difference: float | None = None  # From a peer's outputs.

    @property
    def median_ms(self) -> float:
        return median(self.run_ms)

    @property
    def startup_ms(self) -> float:
        return median(self.startups_ms)

    @property
    def warm_startup_ms(self) -> float | None:
        return median(self.warm_startups_ms) if self.warm_startups_ms else None


@dataclass(frozen=True)
class Entry:
    engine: Engine
    shape: Shape


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def difference(model: str, outputs: Outputs, expected: Outputs) -> float:
    """The largest error, as a share of the largest expected value or of 0.01 if that is more.

    For a map of classes it is the share of the pixels that differ.
    """
    if [output.size for output in outputs] != [output.size for output in expected]:
        return math.inf
    if model in CLASS_MAPS:
        return float(np.mean(np.concatenate(outputs) != np.concatenate(expected)))
    errors = [
        np.abs(output - wanted).max() / max(np.abs(wanted).max(), 0.01)
        for output, wanted in zip(outputs, expected, strict=True)
    ]
    return float(np.nan_to_num(np.max(errors), nan=math.inf, posinf=math.inf))


@dataclass(frozen=True)
class Bench:
    files: ModelFiles
    oarlock_worker: Path
    rounds: int

    def fma_peak(self) -> float:
        with closing(Worker([str(self.oarlock_worker), OARLOCK.name, ""], 1, (1,))) as worker:
            return worker.ask("peak")[0]

    def side_by_side(self, model: str, entries: list[Entry], threads: int) -> list[Result]:
        results = [Result() for _ in entries]
        with ExitStack() as stack:
            workers: dict[int, Worker] = {}
            for index, entry in enumerate(entries):
                try:
                    worker = stack.enter_context(self._spawn(model, entry, threads))
                    _start(worker, entry.shape, results[index])
                    workers[index] = worker
                except EngineError as error:
                    results[index].failure = str(error)
            for _ in range(self.rounds):
                for index, worker in list(workers.items()):
                    try:
                        take_turn(worker, results[index])
                    except EngineError as error:
                        results[index].failure = str(error)
                        del workers[index]
            _compare(model, workers, entries, results)
        for entry, result in zip(entries, results, strict=True):
            print(
                f"{model}, {threads} threads, {entry.engine.name}:",
                result.failure or f"{result.median_ms:.2f} ms",
                file=sys.stderr,
            )
        return results

    def start_again(self, model: str, entry: Entry, threads: int, result: Result) -> None:
        with self._spawn(model, entry, threads) as worker:
            _start(worker, entry.shape, result)

    def warm_startups_ms(self, model: str, shape: Shape, threads: int) -> list[float]:
        """Of several new processes, after one that fills the cache."""
        result = Result()
        self.files.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.files.cache) as folder:
            for _ in range(1 + WARM_STARTS):
                with self._spawn(model, Entry(OARLOCK, shape), threads) as worker:
                    worker.ask("cache", folder)
                    _start(worker, shape, result)
        return result.startups_ms[1:]

    def changing_widths(self, model: str, height: int) -> float:
        """The time of lines of random widths, over that of the same lines when repeated."""
        widths = random.Random(0).choices(LINE_WIDTHS, k=LINE_COUNT)
        changing = steady = 0.0
        with self._spawn(model, Entry(OARLOCK, (1, 3, height, max(widths))), 1) as worker:
            worker.ask("open")
            for width in widths:
                worker.ask("input", 1, 3, height, width, freeze=False)
                first, again = worker.ask("run", 2, freeze=False)
                changing += first
                steady += again
        return changing / steady

    def idle_cpu_share(self, model: str, shape: Shape, threads: int) -> float:
        with self._spawn(model, Entry(OARLOCK, shape), threads) as worker:
            _start(worker, shape, Result())
            return worker.idle_cpu_share()

    def _spawn(self, model: str, entry: Entry, threads: int) -> closing[Worker]:
        engine = entry.engine
        program = [self.oarlock_worker]
        if engine.environment:
            script = Path(__file__).with_name("peer_worker.py")
            program = [self.files.python(engine.environment), script]
        file = self.files.get(model, engine.form, entry.shape)
        command = [*map(str, program), engine.name, str(file)]
        return closing(Worker(command, threads, entry.shape))


def _start(worker: Worker, shape: Shape, result: Result) -> None:
    worker.ask("input", *shape)
    worker.reset_peak_memory()
    before = worker.peak_mb()
    first_result_ms = worker.ask("open", freeze=False)[0] + worker.ask("run", 1, freeze=False)[0]
    # Some engines settle on their memory only in the second run.
    later_ms = worker.ask("run", 1, freeze=False)
    result.added_mb = worker.peak_mb() - before
    # The machine's speed drifts, so the runs to compare with are those that follow at once.
    later_ms += worker.ask("run", 1)
    result.startups_ms.append(first_result_ms - min(later_ms))


def take_turn(worker: Worker, result: Result) -> None:
    # A short run is slowed by caches that another engine has filled, so the first does not count.
    times = worker.ask("run", 1, freeze=False)
    more = int(TURN_MS / times[0])
    result.run_ms += worker.ask("run", more) or times


def _compare(
    model: str, workers: dict[int, Worker], entries: list[Entry], results: list[Result]
) -> None:
    """Holds all against Paddle Inference, or else against the first peer that ran."""
    peers = [index for index in workers if entries[index].engine.environment]
    if not peers:
        return
    judge = min(peers, key=lambda index: entries[index].engine.name != "paddle")
    expected = workers[judge].outputs()
    for index, worker in workers.items():
        if index != judge and entries[index].engine.form != "int8":  # It has other weights.
            results[index].difference = difference(model, worker.outputs(), expected)
