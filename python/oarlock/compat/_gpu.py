"""Which of Vulkan's devices a request for a GPU gets, and what `paddle.device` says of them."""

import sys
from dataclasses import dataclass
from types import FrameType
from typing import Any

import oarlock

from ._common import warn_of_device, warn_once
from ._tensor import CPUPlace


def _real_gpus() -> list[oarlock.Device]:
    """Programs take GPU 0 for the best, so the default comes first. This loads Vulkan."""
    found = [gpu for gpu in oarlock.list_devices() if gpu.is_usable and not gpu.is_software]
    return sorted(found, key=lambda gpu: not gpu.is_default)


def has_gpu(number: int) -> bool:
    return 0 <= number < len(_real_gpus())


def ask_for_gpu(number: int) -> bool:
    """As has_gpu(), with a warning if it has not."""
    if not (is_there := has_gpu(number)):
        warn_once("device", f"Oarlock finds no usable GPU {number}, so the model runs on the CPU")
    return is_there


def gpu_options(number: int | None) -> dict[str, Any]:
    """The keywords of a session on that GPU; none, and a warning, if it is absent."""
    if number is None or not ask_for_gpu(number):
        return {}
    return {"use_vulkan": True, "vulkan_device": _real_gpus()[number].index}


@dataclass(frozen=True, repr=False)
class GpuPlace:
    _number: int

    def __repr__(self) -> str:
        return f"Place(gpu:{self._number})"

    def get_device_id(self) -> int:
        return self._number

    def is_cpu_place(self) -> bool:
        return False

    def is_gpu_place(self) -> bool:
        return True


def to_place(device: object) -> CPUPlace | GpuPlace:
    """Takes a place or a name such as "gpu:1". What is not there becomes the CPU."""
    if isinstance(device, CPUPlace | GpuPlace):
        return device
    kind, _, number = str(device).partition(":")
    if kind in ("gpu", "cuda") and (number or "0").isdecimal():
        if ask_for_gpu(int(number or 0)):
            return GpuPlace(int(number or 0))
    elif device != "cpu":
        warn_of_device(f"the device {device!r}")
    return CPUPlace()


def gpu_of(place: object) -> int | None:
    return place.get_device_id() if isinstance(place, GpuPlace) else None


_current: dict[str, CPUPlace | GpuPlace] = {"place": CPUPlace()}


def current_place() -> CPUPlace | GpuPlace:
    return _current["place"]


def set_device(device: object) -> CPUPlace | GpuPlace:
    _current["place"] = to_place(device)
    return current_place()


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _checks_a_request(frame: FrameType) -> bool:
    """Whether `frame` asks for CUDA because its user has named a GPU.

    Packages ask the same questions to choose their default device, which must stay the CPU. Only
    the function that asks tells the two apart.
    """
    match _package_of(frame), frame.f_code.co_name:
        case "paddlex", "setdefault_by_model_name":
            # On a GPU, these modes would need Paddle's converter to TensorRT.
            return not str(getattr(frame.f_locals.get("self"), "run_mode", "")).startswith("trt")
        case "rapidocr", "check_cuda":
            return True
        case "tools", "check_gpu":
            # In PaddleOCR 2, use_gpu is on by default, and its own command passes every default on.
            constructor = frame.f_back
            user = constructor and constructor.f_back
            if constructor and user and user.f_code.co_filename != constructor.f_code.co_filename:
                return bool(constructor.f_locals.get("kwargs", {}).get("use_gpu"))
    return False


def _count_for(asker: FrameType) -> int:
    is_wanted = current_place().is_gpu_place() or _checks_a_request(asker)
    return len(_real_gpus()) if is_wanted else 0


def device_count() -> int:
    return _count_for(sys._getframe(1))


def is_compiled_with_cuda() -> bool:
    return _count_for(sys._getframe(1)) > 0


def get_device() -> str:
    return f"gpu:{gpu_of(current_place()) or 0}" if _count_for(sys._getframe(1)) else "cpu"
