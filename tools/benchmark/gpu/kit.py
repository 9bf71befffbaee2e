"""The kit's networks and wheels, and the folder that they are unpacked into."""

import hashlib
import json
import lzma
import shutil
import zipfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The files of each network, by the form that an engine reads.
FORMS = {
    "paddle": "inference.*",
    "ncnn": "ncnn.*",
    "onnx-float32": "float32.onnx*",
    "onnx-float16": "float16.onnx*",
    "expected": "expected.npy*",
}


def picture(shape: tuple[int, ...]) -> Array:
    """Noise in blocks of several sizes, so that it varies at every depth of a network."""
    rng = np.random.RandomState(0)  # Unlike the newer generators, it is the same in every NumPy.
    *planes, height, width = shape
    total = np.zeros(shape, np.float32)
    for side in (1, 4, 16, 64):
        blocks = rng.uniform(-1, 1, (*planes, height // side + 1, width // side + 1))
        total += blocks.repeat(side, -2).repeat(side, -1)[..., :height, :width]
    return total


@dataclass(frozen=True)
class Network:
    """An unpacked network."""

    name: str
    shape: tuple[int, ...]
    folder: Path

    @property
    def input_file(self) -> Path:
        return self.folder / "input.npy"

    def expected(self) -> Array:
        return np.asarray(np.load(self.folder / "expected.npy"))


class Kit:
    def __init__(self, source: Path, target: Path) -> None:
        self._source, self._target = source, target
        self.site = target / "site"
        shapes = json.loads((source / "networks.json").read_text())
        self.networks = [Network(name, tuple(shapes[name]), target / name) for name in shapes]

    def unpack(self, networks: list[Network], forms: Iterable[str], wheels: bool) -> None:
        """What an earlier call unpacked is kept, unless the kit has changed since."""
        (self._target / "stamps").mkdir(parents=True, exist_ok=True)
        files = list(self._source.glob("wheels/*.whl")) if wheels else []
        for network in networks:
            network.folder.mkdir(exist_ok=True)
            np.save(network.input_file, picture(network.shape))
            for form in {"expected", *forms}:
                files += (self._source / "networks" / network.name).glob(FORMS[form])
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._unpack_file, files))

    def _unpack_file(self, file: Path) -> None:
        stamp = self._target / "stamps" / f"{file.parent.name}-{file.name}"
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        if stamp.exists() and stamp.read_text() == digest:
            return
        stamp.unlink(missing_ok=True)
        if file.suffix == ".whl":
            with zipfile.ZipFile(file) as wheel:
                wheel.extractall(self.site)
        else:
            target = self._target / file.parent.name / file.stem
            with lzma.open(file) as packed, target.open("wb") as plain:
                shutil.copyfileobj(packed, plain, 2**22)
        stamp.write_text(digest)
