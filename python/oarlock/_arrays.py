"""Between NumPy's arrays and the flat bytes that the native module trades in."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Bytes: TypeAlias = NDArray[np.uint8]
# The type's name, the shape, the LoD and the bytes.
Tensor: TypeAlias = tuple[str, Sequence[int], Sequence[int], Bytes]


def view_bytes(dense: Array) -> Bytes:
    return np.asarray(dense).reshape(-1).view(np.uint8)


def to_bytes(array: Array) -> Bytes:
    """Copies only an array that is strided or in the other byte order."""
    return view_bytes(np.ascontiguousarray(array, array.dtype.newbyteorder("=")))


def from_bytes(data: Bytes, dtype: str, shape: Sequence[int]) -> Array:
    """A view, except that bfloat16, which NumPy lacks, is widened to float32."""
    if dtype == "bfloat16":
        return (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(shape)
    return data.view(dtype).reshape(shape)
