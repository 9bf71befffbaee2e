"""Runs converted models in one outside engine: engine.py paddle|onednn|lite|onnx FOLDER...

Each folder holds the model and inputs.npz. The outputs go to outputs.npz beside them, and what the
engine prints to log.txt. Paddle-Lite's wheel needs this file to run on Python 3.7.
"""

from __future__ import annotations

import importlib
import os
import signal
import sys
import traceback
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np


def feed(tensor: Any, name: str, inputs: Any) -> None:
    if f"lod of {name}" in inputs:
        tensor.set_lod([inputs[f"lod of {name}"].tolist()])


def run_paddle(inference: Any, folder: Path, inputs: Any, onednn: bool = False) -> list[Any]:
    config = inference.Config()
    config.set_prog_file(str(folder / "model.pdmodel"))
    if (folder / "model.pdiparams").stat().st_size:  # Paddle refuses a file of no weights.
        config.set_params_file(str(folder / "model.pdiparams"))
    config.disable_glog_info()
    if not onednn:  # It is on by default, and its nearest resize picks other pixels.
        config.disable_mkldnn()
    predictor = inference.create_predictor(config)
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(inputs[name])
        feed(predictor.get_input_handle(name), name, inputs)
    predictor.run()
    return [predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()]


def run_lite(lite: Any, folder: Path, inputs: Any) -> list[Any]:
    config = lite.MobileConfig()
    config.set_model_from_file(str(folder / "model.nb"))
    predictor = lite.create_paddle_predictor(config)
    for index, name in enumerate(predictor.get_input_names()):
        predictor.get_input(index).from_numpy(inputs[name])
        feed(predictor.get_input(index), name, inputs)
    predictor.run()
    count = len(predictor.get_output_names())
    return [np.array(predictor.get_output(index).numpy()) for index in range(count)]


def run_onnx(paddle2onnx: Any, folder: Path, inputs: Any) -> list[Any]:
    files = (str(folder / name) for name in ("model.pdmodel", "model.pdiparams"))
    model = paddle2onnx.export(*files, opset_version=16)
    session = importlib.import_module("onnxruntime").InferenceSession(model)
    return list(session.run(None, {port.name: inputs[port.name] for port in session.get_inputs()}))


ENGINES = {
    "paddle": ("paddle.inference", run_paddle),
    "onednn": ("paddle.inference", partial(run_paddle, onednn=True)),
    "lite": ("paddlelite.lite", run_lite),
    "onnx": ("paddle2onnx", run_onnx),
}


def main(engine: str, folders: list[str]) -> None:
    module_name, run = ENGINES[engine]
    module = importlib.import_module(module_name)
    for folder in map(Path, folders):
        # These engines end the process on an error, so each model gets its own.
        if os.fork() != 0:
            os.wait()
            continue
        signal.alarm(300)
        log = os.open(folder / "log.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(log, 1)
        os.dup2(log, 2)
        try:
            np.savez(folder / "outputs.npz", *run(module, folder, np.load(folder / "inputs.npz")))
        except Exception:
            traceback.print_exc()
        os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
