"""Stands in for `paddle.inference`."""

import enum
import math
import time
from collections.abc import Iterable, Sequence
from typing import NoReturn

import numpy as np

import oarlock

from .._arrays import Array
from . import _tensor
from ._common import Lod, UsageError, ignored, index_of, refuse, run_session, to_lod, to_shape
from ._config import Config, PrecisionType, XpuConfig

__all__ = [
    "Config",
    "DataType",
    "InternalUtils",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "XpuConfig",
    "convert_to_mixed_precision",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]

# The release whose behaviour is followed. Programs choose their calls by it.
_PADDLE_VERSION = "3.3.1"
# Programs ask to shrink after every run, and the next run must then fault its memory in again.
_SECONDS_BETWEEN_SHRINKS = 1.0


class DataType(enum.IntEnum):
    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


class PlaceType(enum.IntEnum):
    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


class Tensor:
    """A predictor's input or output. It stays valid, and an input keeps its data, across runs."""

    def __init__(self, port: oarlock.Port) -> None:
        self._port = port
        self._array: Array | None = None
        self._shape = [0]
        self._lod: Lod = []

    def reshape(self, shape: Iterable[int], /) -> None:
        self._shape = to_shape(shape)

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        name = (self._port.dtype or "float32") if self._array is None else self._array.dtype.name
        if name.upper() not in DataType.__members__:
            raise oarlock.UnsupportedError(f"DataType has no member for {name}")
        return DataType[name.upper()]

    def copy_from_cpu(self, data: Array) -> None:
        """Takes the array's shape and type too."""
        if isinstance(data, list) and data and isinstance(data[0], str):
            refuse("A tensor of strings")
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu() takes a NumPy array, not {type(data).__name__}")
        self._hold(np.array(data, order="C"))

    def share_external_data(self, data: _tensor.Tensor | Array) -> None:
        """Each run reads what `data` holds by then."""
        if not isinstance(data, _tensor.Tensor | np.ndarray):
            raise TypeError(f"share_external_data() takes a tensor, not {type(data).__name__}")
        self._hold(np.asarray(data))

    def share_external_data_by_ptr_name(self, *args: object, **kwargs: object) -> NoReturn:
        refuse("Tensor.share_external_data_by_ptr_name")

    def copy_to_cpu(self) -> Array:
        return self._data().copy()

    def lod(self) -> Lod:
        return to_lod(self._lod)

    def set_lod(self, lod: Iterable[Iterable[int]], /) -> None:
        self._lod = to_lod(lod)

    def _hold(self, array: Array) -> None:
        self._array, self._shape = array, list(array.shape)

    def _data(self) -> Array:
        """A reshape() after the copy gives the same elements another shape, or the first ones."""
        if self._array is None:
            raise UsageError(f"the tensor {self._port.name!r} holds no data yet")
        if list(self._array.shape) == self._shape:
            return self._array
        count = math.prod(self._shape)
        if count > self._array.size:
            raise UsageError(
                f"the tensor {self._port.name!r} has the shape {self._shape}, "
                f"but holds only {self._array.size} elements"
            )
        return self._array.reshape(-1)[:count].reshape(self._shape)


class Predictor:
    """Runs a model. Give each thread a clone()."""

    def __init__(self, config: Config, /) -> None:
        if not isinstance(config, Config):
            raise TypeError(f"a predictor is made from a Config, not {type(config).__name__}")
        self._start(config._open())

    def _start(self, session: oarlock.Session) -> None:
        self._session = session
        self._inputs = [Tensor(port) for port in session.model.inputs]
        self._outputs = [Tensor(port) for port in session.model.outputs]
        self._last_shrink = -math.inf

    def get_input_names(self) -> list[str]:
        return [tensor._port.name for tensor in self._inputs]

    def get_output_names(self) -> list[str]:
        return [tensor._port.name for tensor in self._outputs]

    def get_input_handle(self, name: str, /) -> Tensor:
        return self._inputs[index_of(name, self.get_input_names(), "input")]

    def get_output_handle(self, name: str, /) -> Tensor:
        return self._outputs[index_of(name, self.get_output_names(), "output")]

    def run(
        self, inputs: Sequence[_tensor.Tensor | Array] | None = None
    ) -> list[_tensor.Tensor] | None:
        """Runs on what the input handles hold. Given `inputs`, it runs on those and returns."""
        if inputs is not None:
            if not isinstance(inputs, list | tuple):
                raise TypeError(f"run() takes a list of tensors, not {type(inputs).__name__}")
            arrays, lods = [np.asarray(tensor) for tensor in inputs], {}
        else:
            for tensor in self._inputs:
                if tensor._array is None:
                    raise oarlock.InvalidInputError(f"input {tensor._port.name!r} holds no data")
            arrays = [tensor._data() for tensor in self._inputs]
            lods = {tensor._port.name: tensor._lod for tensor in self._inputs}
        for tensor in self._outputs:
            tensor._array = None  # So that the old and the new results are not held together.
        results = run_session(self._session, arrays, lods)
        for tensor, (array, lod) in zip(self._outputs, results, strict=True):
            tensor._hold(array)
            tensor._lod = lod
        return None if inputs is None else [_tensor.Tensor(array) for array, _ in results]

    def clone(self, stream: object = None, /) -> "Predictor":
        """The clone shares the weights, and has empty inputs and outputs of its own."""
        clone = object.__new__(type(self))
        clone._start(self._session.clone())
        return clone

    def try_shrink_memory(self) -> int:
        """Gives the working memory back, at most once a second. Returns 0, as Paddle on a CPU."""
        if time.monotonic() - self._last_shrink >= _SECONDS_BETWEEN_SHRINKS:
            self._session.shrink()
            self._last_shrink = time.monotonic()
        return 0

    # All intermediate tensors share the working memory.
    clear_intermediate_tensor = ignored

    def register_input_hook(self, hook: object, /) -> NoReturn:
        refuse("Predictor.register_input_hook")

    def register_output_hook(self, hook: object, /) -> NoReturn:
        refuse("Predictor.register_output_hook")


class PredictorPool:
    """`size` predictors that share their weights."""

    def __init__(self, config: Config, size: int, /) -> None:
        if size < 1:
            raise oarlock.InvalidInputError(f"a pool needs at least one predictor, not {size}")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int, /) -> Predictor:
        if not 0 <= index < len(self._predictors):
            count = len(self._predictors)
            raise oarlock.InvalidInputError(f"a pool of {count} has no predictor {index}")
        return self._predictors[index]

    retrive = retrieve  # So spelt until PaddlePaddle 3.


class InternalUtils:
    """Settings for TensorRT, which mean nothing in Oarlock."""

    set_transformer_posid = set_transformer_maskid = staticmethod(ignored)
    disable_tensorrt_half_ops = staticmethod(ignored)


def create_predictor(config: Config, /) -> Predictor:
    return Predictor(config)


def get_version() -> str:
    return f"version: {_PADDLE_VERSION}\ncommit: oarlock-{oarlock.__version__}\nbranch: oarlock\n"


def get_num_bytes_of_data_type(dtype: DataType, /) -> int:
    return 2 if dtype == DataType.BFLOAT16 else np.dtype(DataType(dtype).name.lower()).itemsize


def get_trt_compile_version() -> tuple[int, int, int]:
    return 0, 0, 0


def get_trt_runtime_version() -> tuple[int, int, int]:
    return 0, 0, 0


def convert_to_mixed_precision(*args: object, **kwargs: object) -> NoReturn:
    refuse("paddle.inference.convert_to_mixed_precision")
