"""Clients, their devices, and the process's settings."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from . import _core, _memory, errors
from ._session import Session, Site
from .buffers import Buffer, ShapeLike, layout_of
from .groups import Group
from .kernels import Module
from .libraries import Fft, FftKind
from .rings import Ring, Shaped
from .streams import Stream, WhenFull


def configure(name: str, value: str | int | os.PathLike[str]) -> None:
    """Sets a process-wide setting, as the variable SLUICE_<NAME> does."""
    _core.configure(name, os.fsencode(str(value) if isinstance(value, int) else value))


class DeviceInfo(NamedTuple):
    """`ordinal` is CUDA's own number, and `is_host` is set for the CPU's stand-in."""

    name: str
    ordinal: int
    is_host: bool
    memory: int
    multiprocessors: int
    compute_capability: tuple[int, int]


def devices() -> list[DeviceInfo]:
    return [DeviceInfo(*_core.describe_device(index)) for index in range(_core.device_count())]


def _options(options: str | Sequence[str]) -> str:
    return options if isinstance(options, str) else "\n".join(options)


class Device:
    """One client's view of a device."""

    index: int
    info: DeviceInfo

    def __init__(self, session: Session, index: int) -> None:
        self.index = index
        self.info = DeviceInfo(*_core.describe_device(index))
        self._site = Site(session, index, self.info.ordinal)

    def stream(
        self,
        *,
        priority: int = 0,
        capacity: int = 0,
        when_full: WhenFull | None = None,
        timeout: float | None = None,
        group_limit: int = 0,
    ) -> Stream:
        """A submit to a full stream waits for room, up to the timeout if there is one, or else is refused.

        It is full at `capacity` unfinished commands, or `group_limit` groups. Zero is the default for both.
        """
        policy = when_full or ("block" if timeout is None else "time_out")
        if (policy == "time_out") != (timeout is not None):
            raise ValueError(f"when_full={policy!r} {'needs a' if timeout is None else 'takes no'} timeout")
        return Stream(self._site, priority, capacity, policy, timeout or 0, group_limit)

    def allocate(self, shape: ShapeLike, dtype: DTypeLike) -> Buffer:
        """Its contents are undefined."""
        return Buffer(_memory.allocate(self._site, layout_of(shape, dtype)[2]), 0, shape, dtype)

    def allocate_pinned(self, shape: ShapeLike, dtype: DTypeLike) -> Buffer:
        """Host memory that kernels can address, and that is copied with no staging. See `Buffer.numpy`."""
        return Buffer(_memory.allocate(self._site, layout_of(shape, dtype)[2], is_pinned=True), 0, shape, dtype)

    def compile(self, source: str, options: str | Sequence[str] = "") -> Module:
        """Compiles CUDA C with NVRTC, whose options these are."""
        handle, log = _core.compile(self._site.session.handle, self.index, source.encode(), _options(options))
        return Module(self._site, handle, source, log)

    def compile_file(self, path: str | os.PathLike[str], options: str | Sequence[str] = "") -> Module:
        """The same, and the file's folder is searched for its includes."""
        handle, log = _core.compile_file(self._site.session.handle, self.index, os.fsencode(path), _options(options))
        return Module(self._site, handle, Path(path).read_text(errors="replace"), log)

    def load(self, image: bytes | str | os.PathLike[str]) -> Module:
        """PTX, a cubin or a fatbin, as bytes or by its path. For the host device, a native module."""
        client = self._site.session.handle
        if isinstance(image, bytes):
            return Module(self._site, _core.load(client, self.index, image))
        return Module(self._site, _core.load_file(client, self.index, os.fsencode(image)))

    def fft(self, kind: FftKind, shape: ShapeLike, dtype: DTypeLike = np.float32, *, axes: int = 1) -> Fft:
        """Plans transforms of the last one or two axes of a signal of that shape. The dtype gives the precision."""
        return Fft(self._site, kind, shape, dtype, axes)

    def ring(self, slots: int, *outputs: Shaped) -> Ring:
        """From 3 to 1,024 slots, for outputs with the shapes and dtypes of these arrays."""
        return Ring(self._site, slots, outputs)

    def group(self) -> Group:
        return Group(self._site)

    def trim(self, timeout: float | None = None) -> bool:
        """Gives the client's unused memory back to the driver. False if the device had no idle moment in time."""
        return _core.trim(self._site.session.handle, self.index, timeout)

    def __repr__(self) -> str:
        return f"<sluice.Device {self.index}: {self.info.name}>"


class Client:
    """Owns all that is made from it. The caps are in bytes for each device, and zero is none.

    One that is never closed lives as long as anything made from it. At exit, its work gets 10 seconds to finish.
    """

    def __init__(self, *, device_memory_cap: int = 0, pinned_memory_cap: int = 0) -> None:
        self._session = Session(device_memory_cap, pinned_memory_cap)

    def device(self, index: int = 0) -> Device:
        return Device(self._session, index)

    def cancel(self) -> None:
        """Gives up: cancels what has not been issued, and wakes every waiter. The streams take no more."""
        self._session.cancel()

    def close(self, timeout: float | None = None) -> None:
        """Waits for all accepted work. Memory that other libraries' arrays point into stays until those go."""
        if not self._session.close(timeout):
            raise errors.Timeout("the client is closed, but its work did not finish in time, and was cut off")

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        """Cancels first, if an exception is on its way."""
        if exception[0] is not None:
            self.cancel()
        self.close()
