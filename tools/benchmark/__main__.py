"""Measures Oarlock beside other engines. The status is 1 if Oarlock fails or disagrees."""

import argparse
import os
import sys
from pathlib import Path

from . import report
from .chart import chart
from .measure import LINE_COUNT, Bench, Entry, positive
from .model_files import ModelFiles
from .report import Sheet, number
from .workers import EngineError
from .workloads import (
    ENGINES,
    INT8_TWINS,
    LINE_HEIGHTS,
    OARLOCK,
    TENFOLD_SHAPES,
    TWINS,
    WORKLOADS,
    Engine,
    Workload,
)

EXTRAS = ["twins", "widths", "tenfold", "idle"]


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/benchmark/run.sh", description=__doc__)
    names = [engine.name for engine in ENGINES]
    add = parser.add_argument
    add("corpus", type=Path, help="the folder that holds models/")
    add("--models", nargs="+", default=[""], metavar="PART", help="parts of the models' names")
    add("--engines", nargs="+", default=names, choices=names)
    add("--threads", nargs="+", default=[1, 2], type=positive)
    add("--rounds", default=7, type=positive, help="the turns that each engine gets")
    add("--starts", default=3, type=positive, help="the new processes that time each start-up")
    add("--extras", nargs="*", default=EXTRAS, choices=EXTRAS, help="what else to measure")
    add("--output", type=Path, metavar="PREFIX", help="write PREFIX.md and PREFIX.svg")
    add("--fill_weights", type=Path, help="default: CORPUS/../tools/fill_weights.py")
    add("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    add("--worker", type=Path, required=True, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    flags.corpus = flags.corpus.resolve()
    flags.workloads = [w for w in WORKLOADS if any(part in w.model for part in flags.models)]
    for part in flags.models:
        if not any(part in workload.model for workload in WORKLOADS):
            parser.error(f"'{part}' is in none of {', '.join(w.model for w in WORKLOADS)}")
    for workload in flags.workloads:
        if not (flags.corpus / "models" / workload.model).is_dir():
            parser.error(f"{flags.corpus} has no models/{workload.model}")
    if max(flags.threads) > len(os.sched_getaffinity(0)):
        parser.error(f"--threads is above the {len(os.sched_getaffinity(0))} cores at hand")
    return flags


def measure_sheet(
    bench: Bench, workloads: list[Workload], engines: list[Engine], threads: int
) -> Sheet:
    sheet: Sheet = {}
    for workload in workloads:
        present = [e for e in engines if e.form != "int8" or workload.model in INT8_TWINS]
        entries = [Entry(engine, workload.shape) for engine in present]
        results = bench.side_by_side(workload.model, entries, threads)
        sheet[workload] = dict(zip(present, results, strict=True))
    return sheet


def measure_starts(bench: Bench, sheet: Sheet, threads: int, count: int) -> None:
    """Brings each engine's starts up to `count`, by turns, and adds Oarlock's warm ones."""
    for workload, row in sheet.items():
        model, shape = workload.model, workload.shape
        working = [engine for engine in row if engine in ENGINES and not row[engine].failure]
        for engine in working * (count - 1):
            bench.start_again(model, Entry(engine, shape), threads, row[engine])
        if OARLOCK in working:
            row[OARLOCK].warm_startups_ms = bench.warm_startups_ms(model, shape, threads)


def widths_table(bench: Bench, models: list[str]) -> str:
    rows = [
        [model, f"{bench.changing_widths(model, height):.3f}"]
        for model, height in LINE_HEIGHTS.items()
        if model in models
    ]
    title = f"{LINE_COUNT} text lines of random widths, 1 thread"
    return report.table(title, ["model", "time over steady time"], rows) if rows else ""


def tenfold_table(bench: Bench, models: list[str]) -> str:
    rows = []
    for model, *shapes in TENFOLD_SHAPES:
        if model not in models:
            continue
        small, large = bench.side_by_side(model, [Entry(OARLOCK, shape) for shape in shapes], 1)
        if small.failure or large.failure:
            raise EngineError(f"{model}: {small.failure or large.failure}")
        dims = ["x".join(map(str, shape)) for shape in shapes]
        ratios = [large.median_ms / small.median_ms, large.added_mb / small.added_mb]
        rows.append([model, *dims, *map(number, ratios)])
    header = ["model", "from", "to", "times the time", "times the memory"]
    return report.table("Ten times the pixels or the batch, 1 thread", header, rows) if rows else ""


def extra_sections(bench: Bench, flags: argparse.Namespace, sheet: Sheet) -> list[str]:
    ran = [workload for workload, row in sheet.items() if not row[OARLOCK].failure]
    models = [workload.model for workload in ran]
    sections = []
    if "twins" in flags.extras:
        sections.append(report.twins(sheet))
    if "widths" in flags.extras:
        sections.append(widths_table(bench, models))
    if "tenfold" in flags.extras:
        sections.append(tenfold_table(bench, models))
    if "idle" in flags.extras and ran:
        threads = max(flags.threads)
        share = bench.idle_cpu_share(ran[0].model, ran[0].shape, threads)
        sections.append(
            f"## Idle threads\n\nIn the half second after a run on {report.thread_count(threads)},"
            f" Oarlock uses {share:.1%} of one core.\n"
        )
    return sections


def main() -> int:
    flags = parse_flags()
    fill_weights = flags.fill_weights or flags.corpus.parent / "tools" / "fill_weights.py"
    files = ModelFiles(flags.corpus, flags.cache.resolve(), fill_weights.resolve())
    bench = Bench(files, flags.worker.resolve(), flags.rounds)
    engines = [engine for engine in ENGINES if engine.name in flags.engines]
    twins = TWINS if "twins" in flags.extras and OARLOCK in engines else []

    peak = bench.fma_peak()
    fewest = min(flags.threads)
    sheets = {
        threads: measure_sheet(
            bench, flags.workloads, engines + twins * (threads == fewest), threads
        )
        for threads in flags.threads
    }
    sheet, on = sheets[fewest], report.thread_count(fewest)
    measure_starts(bench, sheet, fewest, flags.starts)
    sections = [
        f"# Benchmark results\n\nWritten by `tools/benchmark/run.sh` in {flags.rounds} rounds on"
        f" {report.processor()}, whose measured FMA peak is {peak:.0f} GFLOP/s a core.\n"
        "[benchmark.md](benchmark.md) gives the method.\n",
        f"![Speed of each engine]({flags.output.name}.svg)\n" if flags.output else "",
        *(report.latency(sheets[threads], threads, peak) for threads in sheets),
        report.cost(
            f"Start-up in ms, {on}",
            sheet,
            lambda result: result.startup_ms,
            lambda result: result.warm_startup_ms,
        ),
        report.cost(f"Added peak memory in MB, {on}", sheet, lambda result: result.added_mb),
        *(extra_sections(bench, flags, sheet) if OARLOCK in engines else []),
        report.checks(sheets),
    ]
    text = "\n".join(filter(None, sections)).rstrip() + "\n"
    print(text, end="")
    if flags.output:
        flags.output.parent.mkdir(parents=True, exist_ok=True)
        Path(f"{flags.output}.md").write_text(text)
        Path(f"{flags.output}.svg").write_text(chart(sheet, fewest))
    ours = [row[OARLOCK] for s in sheets.values() for row in s.values() if OARLOCK in row]
    return 1 if any(map(report.problem, ours)) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except EngineError as error:
        sys.exit(f"Oarlock {error}")
