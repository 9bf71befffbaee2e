"""Opens, inspects and runs PaddlePaddle and Paddle-Lite models."""

from . import _native
from ._devices import Device, list_devices
from ._errors import (
    CancelledError,
    Error,
    FileError,
    InvalidInputError,
    InvalidModelError,
    LimitError,
    NoSuchFileError,
    UnsupportedError,
)
from ._model import Block, Model, Op, Port, Variable
from ._pictures import Pictures
from ._quantize import Quantization, QuantizedLayer, quantize
from ._reports import Diff, OpId, Step, TensorDiff
from ._session import Session
from ._tools import convert, diff, intermediates

__version__ = _native.version()

__all__ = [
    "Block",
    "CancelledError",
    "Device",
    "Diff",
    "Error",
    "FileError",
    "InvalidInputError",
    "InvalidModelError",
    "LimitError",
    "Model",
    "NoSuchFileError",
    "Op",
    "OpId",
    "Pictures",
    "Port",
    "Quantization",
    "QuantizedLayer",
    "Session",
    "Step",
    "TensorDiff",
    "UnsupportedError",
    "Variable",
    "convert",
    "diff",
    "intermediates",
    "list_devices",
    "quantize",
]
