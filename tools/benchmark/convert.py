"""Converts a model with the peers' own tools: convert.py FORM PREFIX TARGET SHAPES...

For ONNX, SHAPES are the inputs' in their order, such as 1,3,224,224.
It runs in the environment that has the tool, which may be Python 3.7.
"""

from __future__ import annotations

import importlib
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

UNUSED_ID = 10**8


def nested_graphs(graph: Any) -> Iterator[Any]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from nested_graphs(attribute.g)


def repair_loop(onnx: Any, outer: Any, loop: Any) -> None:
    """Mends two faults in the loops that paddle2onnx writes.

    A body's inputs have the names of values outside it, which OpenVINO refuses. And a value that is
    declared a scalar may come out with the shape [1], which ONNX Runtime refuses.
    """
    body = loop.attribute[0].g
    names = {port.name: port.name + ".carried" for port in body.input}
    for graph in nested_graphs(body):
        for port in [*graph.input, *graph.output]:
            port.name = names.get(port.name, port.name)
        for node in graph.node:
            node.input[:] = [names.get(name, name) for name in node.input]
        if graph is not body:
            for port in graph.output:
                port.type.tensor_type.ClearField("shape")

    def as_scalar(owner: Any, position: int, name: str) -> str:
        scalar = f"{name}.scalar{len(owner.node)}"
        no_dims = onnx.helper.make_tensor(scalar + ".shape", onnx.TensorProto.INT64, [0], [])
        owner.initializer.append(no_dims)
        reshape = onnx.helper.make_node("Reshape", [name, no_dims.name], [scalar])
        owner.node.insert(position, reshape)
        return scalar

    for port in body.output:
        if not port.type.tensor_type.shape.dim:
            port.name = as_scalar(body, len(body.node), port.name)
    for index, port in enumerate(body.input):
        if loop.input[index] and not port.type.tensor_type.shape.dim:
            loop.input[index] = as_scalar(outer, list(outer.node).index(loop), loop.input[index])


def narrow_scales(item: dict[str, Any]) -> dict[str, Any]:
    """Paddle 3.3 writes a resize's scales as doubles, and paddle2onnx reads only floats."""
    if item.get("N") == "scale" and item["AT"]["#"] == "0.a_array":
        for scale in item["AT"]["D"]:
            scale["#"] = "0.a_f32"
    return item


def expansion(operand: Any, result: Any) -> list[dict[str, Any]]:
    """The ops that expand `operand` to the declared shape of `result`."""
    dims = result["TT"]["D"][1]
    shape_type = {"#": "0.t_dtensor", "D": [{"#": "0.t_i64"}, [len(dims)], "NCHW", [], 0]}
    shape = {"%": UNUSED_ID + result["%"], "TT": shape_type}
    attributes = [
        {"N": "value", "AT": {"#": "0.a_array", "D": [{"#": "0.a_i64", "D": d} for d in dims]}},
        {"N": "dtype", "AT": {"#": "1.a_dtype", "D": "int64"}},
        {"N": "place", "AT": {"#": "1.a_place", "D": [1, 0, ""]}},
    ]
    return [
        {"#": "1.full_int_array", "A": attributes, "I": [], "O": [shape], "OA": []},
        {"#": "1.expand", "A": [], "I": [operand, {"%": shape["%"]}], "O": [result], "OA": []},
    ]


def convertible_copy(source: str, target: str) -> str:
    """paddle2onnx also lacks broadcast_tensors, which stands between a combine and a split."""
    program = json.loads(Path(source).read_text(), object_hook=narrow_scales)
    ops = program["program"]["regions"][0]["blocks"][0]["ops"]
    for index in reversed(range(len(ops))):
        if ops[index]["#"] == "1.broadcast_tensors":
            pairs = zip(ops[index - 1]["I"], ops[index + 1]["O"], strict=True)
            ops[index - 1 : index + 2] = [op for pair in pairs for op in expansion(*pair)]
    Path(target).write_text(json.dumps(program))
    return target


def to_onnx(prefix: str, target: str, shapes: tuple[str, ...]) -> None:
    paddle2onnx = importlib.import_module("paddle2onnx")
    weights = prefix + ".pdiparams"
    if Path(prefix + ".json").exists():
        # Its optimiser installs further packages, and each engine folds constants itself.
        program = convertible_copy(prefix + ".json", target + ".json")
        paddle2onnx.export(program, weights, target, opset_version=17, optimize_tool=None)
    else:
        paddle2onnx.export(prefix + ".pdmodel", weights, target, 16, verbose=False)
    # ONNX Runtime holds an input to its declared shape, and is fastest when that is fixed.
    onnx = importlib.import_module("onnx")
    model = onnx.load(target)
    for port, shape in zip(model.graph.input, shapes, strict=False):
        for dim, extent in zip(port.type.tensor_type.shape.dim, shape.split(","), strict=True):
            dim.dim_value = int(extent)
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    for loop in [node for node in model.graph.node if node.op_type == "Loop"]:
        repair_loop(onnx, model.graph, loop)
    onnx.save(model, target)


def to_int8_onnx(prefix: str, target: str, shapes: tuple[str, ...]) -> None:
    """ONNX Runtime's own quantiser, in the form that its x86 kernels and OpenVINO's run fastest."""
    quantization = importlib.import_module("onnxruntime.quantization")
    runtime = importlib.import_module("onnxruntime")
    numpy = importlib.import_module("numpy")
    exported, folded = target + ".exported", target + ".folded"
    to_onnx(prefix, exported, shapes)
    # Constants must be initialisers, and batch norms folded, before the ranges are measured.
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = folded
    port = runtime.InferenceSession(exported, options).get_inputs()[0]
    noise = numpy.random.default_rng(0).uniform(-1, 1, port.shape).astype("float32")
    samples = iter([{port.name: noise}])
    reader = SimpleNamespace(get_next=lambda: next(samples, None))
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(folded, target, reader, per_channel=True, activation_type=unsigned)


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


def main(form: str, prefix: str, target: str, *shapes: str) -> None:
    if form == "onnx":
        to_onnx(prefix, target, shapes)
    elif form == "onnx_int8":
        to_int8_onnx(prefix, target, shapes)
    elif form == "json":
        to_json(prefix, target)
    else:
        to_nb(prefix, target, place=form)


if __name__ == "__main__":
    main(*sys.argv[1:])
