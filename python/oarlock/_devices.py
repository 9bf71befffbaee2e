from dataclasses import dataclass

from . import _native


@dataclass(frozen=True)
class Device:
    """A GPU that Vulkan finds, or a driver that imitates one on the CPU and so `is_software`.

    `index` is its value of a session's `vulkan_device`. Without that option, `use_vulkan` takes the
    one that `is_default`. `has_float16` says whether `precision="float16"` has an effect on it.
    """

    index: int
    name: str
    memory_bytes: int
    is_usable: bool
    is_software: bool
    is_default: bool
    has_float16: bool


def list_devices() -> list[Device]:
    """Is empty without Vulkan. It loads Vulkan, which the child of a later fork() cannot use."""
    return [Device(index, *row) for index, row in enumerate(_native.list_devices())]
