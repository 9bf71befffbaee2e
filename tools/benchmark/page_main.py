"""Times a whole page through PaddleOCR on each engine. page.sh starts it."""

import argparse
import importlib.metadata
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from .chart import panels
from .measure import positive
from .report import number, processor, table, thread_count
from .workers import EngineError, Worker

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Engine:
    name: str
    family: str
    distribution: str
    keywords: Callable[[int], dict[str, Any]]  # PaddleOCR's, for a count of threads.
    variant: str = ""

    @property
    def title(self) -> str:
        return f"{self.family} {self.variant}".strip()


def _onnxruntime(**settings: bool) -> Callable[[int], dict[str, Any]]:
    return lambda threads: {
        "engine": "onnxruntime",
        "engine_config": {"intra_op_num_threads": threads, **settings},
    }


def _paddle(threads: int) -> dict[str, Any]:
    """On the new IR, 3.3.1 fails with oneDNN, and is several times slower without it."""
    settings = {"cpu_threads": threads, "run_mode": "mkldnn", "enable_new_ir": False}
    return {"engine": "paddle_static", "engine_config": settings}


OARLOCK = Engine("oarlock", "Oarlock", "oarlock", lambda threads: {"cpu_threads": threads})
ENGINES = [
    OARLOCK,
    Engine("onnxruntime", "ONNX Runtime", "onnxruntime", _onnxruntime()),
    Engine(
        "onnxruntime-lean",
        "ONNX Runtime",
        "onnxruntime",
        _onnxruntime(enable_cpu_mem_arena=False, enable_mem_pattern=False),
        "(no arena)",
    ),
    Engine("paddle", "PaddlePaddle", "paddlepaddle", _paddle),
]


@dataclass
class Result:
    first_seconds: float
    seconds: list[float] = field(default_factory=list)
    peak_mb: float = 0
    lines_right: int = 0

    @property
    def steady_seconds(self) -> float:
        return median(self.seconds)


Results = dict[Engine, Result]


@dataclass(frozen=True)
class Bench:
    cache: Path
    work: Path

    @property
    def drawn_lines(self) -> list[str]:
        return (self.work / "ocr" / "page.txt").read_text().splitlines()

    def distribution(self, engine: Engine) -> importlib.metadata.Distribution:
        path = [self.work / "oarlock", *self.cache.glob("peers/lib/*/site-packages")]
        found = importlib.metadata.distributions(name=engine.distribution, path=[*map(str, path)])
        return next(iter(found))

    def installed_mb(self, engine: Engine) -> float:
        files = [Path(file.locate()) for file in self.distribution(engine).files or []]
        return sum(x.stat().st_size for x in files if x.exists() and x.suffix != ".pyc") / 2**20

    def python(self, engine: Engine) -> list[str]:
        """The command of a Python that has PaddleOCR and this engine."""
        packages = Path(str(self.distribution(engine).locate_file("")))
        if engine.distribution == "onnxruntime":
            # PaddleOCR would also load a Paddle that lay beside it.
            alone = self.work / engine.name
            if not alone.exists():
                alone.mkdir()
                (alone / "onnxruntime").symlink_to(packages / "onnxruntime")
            packages = alone
        own = next(Path(sys.prefix).glob("lib/*/site-packages"))
        return [
            "env",
            "PYTHONDONTWRITEBYTECODE=",
            f"PYTHONPYCACHEPREFIX={self.cache / 'bytecode'}",
            f"PYTHONPATH={os.pathsep.join(map(str, [HERE / 'offline', own, packages]))}",
            f"HOME={self.work}",
            sys.executable,
            *(["-m", "oarlock.compat"] if engine == OARLOCK else []),
        ]

    def warm_up(self, engine: Engine) -> None:
        """Compiles the bytecode and fills the file cache, as any earlier use would have."""
        module = "onnxruntime" if engine.distribution == "onnxruntime" else "paddle"
        command = [*self.python(engine), "-c", f"import paddleocr, {module}"]
        subprocess.run(command, check=True, capture_output=True)

    def side_by_side(self, engines: list[Engine], threads: int, rounds: int) -> Results:
        results: Results = {}
        workers: dict[Engine, Worker] = {}
        with ExitStack() as stack:
            for engine in engines:
                files = [HERE / "page_worker.py", self.work / "ocr", self._text_file(engine)]
                keywords = json.dumps(engine.keywords(threads))
                start = time.perf_counter()
                worker = Worker([*self.python(engine), *map(str, files), keywords], threads)
                workers[engine] = stack.enter_context(closing(worker))
                _read_page(engine, worker)
                results[engine] = Result(time.perf_counter() - start)
            for _ in range(rounds):
                for engine, worker in workers.items():
                    results[engine].seconds.append(_read_page(engine, worker))
            for engine, worker in workers.items():
                results[engine].peak_mb = worker.peak_mb()
                results[engine].lines_right = self._lines_right(engine)
        return results

    def _text_file(self, engine: Engine) -> Path:
        return self.work / f"{engine.name}.txt"

    def _lines_right(self, engine: Engine) -> int:
        read = self._text_file(engine).read_text("utf-8").replace(" ", "").splitlines()
        return sum(line.replace(" ", "") in read for line in self.drawn_lines)


