"""The modules under `paddle` and `paddlelite`, with the names that work in each."""

import contextlib
import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

import numpy as np

import oarlock

from . import _exported, _gpu, _tensor, inference, lite
from ._common import constant, ignored, refuse


class _Part(ModuleType):
    """A module, class or function of Paddle, in which any name may be looked up.

    Programs import their training code even when they only predict. So what Oarlock lacks can be
    imported, derived from and named in an annotation or in isinstance(). Only its use is an error.
    """

    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if name.startswith("_") or not exists(path):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        is_offered = path in _CONTENTS or path in _WHOLE
        part = importlib.import_module(path) if is_offered else _Part(path)
        setattr(self, name, part)
        return part

    def __call__(self, *args: object, **kwargs: object) -> "_Part":
        """A library makes initialisers and default arguments as it loads. Those fail when used."""
        name = self.__name__.rpartition(".")[2]
        if name.isidentifier() and name[0].isupper() and _is_loading_a_library(sys._getframe(1)):
            return _Part(f"{self.__name__}()")
        refuse(self.__name__)

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (_base_class(self.__name__),)

    def __instancecheck__(self, instance: object) -> bool:
        return False

    def __subclasscheck__(self, subclass: type) -> bool:
        return issubclass(subclass, _base_class(self.__name__))

    def __or__(self, other: object) -> Any:
        return Any

    __ror__ = __or__


def _is_loading_a_library(caller: FrameType) -> bool:
    is_function = caller.f_code.co_flags & inspect.CO_OPTIMIZED
    return not is_function and caller.f_globals.get("__name__", "__main__") != "__main__"


@functools.cache
def _base_class(path: str) -> type:
    return type(path.rpartition(".")[2], (), {"__new__": lambda *args, **kwargs: refuse(path)})


class _NoEffect(contextlib.nullcontext[None]):
    """A context or a decorator."""

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function


def _no_effect(function: object = None, *args: object, **kwargs: object) -> Callable[..., Any]:
    """The same, with or without parentheses and arguments of its own."""
    return function if callable(function) else _NoEffect()


class _ParallelEnv:
    rank = local_rank = device_id = dev_id = 0
    world_size = nranks = 1


def _try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        raise ImportError(err_msg or f"{module_name} is needed; install it with pip") from error


def _run_check() -> None:
    print(f"Oarlock {oarlock.__version__} stands in for PaddlePaddle, and runs exported models.")


_flags: dict[str, object] = {}
_mode = {"is_dynamic": True}


def _get_flags(flags: str | Iterable[str]) -> dict[str, object]:
    """A flag that was never set reads as off."""
    return {
        name: _flags.get(name, False) for name in ([flags] if isinstance(flags, str) else flags)
    }


def _set_flags(flags: Mapping[str, object]) -> None:
    _flags.update(flags)


_COMMIT = f"oarlock-{oarlock.__version__}"
_BUILDS = ("cinn", "custom_device", "distribute", "ipu", "rocm", "xpu")
_DTYPES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64")
_BUILT_WITH = {
    **{f"is_compiled_with_{name}": constant(False) for name in _BUILDS},
    "is_compiled_with_cuda": _gpu.is_compiled_with_cuda,
}
_DEVICE = {**_BUILT_WITH, "get_device": _gpu.get_device, "set_device": _gpu.set_device}
_MODE = {"in_dynamic_mode": lambda: _mode["is_dynamic"]}

_CONTENTS: dict[str, dict[str, Any]] = {
    "paddle": {
        **_DEVICE,
        **_MODE,
        **{name: np.dtype(name) for name in _DTYPES},
        "__version__": inference._PADDLE_VERSION,
        "__git_commit__": _COMMIT,
        "CPUPlace": _tensor.CPUPlace,
        "CUDAPlace": lambda index=0: _gpu.to_place(f"gpu:{index}"),
        "Tensor": _tensor.Tensor,
        "to_tensor": _tensor.to_tensor,
        "is_tensor": lambda x: isinstance(x, _tensor.Tensor),
        "get_default_dtype": constant("float32"),
        "enable_static": lambda: _mode.update(is_dynamic=False),
        "disable_static": lambda place=None: _mode.update(is_dynamic=True),
        "no_grad": _no_effect,
        "set_grad_enabled": _no_effect,
        "get_flags": _get_flags,
        "set_flags": _set_flags,
        "seed": ignored,
        "disable_signal_handler": ignored,
    },
    "paddle.amp": {
        "is_bfloat16_supported": constant(False),
        "is_float16_supported": constant(False),
    },
    "paddle.base": {**_BUILT_WITH, "CPUPlace": _tensor.CPUPlace},
    "paddle.base.core": {**_BUILT_WITH, "AnalysisConfig": inference.Config},
    "paddle.device": {
        **_DEVICE,
        "get_cudnn_version": constant(None),
        "get_all_device_type": list,
        "get_all_custom_device_type": list,
        "get_available_device": list,
        "get_available_custom_device": list,
        "synchronize": ignored,
    },
    "paddle.device.cuda": {
        "device_count": _gpu.device_count,
        "empty_cache": ignored,
        "synchronize": ignored,
    },
    "paddle.distributed": {
        "get_rank": constant(0),
        "get_world_size": constant(1),
        "is_initialized": constant(False),
        "ParallelEnv": _ParallelEnv,
    },
    "paddle.framework": {**_MODE, "use_pir_api": constant(True)},
    "paddle.jit": {
        "to_static": _no_effect,
        "not_to_static": _no_effect,
        "load": _exported.TranslatedLayer,
        "TranslatedLayer": _exported.TranslatedLayer,
    },
    "paddle.static": {
        "Executor": _exported.Executor,
        "load_inference_model": _exported.load_inference_model,
    },
    "paddle.utils": {"try_import": _try_import, "run_check": _run_check},
    "paddle.version": {
        **dict(zip(("major", "minor", "patch"), inference._PADDLE_VERSION.split("."), strict=True)),
        "full_version": inference._PADDLE_VERSION,
        "rc": "0",
        "commit": _COMMIT,
        "cuda": constant("False"),
        "cudnn": constant("False"),
        "show": _run_check,
    },
}
# Its name until PaddlePaddle 2.5.
_CONTENTS |= {f"paddle.fluid{end}": _CONTENTS[f"paddle.base{end}"] for end in ("", ".core")}
_WHOLE = {"paddle.inference": inference, "paddlelite.lite": lite}


def exists(name: str) -> bool:
    return name in _WHOLE or name.startswith("paddle.")


def create(spec: ModuleSpec) -> ModuleType:
    if spec.name in _WHOLE:
        return _WHOLE[spec.name]
    module = _Part(spec.name)
    vars(module).update(_CONTENTS.get(spec.name, {}))
    vars(module).update(__spec__=spec, __package__=spec.name, __path__=[], __file__=spec.origin)
    return module
