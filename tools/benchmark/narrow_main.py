"""Measures int8 and bfloat16, beside float32 and beside other engines."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

from . import report
from .measure import Bench, Entry, Result, positive
from .model_files import ModelFiles
from .report import Row, number
from .workloads import OARLOCK, WORKLOADS, Engine, Shape

PUBLISHED: dict[str, Shape] = {
    "ppocr-cls-slim-qat-pb": (1, 3, 48, 192),
    "demo-ppocrv2-cls-slim-v210": (1, 3, 48, 192),
    "demo-ppocrv2-det-slim-v210": (1, 3, 640, 640),
    "demo-ppocrv2-rec-slim-v210": (1, 3, 32, 320),
    "ppocrv3-det-slim-dc9c1ad": (1, 3, 640, 640),
    "ppocrv3-rec-slim-svtr-dc9c1ad": (1, 3, 48, 320),
    "mobilenetv2-int8-nb0": (1, 3, 224, 224),
}
AS_PUBLISHED = Engine("oarlock", "int8", "published")
UNQUANTIZED = Engine("unquantized", "float32", "published")

INT8 = Engine("oarlock", "Oarlock", "quantized")
INT8_PEERS = [
    Engine("openvino", "OpenVINO, same file", "quantized", "peers"),
    Engine("openvino", "OpenVINO", "onnx_int8", "peers"),
    Engine("onnxruntime", "ONNX Runtime", "onnx_int8", "peers"),
]
BFLOAT16 = Engine("bfloat16", "Oarlock, bfloat16", "pb")
OPENVINO_DEFAULT = Engine("openvino-default", "OpenVINO's default", "onnx", "peers")
TABLES = ["published", "int8", "bfloat16"]

# A column of ratios: its title, the engine above the line, and those whose best is below it.
Ratio = tuple[str, Engine, list[Engine]]


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/benchmark/narrow.sh", description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path)
    add("--models", nargs="+", metavar="NAME", help="only those whose name has one of these in it")
    add("--tables", nargs="+", default=TABLES, choices=TABLES)
    add("--rounds", default=20, type=positive)
    add("--max_isa", nargs="*", default=["avx2"], help="limits to repeat the first table under")
    add("--output", type=Path, metavar="FILE", help="also write the tables there")
    for hidden in ("--cache", "--bin"):
        add(hidden, type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def measure(bench: Bench, shapes: dict[str, Shape], engines: list[Engine]) -> dict[str, Row]:
    return {
        model: dict(
            zip(
                engines,
                bench.side_by_side(model, [Entry(engine, shape) for engine in engines], 1),
                strict=True,
            )
        )
        for model, shape in shapes.items()
    }


def table(
    title: str,
    sheet: dict[str, Row],
    ratios: list[Ratio],
    figure: Callable[[Result], float] = lambda result: result.median_ms,
) -> str:
    columns = [engine for _, above, below in ratios for engine in (above, *below)]
    columns = list(dict.fromkeys(columns))
    rows = []
    found: dict[str, list[float]] = {name: [] for name, _, _ in ratios}
    for model, row in sheet.items():
        values = report.figures(row, figure)
        cells = [number(values[engine]) if engine in values else "fails" for engine in columns]
        for name, above, below in ratios:
            best = min((values[engine] for engine in below if engine in values), default=None)
            ratio = report.ratio(values.get(above), best)
            found[name] += [ratio] if ratio else []
            cells.append(number(ratio))
        rows.append([model, *cells])
    means = [number(geometric_mean(values) if values else None) for values in found.values()]
    rows.append(["geometric mean", *[""] * len(columns), *means])
    titles = ["Oarlock, float32" if engine == OARLOCK else engine.title for engine in columns]
    return report.table(title, ["model", *titles, *found], rows)


def main() -> int:
    flags = parse_flags()
    corpus, programs = flags.corpus.resolve(), flags.bin.resolve()
    fill_weights = corpus.parent / "tools" / "fill_weights.py"
    files = ModelFiles(corpus, flags.cache.resolve(), fill_weights, programs / "oarlock")
    bench = Bench(files, programs / "benchmark_worker", flags.rounds)

    def chosen(shapes: dict[str, Shape]) -> dict[str, Shape]:
        parts = flags.models or [""]
        return {name: dims for name, dims in shapes.items() if any(p in name for p in parts)}

    floats = chosen({workload.model: workload.shape for workload in WORKLOADS})
    sections = [
        f"# Results in int8 and bfloat16\n\nWritten by `tools/benchmark/narrow.sh` in"
        f" {flags.rounds} rounds on {report.processor()}. Times are medians in ms, on one thread.\n"
        "[The guide](../guide/precision.md#how-speed-is-measured) gives the method.\n"
    ]
    sheets = []
    for limit in ["", *flags.max_isa] if "published" in flags.tables else []:
        with patch.dict(os.environ, OARLOCK_MAX_ISA=limit):
            sheets.append(measure(bench, chosen(PUBLISHED), [AS_PUBLISHED, UNQUANTIZED]))
        title = "Published int8 models" + (f", held to {limit}" if limit else "")
        sections.append(table(title, sheets[-1], [("ratio", AS_PUBLISHED, [UNQUANTIZED])]))
    if "int8" in flags.tables:
        sheets.append(measure(bench, floats, [INT8, OARLOCK, *INT8_PEERS]))
        over_float: Ratio = ("over float32", INT8, [OARLOCK])
        ratios = [("over fastest peer", INT8, INT8_PEERS), over_float]
        sections.append(table("Int8 beside other engines", sheets[-1], ratios))
        memory = "Added peak memory in MB, int8 and float32"
        sections.append(table(memory, sheets[-1], [over_float], lambda result: result.added_mb))
    if "bfloat16" in flags.tables:
        sheets.append(measure(bench, floats, [BFLOAT16, OARLOCK, OPENVINO_DEFAULT]))
        ratios = [
            ("over OpenVINO", BFLOAT16, [OPENVINO_DEFAULT]),
            ("over float32", BFLOAT16, [OARLOCK]),
        ]
        sections.append(table("Bfloat16", sheets[-1], ratios))
    text = "\n".join(sections)
    print(text, end="")
    if flags.output:
        flags.output.write_text(text)
    rows = [row for sheet in sheets for row in sheet.values()]
    return int(any(run.failure for row in rows for e, run in row.items() if not e.environment))


if __name__ == "__main__":
    sys.exit(main())
