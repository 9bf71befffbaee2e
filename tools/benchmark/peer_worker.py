"""Runs one peer for the benchmark: peer_worker.py ENGINE MODEL THREADS. See workers.py.

It runs in each peer's own environment, one of which is Python 3.7.
"""

from __future__ import annotations

import importlib
import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any, Callable  # noqa: UP035

import numpy as np

# From the inputs by name to a sequence of outputs. An empty name stands for the first input.
Run = Callable[[Any], Any]


def open_openvino(openvino: Any, model: str, threads: int, float32: bool = True) -> Run:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": 1,
    }
    if float32:  # Otherwise it takes bfloat16 where the processor has it.
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    core = openvino.Core()
    # It is fastest when it is compiled for one shape, which the ONNX files already declare.
    if model.endswith(".onnx"):
        network = core.read_model(model)
    else:
        network = core.read_model(model + ".pdmodel")
        network.reshape([int(dim) for dim in os.environ["INPUT_SHAPE"].split()])
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(
        {name or 0: x for name, x in inputs.items()}, share_inputs=True, share_outputs=True
    ).to_tuple()


def open_onnxruntime(onnxruntime: Any, model: str, threads: int) -> Run:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    first = session.get_inputs()[0].name
    return lambda inputs: session.run(None, {name or first: x for name, x in inputs.items()})


def open_paddle(inference: Any, model: str, threads: int, onednn: bool = True) -> Run:
    program = model + (".json" if Path(model + ".json").exists() else ".pdmodel")
    config = inference.Config(program, model + ".pdiparams")
    config.disable_glog_info()
    if onednn:
        config.enable_mkldnn()
    else:
        config.disable_mkldnn()
    if "avx512f" not in Path("/proc/cpuinfo").read_text():
        config.delete_pass("self_attention_fuse_pass")  # Its kernel assumes AVX-512.
    config.set_cpu_math_library_num_threads(threads)
    predictor = inference.create_predictor(config)
    feeds = {name: predictor.get_input_handle(name) for name in predictor.get_input_names()}
    feeds[""] = feeds[predictor.get_input_names()[0]]
    fetches = [predictor.get_output_handle(name) for name in predictor.get_output_names()]

    def run(inputs: Any) -> list[Any]:
        for name, x in inputs.items():
            feeds[name].copy_from_cpu(x)
        predictor.run()
        return [fetch.copy_to_cpu() for fetch in fetches]

    return run


def open_lite(lite: Any, model: str, _threads: int) -> Run:
    # The x86 wheel has no setting for threads, and uses one.
    config = lite.MobileConfig()
    config.set_model_from_file(model)
    predictor = lite.create_paddle_predictor(config)
    count = len(predictor.get_output_names())

    def run(inputs: Any) -> list[Any]:
        predictor.get_input(0).from_numpy(inputs[""])
        predictor.run()
        return [predictor.get_output(index).numpy() for index in range(count)]

    return run


def open_ncnn(ncnn: Any, folder: str, threads: int) -> Run:
    net = ncnn.Net()
    options = net.opt
    options.num_threads = threads
    options.use_vulkan_compute = False
    options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
    options.use_bf16_storage = False
    if net.load_param(folder + "/ncnn.param") or net.load_model(folder + "/ncnn.bin"):
        sys.exit(1)  # Its own message is the last in the log.
    first = net.input_names()[0]
    names = [f"out{index}" for index in range(len(net.output_names()))]
    gives_scores = Path(folder, "gives_scores").exists()

    def run(inputs: Any) -> Any:
        outputs = [ncnn.Mat() for _ in names]
        with net.create_extractor() as extractor:
            extractor.input(first, ncnn.Mat(inputs[""][0]))
            for name, output in zip(names, outputs):  # noqa: B905
                if extractor.extract(name, output) != 0:
                    sys.exit(f"ncnn could not compute {name}")
        # Only saving goes through this, so the time leaves out the argmax that ncnn lacks.
        return (out.numpy().argmax(0) if gives_scores else out.numpy() for out in outputs)

    return run


PEERS: dict[str, tuple[str, Callable[[Any, str, int], Run]]] = {
    "openvino": ("openvino", open_openvino),
    "openvino-default": ("openvino", partial(open_openvino, float32=False)),
    "onnxruntime": ("onnxruntime", open_onnxruntime),
    "paddle": ("paddle.inference", open_paddle),
    "paddle-plain": ("paddle.inference", partial(open_paddle, onednn=False)),
    "lite": ("paddlelite.lite", open_lite),
    "ncnn": ("ncnn", open_ncnn),
}


def main(engine: str, model: str, threads: str) -> None:
    # Some peers print, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    module_name, open_model = PEERS[engine]
    module = importlib.import_module(module_name)
    inputs = {}
    for line in sys.stdin:
        command, *numbers = line.split()
        answer: list[float] = []
        if command == "input":
            shape = [int(dim) for dim in numbers]
            inputs[""] = np.fromfile("input.f32", np.float32, int(np.prod(shape))).reshape(shape)
        elif command == "array":
            name, dtype, *dims = numbers
            inputs[name] = np.fromfile(name + ".bin", dtype).reshape([int(dim) for dim in dims])
        elif command == "open":
            start = time.perf_counter()
            run = open_model(module, model, int(threads))
            answer.append(1000 * (time.perf_counter() - start))
        elif command == "run":
            for _ in range(int(numbers[0])):
                start = time.perf_counter()
                outputs = run(inputs)
                answer.append(1000 * (time.perf_counter() - start))
        elif command == "save":
            outputs = list(outputs)
            values = np.concatenate([output.ravel() for output in outputs])
            values.astype(np.float32).tofile("outputs.f32")
            answer.extend(output.size for output in outputs)
        print(*answer, file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
