"""From the forms in which users give inputs, and arrays for outputs, to the native module's."""

from array import array as TypedArray
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, Bytes, Tensor, from_bytes, to_bytes, view_bytes
from ._errors import InvalidInputError, UnsupportedError
from ._model import Port
from ._options import to_integer, wrong_type
from ._pictures import Pictures


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> object: ...


Value: TypeAlias = ArrayLike | SupportsDLPack | Pictures
Inputs: TypeAlias = Mapping[str, Value] | Sequence[Value] | Array | SupportsDLPack | Pictures
_Offsets: TypeAlias = Sequence[int] | Sequence[Sequence[int]] | Array
Lod: TypeAlias = Mapping[str, _Offsets] | _Offsets | None
_Target: TypeAlias = Array | SupportsDLPack
Out: TypeAlias = Mapping[str, _Target] | Sequence[_Target | None] | _Target | None

# Sequences that NumPy reads as a whole, with a type of their own.
_BUFFERS = (str, bytes, bytearray, memoryview, TypedArray)


def _own_dtypes(value: object) -> set[str]:
    """The types of the arrays in `value`, at any depth of lists. Python's numbers have none."""
    if isinstance(value, Sequence) and not isinstance(value, _BUFFERS):
        if set(map(type, value)) <= {bool, int, float}:
            return set()
        return set().union(*map(_own_dtypes, value))
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        return set()
    return {np.asarray(value).dtype.name}


def _to_array(value: Any, port: Port) -> Array:
    array = np.asarray(value)
    if array.dtype.hasobject:
        raise InvalidInputError(f"input {port.name!r} must hold numbers, not Python objects")
    if array is value or port.dtype in (None, "bfloat16"):
        return array
    # An array has a type that its maker chose, even inside a list. Plain numbers take the model's.
    if others := _own_dtypes(value) - {port.dtype}:
        raise InvalidInputError(f"input {port.name!r} must be {port.dtype}, not {min(others)}")
    declared = np.dtype(port.dtype)
    if not np.can_cast(array.dtype, declared, "same_kind") and array.size > 0:
        return array
    cast = array.astype(declared, copy=False)
    if declared.kind == "i" and not np.array_equal(cast, array):
        raise InvalidInputError(f"input {port.name!r} holds a number that {port.dtype} cannot")
    return cast


