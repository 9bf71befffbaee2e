"""Counts the commands that Oarlock and ncnn give a device in a run. Any driver will do."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

from .engines import Engine, Method, Result
from .kit import Network
from .oarlock_runs import Oarlock
from .peer_runs import Worker
from .report import table

LAYER = "VK_LAYER_OARLOCK_counting"
TITLES = ["dispatches", "barriers", "MB moved", "ms"]


def install_layer(folder: Path) -> Path:
    """Compiles the layer, turns it on for later processes, and returns the file that it writes."""
    folder.mkdir(exist_ok=True)
    source, library = Path(__file__).with_name("counting_layer.cc"), folder / "counting.so"
    subprocess.run(["c++", "-std=c++20", "-shared", "-fPIC", source, "-o", library], check=True)
    layer = {
        "name": LAYER,
        "type": "GLOBAL",
        "library_path": str(library),
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "Counts dispatches, barriers and bytes",
        "functions": {
            "vkGetInstanceProcAddr": "CountingForInstance",
            "vkGetDeviceProcAddr": "CountingForDevice",
        },
    }
    manifest = {"file_format_version": "1.0.0", "layer": layer}
    (folder / "counting.json").write_text(json.dumps(manifest))
    log = folder / "counts.txt"
    os.environ.update(VK_LAYER_PATH=str(folder), VK_INSTANCE_LAYERS=LAYER, OARLOCK_COUNTS=str(log))
    return log


def figures(log: Path, runs: int, result: Result) -> list[float]:
    if result.failure:
        raise SystemExit(str(result))
    if not log.read_text():
        raise SystemExit(
            "The layer saw nothing. If VK_ICD_FILENAMES or VK_DRIVER_FILES is set, unset it: "
            "ncnn then loads that driver itself, without any layer."
        )
    submissions = np.loadtxt(log, ndmin=2)
    # What dispatches nothing is an upload of weights.
    dispatches, barriers, moved = submissions[submissions[:, 0] > 0].sum(axis=0) / runs
    return [dispatches, barriers, moved / 1e6, result.ms]


def of_oarlock(oarlock: Oarlock, engine: Engine, network: Network, log: Path) -> list[float]:
    result = Result(engine, network.name)
    log.write_text("")
    oarlock.time(result, network)
    # `oarlock bench` makes a first run before those that warm up.
    return figures(log, 1 + oarlock.method.warmup + oarlock.method.repeats, result)


def of_peer(engine: Engine, network: Network, site: Path, method: Method, log: Path) -> list[float]:
    worker = Worker(engine, network, engine.settings[0], site)
    worker.ask(0, 1, method.time_limit)  # This loads the network, which takes dispatches too.
    log.write_text("")
    worker.ask(0, method.repeats, method.time_limit)
    worker.close()
    return figures(log, method.repeats, worker.result)


def page(
    oarlock: Oarlock, engines: tuple[Engine, Engine], networks: list[Network], site: Path
) -> str:
    log = install_layer(site.with_name("layer"))
    rows = []
    for network in networks:
        ours = of_oarlock(oarlock, engines[0], network, log)
        theirs = of_peer(engines[1], network, site, oarlock.method, log)
        cells = (f"{our:,.0f} / {their:,.0f}" for our, their in zip(ours, theirs, strict=True))
        rows.append([network.name, *cells])
    return table(["network, Oarlock / ncnn", *TITLES], rows)
