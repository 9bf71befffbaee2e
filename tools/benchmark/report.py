"""The results as Markdown."""

import platform
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean

from .measure import Result
from .workloads import ENGINES, OARLOCK, TWINS, Engine, Workload

Row = dict[Engine, Result]
Sheet = dict[Workload, Row]  # All that was measured at one thread count.

# Float32 engines that sum in different orders stay far below this, and a wrong result far above.
MOST_DIFFERENCE = 2e-3


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def table(title: str, header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def processor() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def thread_count(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def engines_of(sheet: Sheet, among: list[Engine]) -> list[Engine]:
    return [engine for engine in among if any(engine in row for row in sheet.values())]


def figures(row: Row, figure: Callable[[Result], float]) -> dict[Engine, float]:
    return {engine: figure(result) for engine, result in row.items() if not result.failure}


def best_peer(values: dict[Engine, float]) -> float | None:
    return min((value for engine, value in values.items() if engine.environment), default=None)


def ratio(ours: float | None, theirs: float | None) -> float | None:
    return ours / theirs if ours is not None and theirs else None


def latency(sheet: Sheet, threads: int, peak_gflops: float) -> str:
    engines = engines_of(sheet, ENGINES)
    rows, ratios = [], []
    for workload, row in sheet.items():
        times = figures(row, lambda result: result.median_ms)
        over_best = ratio(times.get(OARLOCK), best_peer(times))
        share = ratio(1000 * workload.conv_gflop / (threads * peak_gflops), times.get(OARLOCK))
        cells = [number(times[engine]) if engine in times else "fails" for engine in engines]
        rows.append([workload.model, *cells, number(over_best), f"{share:.0%}" if share else "-"])
        ratios += [over_best] if over_best else []
    if ratios:
        blanks = [""] * len(engines)
        rows.append(
            [f"geometric mean of {len(ratios)}", *blanks, number(geometric_mean(ratios)), ""]
        )
    header = ["model", *(engine.title for engine in engines), "over fastest peer", "of FMA peak"]
    return table(f"Median latency in ms, {thread_count(threads)}", header, rows)


def cost(
    title: str,
    sheet: Sheet,
    figure: Callable[[Result], float],
    warm_figure: Callable[[Result], float | None] | None = None,
) -> str:
    engines = engines_of(sheet, ENGINES)
    openvino = next(engine for engine in ENGINES if engine.name == "openvino")
    rows = []
    for workload, row in sheet.items():
        values = figures(row, figure)
        ratios = [ratio(values.get(OARLOCK), x) for x in (best_peer(values), values.get(openvino))]
        rows.append([workload.model, *map(number, [*map(values.get, engines), *ratios])])
    header = ["model", *(engine.title for engine in engines), "over best peer", "over OpenVINO"]
    if warm_figure and OARLOCK in engines:
        header.append("Oarlock with a warm cache")
        for cells, row in zip(rows, sheet.values(), strict=True):
            cells.append(number(warm_figure(row[OARLOCK])))
    return table(title, header, rows)


def twins(sheet: Sheet) -> str:
    engines = engines_of(sheet, TWINS)
    rows = []
    for workload, row in sheet.items():
        times = figures(row, lambda result: result.median_ms)
        ratios = [ratio(times.get(engine), times.get(OARLOCK)) for engine in engines]
        rows.append([workload.model, *map(number, ratios)])
    header = ["model", *(engine.title for engine in engines)]
    return table("Oarlock's time on other files, over that on protobuf", header, rows)


def problem(result: Result) -> str:
    if result.difference is not None and result.difference > MOST_DIFFERENCE:
        return f"its outputs differ by {result.difference:.1e}"
    return result.failure


def checks(sheets: dict[int, Sheet]) -> str:
    notes: dict[str, None] = {}  # An ordered set: a failure repeats at each thread count.
    differences = []
    for sheet in sheets.values():
        for workload, row in sheet.items():
            for engine, result in row.items():
                if problem(result):
                    text = problem(result).replace("`", "'")
                    notes[f"- {workload.model}, {engine.title}: `{text}`\n"] = None
                if not engine.environment and result.difference is not None:
                    differences.append(result.difference)
    summary = "No peer ran beside Oarlock, so its outputs were not compared."
    if differences:
        summary = f"Oarlock's largest difference from a peer's outputs is {max(differences):.1e}."
    return f"## Outputs and failures\n\n{summary}\n\n{''.join(notes)}"
