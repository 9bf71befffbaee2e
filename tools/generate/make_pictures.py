"""Writes tests/data/pictures: one small picture in each format, with Pillow."""

from pathlib import Path
from typing import Any

from PIL import Image

FOLDER = Path(__file__).resolve().parents[2] / "tests/data/pictures"
ORIENTATION_TAG = 0x112
# What undoes each Exif orientation's turn, so that a reader gets the picture back.
STORED_AS = {
    3: Image.Transpose.ROTATE_180,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
}
LOSSLESS: dict[str, dict[str, Any]] = {
    "png": {},
    "webp": {"lossless": True},
    "tif": {"compression": "tiff_lzw"},
}


def main() -> None:
    (FOLDER / "refused").mkdir(parents=True, exist_ok=True)
    picture = Image.frombytes("RGB", (3, 2), bytes(range(10, 190, 10)))
    picture.save(FOLDER / "plain.bmp")
    picture.quantize(6).save(FOLDER / "palette.bmp")
    picture.convert("RGBA").save(FOLDER / "alpha.webp", lossless=True)
    picture.save(FOLDER / "deflate.tif", compression="tiff_adobe_deflate")
    picture.save(FOLDER / "big.tif", big_tiff=True)
    for orientation, turn in STORED_AS.items():
        exif = Image.Exif()
        exif[ORIENTATION_TAG] = orientation
        for ending, options in LOSSLESS.items():
            path = FOLDER / f"turned-{orientation}.{ending}"
            picture.transpose(turn).save(path, exif=exif, **options)
    more = [picture.transpose(Image.Transpose.ROTATE_180)]
    picture.save(FOLDER / "refused/pages.tif", save_all=True, append_images=more)
    picture.save(FOLDER / "refused/animated.webp", save_all=True, append_images=more, lossless=True)


if __name__ == "__main__":
    main()
