"""Makes the kit with which the GPU benchmark runs on a machine that has no network."""

import argparse
import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import gpu_convert, gpu_weights
from .gpu.kit import picture
from .gpu_convert import onnx
from .workers import NO_TELEMETRY
from .workloads import Shape

HERE = Path(__file__).parent
LARGEST_KIT_MIB = 45
MANYLINUX = [f"--platform=manylinux_2_{minor}_x86_64" for minor in (17, 24, 28)]
RUN_SCRIPT = "import sys\n\nfrom gpu.main import main\n\nsys.exit(main())\n"


@dataclass(frozen=True)
class Source:
    name: str
    model: str  # A folder of the corpus, or a model of the zoo. Only its program is used.
    shape: Shape
    in_zoo: bool = False


SOURCES = [
    Source("ppocrv3-det", "ppocrv3-det-ch-pb", (1, 3, 640, 640)),
    Source("ppocrv5-det", "graph-ppocrv5-det-pir", (1, 3, 640, 640)),
    Source("ppocrv5-rec", "graph-ppocrv5-rec-pir", (1, 3, 48, 320)),
    Source("mobilenetv3", "graph-mobilenetv3-small-pb", (1, 3, 224, 224)),
    Source("resnet-50", "graph-resnet50-pb", (1, 3, 224, 224)),
    Source("bisenet", "graph-bisenet-pb", (1, 3, 512, 512)),
    Source("vit-b16", "vit-b16", (1, 3, 224, 224), in_zoo=True),
]


def call(*command: str | Path) -> None:
    done = subprocess.run(
        command, env=os.environ | NO_TELEMETRY, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout.decode()[-2000:]}")


def fetch_wheels(flags: argparse.Namespace) -> Path:
    """Puts the peers' wheels in the kit, and returns the program pnnx."""
    wheels = flags.folder / "wheels"
    shutil.rmtree(wheels, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", *MANYLINUX]
    pip += [f"--python-version={flags.python_version}", f"--dest={wheels}"]
    call(*pip, "--requirement", HERE / "requirements" / "gpu.txt")
    (converter,) = wheels.glob("pnnx-*.whl")
    with zipfile.ZipFile(converter) as wheel:
        pnnx = Path(wheel.extract("pnnx/pnnx", flags.cache))
    converter.unlink()
    pnnx.chmod(0o755)
    return pnnx


def export(source: Source, flags: argparse.Namespace, folder: Path, onnx_file: Path) -> None:
    """Writes the Paddle files with random weights, and converts them."""
    program = flags.corpus / "models" / source.model
    if source.in_zoo:
        call(HERE.parent / "zoo" / "build.sh", source.model, "--corpus", flags.corpus)
        program = flags.zoo / source.model / "model"
    call(sys.executable, "-B", flags.fill_weights, program, folder)
    environment = "zoo" if (folder / "inference.json").exists() else "peers"
    converter = [flags.cache / environment / "bin" / "python", HERE / "convert.py"]
    call(*converter, "onnx", folder / "inference", onnx_file, ",".join(map(str, source.shape)))


def write_network(source: Source, flags: argparse.Namespace, pnnx: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        export(source, flags, folder, Path(scratch, "model.onnx"))
        model = onnx.load(f"{scratch}/model.onnx")
    x = picture(source.shape)
    gpu_weights.rewrite(model, folder / "inference.pdiparams", x)
    np.save(folder / "expected.npy", gpu_convert.run_on_cpu(model, x))
    model = gpu_convert.folded(model)
    onnx.save(model, folder / "float32.onnx")
    # ncnn has no argmax on the GPU, and all the enlarged scores would cost it a long download.
    if shorter := gpu_convert.without_class_map(model):
        np.save(folder / "ncnn.expected.npy", gpu_convert.run_on_cpu(shorter, x))
    gpu_convert.write_ncnn(shorter or model, pnnx, folder)
    onnx.save(gpu_convert.in_float16(model), folder / "float16.onnx")


def add_network(source: Source, flags: argparse.Namespace, pnnx: Path) -> None:
    target = flags.folder / "networks" / source.name
    if target.exists():
        return
    print(f"Making {source.name}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        write_network(source, flags, pnnx, Path(scratch))
        for file in list(Path(scratch).iterdir()):
            with file.open("rb") as plain, lzma.open(f"{file}.xz", "wb", preset=1) as packed:
                shutil.copyfileobj(plain, packed, 2**22)
            file.unlink()
        shutil.copytree(scratch, target)


def main() -> int:
    names = [source.name for source in SOURCES]
    parser = argparse.ArgumentParser(prog="tools/benchmark/gpu_kit.sh", description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path, help="the folder that holds models/")
    add("folder", type=Path, help="where the kit goes; networks that are already there are kept")
    add("--models", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    add("--python_version", default="3.12", help="that of the machine with the GPU")
    add("--fill_weights", type=Path, metavar="SCRIPT", help="default: in CORPUS/../tools")
    add("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    add("--zoo", type=Path, required=True, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    flags.fill_weights = (
        flags.fill_weights or flags.corpus.resolve().parent / "tools" / "fill_weights.py"
    )

    pnnx = fetch_wheels(flags)
    for source in SOURCES:
        if source.name in flags.models:
            add_network(source, flags, pnnx)
    shapes = {s.name: s.shape for s in SOURCES if (flags.folder / "networks" / s.name).exists()}
    (flags.folder / "networks.json").write_text(json.dumps(shapes))
    no_bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(HERE / "gpu", flags.folder / "gpu", ignore=no_bytecode, dirs_exist_ok=True)
    (flags.folder / "run.py").write_text(RUN_SCRIPT)

    mib = sum(file.stat().st_size for file in flags.folder.rglob("*")) / 2**20
    print(f"The kit takes {mib:.1f} MiB, and may take {LARGEST_KIT_MIB}.")
    return int(mib > LARGEST_KIT_MIB)


if __name__ == "__main__":
    sys.exit(main())
