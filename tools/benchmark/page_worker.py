"""PaddleOCR on one engine. It reads the page once for each line of its input.

usage: python page_worker.py FOLDER TEXT_FILE KEYWORDS THREADS
FOLDER is page_files', and KEYWORDS are PaddleOCR's, in JSON. Each answer gives the seconds taken.
"""

import json
import os
import sys
import time
from pathlib import Path

from paddleocr import PaddleOCR


def main(folder: Path, text_file: Path, keywords: dict[str, object]) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # The engines print.
    ocr = PaddleOCR(
        text_detection_model_name="PP-OCRv4_mobile_det",
        text_detection_model_dir=str(folder / "det"),
        text_recognition_model_name="PP-OCRv4_mobile_rec",
        text_recognition_model_dir=str(folder / "rec"),
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        use_textline_orientation=False,
        **keywords,
    )
    for _ in sys.stdin:
        start = time.perf_counter()
        (result,) = ocr.predict(str(folder / "page.png"))
        seconds = time.perf_counter() - start
        text_file.write_text("\n".join(result["rec_texts"]), "utf-8")
        print(seconds, file=answers)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), json.loads(sys.argv[3]))
