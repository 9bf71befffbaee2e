"""Runs a script on PaddlePaddle 3.3 with the new IR and no oneDNN. It takes the script's command.

As PaddleDetection's deploy script sets it up, that release cannot open a JSON program.
"""

import runpy
import sys
from pathlib import Path

from paddle import inference

real_create_predictor = inference.create_predictor


def create_predictor(config):
    config.disable_mkldnn()
    config.enable_new_ir()
    config.enable_new_executor()
    return real_create_predictor(config)


inference.create_predictor = create_predictor
del sys.argv[0]
sys.path[0] = str(Path(sys.argv[0]).parent)
runpy.run_path(sys.argv[0], run_name="__main__")
