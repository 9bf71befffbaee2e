"""Checks and times Oarlock through its program."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .engines import Engine, EngineError, Method, Result, error_of, last_words
from .kit import Network


@dataclass(frozen=True)
class Oarlock:
    program: Path
    gpu_flags: list[str]
    method: Method
    with_layers: bool

    def measure(self, pairs: list[tuple[Engine, Network]]) -> list[Result]:
        with ThreadPoolExecutor(self.method.jobs) as pool:
            results = list(pool.map(lambda pair: self._check(*pair), pairs))
        for result, (_, network) in zip(results, pairs, strict=True):
            try:
                if not result.failure:
                    self.time(result, network)
            except EngineError as error:
                result.failure = str(error)
            print(result, file=sys.stderr)
        return results

    def call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command, limit = [str(self.program), *arguments], self.method.time_limit
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=limit)
        except subprocess.TimeoutExpired as error:
            raise EngineError(f"took more than {limit:g} s") from error
        except OSError as error:
            raise EngineError(f"could not start: {error.strerror}") from error
        if done.returncode != 0:
            raise EngineError(last_words(done.returncode, done.stderr))
        return done

    def _on_network(self, command: str, engine: Engine, network: Network, *flags: str) -> str:
        settings = ["--num_threads=0"]
        if engine.precision != "cpu":
            settings = ["--use_vulkan=true", f"--precision={engine.precision}", *self.gpu_flags]
        model = [str(network.folder / "inference"), f"--input={network.input_file}"]
        done = self.call(command, *model, *settings, *flags)
        # If the device fails, a warning is the only sign that the processor did the work.
        if "warning" in done.stderr.lower():
            raise EngineError(last_words(done.returncode, done.stderr))
        return done.stdout

    def _check(self, engine: Engine, network: Network) -> Result:
        result, outputs = Result(engine, network.name), network.folder / engine.name
        try:
            self._on_network("run", engine, network, f"--output_dir={outputs}")
            result.error = error_of(np.load(outputs / "output_0.npy"), network.expected())
        except EngineError as error:
            result.failure = str(error)
        return result

    def time(self, result: Result, network: Network) -> None:
        on_gpu = result.engine.precision != "cpu"
        flags = [f"--warmup={self.method.warmup}", f"--repeats={self.method.repeats}", "--json"]
        flags += ["--print_plan", *(["--profile"] if self.with_layers and on_gpu else [])]
        report = json.loads(self._on_network("bench", result.engine, network, *flags))
        result.ms, result.layers = report["latency_ms"]["median"], report.get("profile")
        if not on_gpu:
            result.about = f"{report['num_threads']} threads"
            return
        plan = report["plan"]
        uses = [use for use in plan["delegates"] if use["name"] == "vulkan" and use["nodes"]]
        if not uses:
            raise EngineError("no node ran on the GPU")
        left, partitions = len(plan["nodes"]) - uses[0]["nodes"], uses[0]["partitions"]
        if left or partitions > 1:
            result.remark = f"partitions: {partitions}, nodes on the CPU: {left}"
