"""Adds outputs along the whole depth of a model, and records what PaddlePaddle gives for them.

It runs under the PaddlePaddle that reads the model: 2.6 for protobuf, 3.x for JSON. OUT gets
model/, input_N.npy, expected_N.npy and, last, record.json, which lists the inputs and outputs.
"""

import argparse
import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import paddle
from numpy.typing import NDArray

T = TypeVar("T")

BATCH = 2
OPEN_SIDE = 64
SEQUENCE_LENGTH = 9


@dataclass
class Input:
    name: str
    dtype: str
    shape: list[int]
    has_lod: bool = False
    lod: list[int] = field(default_factory=list)


def spread(items: list[T], count: int) -> list[T]:
    """At most `count` of the items, evenly spaced."""
    positions = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[round(position)] for position in positions]


def tap_protobuf(path: Path, count: int) -> tuple[list[Input], list[str]]:
    """Rewrites the program with more fetch ops; returns its inputs and the outputs' labels."""
    from paddle.base.proto import framework_pb2

    program = framework_pb2.ProgramDesc.FromString(path.read_bytes())
    block = program.blocks[0]
    tensors = {
        var.name: var.type.lod_tensor
        for var in block.vars
        if var.type.type == framework_pb2.VarType.LOD_TENSOR and not var.persistable
    }
    body = [op for op in block.ops if op.type not in ("feed", "fetch")]
    read = {name for op in body for slot in op.inputs for name in slot.arguments}
    # A block lists all that it may write among its outputs, whether it runs or not.
    makers = {
        name: op.type
        for op in body
        if op.type != "conditional_block"
        for slot in op.outputs
        for name in slot.arguments
        if name in read and name in tensors
    }
    fetches = [op for op in block.ops if op.type == "fetch"]
    labels = [f"output {column}" for column in range(len(fetches))]
    for name in spread(list(makers), count):
        fetch = block.ops.add()
        fetch.CopyFrom(fetches[0])
        fetch.inputs[0].arguments[0] = name
        next(attr for attr in fetch.attrs if attr.name == "col").i = len(labels)
        labels.append(f"{makers[name]} {name}")
    # Reductions took one axis in early 2018, and PaddlePaddle now insists on a list.
    for attr in (attr for op in body if op.type.startswith("reduce_") for attr in op.attrs):
        if attr.name == "dim" and attr.type == framework_pb2.INT:
            attr.type = framework_pb2.INTS
            attr.ints.append(attr.i)
    path.write_bytes(program.SerializeToString())

    inputs = []
    for name in (op.outputs[0].arguments[0] for op in block.ops if op.type == "feed"):
        declared = tensors[name]
        dtype = framework_pb2.VarType.Type.Name(declared.tensor.data_type)
        numpy_name = dtype.lower().replace("fp", "float")
        inputs.append(Input(name, numpy_name, list(declared.tensor.dims), declared.lod_level > 0))
    return inputs, labels


def attributes(op: dict[str, Any]) -> dict[str, Any]:
    return {attr["N"]: attr["AT"] for attr in op["A"]}


def tap_json(path: Path, count: int) -> tuple[list[Input], list[str]]:
    """As tap_protobuf."""
    program = json.loads(path.read_text())
    ops = program["program"]["regions"][0]["blocks"][0]["ops"]
    read = {operand["%"] for op in ops if op["#"] != "1.fetch" for operand in op.get("I", [])}
    # A loop may use its operands' memory for its results.
    read -= {operand["%"] for op in ops if op["#"] == "1.while" for operand in op["I"]}
    results = [
        (op["#"], result)
        for op in ops
        if op["#"] not in ("p", "1.data", "1.full", "1.full_int_array")
        for result in op["O"]
        if result["%"] in read and result["TT"]["#"] == "0.t_dtensor"
    ]
    fetches = [op for op in ops if op["#"] == "1.fetch"]
    labels = [f"output {column}" for column in range(len(fetches))]
    unused_id = 10**8
    for maker, result in spread(results, count):
        fetch = json.loads(json.dumps(fetches[0]))
        fetch["I"] = [{"%": result["%"]}]
        fetch["O"] = [{"%": unused_id + len(labels), "TT": result["TT"]}]
        attributes(fetch)["name"]["D"] = f"tap_{len(labels)}"
        attributes(fetch)["col"]["D"] = len(labels)
        ops.append(fetch)
        labels.append(f"{maker[2:]} %{result['%']}")
    path.write_text(json.dumps(program))

    declared = [attributes(op) for op in ops if op["#"] == "1.data"]
    return [Input(a["name"]["D"], a["dtype"]["D"], a["shape"]["D"]) for a in declared], labels


