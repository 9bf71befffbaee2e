"""Runs OpenVINO in its throughput mode: openvino_server.py fixed|varying MODEL THREADS.

It takes the commands `input`, `open`, `serve` and `save` of workers.py, but chooses for itself how
many requests are under way at once.
"""

import importlib
import math
import sys
import time
from typing import Any

import numpy as np


def open_queue(model: str, shape: list[int], threads: int) -> Any:
    openvino = importlib.import_module("openvino")
    core = openvino.Core()
    network = core.read_model(model + ".pdmodel")
    network.reshape(shape)
    settings = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
    }
    return openvino.AsyncInferQueue(core.compile_model(network, "CPU", settings))


def main(widths: str, model: str, threads: str) -> None:
    latest = 0
    for line in sys.stdin:
        command, *words = line.split()
        numbers = [int(word) for word in words]
        answer: list[float] = []
        if command == "input":
            largest, floats = numbers, np.fromfile("input.f32", np.float32)
        elif command == "open":
            shape = largest if widths == "fixed" else [*largest[:3], -1]
            queue = open_queue(model, shape, int(threads))
        elif command == "serve":
            shapes = [numbers[at : at + 4] for at in range(1, len(numbers), 4)]
            inputs = [floats[: math.prod(shape)].reshape(shape) for shape in shapes]
            start = time.perf_counter()
            for x in inputs:
                latest = queue.get_idle_request_id()
                queue.start_async(x, share_inputs=True)
            queue.wait_all()
            answer.append(1000 * (time.perf_counter() - start))
        elif command == "save":
            outputs = [tensor.data.ravel() for tensor in queue[latest].output_tensors]
            np.concatenate(outputs).astype(np.float32).tofile("outputs.f32")
            answer.extend(output.size for output in outputs)
        print(*answer, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
