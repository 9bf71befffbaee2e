import enum
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ._arrays import Array, Bytes, Tensor
from ._options import NativeOptions

_Limits: TypeAlias = Sequence[tuple[str, int]]
_Slots: TypeAlias = dict[str, list[str]]
_Op: TypeAlias = tuple[str, _Slots, _Slots, dict[str, Any]]
_Port: TypeAlias = tuple[str, str | None, list[int] | None, int]
_Variable: TypeAlias = tuple[str, str | None, list[int] | None, int, bool]
_Output: TypeAlias = tuple[str, list[int], list[int], Bytes | None]
_Destination: TypeAlias = tuple[str, Sequence[int], Bytes]
_OpId: TypeAlias = tuple[str, int, int]
_Shapes: TypeAlias = list[list[int]]
_Step: TypeAlias = tuple[str, str, float, float, float, str, _Shapes, _Shapes, list[_OpId | None]]
_Compared: TypeAlias = tuple[
    str, str, _OpId | None, _OpId | None, list[int], list[int], int, float, float, float, bool
]
_Layer: TypeAlias = tuple[str, str, str, str, float, float | None]
_Picture: TypeAlias = tuple[Bytes, int, int, int, list[int]]
_Preprocessing: TypeAlias = tuple[int, int, int, list[float], list[float], list[float]]
_Pictures: TypeAlias = tuple[list[_Picture], int, bool, _Preprocessing]

class Target(enum.Enum):
    PADDLE = 0
    LITE_ARM = 1
    LITE_X86 = 2

def version() -> str: ...
def list_devices() -> list[tuple[str, int, bool, bool, bool, bool]]: ...
def view_dlpack(tensor: object, writable: bool, /) -> tuple[Array, bool] | None: ...
def convert(
    model: Model, output: bytes, target: Target, input_shapes: _Shapes, overwrite: bool, /
) -> list[bytes]: ...
def diff(
    model: Model,
    other: Model | None,
    inputs: Sequence[Tensor],
    tolerance: float | None,
    options: NativeOptions,
    is_main_thread: bool,
    /,
) -> tuple[list[_Compared], float, bool, _OpId | None, _OpId | None, list[float]]: ...
def intermediates(
    model: Model,
    inputs: Sequence[Tensor],
    names: Sequence[bytes],
    options: NativeOptions,
    is_main_thread: bool,
    /,
) -> dict[str, Tensor]: ...
def preprocess(
    pictures: _Pictures, dtype: str | None, shape: Sequence[int] | None, /
) -> tuple[str, list[int], Bytes]: ...
def profile(
    session: Session, inputs: Sequence[Tensor], repeats: int, is_main_thread: bool, /
) -> list[_Step]: ...
def quantize(
    model: Model,
    samples: Sequence[Sequence[Tensor]],
    folder: bytes | None,
    max_samples: int,
    picture_flags: Sequence[tuple[str, bytes]],
    settings: tuple[float, str, float, bool, int],
    output: bytes,
    overwrite: bool,
    progress: Callable[[str, int, int], None],
    /,
) -> tuple[list[bytes], list[_Layer], float, float, int, int, float, float]: ...

class Model:
    @staticmethod
    def load(
        path: bytes, weights_path: bytes, copy: bool, limits: _Limits, options: NativeOptions, /
    ) -> Model: ...
    @staticmethod
    def from_bytes(program: Bytes, weights: Bytes, limits: _Limits, /) -> Model: ...
    @staticmethod
    def from_snapshot(snapshot: Bytes, limits: _Limits, /) -> Model: ...
    def snapshot(self) -> Bytes: ...
    def format(self) -> str: ...
    def producer(self) -> str: ...
    def inputs(self) -> list[_Port]: ...
    def outputs(self) -> list[_Port]: ...
    def unsupported_ops(self) -> list[str]: ...
    def has_weights(self) -> bool: ...
    def blocks(self) -> list[tuple[int | None, list[_Op], list[_Variable]]]: ...
    def weights(self) -> list[tuple[str, str, list[int], Bytes]]: ...

class Session:
    def __init__(self, model: Model, options: NativeOptions, /) -> None: ...
    def clone(self) -> Session: ...
    def num_threads(self) -> int: ...
    def run(
        self,
        inputs: Sequence[Tensor],
        pictures: Sequence[_Pictures | None],
        out: Sequence[_Destination | None],
        is_main_thread: bool,
        /,
    ) -> list[_Output]: ...
    def save_state(self, is_main_thread: bool, /) -> tuple[list[Tensor], int]: ...
    def restore_state(
        self, variables: Sequence[Tensor], seed: int, is_main_thread: bool, /
    ) -> None: ...
    def cancel(self) -> None: ...
    def reset_state(self, is_main_thread: bool, /) -> None: ...
    def shrink(self, is_main_thread: bool, /) -> None: ...
