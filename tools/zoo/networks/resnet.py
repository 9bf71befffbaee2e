"""Paddle's own ResNet-50 with trained weights. It gives the logits of ImageNet's classes."""

from pathlib import Path

import paddle
from paddle import nn
from PIL import Image

from ..catalogue import Inputs
from ..publishers import PHOTO
from .common import IMAGENET, as_batch, export, load, open_picture, trained_weights

SIDE = 224
SIDE_BEFORE_CROP = 256


def write(name: str, corpus: Path, prefix: Path) -> Inputs:
    network, weights = paddle.vision.models.resnet50(), trained_weights(name)

    def load_pair(convolution: nn.Layer, norm: nn.Layer, source: str) -> None:
        load(convolution, weights, f"resnet.{source}.convolution")
        load(norm, weights, f"resnet.{source}.normalization")

    load_pair(network.conv1, network.bn1, "embedder.embedder")
    for stage in range(4):
        for index, block in enumerate(getattr(network, f"layer{stage + 1}")):
            source = f"encoder.stages.{stage}.layers.{index}"
            load_pair(block.conv1, block.bn1, f"{source}.layer.0")
            load_pair(block.conv2, block.bn2, f"{source}.layer.1")
            load_pair(block.conv3, block.bn3, f"{source}.layer.2")
            if block.downsample is not None:
                load_pair(block.downsample[0], block.downsample[1], f"{source}.shortcut")
    load(network.fc, weights, "classifier.1")

    photo = open_picture(corpus, PHOTO)
    width, height = (SIDE_BEFORE_CROP * extent // min(photo.size) for extent in photo.size)
    left, top = (width - SIDE) // 2, (height - SIDE) // 2
    photo = photo.resize((width, height), Image.Resampling.BICUBIC)
    inputs = {"x": as_batch(photo.crop((left, top, left + SIDE, top + SIDE)), IMAGENET)}
    return export(network, inputs, prefix, open_axes=(0,))
