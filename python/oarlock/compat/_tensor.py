"""`paddle.Tensor`, as far as it carries data to and from a model."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from .._arrays import Array
from ._common import refuse


class CPUPlace:
    def __eq__(self, other: object) -> bool:
        return isinstance(other, CPUPlace)

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "Place(cpu)"

    def is_cpu_place(self) -> bool:
        return True

    def is_gpu_place(self) -> bool:
        return False


class Tensor:
    """An array that can be looked at and rearranged. It has no arithmetic."""

    place = CPUPlace()
    stop_gradient = True

    def __init__(self, array: Array) -> None:
        self._array = np.asarray(array)

    @property
    def shape(self) -> list[int]:
        return list(self._array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._array.dtype

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        return self._array.size

    def numpy(self) -> Array:
        return self._array.copy()

    def tolist(self) -> Any:
        return self._array.tolist()

    def item(self, *index: int) -> Any:
        return self._array.item(*index)

    def astype(self, dtype: DTypeLike) -> "Tensor":
        return Tensor(self._array.astype(dtype))

    def reshape(self, shape: Sequence[int]) -> "Tensor":
        """A 0 keeps the dimension at its place."""
        return Tensor(self._array.reshape([dim or self.shape[i] for i, dim in enumerate(shape)]))

    def transpose(self, perm: Sequence[int]) -> "Tensor":
        return Tensor(self._array.transpose(perm))

    def unsqueeze(self, axis: int) -> "Tensor":
        return Tensor(np.expand_dims(self._array, axis))

    def squeeze(self, axis: int | Sequence[int] | None = None) -> "Tensor":
        """An axis that is longer than 1 stays."""
        axes = range(self.ndim) if axis is None else np.atleast_1d(axis).tolist()
        return Tensor(self._array.squeeze(tuple(a for a in axes if self.shape[a] == 1)))

    def clone(self) -> "Tensor":
        return Tensor(self.numpy())

    def detach(self) -> "Tensor":
        return self

    cast = astype
    cpu = detach

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def __getitem__(self, index: Any) -> "Tensor":
        return Tensor(self._array[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self._array[index] = value

    def __iter__(self) -> Iterator["Tensor"]:
        return map(Tensor, self._array)

    def __len__(self) -> int:
        return len(self._array)

    def __bool__(self) -> bool:
        return bool(self._array)

    def __int__(self) -> int:
        return int(self._array.item())

    def __float__(self) -> float:
        return float(self._array.item())

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self.dtype}, place={self.place},\n{self._array})"

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"Oarlock's stand-in for paddle.Tensor has no {name!r}; use numpy()")

    def _compute(self, *others: object) -> NoReturn:
        refuse("Arithmetic on a paddle.Tensor")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _compute
    __truediv__ = __rtruediv__ = __floordiv__ = __mod__ = __pow__ = __matmul__ = _compute
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _compute
    __hash__ = object.__hash__


def to_tensor(
    data: Any, dtype: DTypeLike | None = None, place: object = None, stop_gradient: bool = True
) -> Tensor:
    """Copies `data`. Python's own floats become float32."""
    array = np.array(data, dtype)
    if array.dtype.kind not in "biufc":
        raise ValueError(f"a tensor cannot hold {array.dtype}")
    is_plain = dtype is None and not isinstance(data, np.ndarray | np.generic | Tensor)
    return Tensor(array.astype(np.float32) if is_plain and array.dtype == np.float64 else array)