def _read_page(engine: Engine, worker: Worker) -> float:
    try:
        (seconds,) = worker.ask("read")
    except EngineError as error:
        raise SystemExit(f"{engine.title} {error}") from error
    print(f"{engine.title}: {seconds:.2f} s", file=sys.stderr)
    return seconds


def _figures(bench: Bench, engine: Engine, result: Result) -> list[float]:
    return [result.first_seconds, result.steady_seconds, result.peak_mb, bench.installed_mb(engine)]


def sheet(bench: Bench, results: Results, threads: int) -> str:
    figures = {engine: _figures(bench, engine, result) for engine, result in results.items()}
    rows = [
        [
            engine.title,
            *map(number, figures[engine]),
            f"{result.lines_right} of {len(bench.drawn_lines)}",
        ]
        for engine, result in results.items()
    ]
    ours = figures.pop(OARLOCK, None)
    if ours and figures:
        columns = zip(ours, *figures.values(), strict=True)
        rows.append(["Oarlock over the best peer", *(number(x / min(p)) for x, *p in columns), ""])
    header = ["engine", "first result, s", "steady time, s", "peak memory, MiB", "installed, MiB"]
    return table(thread_count(threads), [*header, "lines read right"], rows)


def chart(bench: Bench, results: Results, threads: int) -> str:
    headings = ["seconds a page", "peak memory, MiB", "installed size, MiB"]
    figures: dict[str, dict[str, float]] = {heading: {} for heading in headings}
    for engine, result in results.items():
        for heading, value in zip(headings, _figures(bench, engine, result)[1:], strict=True):
            figures[heading][engine.title] = value
    return panels(f"A page through PaddleOCR, {thread_count(threads)} (shorter is better)", figures)


def main() -> int:
    names = [engine.name for engine in ENGINES]
    parser = argparse.ArgumentParser(prog="page.sh WHEEL", description=__doc__)
    for flag in ("--cache", "--work"):
        parser.add_argument(flag, type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--engines", nargs="+", choices=names, default=names)
    parser.add_argument("--threads", nargs="+", type=positive, default=[2])
    parser.add_argument("--rounds", type=positive, default=2, help="pages after the first")
    parser.add_argument("--output", type=Path, help="writes OUTPUT.md and OUTPUT.svg")
    args = parser.parse_args()

    bench = Bench(args.cache.resolve(), args.work)
    engines = [engine for engine in ENGINES if engine.name in args.engines]
    for engine in {engine.family: engine for engine in engines}.values():
        bench.warm_up(engine)
    measured = {n: bench.side_by_side(engines, n, args.rounds) for n in args.threads}

    versions = {f"{engine.family} {bench.distribution(engine).version}": 0 for engine in engines}
    parts = [
        "# A page through PaddleOCR: results\n",
        f"`tools/benchmark/page.sh` measured these on the processor {processor()}, with PaddleOCR "
        f"{importlib.metadata.version('paddleocr')}\non {', '.join(versions)}. "
        "[The method](page.md) has the settings.\n",
        *(sheet(bench, results, threads) for threads, results in measured.items()),
    ]
    print("\n".join(parts))
    if args.output:
        picture, most = Path(f"{args.output}.svg"), max(measured)
        picture.write_text(chart(bench, measured[most], most))
        parts.insert(2, f"![The steady time, the memory and the size]({picture.name})\n")
        Path(f"{args.output}.md").write_text("\n".join(parts))
    is_misread = any(
        results[OARLOCK].lines_right < max(result.lines_right for result in results.values())
        for results in measured.values()
        if OARLOCK in results
    )
    return 1 if is_misread else 0


if __name__ == "__main__":
    sys.exit(main())
