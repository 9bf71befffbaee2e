"""Opens, inspects and runs PaddlePaddle and Paddle-Lite models."""

from . import _native
from ._errors import (
    CancelledError,
    Error,
    FileError,
    InvalidInputError,
    InvalidModelError,
    LimitError,
    UnsupportedError,
)
from ._model import Block, Model, Op, Port, Variable
from ._session import Session

__version__ = _native.version()

__all__ = [
    "Block",
    "CancelledError",
    "Error",
    "FileError",
    "InvalidInputError",
    "InvalidModelError",
    "LimitError",
    "Model",
    "Op",
    "Port",
    "Session",
    "UnsupportedError",
    "Variable",
]