def _speaks_dlpack(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return False
    return hasattr(value, "__dlpack__") or type(value).__name__ == "PyCapsule"


def _typed_array(value: Any, port: Port) -> tuple[str, Array]:
    """The type's name comes apart, since NumPy holds bfloat16 as integers."""
    if _speaks_dlpack(value):
        if view := _native.view_dlpack(value, False):
            array, is_bfloat16 = view
            return "bfloat16" if is_bfloat16 else array.dtype.name, array
        # A library may still copy its tensor from a device, or say why it will not.
        if not hasattr(value, "__array__"):
            raise InvalidInputError(
                f"input {port.name!r} cannot be read through DLPack; it must be in the "
                "processor's memory, and a capsule serves only once"
            )
    array = value._to_array(port) if isinstance(value, Pictures) else _to_array(value, port)
    return array.dtype.name, array


def _names(ports: Sequence[Port]) -> list[str]:
    return [port.name for port in ports]


def _check_names(given: Iterable[str], ports: Sequence[Port], kind: str) -> None:
    names = _names(ports)
    for name in given:
        if name not in names:
            raise InvalidInputError(f"the model has no {kind} named {name!r}; it has {names}")


def _by_place(given: object, ports: Sequence[Port], kind: str) -> Sequence[Any]:
    """A list or tuple has an item for each port, and anything else is for the only one."""
    values = given if isinstance(given, list | tuple) else [given]
    if len(values) != len(ports):
        raise InvalidInputError(
            f"the model's {kind}s are {_names(ports)}, so give a dict or a list with an array for "
            f"each, not {len(values)}"
        )
    return values


def in_input_order(inputs: object, ports: Sequence[Port]) -> Sequence[Any]:
    if isinstance(inputs, Mapping):
        _check_names(inputs, ports, "input")
        for port in ports:
            if port.name not in inputs:
                raise InvalidInputError(f"input {port.name!r} is missing")
        return [inputs[port.name] for port in ports]
    first = inputs[0] if isinstance(inputs, list | tuple) and inputs else inputs
    if first is None or isinstance(first, str):
        raise TypeError(
            f"the inputs come first, as an array, a list or a dict with the keys {_names(ports)}; "
            "names of outputs are not given, since all are returned"
        )
    return _by_place(inputs, ports, "input")


def _to_offsets(lod: Any, port: Port) -> list[int]:
    name = f"the LoD of {port.name!r}"
    if not isinstance(lod, Iterable) or isinstance(lod, str):
        raise wrong_type(name, "a list of offsets", lod)
    items = list(lod)
    if items and all(np.ndim(item) == 1 for item in items):
        if len(items) > 1:
            raise UnsupportedError(f"{name} has {len(items)} levels; only one is supported")
        items = list(items[0])
    whole = (int(x) if isinstance(x, float | np.floating) and x % 1 == 0 else x for x in items)
    return [to_integer(f"each offset in {name}", offset) for offset in whole]


def _lods_by_name(lod: Lod, ports: Sequence[Port]) -> Mapping[str, Any]:
    if isinstance(lod, Mapping):
        _check_names(lod, ports, "input")
        return lod
    if lod is None or (isinstance(lod, Sequence) and not lod):
        return {}
    if len(ports) != 1:
        raise wrong_type("lod", f"a dict with keys among {_names(ports)}", lod)
    return {ports[0].name: lod}


def _tensors_of(
    values: Sequence[Any], lods: Mapping[str, Any], ports: Sequence[Port]
) -> list[Tensor]:
    tensors: list[Tensor] = []
    for port, value in zip(ports, values, strict=True):
        dtype, array = _typed_array(value, port)
        offsets = _to_offsets(lods[port.name], port) if port.name in lods else []
        tensors.append((dtype, array.shape, offsets, to_bytes(array)))
    return tensors


def to_tensors(inputs: Inputs, lod: Lod, ports: Sequence[Port]) -> list[Tensor]:
    """In the order of `ports`. A dense array is viewed, not copied."""
    return _tensors_of(in_input_order(inputs, ports), _lods_by_name(lod, ports), ports)


def to_tensors_and_pictures(
    inputs: Inputs, lod: Lod, ports: Sequence[Port]
) -> tuple[list[Tensor], list["_native._Pictures | None"]]:
    """Leaves pictures to the session, with empty tensors in their places, unless there is a LoD."""
    values, lods = in_input_order(inputs, ports), _lods_by_name(lod, ports)
    pictures = [value._native if isinstance(value, Pictures) else None for value in values]
    if not any(pictures) or lods:
        return _tensors_of(values, lods, ports), []
    others = [np.empty(0, np.uint8) if isinstance(value, Pictures) else value for value in values]
    return _tensors_of(others, lods, ports), pictures


def _to_target(value: object, port: Port) -> Array:
    name = f"the array for output {port.name!r}"
    if _speaks_dlpack(value):
        view = _native.view_dlpack(value, True)
        if view is None:
            raise InvalidInputError(f"{name} must be writable, and in the processor's memory")
        if view[1]:
            raise InvalidInputError(f"{name} cannot be bfloat16; such results come as float32")
        return view[0]
    if not isinstance(value, np.ndarray):
        raise wrong_type(name, "a NumPy array or a DLPack tensor", value)
    if not value.flags.writeable:
        raise InvalidInputError(f"{name} is read-only")
    return value


class Targets:
    """The caller's arrays for the outputs of one run."""

    def __init__(self, out: Out, ports: Sequence[Port]) -> None:
        given: Sequence[Any]
        if out is None:
            given = [None] * len(ports)
        elif isinstance(out, Mapping):
            _check_names(out, ports, "output")
            given = [out.get(port.name) for port in ports]
        else:
            given = _by_place(out, ports, "output")
        self._ports = ports
        self._arrays = [
            None if value is None else _to_target(value, port)
            for value, port in zip(given, ports, strict=True)
        ]

    def destinations(self) -> list[tuple[str, Sequence[int], Bytes] | None]:
        """For the native module to fill. Empty if collect() must, as for a strided array."""
        for array in self._arrays:
            if array is not None and not (
                array.flags.c_contiguous and array.dtype.isnative and array.dtype.kind in "biuf"
            ):
                return []
        return [
            None if array is None else (array.dtype.name, array.shape, view_bytes(array))
            for array in self._arrays
        ]

    def collect(self, outputs: Sequence["_native._Output"]) -> list[Array]:
        """Returns the results, in the caller's arrays. If one does not fit, none is written."""
        results, copies = [], []
        for port, target, (dtype, shape, _, data) in zip(
            self._ports, self._arrays, outputs, strict=True
        ):
            if data is None:
                assert target is not None
                results.append(target)
                continue
            result = from_bytes(data, dtype, shape)
            if target is not None:
                if (target.dtype.name, target.shape) != (result.dtype.name, result.shape):
                    raise InvalidInputError(
                        f"output {port.name!r} is {result.dtype.name} {list(result.shape)}, but "
                        f"the array for it is {target.dtype.name} {list(target.shape)}"
                    )
                copies.append((target, result))
            results.append(result if target is None else target)
        for target, result in copies:
            np.copyto(target, result)
        return results
