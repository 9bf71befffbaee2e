"""Measures Oarlock on a GPU beside ncnn, ONNX Runtime's WebGPU and PyTorch. It needs no network."""

import argparse
import importlib.util
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from . import counts, peer_runs, report
from .engines import ENGINES, Engine, EngineError, Method, Result
from .kit import Kit
from .oarlock_runs import Oarlock


def parse_flags() -> argparse.Namespace:
    names = sorted({name for engine in ENGINES for name in (engine.family, engine.name)})
    work = Path(tempfile.gettempdir(), f"oarlock-gpu-{os.getuid()}")
    parser = argparse.ArgumentParser(prog="run.py", description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, default=Path("build/bin"), help="the folder that holds oarlock")
    add("--engines", nargs="*", choices=names, metavar="NAME", help=", ".join(names))
    add("--models", nargs="+", default=[""], metavar="PART", help="parts of the networks' names")
    add("--warmup", type=int, default=10, help="runs that are not timed")
    add("--repeats", type=int, default=50, help="timed runs")
    add("--time_limit", type=float, default=45, help="seconds to get ready, and again to be timed")
    add(
        "--jobs",
        type=int,
        default=2 * len(os.sched_getaffinity(0)),
        help="how many get ready at once",
    )
    add("--all_settings", action="store_true", help="try each peer with each of its settings")
    add("--counts", action="store_true", help="count Oarlock's and ncnn's commands instead")
    add("--output", type=Path, metavar="FILE", help="also write the tables to FILE")
    add("--layers", type=Path, metavar="FILE", help="write Oarlock's profiles to FILE, as JSON")
    add("--work", type=Path, default=work, metavar="FOLDER", help="where the kit is unpacked")
    add("gpu_flags", nargs="*", metavar="-- FLAG", help="for oarlock, when it runs on the GPU")
    flags = parser.parse_args()
    if flags.warmup < 0 or min(flags.repeats, flags.jobs) < 1:
        parser.error("--repeats and --jobs must be at least 1, and --warmup at least 0")
    return flags


def chosen_engines(names: list[str] | None) -> list[Engine]:
    if names is None:
        return [e for e in ENGINES if e.family != "torch" or importlib.util.find_spec("torch")]
    return [engine for engine in ENGINES if engine.family in names or engine.name in names]


def devices(oarlock: Oarlock) -> str:
    try:
        return oarlock.call("devices").stdout
    except EngineError as error:
        return f"oarlock devices {error}"


def save_layers(results: list[Result], file: Path) -> None:
    profiles = {f"{r.network} {r.engine.precision}": r.layers for r in results if r.layers}
    file.write_text(json.dumps(profiles))


def main() -> int:
    start, flags = time.monotonic(), parse_flags()
    kit = Kit(Path(__file__).parents[1], flags.work.resolve())
    networks = [n for n in kit.networks if any(part in n.name for part in flags.models)]
    if not networks:
        sys.exit(f"The kit holds only {', '.join(network.name for network in kit.networks)}.")
    engines = chosen_engines(["oarlock-float32", "ncnn-float32"] if flags.counts else flags.engines)
    ours = [(e, network) for e in engines if e.family == "oarlock" for network in networks]
    theirs = [(e, network) for e in engines if e.family != "oarlock" for network in networks]
    kit.unpack(networks, {engine.form for engine in engines} or {"paddle"}, wheels=bool(theirs))
    if not engines:
        for network in networks:
            print(network.folder / "inference", "--input", network.input_file)
        return 0

    method = Method(flags.warmup, flags.repeats, flags.time_limit, flags.jobs)
    gpu_flags = [f"--cache_dir={flags.work / 'pipelines'}", *flags.gpu_flags]
    oarlock = Oarlock(flags.bin.resolve() / "oarlock", gpu_flags, method, bool(flags.layers))
    if flags.counts:
        print(counts.page(oarlock, (engines[0], engines[1]), networks, kit.site), end="")
        return 0
    results = oarlock.measure(ours)
    failed = not all(result.is_right for result in results)
    if flags.layers:
        save_layers(results, flags.layers)
    results += peer_runs.measure(theirs, kit.site, method, flags.all_settings)
    page = report.page(results, method, devices(oarlock))
    print(page, end="")
    if flags.output:
        flags.output.write_text(page)
    print(f"This took {time.monotonic() - start:.0f} s.", file=sys.stderr)
    return int(failed)
