"""Arrays in device or pinned memory."""

import functools
import math
import operator
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core, _foreign
from ._memory import Memory

ShapeLike = SupportsIndex | Sequence[SupportsIndex]


def _shape_of(shape: ShapeLike) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))


def layout_of(shape: ShapeLike, dtype: DTypeLike) -> tuple[tuple[int, ...], np.dtype[Any], int]:
    """The shape, the dtype and their bytes, if a device can hold such an array."""
    lengths, elements = _shape_of(shape), np.dtype(dtype)
    if elements.hasobject or not elements.isnative or elements.itemsize == 0 or elements.subdtype:
        raise TypeError(f"a device cannot hold elements of dtype {elements}")
    if any(length < 0 for length in lengths):
        raise ValueError(f"the shape {lengths} has a negative length")
    if (size := math.prod(lengths) * elements.itemsize) >= 2**63:
        raise MemoryError(f"an array of shape {lengths} would have {size} bytes")
    return lengths, elements, size


class Buffer(_core.Place):
    """A contiguous array in device or pinned memory. It is freed once nothing names it, and its commands have ended.

    `torch.from_dlpack`, `cupy.from_dlpack`, `jax.dlpack.from_dlpack` and users of `__cuda_array_interface__` take it
    with no copy.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    nbytes: int

    def __init__(self, memory: Memory, offset: int, shape: ShapeLike, dtype: DTypeLike) -> None:
        self.shape, self.dtype, self.nbytes = layout_of(shape, dtype)
        self._memory = memory
        self._offset = offset
        super().__init__(memory, offset, self.nbytes, self.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def address(self) -> int:
        """The pointer that kernels use."""
        return self._memory.address + self._offset

    @property
    def is_pinned(self) -> bool:
        return self._memory.host != 0

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a buffer with no dimensions has no length")
        return self.shape[0]

    def __getitem__(self, index: SupportsIndex | slice | tuple[SupportsIndex | slice, ...]) -> "Buffer":
        """A view of one row, or of consecutive ones."""
        if isinstance(index, tuple):
            if any(isinstance(each, slice) for each in index[:-1]):
                raise ValueError("a view is contiguous, so only its last index can be a slice")
            return functools.reduce(Buffer.__getitem__, index, self)
        rows = range(len(self))[index]
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        if isinstance(rows, int):
            return Buffer(self._memory, self._offset + rows * row_bytes, self.shape[1:], self.dtype)
        if len(rows) > 1 and rows.step != 1:
            raise ValueError(f"a view is contiguous, so its step cannot be {rows.step}")
        offset = self._offset + max(rows.start, 0) * row_bytes
        return Buffer(self._memory, offset, (len(rows), *self.shape[1:]), self.dtype)

    def reshape(self, shape: ShapeLike) -> "Buffer":
        """A view, as in NumPy."""
        lengths = np.broadcast_to(False, self.shape).reshape(_shape_of(shape)).shape
        return Buffer(self._memory, self._offset, lengths, self.dtype)

    def view(self, dtype: DTypeLike) -> "Buffer":
        """The same bytes as another type, as in NumPy."""
        _, elements, width = layout_of((), dtype)
        row_bytes = math.prod(self.shape[-1:]) * self.dtype.itemsize
        if row_bytes % width or self.address % elements.alignment:
            raise ValueError(f"rows of {row_bytes} bytes at {self.address:#x} cannot be viewed as {elements}")
        shape = self.shape if width == self.dtype.itemsize else (*self.shape[:-1], row_bytes // width)
        return Buffer(self._memory, self._offset, shape, elements)

    def numpy(self) -> NDArray[Any]:
        """A pinned buffer as the CPU sees it, once the commands that it has been given so far have ended."""
        if not self.is_pinned:
            raise TypeError("the buffer is device memory: use Stream.download")
        self._memory.lend(None)
        described = {"version": 3, "shape": (self.nbytes,), "typestr": "|u1"}
        described["data"] = (self._memory.host + self._offset, False)
        raw = np.asarray(SimpleNamespace(__array_interface__=described, owner=self))
        return raw.view(self.dtype).reshape(self.shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_foreign.DLPACK_CPU, 0) if self.is_pinned else (_foreign.DLPACK_CUDA, self._memory.site.ordinal)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a buffer is given as it is: copy it with a stream first")
        if self.is_pinned:
            return self.numpy().__dlpack__()
        if self.dtype.kind not in _foreign.DLPACK_CODES:
            raise BufferError(f"DLPack has no dtype {self.dtype}")
        self._share(None if stream == -1 else stream or _foreign.LEGACY_STREAM)
        code, bits = _foreign.DLPACK_CODES[self.dtype.kind], 8 * self.dtype.itemsize
        array = _core.export(self.address, self.shape, code, bits, self._memory.site.ordinal, self)
        return array.__dlpack__(max_version=max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Waits for the buffer's commands, because not every library heeds the stream that this could name."""
        self._share(None)
        described = {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "descr": self.dtype.descr}
        return described | {"data": (self.address if self.nbytes else 0, False), "strides": None, "stream": None}

    def __repr__(self) -> str:
        place = "pinned" if self.is_pinned else f"on device {self._memory.site.device}"
        return f"<sluice.Buffer {self.shape} {self.dtype}, {place}>"

    def _share(self, stream: int | None) -> None:
        self._memory.lend(stream)
        self._memory.is_shared = True
        self._memory.other_streams()
