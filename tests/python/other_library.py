"""Stands in for an array library, with a stream of its own that a test can hold. It uses only CUDA's driver API."""

import contextlib
import ctypes
import threading
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import sluice
from support import BACKEND, PATIENCE

NON_BLOCKING = 1


class Library:
    def __init__(self):
        sluice.devices()
        name = "libcuda.so" if BACKEND == "cuda" else "libsluice_host_driver.so"
        line = next(line for line in Path("/proc/self/maps").read_text().splitlines() if name in line)
        self._driver = ctypes.CDLL(line[line.index("/") :])
        context, self.stream = c_void_p(), c_void_p()
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuStreamCreate", byref(self.stream), NON_BLOCKING)
        self._pinned = c_void_p()
        self.call("cuMemHostAlloc", byref(self._pinned), c_size_t(4), 0)
        self._opened = threading.Event()
        self._wait = ctypes.CFUNCTYPE(None, c_void_p)(lambda _: self._opened.wait(PATIENCE) and None)

    def call(self, name, *arguments):
        assert getattr(self._driver, name)(*arguments) == 0, name

    def allocate(self):
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(64))
        return address.value

    def hold(self):
        self.call("cuLaunchHostFunc", self.stream, self._wait, None)

    def open(self):
        self._opened.set()

    def write(self, address, value):
        self.call(
            "cuMemsetD32Async", c_uint64(address), int(np.float32(value).view(np.int32)), c_size_t(1), self.stream
        )

    def start_reading(self, address):
        self.call("cuMemcpyDtoHAsync_v2", self._pinned, c_uint64(address), c_size_t(4), self.stream)

    def is_busy(self):
        return self._driver.cuStreamQuery(self.stream) != 0

    def finish(self):
        """Returns what was read last."""
        self.open()
        self.call("cuStreamSynchronize", self.stream)
        return ctypes.cast(self._pinned, ctypes.POINTER(ctypes.c_float))[0]

    def _current(self, _):
        """Each thread has its own."""
        handle = self.stream.value if threading.current_thread() is threading.main_thread() else 0
        return SimpleNamespace(cuda_stream=handle, ptr=handle)

    def as_torch(self):
        cuda = SimpleNamespace(is_initialized=lambda: True, current_stream=self._current, device=contextlib.nullcontext)
        return SimpleNamespace(Tensor=Tensor, cuda=cuda)

    def as_cupy(self):
        return SimpleNamespace(ndarray=Tensor, cuda=SimpleNamespace(get_current_stream=self._current))


class Described:
    """An array with only __cuda_array_interface__, like Numba's."""

    def __init__(self, library, **changes):
        self.address = library.allocate()
        described = {"version": 3, "shape": (1,), "typestr": "<f4", "data": (self.address, False)}
        self.__cuda_array_interface__ = described | {"stream": library.stream.value} | changes


class Tensor:
    """An array with only DLPack."""

    def __init__(self, library, ordinal=0, bits=32):
        self.address = library.allocate()
        self._library, self._ordinal, self._bits = library, ordinal, bits

    def __dlpack_device__(self):
        return 2, self._ordinal

    def __dlpack__(self, *, stream=None):
        if stream != -1:
            self._library.finish()
        return sluice._core.export(self.address, [1], 2, self._bits, self._ordinal, self).__dlpack__()
