"""The measurements on the zoo."""

import json
import math
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np
from zoo.catalogue import Folder, Model
from zoo.compare import allowance, outputs_error

from .measure import TURN_MS, Result, take_turn
from .model_files import fill
from .report import MOST_DIFFERENCE, Row
from .workers import EngineError, Worker, describe_failure
from .workloads import OARLOCK, Engine

PADDLE = Engine("paddle", "Paddle Inference", "json", "zoo")
PLAIN_PADDLE = replace(PADDLE, name="paddle-plain", title="Paddle Inference without oneDNN")
ENGINES = [
    OARLOCK,
    Engine("openvino", "OpenVINO", "onnx", "peers"),
    Engine("onnxruntime", "ONNX Runtime", "onnx", "peers"),
    PADDLE,
    PLAIN_PADDLE,
]
# A peer that takes this many times as long as another cannot be the fastest, and stops early.
OUT_OF_THE_RACE = 1.5

DECODER = "distilgpt2"
CACHE_BYTES_A_TOKEN = 6 * 2 * 768 * 4  # Its layers, a key and a value, its width, and float32.
LONG_ENCODER = "minilm-5120"
SHORT_TEXT = 128
MIB = 2**20


@dataclass(frozen=True)
class Decoding:
    token_ms: float
    read_ms: float
    added_mb: float
    held_mb: float  # The weights and the full cache.


