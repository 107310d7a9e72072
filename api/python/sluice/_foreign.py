"""Other libraries' arrays on a GPU, and the streams on which those libraries use them."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core, errors

LEGACY_STREAM = 1
DLPACK_CPU, DLPACK_CUDA, _DLPACK_PINNED, _DLPACK_MANAGED = 1, 2, 3, 13
DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_KINDS = {code: kind for kind, code in DLPACK_CODES.items()}


class Array(NamedTuple):
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_writable: bool
    # None if the library does not say, so that nothing of its own can be made to wait for a command.
    stream: int | None
    owner: object


def _torch_stream(torch: Any, ordinal: int) -> tuple[int, object]:
    current = torch.cuda.current_stream(ordinal)
    return current.cuda_stream or LEGACY_STREAM, current


def _cupy_stream(cupy: Any, ordinal: int) -> tuple[int, object]:
    current = cupy.cuda.get_current_stream(ordinal)
    return current.ptr or LEGACY_STREAM, current


def current_streams(ordinal: int) -> dict[int, object]:
    """Where this thread's libraries may be using lent memory, each with what keeps its handle good.

    The legacy stream stands for all blocking ones.
    """
    streams: list[tuple[int, object]] = []
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        streams.append(_torch_stream(torch, ordinal))
    if cupy := sys.modules.get("cupy"):
        streams.append(_cupy_stream(cupy, ordinal))
    return dict(streams) | {LEGACY_STREAM: None}


def is_on_gpu(value: Any) -> bool:
    if hasattr(value, "__dlpack_device__"):
        return int(value.__dlpack_device__()[0]) not in (DLPACK_CPU, _DLPACK_PINNED)
    return hasattr(value, "__cuda_array_interface__")


def describe(value: Any, name: str, ordinal: int) -> Array:
    """Of a value that is on a GPU, which must be that one."""
    if not hasattr(value, "__dlpack_device__"):
        return _from_interface(value, name)
    kind, its_ordinal = map(int, value.__dlpack_device__())
    if kind != _DLPACK_MANAGED and (kind, its_ordinal) != (DLPACK_CUDA, ordinal):
        place = f"CUDA device {its_ordinal}" if kind == DLPACK_CUDA else f"a device of DLPack's type {kind}"
        raise errors.WrongDevice(f"{name} is on {place}, but the stream is on CUDA device {ordinal}")
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    # A stream of -1 leaves the ordering to the caller.
    if torch and isinstance(value, torch.Tensor):
        with torch.cuda.device(ordinal):
            stream, _ = _torch_stream(torch, ordinal)
            return _from_capsule(value.__dlpack__(stream=-1), name, stream)
    if cupy and isinstance(value, cupy.ndarray):
        stream, _ = _cupy_stream(cupy, ordinal)
        return _from_capsule(value.__dlpack__(stream=-1), name, stream)
    array = _from_capsule(value.__dlpack__(stream=None), name, None)
    with contextlib.suppress(AttributeError, RuntimeError):
        array = array._replace(is_writable=not value.__cuda_array_interface__["data"][1])
    return array


def _from_capsule(capsule: object, name: str, stream: int | None) -> Array:
    tensor = _core.Tensor(capsule)
    address, shape, strides, code, bits = tensor.describe()
    _check_layout(name, shape, strides, 1)
    # A type that NumPy lacks, such as bfloat16, counts as so many bytes.
    dtype = np.dtype(f"{_KINDS.get(code, 'V') if (code, bits) != (DLPACK_CODES['c'], 32) else 'V'}{bits // 8}")
    return Array(address, tuple(shape), dtype, True, stream, tensor)


def _from_interface(value: Any, name: str) -> Array:
    interface = value.__cuda_array_interface__
    dtype = np.dtype(interface["typestr"])
    if interface.get("mask") is not None:
        raise ValueError(f"{name} has a mask, which kernels would not see")
    if interface.get("strides") is not None:
        _check_layout(name, interface["shape"], interface["strides"], dtype.itemsize)
    address, is_read_only = interface["data"]
    return Array(address, tuple(interface["shape"]), dtype, not is_read_only, interface.get("stream"), value)


def _check_layout(name: str, shape: Sequence[int], strides: Sequence[int], unit: int) -> None:
    expected = unit
    for length, stride in zip(reversed(shape), reversed(strides), strict=True):
        if length > 1 and stride != expected and 0 not in shape:
            raise ValueError(
                f"{name} is not contiguous in C order: its shape is {tuple(shape)} and its strides are"
                f" {tuple(each // unit for each in strides)}. Give a contiguous copy"
            )
        expected *= length
