import json
import sys
from pathlib import Path

result_file, packages, *pictures = sys.argv[1:]
sys.path.append(packages)
from rapidocr_paddle import RapidOCR  # noqa: E402

ocr = RapidOCR()
lines = [
    {"text": text, "score": float(score), "corners": corners}
    for picture in pictures
    for corners, text, score in ocr(picture)[0]
]
Path(result_file).write_text(json.dumps(lines))
