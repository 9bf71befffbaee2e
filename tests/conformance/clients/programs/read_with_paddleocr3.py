import json
import sys
from pathlib import Path

from paddleocr import PaddleOCR

result_file, models, *pictures = sys.argv[1:]
ocr = PaddleOCR(
    text_detection_model_name="PP-OCRv4_mobile_det",
    text_detection_model_dir=f"{models}/det",
    text_recognition_model_name="PP-OCRv4_mobile_rec",
    text_recognition_model_dir=f"{models}/rec",
    use_doc_orientation_classify=False,
    use_doc_unwarping=False,
    use_textline_orientation=False,
)
lines = [
    {"text": text, "score": score, "corners": corners.tolist()}
    for page in ocr.predict(pictures)
    for text, score, corners in zip(
        page["rec_texts"], page["rec_scores"], page["rec_polys"], strict=True
    )
]
Path(result_file).write_text(json.dumps(lines))
