"""Paddle-Lite's `MobileConfig` and `CxxConfig`. Both open a model in any format."""

import operator
import os
from collections.abc import Callable, Iterable
from typing import Any

import oarlock

from ._common import FilePath, first_bytes, ignored, load_model, open_session, warn_of_device
from ._gpu import ask_for_gpu, gpu_options, has_gpu
from ._lite_types import (
    CPU_TARGETS,
    GPU_TARGETS,
    CLPrecisionType,
    Place,
    PowerMode,
    PrecisionType,
    TargetType,
)


def _kernel_places(model: oarlock.Model) -> list[Place]:
    """A .nb file names each op's kernel as OP/ALIAS/TARGET/PRECISION/LAYOUT/..."""
    ops = model.ops if model.format.startswith("nb") else ()
    named = {tuple(op.attrs.get("__@kernel_type_attr@__", "").split("/")[2:4]) for op in ops}
    return [
        Place(target, precision)
        for target in (*GPU_TARGETS, TargetType.ARM)
        for precision in PrecisionType
        if (str(target.value), str(precision.value)) in named
    ]


def _has_float16(places: list[Place], *targets: TargetType) -> bool:
    return any(p._target in targets and p._precision == PrecisionType.FP16 for p in places)


class _Config:
    def __init__(self) -> None:
        self._model_dir = self._model_file = self._param_file = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._threads = 1
        self._power_mode = PowerMode.LITE_POWER_NO_BIND
        self._places: list[Place] = []
        self._cache_dir = ""
        self._opencl_precision = CLPrecisionType.CL_PRECISION_FP32
        self._opencl_cache = ""

    def set_model_dir(self, folder: FilePath, /) -> None:
        self._model_dir, self._buffers = os.fspath(folder), None

    def model_dir(self) -> str:
        return self._model_dir

    def set_model_buffer(
        self, program: bytes, program_size: int, params: bytes, params_size: int, /
    ) -> None:
        self._buffers = first_bytes(program, program_size), first_bytes(params, params_size)

    def is_model_from_memory(self) -> bool:
        return self._buffers is not None

    def set_threads(self, threads: int, /) -> None:
        self._threads = operator.index(threads)

    def threads(self) -> int:
        return self._threads

    def set_power_mode(self, mode: PowerMode, /) -> None:
        self._power_mode = PowerMode(mode)

    def power_mode(self) -> PowerMode:
        return self._power_mode

    def set_nnadapter_model_cache_dir(self, folder: FilePath, /) -> None:
        self._cache_dir = os.fspath(folder)

    def set_opencl_precision(self, precision: CLPrecisionType, /) -> None:
        self._opencl_precision = CLPrecisionType(precision)

    def set_opencl_binary_path_name(self, folder: FilePath, name: str, /) -> None:
        self._opencl_cache = os.fspath(folder)

    def _placement(self, places: list[Place]) -> dict[str, Any]:
        """The keywords that follow from the places, by the rules of Paddle-Lite's API in C++."""
        options: dict[str, Any] = {"cache_dir": self._cache_dir}
        is_narrow = _has_float16(places, *CPU_TARGETS)
        wanted = next((place for place in places if place._target in GPU_TARGETS), None)
        if wanted and has_gpu(wanted._device):
            options |= gpu_options(wanted._device)
            options["cache_dir"] = self._opencl_cache or self._cache_dir
            # OpenCL's kernels are all named for fp16, whatever they compute in.
            if wanted._target == TargetType.OpenCL:
                is_narrow = self._opencl_precision != CLPrecisionType.CL_PRECISION_FP32
            else:
                is_narrow = _has_float16(places, wanted._target)
        return {**options, "precision": "float16" if is_narrow else "float32"}

    def _open(self) -> oarlock.Session:
        model = load_model(
            *self._buffers or (self._model_file or self._model_dir, self._param_file)
        )
        options = self._placement(self._places + _kernel_places(model))
        return open_session(model, num_threads=max(self._threads, 1), **options)

    set_metal_lib_path = set_metal_use_memory_reuse = set_metal_use_mps = ignored
    set_opencl_tune = ignored


class MobileConfig(_Config):
    def set_model_from_file(self, path: FilePath, /) -> None:
        self._model_file, self._buffers = os.fspath(path), None

    def set_model_from_buffer(self, model: bytes, /) -> None:
        self._buffers = first_bytes(model, len(model)), b""

    def set_nnadapter_device_names(self, names: Iterable[str], /) -> None:
        for name in names:
            warn_of_device(f"the device {name!r}")

    set_nnadapter_context_properties = set_nnadapter_dynamic_shape_info = ignored
    set_nnadapter_model_cache_buffers = ignored


def _kept(name: str) -> tuple[Callable[["CxxConfig"], str], Callable[["CxxConfig", str], None]]:
    """The getter and the setter of a text that is only read back."""
    return (
        lambda self: self._nnadapter.get(name, ""),
        lambda self, text: self._nnadapter.update({name: text}),
    )


class CxxConfig(_Config):
    def __init__(self) -> None:
        super().__init__()
        self._device_names: list[str] = []
        self._nnadapter: dict[str, str] = {}

    def set_model_file(self, path: FilePath, /) -> None:
        self._model_file, self._buffers = os.fspath(path), None

    def model_file(self) -> str:
        return self._model_file

    def set_param_file(self, path: FilePath, /) -> None:
        self._param_file = os.fspath(path)

    def param_file(self) -> str:
        return self._param_file

    def set_valid_places(self, places: Iterable[Place], /) -> None:
        self._places = list(places)
        for place in self._places:
            if place._target in GPU_TARGETS:
                ask_for_gpu(place._device)
            elif place._target not in CPU_TARGETS:
                warn_of_device(place._target.name)

    def set_nnadapter_device_names(self, names: Iterable[str], /) -> None:
        self._device_names = list(names)

    def nnadapter_device_names(self) -> list[str]:
        return list(self._device_names)

    def nnadapter_model_cache_dir(self) -> str:
        return self._cache_dir

    nnadapter_context_properties, set_nnadapter_context_properties = _kept("properties")
    (
        nnadapter_subgraph_partition_config_path,
        set_nnadapter_subgraph_partition_config_path,
    ) = _kept("partition")
    (
        nnadapter_mixed_precision_quantization_config_path,
        set_nnadapter_mixed_precision_quantization_config_path,
    ) = _kept("quantization")

    add_discarded_pass = set_passes_internal = ignored