def make_up(port: Input, rng: np.random.Generator) -> NDArray[Any]:
    """Images for real inputs; for integer ones, ids, or lengths where there is one axis."""
    if port.dtype.startswith("float"):
        shape = [OPEN_SIDE if dim < 0 else dim for dim in port.shape]
        if port.shape[0] < 0:
            shape[0] = BATCH if -1 in port.shape[1:] else 1
        return rng.standard_normal(shape).astype(port.dtype)
    if len(port.shape) == 1:
        return np.array([SEQUENCE_LENGTH, SEQUENCE_LENGTH // 2], port.dtype)
    if port.has_lod:
        port.lod = [0, SEQUENCE_LENGTH // 2, SEQUENCE_LENGTH]
    shape = [SEQUENCE_LENGTH, 1] if port.has_lod else [BATCH, SEQUENCE_LENGTH]
    return rng.integers(0, 100, shape).astype(port.dtype)


def run_json(program: Path, inputs: list[Input], values: list[NDArray[Any]]) -> list[Any]:
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    loaded, _, fetches = paddle.static.load_inference_model(str(program.with_suffix("")), executor)
    feed = {port.name: value for port, value in zip(inputs, values, strict=True)}
    return list(executor.run(loaded, feed=feed, fetch_list=fetches))


def run_protobuf(program: Path, inputs: list[Input], values: list[NDArray[Any]]) -> list[Any]:
    if program.name == "__model__":
        config = paddle.inference.Config(str(program.parent))
    else:
        config = paddle.inference.Config(str(program), str(program.with_suffix(".pdiparams")))
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    config.disable_glog_info()
    predictor = paddle.inference.create_predictor(config)
    for port, value in zip(inputs, values, strict=True):
        handle = predictor.get_input_handle(port.name)
        handle.reshape(value.shape)
        handle.copy_from_cpu(value)
        if port.lod:
            handle.set_lod([port.lod])
    predictor.run()
    return [predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--taps", type=int, required=True, help="how many outputs to add")
    parser.add_argument("--inputs", type=json.loads, default={}, help="JSON: .npy files by name")
    parser.add_argument("--lod", type=json.loads, default={}, help="JSON: offsets by name")
    args = parser.parse_args()

    folder = args.out / "model"
    folder.mkdir(parents=True, exist_ok=True)
    for file in args.program.parent.iterdir():
        shutil.copyfile(file, folder / file.name)
    program = folder / args.program.name
    tap, run = (tap_json, run_json) if program.suffix == ".json" else (tap_protobuf, run_protobuf)
    inputs, labels = tap(program, args.taps)

    rng = np.random.default_rng(0)
    values = []
    for index, port in enumerate(inputs):
        port.lod = args.lod.get(port.name, [])
        given = args.inputs.get(port.name)
        values.append(np.load(given) if given else make_up(port, rng))
        np.save(args.out / f"input_{index}.npy", values[-1])
    for index, output in enumerate(run(program, inputs, values)):
        np.save(args.out / f"expected_{index}.npy", output)
    record = {"inputs": [asdict(port) for port in inputs], "outputs": labels}
    (args.out / "record.json").write_text(json.dumps(record))


if __name__ == "__main__":
    main()
