"""Oarlock on what Paddle-Lite's converter writes, against PaddlePaddle on what it was given.

The converters need Python 3.7, as `python3.7` or OARLOCK_LITE_PYTHON. Each is installed at its
first use, in a folder under build-python/paddlelite or OARLOCK_LITE_VERSIONS.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from differential import values
from differential.case import Case, Recipe
from differential.static_graph import Variable, make_case
from differential.suites.paddle2 import _lite_networks as networks

VERSIONS = (
    "2.6.3",
    "2.7.1",
    "2.8",
    "2.9.1",
    "2.10",
    "2.11",
    "2.12",
    "2.13rc0",
    "2.14rc0",
)
RUNNER = Path(__file__).parents[2] / "run_converter.py"
INSTALLS = Path(__file__).parents[5] / "build-python/paddlelite"
PYTHON = os.environ.get("OARLOCK_LITE_PYTHON", "python3.7")

Network = Callable[[Variable], list[Variable]]


@dataclass(frozen=True)
class Conversion:
    network: Network
    targets: str
    since: str  # Older converters refuse the network, the target or the option.
    option: str = ""
    until: str = VERSIONS[-1]


def on_each_target(network: Network, arm: str, x86: str, opencl: str = "") -> list[Conversion]:
    firsts = {"arm": arm, "x86": x86, "opencl": opencl}
    return [Conversion(network, target, since) for target, since in firsts.items() if since]


CONVERSIONS = [
    *on_each_target(networks.convolutions, "2.6.3", "2.10", "2.6.3"),
    *on_each_target(networks.conv_activations, "2.6.3", "2.9.1", "2.6.3"),
    *on_each_target(networks.residuals, "2.6.3", "2.7.1", "2.6.3"),
    *on_each_target(networks.elementwise, "2.6.3", "2.9.1", "2.6.3"),
    *on_each_target(networks.scales, "2.6.3", "2.7.1", "2.6.3"),
    *on_each_target(networks.products, "2.6.3", "2.6.3", "2.8"),
    *on_each_target(networks.new_products, "2.8", "2.12", "2.8"),
    *on_each_target(networks.patterns, "2.6.3", "2.9.1", "2.6.3"),
    *on_each_target(networks.shapes, "2.8", "2.10", "2.8"),
    *on_each_target(networks.loop, "2.6.3", "2.9.1", "2.6.3"),
    *on_each_target(networks.branches, "2.8", "2.8", "2.8"),
    *on_each_target(networks.int8_frozen, "2.6.3", "2.7.1"),
    *on_each_target(networks.int8_simulated, "2.8", "2.9.1", "2.10"),
    *on_each_target(networks.int8_linear, "2.12", "2.12"),
    Conversion(networks.int8_attention, "arm", "2.13rc0"),
    Conversion(networks.convolutions, "arm", "2.7.1", "nb1"),
    Conversion(networks.convolutions, "arm", "2.10", "fp16"),
    Conversion(networks.shapes, "arm", "2.10", "fp16"),
    Conversion(networks.stored_weights, "arm", "2.8", "int8_weights"),
    Conversion(networks.stored_weights, "arm", "2.8", "int16_weights"),
    Conversion(networks.stored_weights, "opencl", "2.8", "int8_weights"),
    Conversion(networks.sparse, "arm", "2.10", "sparse"),
    Conversion(networks.int8_sparse, "arm", "2.12", "sparse"),
    Conversion(networks.convolutions, "npu,arm", "2.6.3", until="2.9.1"),
    Conversion(networks.convolutions, "huawei_kirin_npu,arm", "2.10"),
    Conversion(networks.int8_frozen, "rockchip_npu,arm", "2.10"),
    Conversion(networks.int8_linear, "verisilicon_timvx,arm", "2.12"),
]

CONVERTER_FAULTS = {
    "int8_frozen 2.10 x86",  # It aborts.
    "int8_simulated 2.10 x86",  # It crashes.
    "shapes 2.11 opencl",  # It writes a reshape to [-1, -1].
}

RECORDED = {
    "convolutions 2.6.3 arm",
    "convolutions 2.14rc0 arm nb1",
    "conv_activations 2.14rc0 opencl",
    "residuals 2.14rc0 opencl",
    "elementwise 2.14rc0 opencl",
    "scales 2.14rc0 arm",
    "products 2.10 x86",
    "new_products 2.14rc0 arm",
    "patterns 2.14rc0 opencl",
    "shapes 2.14rc0 arm fp16",
    "loop 2.10 opencl",
    "branches 2.14rc0 arm",
    "int8_frozen 2.6.3 arm",
    "int8_frozen 2.14rc0 rockchip_npu,arm",
    "int8_simulated 2.14rc0 opencl",
    "int8_linear 2.14rc0 x86",
    "int8_attention 2.14rc0 arm",
    "stored_weights 2.8 arm int16_weights",
    "stored_weights 2.14rc0 opencl int8_weights",
    "sparse 2.14rc0 arm sparse",
    "int8_sparse 2.14rc0 arm sparse",
}


def installed(version: str) -> Path:
    folder = Path(os.environ.get("OARLOCK_LITE_VERSIONS", INSTALLS)) / version
    if not folder.exists():
        command = [PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", f"--target={folder}"]
        subprocess.run([*command, f"paddlelite=={version}"], check=True)
    return folder


@cache
def run_paddle(network: Network) -> Case:
    values.seed(network.__name__)
    return make_case(network, [[values.reals(batch, 4, 4, 5)] for batch in (1, 2)])


def convert(conversion: Conversion, version: str) -> Case:
    case = run_paddle(conversion.network)
    settings = {"PYTHONPATH": str(installed(version))}
    if conversion.option == "nb1":
        settings["PADDLE_LITE_MODEL_VERSION1"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder) / "model"
        prefix.with_suffix(".pdmodel").write_bytes(case.program)
        prefix.with_suffix(".pdiparams").write_bytes(case.weights)
        command = [PYTHON, str(RUNNER), str(prefix)]
        command += [conversion.targets, conversion.option]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stderr.decode(errors="replace"))
        return replace(case, program=prefix.with_suffix(".nb").read_bytes(), weights=b"")


def cases() -> Iterator[Recipe]:
    for each in CONVERSIONS:
        for version in VERSIONS[VERSIONS.index(each.since) : VERSIONS.index(each.until) + 1]:
            name = f"{each.network.__name__} {version} {each.targets} {each.option}".strip()
            if name not in CONVERTER_FAULTS:
                yield Recipe(name, partial(convert, each, version), name in RECORDED)
