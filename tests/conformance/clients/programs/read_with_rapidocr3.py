import json
import sys
from pathlib import Path

from rapidocr import EngineType, ModelType, OCRVersion, RapidOCR

result_file, models, *pictures = sys.argv[1:]
params = {"Rec.rec_keys_path": f"{models}/keys.txt"}
if pictures[0] == "--upright":  # The classifier of directions turns many a long line over.
    params["Global.use_cls"] = False
    del pictures[0]
for task in ("Det", "Cls", "Rec"):
    params[f"{task}.engine_type"] = EngineType.PADDLE
    params[f"{task}.ocr_version"] = OCRVersion.PPOCRV4
    params[f"{task}.model_type"] = ModelType.MOBILE
    params[f"{task}.model_dir"] = f"{models}/{task.lower()}"
lines = [
    {"text": text, "score": float(score), "corners": corners.tolist()}
    for page in map(RapidOCR(params=params), pictures)
    for text, score, corners in zip(page.txts, page.scores, page.boxes, strict=True)
]
Path(result_file).write_text(json.dumps(lines))
