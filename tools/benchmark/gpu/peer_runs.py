"""Checks and times the peers, each on each network in a process of its own.

Compiling shaders takes far longer than timing them. So many workers get ready at once, and then
they are timed one by one while the others sleep.
"""

import contextlib
import json
import os
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .engines import Engine, EngineError, Method, Result, last_words
from .kit import Network

ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    # Otherwise it offers WebGPU only if sysfs shows a GPU. It still prefers a real one.
    "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1",
    "NVIDIA_TF32_OVERRIDE": "0",
    "OPENBLAS_NUM_THREADS": "1",
}


class Worker:
    """See peer_worker.py. After a failure it does nothing more."""

    def __init__(self, engine: Engine, network: Network, settings: str, site: Path) -> None:
        self.result = Result(engine, network.name, settings=settings)
        self.hung = False
        self._log = network.folder / f"{'-'.join([engine.name, *settings.split()])}.log"
        command = [sys.executable, "-B", "-m", f"{__package__}.peer_worker", engine.family]
        paths = [str(Path(__file__).parents[1]), str(site), os.environ.get("PYTHONPATH", "")]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, engine.precision, str(network.folder), *settings.split()],
                env=os.environ | ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
            )

    def ask(self, warmup: int, repeats: int, time_limit: float) -> None:
        if self.result.failure:
            return
        try:
            vars(self.result).update(self._answer(f"{warmup} {repeats}\n", time_limit))
        except EngineError as error:
            self.result.failure = str(error)
            self.close()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _answer(self, question: str, time_limit: float) -> Any:
        assert self._process.stdin and self._process.stdout
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(question.encode())
        if not select.select([self._process.stdout], [], [], time_limit)[0]:
            self.hung = True
            raise EngineError(f"took more than {time_limit:g} s")
        if line := self._process.stdout.readline():
            return json.loads(line)
        raise EngineError(last_words(self._process.wait(), self._log.read_text(errors="replace")))


def check_and_time(workers: list[Worker], method: Method) -> None:
    try:
        with ThreadPoolExecutor(len(workers)) as pool:
            list(pool.map(lambda worker: worker.ask(0, 1, method.time_limit), workers))
        for worker in workers:
            worker.ask(method.warmup, method.repeats, method.time_limit)
            print(worker.result, file=sys.stderr)
    finally:
        with ThreadPoolExecutor(len(workers)) as pool:
            list(pool.map(Worker.close, workers))


def best_of(results: list[Result]) -> Result:
    """Other weights might not show a setting's fault, so its shorter time is told as well."""
    best = min(results, key=lambda result: (not result.is_right, result.ms))
    fastest = min((r for r in results if not r.failure), key=lambda r: r.ms, default=best)
    if fastest.ms < best.ms:
        told = f"other settings took {fastest.ms:.2f} ms, with the error {fastest.error:.0e}"
        best.remark = "; ".join(filter(None, [best.remark, told]))
    return best


def measure(
    pairs: list[tuple[Engine, Network]], site: Path, method: Method, all_settings: bool
) -> list[Result]:
    """A peer that fails or is wrong gets its next settings. Its fastest right result counts."""
    tried: dict[tuple[Engine, Network], list[Result]] = {pair: [] for pair in pairs}
    waiting = list(pairs)
    while waiting:
        group, waiting = waiting[: method.jobs], waiting[method.jobs :]
        workers = [Worker(*pair, pair[0].settings[len(tried[pair])], site) for pair in group]
        check_and_time(workers, method)
        for pair, worker in zip(group, workers, strict=True):
            tried[pair].append(worker.result)
            wants_more = (all_settings or not worker.result.is_right) and not worker.hung
            if wants_more and len(tried[pair]) < len(pair[0].settings):
                waiting.append(pair)
    return [best_of(results) for results in tried.values()]
