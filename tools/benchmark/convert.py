"""Converts a protobuf model with the peers' own tools: convert.py FORM PREFIX TARGET SIDES...

It runs in the environment that has the tool, which may be Python 3.7.
"""

from __future__ import annotations

import importlib
import shutil
import sys


def to_onnx(prefix: str, target: str, dims: tuple[str, ...]) -> None:
    paddle2onnx = importlib.import_module("paddle2onnx")
    paddle2onnx.export(prefix + ".pdmodel", prefix + ".pdiparams", target, 16, verbose=False)
    # ONNX Runtime holds an input to its declared shape, and is fastest when that is fixed.
    onnx = importlib.import_module("onnx")
    model = onnx.load(target)
    for dim, extent in zip(model.graph.input[0].type.tensor_type.shape.dim, dims, strict=True):
        dim.dim_value = int(extent)
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    onnx.save(model, target)


def to_json(prefix: str, target: str) -> None:
    paddle = importlib.import_module("paddle")
    paddle.enable_static()
    with paddle.pir_utils.OldIrGuard():
        executor = paddle.static.Executor(paddle.CPUPlace())
        old, _, _ = paddle.static.load_inference_model(prefix, executor)
        program = paddle.pir.translate_to_pir(old.desc)
    # Both formats keep their weights in the order of the names.
    shutil.copyfile(prefix + ".pdiparams", target[: -len(".json")] + ".pdiparams")
    overwrite, readable, trainable = True, False, False
    paddle.base.core.serialize_pir_program(program, target, overwrite, readable, trainable)


def to_nb(prefix: str, target: str, place: str) -> None:
    opt = importlib.import_module("paddlelite.lite").Opt()
    opt.set_model_file(prefix + ".pdmodel")
    opt.set_param_file(prefix + ".pdiparams")
    opt.set_valid_places(place)
    opt.set_model_type("naive_buffer")
    opt.set_optimize_out(target[: -len(".nb")])
    opt.run()


def main(form: str, prefix: str, target: str, *dims: str) -> None:
    if form == "onnx":
        to_onnx(prefix, target, dims)
    elif form == "json":
        to_json(prefix, target)
    else:
        to_nb(prefix, target, place=form)


if __name__ == "__main__":
    main(*sys.argv[1:])
