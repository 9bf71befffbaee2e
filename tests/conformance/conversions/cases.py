"""Models with inputs and the outputs that they should give."""

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


@dataclass
class Case:
    name: str
    model: Path
    inputs: dict[str, Array]
    lods: dict[str, list[int]]
    # An output that is not here is expected to be what Oarlock gives for the original model.
    expected: dict[int, Array]
    quantised: bool = False
    detects: bool = False  # Boxes of nearly equal scores may come in any order.
    # What a recorded case allows, which for random numbers is more than the usual bound.
    atol: float = 0


def corpus_cases(corpus: Path) -> Iterator[Case]:
    """The runnable models that CORPUS/cases.json lists."""
    for entry in json.loads((corpus / "cases.json").read_text()):
        if "inputs" not in entry or "unsupported" in entry:
            continue
        name, rules = entry["name"], entry.get("compare", [])
        inputs = {port: np.load(corpus / "inputs" / file) for port, file in entry["inputs"].items()}
        expected = {
            index: np.load(corpus / "expected" / name / f"output_{index}.npy")
            for index, rule in enumerate(rules)
            if rule in ("float", "int8")
        }
        model = corpus / "models" / name
        lods = entry.get("lod", {})
        yield Case(name, model, inputs, lods, expected, "int8" in rules, "boxes" in rules)


def _count(pack: BytesIO) -> int:
    return int(struct.unpack("<I", pack.read(4))[0])


def _field(pack: BytesIO) -> bytes:
    return pack.read(_count(pack))


def _tensors(pack: BytesIO) -> list[tuple[str, list[int], Array]]:
    tensors = []
    for _ in range(_count(pack)):
        name, dtype = _field(pack).decode(), _field(pack).decode()
        shape, lod = (np.frombuffer(_field(pack), np.int64).tolist() for _ in range(2))
        elements = np.frombuffer(_field(pack), dtype.replace("bfloat16", "uint16"))
        tensors.append((name, lod, elements.reshape(shape)))
    return tensors


def recorded_cases(packs: Path, scratch: Path) -> Iterator[Case]:
    """The first run of each case that tests/conformance/differential.sh recorded."""
    for path in sorted(packs.iterdir()):
        pack = BytesIO(path.read_bytes())
        while pack.tell() < path.stat().st_size:
            model = scratch / f"{path.stem}-{pack.tell()}"
            name = _field(pack).decode()
            model.with_suffix(".pdmodel").write_bytes(_field(pack))
            model.with_suffix(".pdiparams").write_bytes(_field(pack))
            _, atol = struct.unpack("<dd", pack.read(16))
            inputs, outputs = [(_tensors(pack), _tensors(pack)) for _ in range(_count(pack))][0]
            if any(array.dtype == np.uint16 for _, _, array in inputs + outputs):
                continue  # NumPy lacks bfloat16.
            yield Case(
                name,
                model,
                {port: array for port, _, array in inputs},
                {port: lod for port, lod, _ in inputs if lod},
                {index: array for index, (_, _, array) in enumerate(outputs)},
                atol=atol,
            )
