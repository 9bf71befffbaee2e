"""What is measured: the models and the engines."""

from dataclasses import dataclass

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Workload:
    model: str  # A folder of the corpus. One named graph-* has no weights.
    shape: Shape
    conv_gflop: float  # Of direct convolution, at that shape.


WORKLOADS = [
    Workload("ppocrv3-det-ch-pb", (1, 3, 640, 640), 3.8),
    Workload("ppocr-cls-v2-reexport-pb", (1, 3, 48, 192), 0.033),
    Workload("ppocrv2-rec-en-lstm-pb", (1, 3, 32, 320), 0.12),
    Workload("graph-ppocrv4-det-pb", (1, 3, 640, 640), 4.6),
    Workload("graph-ppocrv4-rec-pb", (1, 3, 48, 320), 1.3),
    Workload("graph-mobilenetv3-small-pb", (1, 3, 224, 224), 0.11),
    Workload("graph-picodet-layout-pb", (1, 3, 800, 608), 6.6),
    Workload("graph-bisenet-pb", (1, 3, 512, 512), 16),
    Workload("graph-mobilenetv1-pb", (1, 3, 224, 224), 1.1),
    Workload("graph-resnet50-pb", (1, 3, 224, 224), 8.2),
]

# Models that give a class for each pixel. A near tie may go either way there.
CLASS_MAPS = {"graph-bisenet-pb"}

INT8_TWINS = {"ppocrv3-det-ch-pb": "ppocrv3-det-slim-dc9c1ad"}

# Text recognisers, and the height of their lines.
LINE_HEIGHTS = {"ppocrv2-rec-en-lstm-pb": 32, "graph-ppocrv4-rec-pb": 48}

# A shape, and one with ten times its pixels or its batch.
TENFOLD_SHAPES: list[tuple[str, Shape, Shape]] = [
    ("ppocrv3-det-ch-pb", (1, 3, 320, 320), (1, 3, 640, 1600)),
    ("ppocr-cls-v2-reexport-pb", (1, 3, 48, 192), (10, 3, 48, 192)),
    ("ppocrv2-rec-en-lstm-pb", (1, 3, 32, 320), (10, 3, 32, 320)),
    ("graph-ppocrv4-rec-pb", (1, 3, 48, 320), (10, 3, 48, 320)),
]


@dataclass(frozen=True)
class Engine:
    name: str
    title: str
    form: str  # Of the file that it reads; see ModelFiles.
    environment: str | None = None  # Only peers have one.


OARLOCK = Engine("oarlock", "Oarlock", "pb")
ENGINES = [
    OARLOCK,
    Engine("xnnpack", "Oarlock with XNNPACK", "pb"),
    Engine("openvino", "OpenVINO", "pb", "peers"),
    Engine("onnxruntime", "ONNX Runtime", "onnx", "peers"),
    Engine("paddle", "Paddle Inference", "pb", "paddle"),
    Engine("lite", "Paddle-Lite", "x86", "lite"),
    Engine("ncnn", "ncnn", "ncnn", "ncnn"),
]
TWINS = [
    Engine("nb", ".nb", "arm"),
    Engine("json", "JSON", "json"),
    Engine("int8", "int8", "int8"),
]
