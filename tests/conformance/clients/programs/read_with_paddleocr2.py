import json
import sys
from pathlib import Path

from paddleocr import PaddleOCR

result_file, models, *pictures = sys.argv[1:]
folders = {f"{task}_model_dir": f"{models}/{task}" for task in ("det", "rec", "cls")}
ocr = PaddleOCR(**folders, use_angle_cls=True)
lines = [
    {"text": text, "score": score, "corners": corners}
    for picture in pictures
    for corners, (text, score) in ocr.ocr(picture)[0]
]
Path(result_file).write_text(json.dumps(lines))
