"""Runs one peer on one network: -m gpu.peer_worker FAMILY PRECISION FOLDER [SETTING...].

Each line that it reads has two counts, of runs to warm up with and of runs to time. It answers
with a line of JSON that holds fields of a Result.
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from .engines import error_of
from .kit import Array


@dataclass(frozen=True)
class Peer:
    run: Callable[[Array], Any]  # From an input in the host's memory to an output there.
    about: str
    remark: str = ""


def open_ncnn(folder: Path, precision: str, settings: list[str], _x: Array) -> Peer:
    ncnn: Any = importlib.import_module("ncnn")
    devices = [ncnn.get_gpu_info(index) for index in range(ncnn.get_gpu_count())]
    if not devices:
        sys.exit("ncnn finds no Vulkan device")  # It would compute on the CPU.
    # Its types are discrete, integrated, virtual and software, in that order.
    device = min(range(len(devices)), key=lambda index: devices[index].type())
    net, halves = ncnn.Net(), precision == "float16"
    options = net.opt
    options.use_vulkan_compute = True
    options.use_fp16_packed = options.use_fp16_storage = halves
    options.use_fp16_arithmetic = halves and "float32_arithmetic" not in settings
    options.use_winograd_convolution = "no_winograd" not in settings
    net.set_vulkan_device(device)
    if net.load_param(str(folder / "ncnn.param")) or net.load_model(str(folder / "ncnn.bin")):
        sys.exit(1)  # Its own message is the last in the log.
    gpu = net.vulkan_device()
    # The options do not keep these alive.
    pools = [ncnn.PoolAllocator(), ncnn.VkBlobAllocator(gpu), ncnn.VkStagingAllocator(gpu)]
    options.blob_allocator = options.workspace_allocator = pools[0]
    options.blob_vkallocator = options.workspace_vkallocator = pools[1]
    options.staging_vkallocator = pools[2]

    def run(x: Array, _alive: object = pools) -> Any:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(x[0]))
            output = ncnn.Mat()
            if status := extractor.extract("out0", output):
                sys.exit(f"ncnn's run gave the status {status}")
            return output

    on_cpu = {layer.type for layer in net.layers() if not layer.support_vulkan}
    remark = f"on the CPU: {', '.join(sorted(on_cpu))}" if on_cpu else ""
    return Peer(run, f"{ncnn.__version__} on {devices[device].device_name()}", remark)


def open_webgpu(folder: Path, precision: str, settings: list[str], x: Array) -> Peer:
    onnxruntime: Any = importlib.import_module("onnxruntime")
    plugin: Any = importlib.import_module("onnxruntime_ep_webgpu")
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    device = next(d for d in onnxruntime.get_ep_devices() if d.ep_name == plugin.get_ep_name())
    choices = {
        "powerPreference": "high-performance",
        "validationMode": "disabled",
        "enableRobustness": "0",
        "enableInt64": "1",
        "enableGraphCapture": str(int("replay" in settings)),
        "preferredLayout": "NCHW" if "channels_first" in settings else "NHWC",
    }
    options = onnxruntime.SessionOptions()
    options.enable_mem_pattern = False
    options.add_provider_for_devices([device], choices)
    # Without the last argument, a failure would make it start again on the CPU.
    session = onnxruntime.InferenceSession(folder / f"{precision}.onnx", options, enable_fallback=0)
    (port,), (output_port,) = session.get_inputs(), session.get_outputs()
    about = f"{device.ep_metadata['version']} in ONNX Runtime {onnxruntime.__version__}"
    if "replay" not in settings:
        return Peer(lambda x: session.run(None, {port.name: x})[0], about)

    output = np.empty_like(np.load(folder / "expected.npy"))
    input_buffer, output_buffer = (
        session.create_ortvalue_from_shape_and_type(array.shape, array.dtype, "webgpu")
        for array in (x, output)
    )
    on_host = onnxruntime.OrtValue.ortvalue_from_numpy(output)
    binding = session.io_binding()
    binding.bind_ortvalue_input(port.name, input_buffer)
    binding.bind_ortvalue_output(output_port.name, output_buffer)

    def replay(x: Array) -> Any:
        input_buffer.update_inplace(x)
        session.run_with_iobinding(binding)
        onnxruntime.copy_tensors([output_buffer], [on_host])
        return output

    return Peer(replay, about)


def open_torch(folder: Path, precision: str, settings: list[str], x: Array) -> Peer:
    from .torch_graph import TorchGraph, torch

    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device")
    network = TorchGraph(folder / f"{precision}.onnx", "cuda", "channels_first" not in settings)
    on_device = torch.from_numpy(x).cuda()
    result = network(on_device)  # A graph cannot be captured before the libraries have started.
    output = torch.empty(result.shape, dtype=result.dtype, pin_memory=True)
    graph = torch.cuda.CUDAGraph()
    if "replay" in settings:
        with torch.cuda.graph(graph):
            result = network(on_device)

    def run(x: Array) -> Any:
        on_device.copy_(torch.from_numpy(x), non_blocking=True)
        if "replay" in settings:
            graph.replay()
        return output.copy_(result if "replay" in settings else network(on_device))

    versions = f"{torch.__version__} with cuDNN {torch.backends.cudnn.version()}"
    return Peer(run, f"{versions} on {torch.cuda.get_device_name()}")


PEERS = {"ncnn": open_ncnn, "webgpu": open_webgpu, "torch": open_torch}


def main(family: str, precision: str, folder_name: str, *settings: str) -> None:
    # The peers print, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    folder = Path(folder_name)
    x, own = np.load(folder / "input.npy"), folder / f"{family}.expected.npy"
    expected = np.load(own if own.exists() else folder / "expected.npy")
    peer = PEERS[family](folder, precision, list(settings), x)
    peer.run(-x)  # A replay that kept its first input would now be wrong.
    remarks = [peer.remark, "without the last resize and argmax" if own.exists() else ""]
    for line in sys.stdin:
        warmup, repeats = map(int, line.split())
        times = []
        for _ in range(warmup + repeats):
            start = time.perf_counter()
            output = peer.run(x)
            times.append(1000 * (time.perf_counter() - start))
        answer = {
            "ms": median(times[warmup:]),
            "error": error_of(np.asarray(output), expected),
            "about": peer.about,
            "remark": "; ".join(filter(None, remarks)),
        }
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
