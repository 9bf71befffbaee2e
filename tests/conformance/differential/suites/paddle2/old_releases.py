"""The cases of the suites of single ops, as older releases of PaddlePaddle write and run them.

OARLOCK_OLD_PADDLES lists interpreters, with `:` between them, each of which has one release from
2.0 to 2.5. Paddle 1.8.5 is always used. Only what differs from 2.6's result is recorded.
"""

import importlib
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from paddle.base import core
from paddle.base.data_feeder import convert_dtype

from differential import values
from differential.case import Array, Case, Recipe, Run, Sequences, Tensor
from differential.suites.paddle2 import _old_paddle

SUITES = """arithmetic detection fill index layout normalization protobuf_functions recurrent
reduce resampling sequence unary unusual_forms windows"""

# Oarlock reproduces none of these results. Each has a pattern for the names of its cases, and the
# first release that agrees. A case is left out only if the old result differs from that of 2.6.
FAULTS = {
    "a comparison broadcasts only Y": (r"\w*(equal|than) X:int64\[3, 1\]", 2.0),
    "fill_constant reads inf and nan as 0": (r"fill_constant str_value=(-inf|nan)", 2.0),
    "some reductions over several axes are left undone": (r"reduce_\w+ X:float32", 2.0),
    "cumsum of a 0-D tensor is left undone": (r"cumsum X:float32\[\]", 2.0),
    "mish applies its threshold to negative numbers too": (r"mish .* threshold=2", 2.2),
    "trace of a diagonal beyond the matrix is left undone": (r"trace", 2.2),
    "fill_diagonal carries an offset over into the next row": (r"fill_diagonal .*offset", 2.3),
    "group_norm takes every input for 4-D": (r"group_norm ", 2.3),
    "argsort has no order for NaN": (r"argsort X:float32\[5\]", 2.3),
    "infinity is not equal to itself": (r"(not_)?equal X:float32\[5\]", 2.4),
    "nms pads its result with zeros": (r"nms ", 2.4),
    "set_value does not clamp a start when going backwards": (r"set_value .*starts=\[99\]", 2.4),
    "deformable_conv computes nothing for a batch below im2col_step": (r"deformable_conv", 2.5),
    "a reduction of no axes needs reduce_all, which the release's own functions set": (
        r"reduce_.* dim=\[\]|moments|sums|kl_div|composed losses",
        2.6,
    ),
    "pool2d ignores `adaptive` for a maximum": (r"pool2d .*adaptive=True pooling_type=max", 2.6),
}


def _array(tensor: Tensor) -> Array:
    return tensor.array if isinstance(tensor, Sequences) else tensor


def _is_plain(op: Any) -> bool:
    """Attributes that are variables, or numbers of any type, came with Paddle 2.5."""
    names = op.attr_names(True)
    types = {op.attr_type(name, True).name for name in names}
    return not types & {"VAR", "VARS", "SCALAR", "SCALARS"}


def _describe(op: Any) -> dict[str, Any]:
    defaults = core.get_op_attrs_default_value(op.type().encode())
    attrs = {name: op.attr(name) for name in op.attr_names()}
    return {
        "type": op.type(),
        "inputs": {slot: op.input(slot) for slot in op.input_names() if op.input(slot)},
        "outputs": {slot: op.output(slot) for slot in op.output_names() if op.output(slot)},
        "attrs": attrs,
        "defaults": [name for name, value in attrs.items() if defaults.get(name) == value],
    }


def _job(case: Case) -> _old_paddle.Job | None:
    """For the case's first run, if it has only tensors and no control flow."""
    program = core.ProgramDesc(case.program)
    block = program.block(0)
    ops = [block.op(index) for index in range(block.op_size())]
    variables = [each for each in block.all_vars() if each.name() not in ("feed", "fetch")]
    has_tensors = all(each.type() == core.VarDesc.VarType.LOD_TENSOR for each in variables)
    if program.num_blocks() > 1 or not has_tensors or not all(map(_is_plain, ops)):
        return None
    return {
        "variables": [
            {
                "name": each.name(),
                "shape": each.shape(),
                "dtype": convert_dtype(each.dtype()),
                "lod_level": each.lod_level(),
                "persistable": each.persistable(),
            }
            for each in variables
        ],
        "ops": [_describe(op) for op in ops if op.type() not in ("feed", "fetch")],
        "weights": case.weights,
        "feed": {
            name: (_array(x), [list(x.lod)] if isinstance(x, Sequences) else [])
            for name, x in case.runs[0].inputs.items()
        },
        "fetch": [op.input("X")[0] for op in ops if op.type() == "fetch"],
    }


def _todays_cases() -> Iterator[tuple[str, Case, _old_paddle.Job]]:
    for suite in SUITES.split():
        values.seed(suite)
        for recipe in importlib.import_module(f"{__package__}.{suite}").cases():
            case = recipe.make()
            # In an old file that input comes from a fusion for oneDNN, whose kernel adds it.
            if recipe.name != "Bias of conv2d" and (job := _job(case)):
                yield recipe.name, case, job


def _is_alike(old: Tensor, new: Tensor, case: Case) -> bool:
    a, b = _array(old), _array(new)
    return (a.dtype, a.shape) == (b.dtype, b.shape) and np.allclose(
        a, b, case.rtol, case.atol, equal_nan=True
    )


def cases() -> Iterator[Recipe]:
    todays = list(_todays_cases())
    others = filter(None, os.environ.get("OARLOCK_OLD_PADDLES", "").split(":"))
    recorded = set()
    for python in [_old_paddle.paddle1_python(), *others]:
        release, results = _old_paddle.run(python, [job for _, _, job in todays])
        faults = [pattern for pattern, mended in FAULTS.values() if float(release[:3]) < mended]
        ran = faulty = 0
        for (name, case, _), result in zip(todays, results, strict=True):
            # An old release loses the shape of an empty tensor when it fetches it.
            if result is None or any(_array(output).size == 0 for output in result[1]):
                continue
            ran += 1
            program, outputs = result
            run = case.runs[0]
            differs = not all(map(partial(_is_alike, case=case), outputs, run.outputs))
            if differs and any(re.match(pattern, name) for pattern in faults):
                faulty += 1
                continue
            # Where the two agree, 2.6's result stays, so that their rounding errors do not add up.
            expected = Run(run.inputs, outputs) if differs else run
            old = partial(replace, case, program=program, runs=[expected])
            key = (release, name.split()[0])
            yield Recipe(f"{release} {name}", old, record=differs and key not in recorded)
            if differs:
                recorded.add(key)
        print(f"{release} ran {ran} of {len(todays)}, {faulty} with known faults", file=sys.stderr)