@dataclass(frozen=True)
class ZooBench:
    zoo: Path
    cache: Path
    bin: Path
    seconds: float

    def folder(self, name: str) -> Folder:
        return Folder(self.zoo / name)

    def side_by_side(self, model: Model, engines: list[Engine], threads: int) -> Row:
        """PLAIN_PADDLE is several times slower than PADDLE, so it runs only in its place."""
        row: Row = {}
        with ExitStack() as stack:
            workers: dict[Engine, Worker] = {}
            for engine in engines:
                if engine == PLAIN_PADDLE and PADDLE in workers:
                    continue
                row[engine] = Result()
                try:
                    worker = stack.enter_context(self._open(model.name, engine, threads))
                    worker.ask("run", 1)
                    self._check_outputs(model, worker)
                    workers[engine] = worker
                except EngineError as error:
                    row[engine].failure = str(error)
            self._take_turns(workers, row)
        for engine, result in row.items():
            verdict = result.failure or f"{result.median_ms:.2f} ms"
            print(f"{model.name}, {threads} threads, {engine.name}: {verdict}", file=sys.stderr)
        return row

    def reference_share(self, name: str, threads: int, run_ms: float) -> float:
        folder = self.folder(name)
        command = [str(self.bin / "oarlock"), "bench", str(folder.prefix), *folder.input_flags()]
        repeats = math.ceil(3 * TURN_MS / run_ms)
        command += ["--profile", "--json", "--warmup=0", f"--repeats={repeats}"]
        done = subprocess.run([*command, f"--num_threads={threads}"], capture_output=True)
        if done.returncode != 0:
            raise EngineError(describe_failure(done.returncode, done.stderr))
        nodes = json.loads(done.stdout)["profile"]["nodes"]
        return float(sum(node["share"] for node in nodes if node["delegate"] == "reference"))

    def decoding(self, tokens: int) -> Decoding:
        """The first token comes with the prompt, so a run that gives only that one is taken off."""
        folder = self.folder(DECODER)
        weights = folder.prefix.with_suffix(".pdiparams").stat().st_size
        prompt = folder.inputs()["input_ids"].shape[1]
        with self._spawn(DECODER, OARLOCK, 1) as worker:
            worker.give(folder.inputs() | {"new_tokens": np.array([tokens])})
            before = worker.peak_mb()
            worker.ask("open")
            first_ms = worker.ask("run", 1)[0]
            whole_ms = median(worker.ask("run", math.ceil(1000 * self.seconds / first_ms)))
            added_mb = worker.peak_mb() - before
            worker.give({"new_tokens": np.array([1])})
            prompt_ms = median(worker.ask("run", 5))
            read_ms = worker.ask("read", weights + (prompt + tokens // 2) * CACHE_BYTES_A_TOKEN)[0]
        held = weights + (prompt + tokens) * CACHE_BYTES_A_TOKEN
        return Decoding((whole_ms - prompt_ms) / (tokens - 1), read_ms, added_mb, held / MIB)

    def long_text(self) -> Result:
        """Its memory is what the long text adds to the peak that a short one left."""
        inputs = self.folder(LONG_ENCODER).inputs()
        with self._open(LONG_ENCODER, OARLOCK, 1) as worker:
            worker.give({name: array[:, :SHORT_TEXT] for name, array in inputs.items()})
            worker.ask("run", 1)
            worker.reset_peak_memory()
            before = worker.peak_mb()
            worker.give(inputs)
            run_ms = worker.ask("run", 1)
            return Result(run_ms=run_ms, added_mb=worker.peak_mb() - before)

    def _take_turns(self, workers: dict[Engine, Worker], row: Row) -> None:
        end = time.monotonic() + self.seconds
        while workers:
            for engine, worker in list(workers.items()):
                try:
                    take_turn(worker, row[engine])
                except EngineError as error:
                    row[engine].failure = str(error)
                    del workers[engine]
            if time.monotonic() > end:
                return
            peers = {engine: min(row[engine].run_ms) for engine in workers if engine.environment}
            for engine, best in peers.items():
                if best > max(OUT_OF_THE_RACE * min(peers.values()), TURN_MS):
                    del workers[engine]

    def _check_outputs(self, model: Model, worker: Worker) -> None:
        folder, outputs = self.folder(model.name), worker.outputs()
        expected = folder.expected_outputs()
        if [output.size for output in outputs] != [output.size for output in expected]:
            raise EngineError("its outputs have other sizes")
        shaped = [
            x.reshape(e.shape).astype(e.dtype) for x, e in zip(outputs, expected, strict=True)
        ]
        error = outputs_error(model.kind, shaped, expected)
        if error > max(MOST_DIFFERENCE, allowance(max(folder.record()["spreads"][: len(shaped)]))):
            raise EngineError(f"its outputs differ by {error:.1e}")

    def _python(self, environment: str) -> str:
        return str(self.cache / environment / "bin" / "python")

    def _onnx(self, name: str) -> Path:
        """It lies in the model's folder, as does a failure, so that a new build removes both."""
        folder = self.folder(name)
        file, failure = folder.path / "onnx" / "model.onnx", folder.path / "onnx-failure.txt"
        if not file.exists() and not failure.exists():
            print(f"{name}: converting to onnx", file=sys.stderr)
            script = Path(__file__).with_name("convert.py")
            command = [self._python("zoo"), str(script), "onnx", str(folder.prefix), str(file)]
            shapes = [",".join(map(str, array.shape)) for array in folder.inputs().values()]
            try:
                fill(file.parent, command + shapes)
            except EngineError as error:
                failure.write_text(str(error))
        if failure.exists():
            raise EngineError(failure.read_text())
        return file

    def _spawn(self, name: str, engine: Engine, threads: int) -> closing[Worker]:
        program = [str(self.bin / "benchmark_worker")]
        if engine.environment:
            script = Path(__file__).with_name("peer_worker.py")
            program = [self._python(engine.environment), str(script)]
        file = self._onnx(name) if engine.form == "onnx" else self.folder(name).prefix
        return closing(Worker([*program, engine.name, str(file)], threads))

    @contextmanager
    def _open(self, name: str, engine: Engine, threads: int) -> Iterator[Worker]:
        with self._spawn(name, engine, threads) as worker:
            worker.give(self.folder(name).inputs())
            worker.ask("open")
            yield worker
