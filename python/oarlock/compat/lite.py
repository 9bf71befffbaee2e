"""Stands in for `paddlelite.lite`."""

import math
import platform
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import oarlock

from .._arrays import Array
from ._common import FilePath, Lod, UsageError, ignored, index_of, run_session, to_lod, to_shape
from ._lite_config import CxxConfig, MobileConfig
from ._lite_opt import Opt, Processor, write_nb, write_protobuf
from ._lite_types import (
    CLPrecisionType,
    CLTuneMode,
    DataLayoutType,
    Place,
    PowerMode,
    PrecisionType,
    TargetType,
)

__all__ = [
    "CLPrecisionType",
    "CLTuneMode",
    "CxxConfig",
    "CxxPredictor",
    "DataLayoutType",
    "LightPredictor",
    "MobileConfig",
    "Opt",
    "Place",
    "PowerMode",
    "PrecisionType",
    "TargetType",
    "Tensor",
    "create_paddle_predictor",
]


def _getter(dtype: str) -> Callable[["Tensor"], list[Any]]:
    def elements(self: "Tensor") -> list[Any]:
        if self._dtype != dtype:
            raise UsageError(f"the tensor {self._name!r} holds {self._dtype}, not {dtype}")
        return list(self.numpy().reshape(-1).tolist())

    return elements


def _setter(dtype: str) -> Callable[..., None]:
    def set_elements(self: "Tensor", data: ArrayLike, type: TargetType = TargetType.Host) -> None:
        array = np.asarray(data, dtype)
        if array.size != math.prod(self._shape):
            raise oarlock.InvalidInputError(
                f"{array.size} elements do not fill the shape {self._shape} of {self._name!r}; "
                "call resize() first"
            )
        self.from_numpy(array.reshape(self._shape))

    return set_elements


class Tensor:
    """A predictor's input or output. Its memory is replaced only when it has to grow."""

    def __init__(self, port: oarlock.Port) -> None:
        self._name = port.name
        self._dtype = np.dtype(port.dtype if port.dtype not in (None, "bfloat16") else "float32")
        self._shape: list[int] = []
        self._memory: Array | None = None
        self._lod: Lod = []

    def resize(self, shape: Iterable[int], /) -> None:
        self._shape = to_shape(shape)

    def shape(self) -> list[int]:
        return list(self._shape)

    def precision(self) -> PrecisionType:
        name = self._dtype.name.upper().replace("FLOAT", "FP")
        return PrecisionType.__members__.get(name, PrecisionType.Unk)

    def target(self) -> TargetType:
        return TargetType.Host

    def numpy(self) -> Array:
        """A view: writing to an input's feeds the next run, and an output's shows that run."""
        size = math.prod(self._shape) * self._dtype.itemsize
        if self._memory is None or self._memory.size < size:
            self._memory = np.zeros(size, np.uint8)
        return self._memory[:size].view(self._dtype).reshape(self._shape)

    def from_numpy(self, array: ArrayLike, place: TargetType = TargetType.Host) -> None:
        """Copies the array, and takes its shape and type."""
        array = np.asarray(array)
        if array.dtype.kind not in "biufc":
            raise oarlock.InvalidInputError(f"a tensor cannot hold {array.dtype}")
        self._shape, self._dtype = list(array.shape), array.dtype.newbyteorder("=")
        self.numpy()[...] = array

    def lod(self) -> Lod:
        return to_lod(self._lod)

    def set_lod(self, lod: Iterable[Iterable[int]], /) -> None:
        self._lod = to_lod(lod)

    def _data(self) -> Array:
        size = math.prod(self._shape) * self._dtype.itemsize
        if self._memory is None or self._memory.size < size:
            raise oarlock.InvalidInputError(f"input {self._name!r} has not been filled")
        return self.numpy()

    float_data, set_float_data = _getter("float32"), _setter("float32")
    int8_data, set_int8_data = _getter("int8"), _setter("int8")
    uint8_data, set_uint8_data = _getter("uint8"), _setter("uint8")
    int32_data, set_int32_data = _getter("int32"), _setter("int32")
    int64_data, set_int64_data = _getter("int64"), _setter("int64")


def _at(index: int, tensors: list[Tensor], kind: str) -> Tensor:
    if not 0 <= index < len(tensors):
        raise UsageError(f"the model has no {kind} {index}, since it has {len(tensors)}")
    return tensors[index]


class LightPredictor:
    """Runs a model. create_paddle_predictor() makes it."""

    def __init__(self, config: MobileConfig | CxxConfig, /) -> None:
        self._session = config._open()
        self._inputs = [Tensor(port) for port in self._session.model.inputs]
        self._outputs = [Tensor(port) for port in self._session.model.outputs]

    def get_input_names(self) -> list[str]:
        return [tensor._name for tensor in self._inputs]

    def get_output_names(self) -> list[str]:
        return [tensor._name for tensor in self._outputs]

    def get_input(self, index: int, /) -> Tensor:
        return _at(index, self._inputs, "input")

    def get_output(self, index: int, /) -> Tensor:
        return _at(index, self._outputs, "output")

    def get_input_by_name(self, name: str, /) -> Tensor:
        return self._inputs[index_of(name, self.get_input_names(), "input")]

    def get_output_by_name(self, name: str, /) -> Tensor:
        return self._outputs[index_of(name, self.get_output_names(), "output")]

    def run(self) -> None:
        arrays = [tensor._data() for tensor in self._inputs]
        results = run_session(self._session, arrays, {t._name: t._lod for t in self._inputs})
        for tensor, (array, lod) in zip(self._outputs, results, strict=True):
            tensor.from_numpy(array)
            tensor._lod = lod

    def get_version(self) -> str:
        return f"Oarlock {oarlock.__version__}"


class CxxPredictor(LightPredictor):
    """Can also write its model for Paddle-Lite."""

    def __init__(self, config: CxxConfig, /) -> None:
        super().__init__(config)
        targets = [place._target for place in config._places]
        own = TargetType.X86 if platform.machine() in ("x86_64", "AMD64") else TargetType.ARM
        cpu = next(
            (target for target in targets if target in (TargetType.X86, TargetType.ARM)), own
        )
        self._target: Processor = "x86" if cpu == TargetType.X86 else "arm"

    def save_optimized_model(self, path: FilePath, /) -> None:
        """Writes PATH.nb."""
        write_nb(self._session.model, path, self._target)

    def save_optimized_pb_model(self, folder: FilePath, /) -> None:
        """Writes FOLDER/model and FOLDER/params."""
        write_protobuf(self._session.model, folder)

    Synchronize = ignored


def create_paddle_predictor(config: MobileConfig | CxxConfig, /) -> LightPredictor:
    if isinstance(config, CxxConfig):
        return CxxPredictor(config)
    if isinstance(config, MobileConfig):
        return LightPredictor(config)
    raise TypeError(f"expected a MobileConfig or a CxxConfig, not {type(config).__name__}")
