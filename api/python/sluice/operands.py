"""Checks what a command is given, and turns it into what the core takes."""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core, _foreign, _memory, errors
from ._session import Site
from .buffers import Buffer, ShapeLike, layout_of

Operand = Buffer | NDArray[Any] | bytes
# Raises an error that names the operand.
Converter = Callable[[Any, Site], Operand]


class Layout(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Parameter:
    """In a group, stands for this argument of `Stream.submit`.

    It needs a shape and a dtype only where the step's other operands do not give them.
    """

    def __init__(self, index: int, shape: ShapeLike | None = None, dtype: DTypeLike | None = None) -> None:
        self.index = operator.index(index)
        if self.index < 0:
            raise ValueError(f"a parameter's index cannot be {index}")
        if (shape is None) != (dtype is None):
            raise TypeError("give a parameter both a shape and a dtype, or neither")
        self._layout = None if shape is None or dtype is None else Layout(*layout_of(shape, dtype)[:2])

    def __repr__(self) -> str:
        return f"sluice.Parameter({self.index})"


def resolved(value: Any, name: str, site: Site | None) -> Any:
    """Wraps another library's array on a GPU as a buffer, for one command. A group's steps have no site."""
    if isinstance(value, Buffer | np.ndarray) or not _foreign.is_on_gpu(value):
        return value
    if site is None:
        raise TypeError(f"{name} is another library's array, which a group takes only as a Parameter")
    array = _foreign.describe(value, name, site.ordinal)
    size = math.prod(array.shape) * array.dtype.itemsize
    try:
        memory = _memory.adopt(site, array, size) if size else _memory.allocate(site, 0)
    except errors.Error as error:
        raise type(error)(f"{name}: {error}") from None
    return Buffer(memory, 0, array.shape, array.dtype)


def layout_in(name: str, *values: Any) -> Layout:
    """That of the first value that has one."""
    for value in values:
        if isinstance(value, Buffer):
            return Layout(value.shape, value.dtype)
        if isinstance(value, Parameter) and value._layout:
            return value._layout
    if any(isinstance(value, Parameter) for value in values):
        raise TypeError(f"{name} is a Parameter that needs a shape and a dtype")
    raise _not_on_device(name, values[0])


def _not_on_device(name: str, value: object) -> TypeError:
    cure = ": upload it to a buffer first" if hasattr(value, "__array__") or isinstance(value, list) else ""
    return TypeError(f"{name} must be an array on the device, not the host's {type(value).__name__}{cure}")


def _check(name: str, array: Buffer | NDArray[Any], wanted: Layout) -> None:
    if array.dtype != wanted.dtype:
        raise TypeError(f"{name} has dtype {array.dtype}, where {wanted.dtype} is needed")
    # A flat array can stand for any other of its size.
    is_flat = min(array.ndim, len(wanted.shape)) <= 1
    if array.shape != wanted.shape and not (is_flat and array.size == math.prod(wanted.shape)):
        raise ValueError(f"{name} has shape {array.shape}, where {wanted.shape} is needed")


def elements(value: Any, name: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Arrays keep their dtype. Python's own numbers take the one given, if they fit it."""
    if isinstance(value, bytes):
        value = memoryview(value)
    if isinstance(value, np.generic) and value.dtype.kind in "biufc":
        value = value.item()
    array = np.asarray(value, order="C")
    if not isinstance(value, list | tuple | range | int | float | complex) or array.dtype == dtype:
        return array
    are_integers = array.dtype.kind in "biu" and dtype.kind in "biu"
    if array.size and not dtype.names and not are_integers and not np.can_cast(array.dtype, dtype, "same_kind"):
        raise TypeError(f"{name} holds {array.dtype}, which does not fit {dtype}")
    converted = array.astype(dtype) if are_integers else np.array(value, dtype)
    if are_integers and not np.array_equal(converted, array):
        raise OverflowError(f"{name} holds a number that does not fit {dtype}")
    return converted


def on_device(name: str, wanted: Layout | None, is_written: bool = False) -> Converter:
    def convert(value: Any, site: Site) -> Buffer:
        array = resolved(value, name, site)
        if not isinstance(array, Buffer):
            raise _not_on_device(name, value)
        if wanted:
            _check(name, array, wanted)
        if is_written and array._memory.foreign and not array._memory.foreign.is_writable:
            raise ValueError(f"{name} is read-only")
        return array

    return convert


def source(name: str, wanted: Layout) -> Converter:
    def convert(value: Any, site: Site) -> Operand:
        array = resolved(value, name, site)
        checked = array if isinstance(array, Buffer) else elements(array, name, wanted.dtype)
        _check(name, checked, wanted)
        return checked

    return convert


def destination(name: str, wanted: Layout) -> Converter:
    def convert(value: Any, site: Site) -> Operand:
        if not isinstance(value, np.ndarray):
            if not isinstance(value, Buffer) and not _foreign.is_on_gpu(value):
                raise TypeError(f"{name} must be a NumPy array or be on the device, not a {type(value).__name__}")
            return on_device(name, wanted, is_written=True)(value, site)
        _check(name, value, wanted)
        if not value.flags.c_contiguous or not value.flags.writeable:
            raise ValueError(f"{name} is {'not contiguous in C order' if value.flags.writeable else 'read-only'}")
        return value

    return convert


def scalar(name: str, dtype: np.dtype[Any]) -> Converter:
    def convert(value: Any, _: Site) -> bytes:
        array = elements(value, name, dtype)
        _check(name, array, Layout((), dtype))
        packed = array.tobytes()
        # A pattern has 1, 2, 4 or 8 bytes, which for a wider element may repeat.
        units = (packed[:size] for size in (8, 4, 2, 1))
        return next((unit for unit in units if unit * (len(packed) // len(unit)) == packed), packed)

    return convert


def argument(slot: _core.Slot) -> Converter:
    """For one parameter of a kernel."""

    def convert(value: Any, site: Site) -> Operand:
        if (number := _number_in(value, slot)) is not None:
            return slot.pack(number)
        if value is None and slot.kind in "pn?" and slot.size == 8:
            return bytes(8)
        if slot.kind in "pn?" and slot.size == 8 and (isinstance(value, Buffer) or _foreign.is_on_gpu(value)):
            return _pointer(slot, resolved(value, slot.name, site))
        return _raw(slot, value)

    return convert


def _number_in(value: Any, slot: _core.Slot) -> float | None:
    """None for what is no number, or has a type of its own that Sluice cannot convert to."""
    if isinstance(value, ctypes._SimpleCData) and slot.kind in "biuf":
        value = value.value
    elif isinstance(value, np.generic | np.ndarray):
        is_half = value.dtype == np.float16 and slot.size == 2
        is_number = value.ndim == 0 and value.dtype.kind in "biuf" and slot.kind != "s" and not is_half
        value = value.item() if is_number else None
    return value if isinstance(value, int | float) else None


def _pointer(slot: _core.Slot, array: Buffer) -> Buffer:
    wanted, given = slot.dtype, array.dtype
    if wanted is None or given == wanted:
        return array
    # The sign does not matter, since libraries often lack the unsigned types.
    if wanted.kind in "biu" and given.kind in "biu" and wanted.itemsize == given.itemsize:
        return array
    raise TypeError(f"{slot.name} has dtype {given}, but the kernel takes a pointer to {wanted}")


def _raw(slot: _core.Slot, value: Any) -> bytes:
    """A struct or another type that Python lacks, from bytes, a ctypes object or a NumPy scalar."""
    is_array = not isinstance(value, np.generic) and hasattr(value, "__array__")
    if slot.kind == "p" or (is_array and not (isinstance(value, np.ndarray) and value.ndim == 0)):
        if isinstance(value, Buffer) or _foreign.is_on_gpu(value):
            raise TypeError(f"{slot.name} is an array, but the kernel takes a value of {slot.size} bytes")
        raise _not_on_device(slot.name, value)
    try:
        packed = memoryview(value).tobytes()
    except TypeError:
        raise TypeError(f"{slot.name} cannot be a {type(value).__name__}") from None
    if len(packed) != slot.size:
        raise TypeError(f"{slot.name} has {len(packed)} bytes, but the kernel takes {slot.size}")
    return packed
