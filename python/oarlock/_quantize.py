"""Turning a float model into an int8 one."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Literal

import numpy as np

from . import _native
from ._arrays import Tensor
from ._errors import InvalidInputError
from ._model import Model, Source, to_model
from ._options import to_bool, to_integer, wrong_type
from ._tensors import Inputs, to_tensors

_MOST = 2**31 - 1


@dataclass(frozen=True)
class QuantizedLayer:
    """What became of one convolution, matrix product or embedding."""

    name: str  # Of its weight.
    type: str
    form: str  # "int8", "int8 weights" or "float".
    why_float: str  # Empty for the other forms.
    share: float  # Of the arithmetic of the model's convolutions and products.
    error_alone: float | None  # None unless a search tried it.


@dataclass(frozen=True)
class Quantization:
    """What quantize() wrote. The times are for the first sample."""

    paths: tuple[Path, ...]  # The program's first.
    layers: tuple[QuantizedLayer, ...]
    error: float
    int8_share: float
    float_bytes: int
    quantized_bytes: int
    float_ms: float
    quantized_ms: float


def _to_real(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise wrong_type(name, "a number", value)
    return float(value)


def _to_count(name: str, value: object, least: int) -> int:
    count = to_integer(name, value)
    if count < least:
        raise InvalidInputError(f"{name} must be {least} or more, not {count}")
    return min(count, _MOST)


def _picture_flags(options: Mapping[str, object]) -> list[tuple[str, bytes]]:
    """As the command line spells them, so that both are read and checked alike."""
    flags = []
    for name, value in options.items():
        if value is None:
            continue
        if name == "bgr":
            value = "true" if to_bool(name, value) else "false"
        elif not isinstance(value, str | os.PathLike):
            items = np.ravel(np.asarray(value)).tolist()
            value = ("x" if name == "size" else ",").join(map(str, items))
        flags.append((name, os.fsencode(value)))
    return flags


def _to_samples(calibration: object, model: Model, count: int) -> list[list[Tensor]]:
    # Looping over one of these would take a single sample apart.
    if not isinstance(calibration, Iterable) or isinstance(calibration, Mapping | np.ndarray):
        raise wrong_type("calibration", "a folder or a list of samples", calibration)
    samples = []
    for inputs in islice(calibration, count):
        # A generator may fill the same array again.
        tensors = to_tensors(inputs, None, model.inputs)
        samples.append([(dtype, shape, lod, data.copy()) for dtype, shape, lod, data in tensors])
    return samples


def quantize(
    model: Model | Source,
    calibration: str | os.PathLike[str] | Iterable[Inputs],
    output: str | os.PathLike[str],
    *,
    max_error: float | None = 0.05,
    ranges: Literal["least_error", "percentile"] = "least_error",
    percentile: float = 99.999,
    equalize: bool = True,
    max_samples: int = 100,
    num_threads: int = 0,
    overwrite: bool = False,
    progress: Callable[[str, int, int], object] | None = None,
    config: str | os.PathLike[str] | None = None,
    size: int | tuple[int, int] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    bgr: bool | None = None,
) -> Quantization:
    """Writes the model in int8, as OUTPUT.pdmodel and OUTPUT.pdiparams.

    `calibration` is a folder of pictures, .npy or .npz files, or it yields typical inputs in the
    forms that Session.run() takes. Layers stay in float until the relative error of the outputs is
    below `max_error`; None sets no bound. `progress` is called with a stage's name, the steps that
    are done and their total. The last five arguments say how a folder's pictures are prepared, with
    `size` as (width, height); by default the model's YAML file does.
    """
    if not isinstance(output, str | os.PathLike):
        raise wrong_type("output", "a path", output)
    if not isinstance(ranges, str):
        raise wrong_type("ranges", "a string", ranges)
    if progress is not None and not callable(progress):
        raise wrong_type("progress", "a function", progress)
    settings = (
        math.inf if max_error is None else _to_real("max_error", max_error),
        ranges,
        _to_real("percentile", percentile),
        to_bool("equalize", equalize),
        _to_count("num_threads", num_threads, 0),
    )
    count = _to_count("max_samples", max_samples, 1)
    flags = _picture_flags({"config": config, "size": size, "mean": mean, "std": std, "bgr": bgr})
    source = to_model(model)
    folder = os.fsencode(calibration) if isinstance(calibration, str | os.PathLike) else None
    if flags and folder is None:
        raise InvalidInputError(f"{flags[0][0]} is for a folder of pictures, not for arrays")

    def tell(stage: str, done: int, total: int) -> None:
        if progress is not None:
            progress(stage, done, total)

    result = _native.quantize(
        source._native,
        _to_samples(calibration, source, count) if folder is None else [],
        folder,
        count,
        flags,
        settings,
        os.fsencode(output),
        to_bool("overwrite", overwrite),
        tell,
    )
    return Quantization(
        tuple(Path(os.fsdecode(path)) for path in result[0]),
        tuple(QuantizedLayer(*layer) for layer in result[1]),
        *result[2:],
    )
