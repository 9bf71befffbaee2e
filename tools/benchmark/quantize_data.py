"""Makes the samples that quantisers are measured on: quantize_data.py CORPUS FOLDER

Each task gets FOLDER/TASK/calibration and FOLDER/TASK/test, with one .npz file for each sample. The
two share no sentence and no photograph. It runs in the zoo's environment.
"""

import random
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from tokenizers import Tokenizer

FONTS = ["Sans", "Sans-Bold", "Serif", "Serif-Bold", "SansMono", "SansMono-Bold"]
PHOTOGRAPHS = {
    "calibration": ["face.jpg", "kite.jpg", "girl.png"],
    "test": ["tabby_cat.jpg", "face_keypoints.jpg"],
}
REAL_TEXT = "ocr_photo_11.jpg"
SIDE = 640
TOKENS = 64

Inputs = dict[str, Any]
Colour = tuple[int, ...]


def sentences() -> list[str]:
    """The prose of Python's reference manual, which comes with the interpreter."""
    text = " ".join(" ".join(topics.values()).split())
    found = sorted(set(re.findall(r"(?<=\. )[A-Z][a-zA-Z0-9 ,;()'-]{30,200}\.", text)))
    random.Random(0).shuffle(found)
    return found


def phrase(rng: random.Random, texts: list[str], letters: int) -> str:
    words = rng.choice(texts).split()
    words = words[rng.randrange(len(words) - 2) :]
    while len(words) > 1 and len(" ".join(words)) > letters:
        words.pop()
    return " ".join(words)


def font(rng: random.Random, size: int) -> Any:
    return ImageFont.truetype(f"DejaVu{rng.choice(FONTS)}.ttf", size)


def ink_and_paper(rng: random.Random) -> tuple[Colour, Colour]:
    dark = tuple(rng.randrange(90) for _ in range(3))
    light = tuple(rng.randrange(180, 256) for _ in range(3))
    return (dark, light) if rng.random() < 0.8 else (light, dark)


def scanned(rng: random.Random, picture: Any) -> Any:
    """Blurred a little, with noise, as blue, green and red planes from 0 to 1."""
    pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8))), np.float32)
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, rng.uniform(0, 4), pixels.shape)
    return (pixels + noise).round().clip(0, 255)[..., ::-1].transpose(2, 0, 1) / 255


def line(rng: random.Random, texts: list[str]) -> Inputs:
    """As PaddleOCR hands it to the recogniser: 48 pixels high, and padded to 320."""
    face = font(rng, rng.randrange(20, 40))
    text = phrase(rng, texts, 16)
    ink, paper = ink_and_paper(rng)
    picture = Image.new("RGB", (int(face.getlength(text)) + 10, int(face.size * 1.4)), paper)
    ImageDraw.Draw(picture).text((5, face.size * 0.1), text, ink, face)
    width = min(320, round(picture.width * 48 / picture.height))
    planes = scanned(rng, picture.resize((width, 48), Image.Resampling.BILINEAR)) * 2 - 1
    return {"x": np.pad(planes, [(0, 0), (0, 0), (0, 320 - width)])[None].astype(np.float32)}


def crop(rng: random.Random, path: Path) -> Any:
    photograph = Image.open(path).convert("RGB")
    side = int(min(photograph.size) * rng.uniform(0.6, 1))
    left, top = (rng.randint(0, extent - side) for extent in photograph.size)
    box = (left, top, left + side, top + side)
    return photograph.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box)


def scene(rng: random.Random, texts: list[str], photographs: list[Path]) -> Any:
    """Lines of text on paper, or on labels and straight on a photograph."""
    ink, paper = ink_and_paper(rng)
    is_page = rng.random() < 0.4
    page = Image.new("RGB", (SIDE, SIDE), paper)
    picture = page if is_page else crop(rng, rng.choice(photographs))
    draw = ImageDraw.Draw(picture)
    top = rng.randrange(10, 60)
    while top < SIDE - 60:
        face = font(rng, rng.randrange(14, 44))
        place, text = (rng.randrange(10, 200), top), phrase(rng, texts, 700 // face.size)
        if not is_page:
            ink, paper = ink_and_paper(rng)
            if rng.random() < 0.6:
                x0, y0, x1, y1 = draw.textbbox(place, text, face)
                draw.rectangle((x0 - 6, y0 - 6, x1 + 6, y1 + 6), paper)
        draw.text(place, text, ink, face)
        top += int(face.size * rng.uniform(1.5, 3.5))
    return picture.rotate(rng.uniform(-4, 4), Image.Resampling.BILINEAR, fillcolor=paper)


def for_detector(rng: random.Random, picture: Any) -> Inputs:
    mean, deviation = np.reshape([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], (2, 3, 1, 1))
    return {"x": ((scanned(rng, picture) - mean) / deviation)[None].astype(np.float32)}


def tokenized(texts: list[str]) -> Iterator[Inputs]:
    file = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json")
    for encoding in Tokenizer.from_file(str(file)).compile().encode_batch(texts):
        ids = np.array([encoding.ids[:TOKENS]], np.int64)
        mask = np.array([encoding.attention_mask[:TOKENS]], np.int64)
        yield {"input_ids": ids, "token_type_ids": np.zeros_like(ids), "attention_mask": mask}


def save(folder: Path, samples: Iterable[Inputs]) -> None:
    folder.mkdir(parents=True)
    for index, inputs in enumerate(samples):
        np.savez(folder / f"{index:03}.npz", **inputs)


def main(corpus: Path, folder: Path) -> None:
    every = sentences()
    parts = {"calibration": (every[::3], 32, 100, 64), "test": (every[1::3], 24, 500, 150)}
    for part, (texts, scenes, lines, embedded) in parts.items():
        rng = random.Random(part)
        photographs = [corpus / "assets" / name for name in PHOTOGRAPHS[part]]
        pictures = [scene(rng, texts, photographs) for _ in range(scenes)]
        if part == "test":
            pictures += [crop(rng, corpus / "assets" / REAL_TEXT) for _ in range(8)]
        save(folder / "detection" / part, (for_detector(rng, picture) for picture in pictures))
        save(folder / "recognition" / part, (line(rng, texts) for _ in range(lines)))
        save(folder / "embedding" / part, tokenized(texts[:embedded]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
