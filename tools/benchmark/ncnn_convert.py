"""Writes ncnn's files from paddle2onnx's: python -m benchmark.ncnn_convert ONNX PNNX FOLDER."""

import sys
from pathlib import Path

from .gpu_convert import folded, onnx, write_ncnn


def main(source: str, pnnx: str, folder: str) -> None:
    model = folded(onnx.load(source))
    # ncnn's wheel has no argmax. This file tells the worker to pick the classes from the scores.
    if model.graph.node[-1].op_type == "ArgMax":
        scores = model.graph.node.pop().input[0]
        port = onnx.helper.make_tensor_value_info(scores, onnx.TensorProto.FLOAT, None)
        model.graph.output[0].CopyFrom(port)
        Path(folder, "gives_scores").touch()
    write_ncnn(model, Path(pnnx), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
