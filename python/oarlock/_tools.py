"""The command line's tools for working on a model, as functions that return data."""

import os
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Literal

from . import _native
from ._arrays import Array, from_bytes
from ._errors import InvalidInputError
from ._model import Model, Source, to_model
from ._options import Option, is_main_thread, to_bool, to_integers, to_options, wrong_type
from ._reports import Diff, OpId, TensorDiff
from ._tensors import Inputs, Lod, in_input_order, to_tensors

_FORMAT_OF_SUFFIX = {".nb": "nb", ".pdmodel": "pb"}


def _to_target(to: object, target: object) -> "_native.Target":
    if to == "pb":
        if target is not None:
            raise InvalidInputError('target goes with to="nb" only')
        return _native.Target.PADDLE
    if to != "nb":
        raise InvalidInputError(
            f'to must be "nb" or "pb", not {to!r}; it may be left out if the output ends in .nb '
            "or .pdmodel"
        )
    if target not in (None, "arm", "x86"):
        raise InvalidInputError(f'target must be "arm" or "x86", not {target!r}')
    return _native.Target.LITE_X86 if target == "x86" else _native.Target.LITE_ARM


def convert(
    model: Model | Source,
    output: str | os.PathLike[str],
    *,
    to: Literal["nb", "pb"] | None = None,
    target: Literal["arm", "x86"] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | Sequence[Sequence[int]] | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Writes the model in Paddle-Lite's format or PaddlePaddle 2.6's, and returns the paths.

    `output` is the .nb file, or the prefix of a .pdmodel and a .pdiparams file. Its suffix can
    stand for `to`. `target` is the processor that a .nb file is for, ARM by default. `input_shapes`
    declares a shape for each input, with -1 for an open dimension.
    """
    if not isinstance(output, str | os.PathLike):
        raise wrong_type("output", "a path", output)
    kind = _to_target(_FORMAT_OF_SUFFIX.get(Path(output).suffix) if to is None else to, target)
    replace = to_bool("overwrite", overwrite)
    source = to_model(model)
    shapes = []
    if input_shapes is not None:
        if not isinstance(input_shapes, Mapping | list | tuple):
            raise wrong_type("input_shapes", "a dict or a list of shapes", input_shapes)
        if isinstance(input_shapes, Mapping):
            input_shapes = in_input_order(input_shapes, source.inputs)
        shapes = [to_integers("a shape in input_shapes", shape) for shape in input_shapes]
    try:
        paths = _native.convert(source._native, os.fsencode(output), kind, shapes, replace)
    except InvalidInputError as error:
        # The library's advice is worded for the command line.
        raise InvalidInputError(str(error).replace("--input_shape", "input_shapes")) from None
    return [Path(os.fsdecode(path)) for path in paths]


def _to_op(op: "_native._OpId | None") -> OpId | None:
    return None if op is None else OpId(*op)


def _to_tensor_diff(compared: "_native._Compared") -> TensorDiff:
    name, other_name, op, other_op, shape, other_shape, output = compared[:7]
    return TensorDiff(
        name,
        other_name,
        _to_op(op),
        _to_op(other_op),
        tuple(shape),
        tuple(other_shape),
        output if output >= 0 else None,
        *compared[7:],
    )


def diff(
    model: Model | Source,
    other: Model | Source | None = None,
    *,
    inputs: Inputs,
    lod: Lod = None,
    tolerance: float | None = None,
    **options: Option,
) -> Diff:
    """Compares two models tensor by tensor, or one model's delegates with the reference kernels.

    `inputs` are those of `model`, and `options` those of a Session. By default the largest relative
    error may be 0.001. With int8 the mean error counts, and may be 0.01, or 0.1 for two models.
    """
    if tolerance is not None:
        if not isinstance(tolerance, Real):
            raise wrong_type("tolerance", "a number", tolerance)
        tolerance = float(tolerance)
        if not tolerance >= 0:
            raise InvalidInputError(f"tolerance must be 0 or more, not {tolerance}")
    first = to_model(model)
    tensors, bound, on_mean, culprit, other_culprit, end_to_end = _native.diff(
        first._native,
        None if other is None else to_model(other)._native,
        to_tensors(inputs, lod, first.inputs),
        tolerance,
        to_options(options),
        is_main_thread(),
    )
    return Diff(
        tuple(map(_to_tensor_diff, tensors)),
        bound,
        "mean_error" if on_mean else "largest_error",
        _to_op(culprit),
        _to_op(other_culprit),
        tuple(end_to_end),
    )


def intermediates(
    model: Model | Source,
    inputs: Inputs,
    names: str | Sequence[str] = "*",
    *,
    lod: Lod = None,
    **options: Option,
) -> dict[str, Array]:
    """Runs the model once, from its initial state, and returns the tensors whose names match.

    A * in a name stands for any text. A variable that is written again gives "name#2" and so on,
    and a tensor in a loop has its last value. `options` are those of a Session.
    """
    patterns = [names] if isinstance(names, str) else names
    if not isinstance(patterns, Sequence) or not all(isinstance(name, str) for name in patterns):
        raise wrong_type("names", "a string or a list of strings", names)
    source = to_model(model)
    tensors = _native.intermediates(
        source._native,
        to_tensors(inputs, lod, source.inputs),
        [name.encode(errors="surrogateescape") for name in patterns],
        to_options(options),
        is_main_thread(),
    )
    return {
        name: from_bytes(data, dtype, shape) for name, (dtype, shape, _, data) in tensors.items()
    }
