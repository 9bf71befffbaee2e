"""Writes tests/data/recipes/NAME.npz for each NAME.yml there: what PaddleX makes of that file.

PaddleX's own predictor prepares picture.png and reads made-up outputs; no network is run.
Run it with paddlex 3.7, opencv-contrib-python and pyclipper installed.
"""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from paddlex.inference.models.image_classification.predictor import ClasRunnerPredictor
from paddlex.inference.models.image_unwarping.predictor import WarpRunnerPredictor
from paddlex.inference.models.object_detection.predictor import DetRunnerPredictor
from paddlex.inference.models.semantic_segmentation.predictor import SegRunnerPredictor
from paddlex.inference.models.table_structure_recognition.predictor import TableRunnerPredictor
from paddlex.inference.models.text_detection.predictor import TextDetRunnerPredictor
from paddlex.inference.models.text_recognition.predictor import TextRecRunnerPredictor
from paddlex.inference.utils.io import YAMLReader
from PIL import Image, ImageDraw

Array = NDArray[Any]

FOLDER = Path(__file__).resolve().parents[2] / "tests/data/recipes"
PICTURE = FOLDER / "picture.png"
# By the first word of a case's name.
PREDICTORS = {
    "classes": ClasRunnerPredictor,
    "boxes": DetRunnerPredictor,
    "mask": SegRunnerPredictor,
    "regions": TextDetRunnerPredictor,
    "table": TableRunnerPredictor,
    "text": TextRecRunnerPredictor,
    "unwarp": WarpRunnerPredictor,
}
# What a predictor's constructor would take from its caller.
UNSET = (
    "topk img_size threshold layout_nms layout_unclip_ratio layout_merge_bboxes_mode target_size "
    "limit_side_len limit_type thresh box_thresh unclip_ratio input_shape max_side_limit "
    "return_word_box vis_font"
)


def text_map(height: int, width: int) -> Array:
    """A level line, a slanted one, a faint one and a speck."""
    canvas = Image.new("F", (width, height))
    draw = ImageDraw.Draw(canvas)
    draw.rectangle((8, 5, 40, 10), 0.9)
    draw.polygon([(10, 24), (50, 34), (48, 41), (8, 31)], 0.8)
    draw.rectangle((8, 50, 30, 56), 0.4)
    draw.point((55, 5), 1.0)
    return np.asarray(canvas)[None, None]


def made_up_outputs(kind: str, image: Array) -> list[Array]:
    random = np.random.default_rng(1)

    def scores(*shape: int) -> Array:
        return random.random(shape, np.float32)

    if kind == "boxes":
        rows = [[1, 0.9, -3, 4, 30, 20], [0, 0.7, 10.5, 8, 90, 40], [0, 0.2, 1, 1, 9, 9]]
        return [np.array(rows, np.float32), np.array([3], np.int32)]
    if kind == "table":
        tokens = np.eye(7, dtype=np.float32)[[0, 1, 5, 3, 4, 2, 6, 5]] * 0.9
        return [scores(1, 8, 8) / 2, tokens[None]]
    if kind == "regions":
        return [text_map(*image.shape[2:])]
    if kind == "text":
        return [scores(1, 24, 6)]
    if kind == "classes":
        return [scores(1, 4)]
    if kind == "mask":
        return [np.zeros((1, *image.shape[2:]), np.int32)]
    return [image.copy()]


def findings(kind: str, result: dict[str, Any]) -> dict[str, Array]:
    """A row of boxes is the class, or -1, and then the corners."""

    def text(value: str) -> Array:
        return np.frombuffer(value.encode(), np.uint8)

    if kind == "boxes":
        return {"boxes": np.array([[b["cls_id"], *b["coordinate"]] for b in result["boxes"][0]])}
    if kind == "regions" and isinstance(result["dt_polys"][0], np.ndarray):
        return {"boxes": np.array([[-1, *box.ravel()] for box in result["dt_polys"][0][::-1]])}
    if kind == "regions":
        return {"extents": np.array([[*p.min(0), *p.max(0)] for p in result["dt_polys"][0][::-1]])}
    if kind == "table":
        cells = np.array([[-1, *cell] for cell in result["bbox"][0]])
        return {"boxes": cells, "text": text("".join(result["structure"][0][2:-2]))}
    if kind == "text":
        return {"text": text(result["rec_text"][0]), "score": np.array(result["rec_score"])}
    if kind == "classes":
        return {"classes": result["class_ids"][0]}
    return {}


def record(path: Path) -> dict[str, Array]:
    kind = path.stem.split("-")[0]
    config = YAMLReader().read(str(path))
    recorded: dict[str, Array] = {}

    def runner(x: list[Array]) -> list[Array]:
        names = {1: ["x"], 2: ["x", "scale_factor"], 3: ["im_shape", "x", "scale_factor"]}[len(x)]
        recorded.update(zip(names, x, strict=True))
        outputs = made_up_outputs(kind, recorded["x"])
        if kind not in ("mask", "unwarp"):
            recorded.update({f"output_{i}": output.copy() for i, output in enumerate(outputs)})
        return outputs

    members = dict.fromkeys(UNSET.split()) | {
        "config": config,
        "model_name": config["Global"]["model_name"],
        "runner": staticmethod(runner),
        "batch_sampler": SimpleNamespace(batch_size=1),
        "max_side_limit": 4000,
        "__init__": lambda self: None,
    }
    predictor = type("Predictor", (PREDICTORS[kind],), members)()
    before, after = predictor._build()
    predictor.preprocessors = predictor.pre_tfs = predictor.pre_ops = before
    predictor.postprocessors = predictor.postprocessers = predictor.post_op = after
    batch = SimpleNamespace(instances=[str(PICTURE)], input_paths=[None], page_indexes=[None])
    result = predictor.process(type("Batch", (list,), vars(batch))([None]))
    return recorded | findings(kind, result) | {"x": recorded["x"].astype(np.float16)}


def main() -> None:
    # Stripes, ramps and an edge, so that each filter and each channel gives other values.
    y, x = np.mgrid[:53, :75]
    channels = [128 + 127 * np.sin(x / 1.7), y * 5, np.where(x > 2 * y - 9, 250, 10)]
    Image.fromarray(np.stack(channels, -1).astype(np.uint8)).save(PICTURE)
    for path in sorted(FOLDER.glob("*.yml")):
        arrays: dict[str, Any] = record(path)
        np.savez_compressed(path.with_suffix(".npz"), **arrays)


if __name__ == "__main__":
    main()
