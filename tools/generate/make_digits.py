"""Trains the digit classifier in models/digits and writes all its files.

Needs paddlepaddle 2.6, scikit-learn and Pillow, and Paddle-Lite's converter (PyPI paddlelite, which
wants an older Python and so an environment of its own).
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import paddle
from numpy.typing import NDArray
from paddle import nn
from PIL import Image
from sklearn.datasets import load_digits

SIDE = 32
MEAN = 0.5
STD = 0.5
HELD_OUT = 297
EPOCHS = 30
BATCH = 50
SAMPLE_DIGIT = 3
LABELS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
]


def paint(ink: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.uint8]:
    """Draws an 8x8 digit at a random size and place, dark on light or light on dark."""
    side = int(rng.integers(24, SIDE + 1))
    small = Image.fromarray((ink * (255 / 16)).astype(np.uint8))
    mask = Image.new("L", (SIDE, SIDE))
    left, top = rng.integers(0, SIDE - side + 1, 2).tolist()
    mask.paste(small.resize((side, side), Image.Resampling.BICUBIC), (left, top))
    colours = [rng.integers(0, 100, 3), rng.integers(160, 256, 3)]
    if rng.random() < 0.3:
        colours.reverse()
    pen, paper = (Image.new("RGB", mask.size, tuple(colour.tolist())) for colour in colours)
    return np.asarray(Image.composite(pen, paper, mask))


def to_tensor(pictures: list[NDArray[np.uint8]]) -> NDArray[np.float32]:
    pixels = np.stack(pictures).transpose(0, 3, 1, 2).astype(np.float32)
    return np.ascontiguousarray((pixels / 255 - MEAN) / STD, dtype=np.float32)


def block(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Layer:
    return nn.Sequential(
        nn.Conv2D(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias_attr=False),
        nn.BatchNorm2D(outputs),
        nn.ReLU(),
    )


def network() -> nn.Layer:
    return nn.Sequential(
        block(3, 16, 3, stride=2),
        block(16, 16, 3, stride=2, groups=16),
        block(16, 32, 1),
        block(32, 32, 3),
        nn.MaxPool2D(2),
        nn.Flatten(),
        nn.Linear(32 * 4 * 4, len(LABELS)),
    )


def train(inks: NDArray[np.float64], digits: NDArray[np.int64], seed: int) -> nn.Layer:
    rng = np.random.default_rng(seed)
    paddle.seed(seed)
    model = network()
    rate = paddle.optimizer.lr.CosineAnnealingDecay(0.005, EPOCHS)
    optimizer = paddle.optimizer.Adam(rate, parameters=model.parameters())
    for _ in range(EPOCHS):
        for batch in rng.permutation(len(inks)).reshape(-1, BATCH):
            logits = model(paddle.to_tensor(to_tensor([paint(ink, rng) for ink in inks[batch]])))
            nn.functional.cross_entropy(logits, paddle.to_tensor(digits[batch])).backward()
            optimizer.step()
            optimizer.clear_grad()
        rate.step()
    classifier = nn.Sequential(model, nn.Softmax())
    classifier.eval()
    return classifier


def export(classifier: nn.Layer, prefix: Path) -> None:
    image = paddle.static.InputSpec([None, 3, SIDE, SIDE], "float32", "image")
    paddle.jit.save(classifier, str(prefix), [image])
    prefix.with_suffix(".pdiparams.info").unlink()
    # Each op records the Python stack that made it, with this machine's paths.
    path = prefix.with_suffix(".pdmodel")
    program = paddle.base.core.ProgramDesc(path.read_bytes())
    for index in range(program.block(0).op_size()):
        program.block(0).op(index).remove_attr("op_callstack")
    path.write_bytes(program.serialize_to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--converter", default="paddle_lite_opt")
    parser.add_argument("--output_dir", type=Path, default=Path("models/digits"))
    args = parser.parse_args()
    folder: Path = args.output_dir
    prefix = folder / "digits"

    data = load_digits()
    export(train(data.images[:-HELD_OUT], data.target[:-HELD_OUT], seed=1), prefix)
    subprocess.run(
        [
            args.converter,
            f"--model_file={prefix}.pdmodel",
            f"--param_file={prefix}.pdiparams",
            f"--optimize_out={prefix}",
            "--valid_targets=arm",
        ],
        check=True,
        capture_output=True,
    )

    saved = paddle.jit.load(str(prefix))
    saved.eval()
    rng = np.random.default_rng(2)
    pictures = [paint(ink, rng) for ink in data.images[-HELD_OUT:]]
    digits = data.target[-HELD_OUT:]
    right = int((saved(to_tensor(pictures)).numpy().argmax(axis=1) == digits).sum())
    print(f"{right} of {HELD_OUT} held-out digits are right")

    sample = pictures[digits.tolist().index(SAMPLE_DIGIT)]
    Image.fromarray(sample).save(folder / "sample.png")
    np.save(folder / "sample.npy", to_tensor([sample]))
    np.save(folder / "expected.npy", saved(to_tensor([sample])).numpy())
    (folder / "labels.txt").write_text("".join(f"{label}\n" for label in LABELS))


if __name__ == "__main__":
    main()
