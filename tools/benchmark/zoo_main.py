"""Measures Oarlock beside other engines on the zoo. The status is 1 if it fails or disagrees."""

import argparse
import os
import sys
from pathlib import Path
from statistics import geometric_mean

from zoo.catalogue import MODELS, Folder, named
from zoo.publishers import NEW_TOKENS

from . import report
from .measure import positive
from .report import Row, number
from .workers import EngineError
from .workloads import OARLOCK, Engine
from .zoo_measure import DECODER, ENGINES, LONG_ENCODER, ZooBench

# The others are longer runs of two of these, and have tables of their own.
TIMED = [model for model in MODELS if model.name not in (LONG_ENCODER, f"{DECODER}-320")]
EXTRAS = ["reference", "decoder", "encoder"]
Sheet = dict[str, Row]


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/benchmark/zoo.sh", description=__doc__)
    names = [engine.name for engine in ENGINES]
    add = parser.add_argument
    add("models", nargs="*", type=named, metavar="NAME", help="default: all")
    add("--engines", nargs="+", default=names, choices=names)
    add("--threads", nargs="+", default=[1, 2], type=positive)
    add("--seconds", default=20, type=positive, help="how long the engines take turns on a model")
    add("--extras", nargs="*", default=EXTRAS, choices=EXTRAS, help="what else to measure")
    add("--output", type=Path, metavar="FILE", help="also write the tables there")
    for hidden in ("--cache", "--zoo", "--bin"):
        add(hidden, type=Path, required=True, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    flags.models = flags.models or TIMED
    if OARLOCK.name not in flags.engines:
        flags.extras = []
    needed = [model.name for model in flags.models]
    needed += [DECODER] * ("decoder" in flags.extras) + [LONG_ENCODER] * ("encoder" in flags.extras)
    if missing := [name for name in needed if not Folder(flags.zoo / name).record_file.exists()]:
        parser.error(f"first run tools/zoo/build.sh {' '.join(dict.fromkeys(missing))}")
    if max(flags.threads) > len(os.sched_getaffinity(0)):
        parser.error(f"--threads is above the {len(os.sched_getaffinity(0))} cores at hand")
    return flags


def latency_table(
    sheet: Sheet, engines: list[Engine], threads: int, shares: dict[str, float]
) -> str:
    rows, ratios = [], []
    for name, row in sheet.items():
        times = report.figures(row, lambda result: result.median_ms)
        cells = [
            number(times.get(engine)) if engine in times or engine not in row else "fails"
            for engine in engines
        ]
        over_best = report.ratio(times.get(OARLOCK), report.best_peer(times))
        # Paddle alone is too weak a peer: on loops it can take ten times as long as the others.
        ratios += [over_best] if over_best and any(e.form == "onnx" for e in times) else []
        share = f"{shares[name]:.1%}" if name in shares else "-"
        rows.append([name, *cells, number(over_best), *[share] * bool(shares)])
    header = ["model", *(engine.title for engine in engines), "over fastest peer"]
    if ratios:
        mean = [f"geometric mean of {len(ratios)}", *[""] * len(engines)]
        rows.append([*mean, number(geometric_mean(ratios)), *[""] * bool(shares)])
    header += ["in reference kernels"] * bool(shares)
    return report.table(f"Median latency in ms, {report.thread_count(threads)}", header, rows)


def decoder_table(bench: ZooBench) -> str:
    rows = []
    for tokens in NEW_TOKENS.values():
        run = bench.decoding(tokens)
        figures = [run.token_ms, run.read_ms, run.token_ms / run.read_ms]
        figures += [run.added_mb, run.held_mb, run.added_mb / run.held_mb]
        rows.append([str(tokens), *map(number, figures)])
    header = ["new tokens", "ms a token", "ms to read weights and cache", "ratio"]
    header += ["added peak MiB", "MiB of weights and cache", "ratio"]
    return report.table(f"Decoding with {DECODER}, 1 thread", header, rows)


def encoder_table(bench: ZooBench) -> str:
    result = bench.long_text()
    row = [LONG_ENCODER, number(result.median_ms), number(result.added_mb)]
    return report.table("A long text, 1 thread", ["model", "ms", "added peak MiB"], [row])


def failures(sheets: dict[int, Sheet]) -> str:
    notes = {  # A dict keeps the order, and drops what repeats at each thread count.
        f"- {name}, {engine.title}: `{result.failure.replace('`', chr(39))}`\n": None
        for sheet in sheets.values()
        for name, row in sheet.items()
        for engine, result in row.items()
        if result.failure
    }
    return f"## Failures\n\n{''.join(notes)}" if notes else ""


def main() -> int:
    flags = parse_flags()
    bench = ZooBench(flags.zoo.resolve(), flags.cache.resolve(), flags.bin.resolve(), flags.seconds)
    engines = [engine for engine in ENGINES if engine.name in flags.engines]
    sections = [
        f"# Results on the zoo\n\nWritten by `tools/benchmark/zoo.sh --seconds {flags.seconds}` on"
        f" {report.processor()}. [zoo.md](zoo.md) gives the models and the method.\n"
        "The mean leaves out a model that neither OpenVINO nor ONNX Runtime ran.\n"
    ]
    sheets: dict[int, Sheet] = {}
    for threads in flags.threads:
        sheet = {model.name: bench.side_by_side(model, engines, threads) for model in flags.models}
        shares = {}
        if "reference" in flags.extras and threads == min(flags.threads):
            ours = {name: row[OARLOCK] for name, row in sheet.items() if not row[OARLOCK].failure}
            shares = {
                n: bench.reference_share(n, threads, run.median_ms) for n, run in ours.items()
            }
        sheets[threads] = sheet
        sections.append(latency_table(sheet, engines, threads, shares))
    if "decoder" in flags.extras:
        sections.append(decoder_table(bench))
    if "encoder" in flags.extras:
        sections.append(encoder_table(bench))
    text = "\n".join(filter(None, [*sections, failures(sheets)]))
    print(text, end="")
    if flags.output:
        flags.output.parent.mkdir(parents=True, exist_ok=True)
        flags.output.write_text(text)
    rows = [row for sheet in sheets.values() for row in sheet.values() if OARLOCK in row]
    return 1 if any(row[OARLOCK].failure for row in rows) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except EngineError as error:
        sys.exit(f"Oarlock {error}")
