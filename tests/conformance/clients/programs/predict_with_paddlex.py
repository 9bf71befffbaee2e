"""Runs one of PaddleX's modules: the one that the model's inference.yml names."""

import importlib.util
import json
import sys
from pathlib import Path

import paddlex
import yaml

result_file, folder, picture = sys.argv[1:]
engine = {}
if not importlib.util.find_spec("paddle"):
    import oarlock.compat.paddlex  # noqa: F401

    engine = {"engine": "oarlock"}
name = yaml.safe_load(Path(folder, "inference.yml").read_text())["Global"]["model_name"]
# That filter follows the reading order. With the zoo's seeded weights, the order changes in Paddle
# itself when the picture changes in its last bit.
options = {"filter_overlap_boxes": False} if "Layout" in name else {}
(prediction,) = paddlex.create_model(name, folder, **engine).predict(picture, **options)
found = prediction.json["res"]
if "boxes" in found:
    items = [
        {"text": box["label"], "score": box["score"], "corners": box["coordinate"]}
        for box in found["boxes"]
    ]
else:
    text = "".join(found["structure"])
    items = [{"text": text, "score": found["structure_score"], "corners": found["bbox"]}]
Path(result_file).write_text(json.dumps(items))
