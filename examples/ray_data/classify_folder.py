#!/usr/bin/env python3
"""Classifies a folder of pictures with Ray Data, on this machine or on a cluster.

    pip install . "ray[data]" pillow
    python3 examples/ray_data/classify_folder.py models/digits/digits.nb models/digits

Prints a line for each picture, in no order: its path, its class and its score. The session goes to
the workers as a pickle, so they need Oarlock and the pictures, but not the model's file. If a
worker dies, Ray starts another and gives it the batch again.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from local_ray import local_ray
from numpy.typing import NDArray

import oarlock

Batch: TypeAlias = dict[str, NDArray[Any]]


@dataclass
class Classifier:
    """Each worker makes one, and so unpickles the session and packs its weights once."""

    session: oarlock.Session
    mean: list[float]
    deviation: list[float]

    def __call__(self, batch: Batch) -> Batch:
        pixels = (batch["image"] / 255 - self.mean) / self.deviation
        scores = self.session.run(pixels.transpose(0, 3, 1, 2).astype(np.float32, order="C"))[0]
        return {"path": batch["path"], "class": scores.argmax(axis=1), "score": scores.max(axis=1)}


def classify(session: oarlock.Session, args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    import ray.data

    declared = session.model.inputs[0].shape or ()
    size = declared[2:] if len(declared) == 4 and min(declared[2:]) > 0 else (args.size, args.size)
    pictures = ray.data.read_images(args.folder, size=size, mode="RGB", include_paths=True)
    yield from pictures.map_batches(
        Classifier,
        fn_constructor_args=(session, args.mean, args.std),
        compute=ray.data.ActorPoolStrategy(size=args.workers),
        num_cpus=1,
        batch_size=args.batch_size,
    ).iter_rows()


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="a classifier of RGB pictures")
    parser.add_argument("folder", help="on a cluster, one that every node can read")
    parser.add_argument("--address", help="of a cluster [start a Ray on this machine]")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--batch_size", type=int, default=16)
    parser.add_argument("--size", type=int, default=224, help="if the model leaves it open [224]")
    parser.add_argument("--mean", type=numbers, default=[0.5], help="of pixels from 0 to 1 [0.5]")
    parser.add_argument("--std", type=numbers, default=[0.5], help="their deviation [0.5]")
    args = parser.parse_args()
    try:
        session = oarlock.Session(args.model)
    except oarlock.Error as error:
        print(f"error: {error}", file=sys.stderr)
        return 2

    if args.address:
        import ray

        cluster = ray.init(args.address)
    else:
        cluster = local_ray(cpus=args.workers + 1)  # One more reads the pictures.
    with cluster:
        for row in classify(session, args):
            print(f"{row['path']}\t{row['class']}\t{row['score']:.4f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
