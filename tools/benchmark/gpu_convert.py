"""From paddle2onnx's file to those that the GPU benchmark's peers read."""

import copy
import importlib
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from .gpu.kit import Array

onnx: Any = importlib.import_module("onnx")
onnxruntime: Any = importlib.import_module("onnxruntime")
onnxruntime.set_default_logger_severity(3)  # It warns of every constant that it drops.

# The ops that make an attention's queries, keys or values, from the last to the first.
PROJECTION = ["Squeeze", "Slice", "Transpose", "Reshape", "Add", "MatMul"]


def run_on_cpu(model: Any, x: Array) -> Array:
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return np.asarray(session.run(None, {model.graph.input[0].name: x})[0])


def restore_hard_swish(graph: Any) -> None:
    """Folding spells it as a product, for the CPU's sake. A GPU may have a kernel for it."""
    gates = {node.output[0]: node for node in graph.node if node.op_type == "HardSigmoid"}
    for node in [node for node in graph.node if node.op_type == "Mul"]:
        gate = gates.get(node.input[1])
        if gate is None or gate.input[0] != node.input[0]:
            continue
        settings = {attribute.name: attribute.f for attribute in gate.attribute}
        if settings == {"alpha": float(np.float32(1 / 6)), "beta": 0.5}:
            node.op_type = "HardSwish"
            del node.input[1]
            graph.node.remove(gate)


def folded(model: Any) -> Any:
    """With its shape arithmetic and batch norms folded, in standard ops."""
    with tempfile.TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{scratch}/folded.onnx"
        # These would suit the graph to the CPU, and hide its patterns from other engines.
        unwanted = ["MatMulAddFusion", "TransposeOptimizer"]
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, disabled_optimizers=unwanted
        )
        result = onnx.load(options.optimized_model_filepath)
    restore_hard_swish(result.graph)
    result.graph.ClearField("value_info")
    # It lists all of its own domains, at versions that an older release would refuse.
    (standard,) = [opset.version for opset in result.opset_import if not opset.domain]
    result.ClearField("opset_import")
    result.opset_import.add(domain="", version=standard)
    return result


def in_float16(model: Any) -> Any:
    """Its input and output stay float32. The converter puts the cast of the input last."""
    converter = importlib.import_module("onnxruntime.transformers.float16")
    halves = converter.convert_float_to_float16(model, keep_io_types=True, op_block_list=[])
    halves.graph.node.sort(key=lambda node: halves.graph.input[0].name not in node.input)
    return halves


def without_class_map(model: Any) -> Any:
    """A copy that ends at the scores, or None if the model does not enlarge scores to pick from."""
    *_, resize, last = model.graph.node
    if (resize.op_type, last.op_type) != ("Resize", "ArgMax"):
        return None
    shorter = copy.deepcopy(model)
    del shorter.graph.node[-2:]
    scores = onnx.helper.make_tensor_value_info(resize.input[0], onnx.TensorProto.FLOAT, None)
    shorter.graph.output[0].CopyFrom(scores)
    return shorter


def remove_unused(graph: Any) -> None:
    used = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if used.intersection(graph.node[index].output):
            used.update(graph.node[index].input)
        else:
            del graph.node[index]
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]


def split_projections(graph: Any) -> None:
    """Gives an attention's queries, keys and values a product each.

    Paddle's networks cut them from one tensor of five axes, and ncnn's tensors have at most four.
    """
    producers = {node.output[0]: node for node in graph.node}
    tensors = {tensor.name: tensor for tensor in graph.initializer}

    def constant(node: Any) -> Array:
        return np.asarray(onnx.numpy_helper.to_array(tensors[node.input[1]]))

    nodes = []
    for node in graph.node:
        chain = [node]
        while len(chain) < len(PROJECTION) and chain[-1].input[0] in producers:
            chain.append(producers[chain[-1].input[0]])
        if [link.op_type for link in chain] != PROJECTION:
            nodes.append(node)
            continue
        _, cut, _, reshape, add, product = chain
        name, (part,) = node.output[0], constant(cut)
        operands = {
            "MatMul": np.split(constant(product), 3, axis=1)[part],
            "Add": np.split(constant(add), 3)[part],
            "Reshape": np.delete(constant(reshape), 2),
        }
        last = product.input[0]
        for op, operand in operands.items():
            graph.initializer.append(onnx.numpy_helper.from_array(operand, f"{name}.{op}.operand"))
            nodes.append(
                onnx.helper.make_node(op, [last, f"{name}.{op}.operand"], [f"{name}.{op}"])
            )
            last = f"{name}.{op}"
        nodes.append(onnx.helper.make_node("Transpose", [last], [name], perm=[0, 2, 1, 3]))
    graph.ClearField("node")
    graph.node.extend(nodes)


def simplify_resizes(graph: Any) -> None:
    """pnnx does not know a linear resize that spells out what it does not use."""
    empty = {tensor.name for tensor in graph.initializer if 0 in tensor.dims}
    idle = {"cubic_coeff_a", "exclude_outside", "extrapolation_value", "nearest_mode"}
    for node in graph.node:
        attributes = {attribute.name: attribute for attribute in node.attribute}
        if node.op_type == "Resize" and attributes["mode"].s == b"linear":
            node.input[:] = ["" if name in empty else name for name in node.input]
            for name in idle & attributes.keys():
                node.attribute.remove(attributes[name])


def reshape_for_squeeze(model: Any) -> None:
    """ncnn would fetch a tensor from the GPU to add or remove an axis."""
    types = {
        info.name: info.type for info in onnx.shape_inference.infer_shapes(model).graph.value_info
    }
    for node in model.graph.node:
        if node.op_type in ("Squeeze", "Unsqueeze"):
            dims = [dim.dim_value for dim in types[node.output[0]].tensor_type.shape.dim]
            shape = onnx.numpy_helper.from_array(np.array(dims), f"{node.output[0]}.shape")
            model.graph.initializer.append(shape)
            node.op_type, node.input[1] = "Reshape", shape.name


def write_ncnn(model: Any, pnnx: Path, folder: Path) -> None:
    """Writes ncnn.param and ncnn.bin, with float32 weights. The input's shape must be fixed."""
    model = copy.deepcopy(model)
    split_projections(model.graph)
    simplify_resizes(model.graph)
    reshape_for_squeeze(model)
    remove_unused(model.graph)
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(model, f"{scratch}/model.onnx")
        shape = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim]
        command = [str(pnnx.resolve()), "model.onnx", "inputshape=" + str(shape).replace(" ", "")]
        command += ["fp16=0", f"ncnnparam={folder.resolve()}/ncnn.param"]
        command += [f"ncnnbin={folder.resolve()}/ncnn.bin"]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"pnnx failed with the status {done.returncode}: {done.stderr[-1000:]}")
