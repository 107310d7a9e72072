"""Ordered queues of commands."""

import collections
import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from . import _background, _commands, _core, _foreign, errors, operands
from ._commands import Command, Extent
from ._session import Owner, Session, Site
from .buffers import Buffer
from .groups import Group
from .kernels import Kernel
from .libraries import Fft
from .rings import Ring
from .tickets import History, Ticket

WhenFull = Literal["block", "time_out", "refuse"]
T = TypeVar("T")

# What a stream that refuses gets, to issue its earlier commands before one that needs ordering.
_ISSUING_TIME = 0.005


class _Keeper:
    """Keeps objects alive until one stream's commands have ended. Any thread may use it."""

    def __init__(self, session: Session, stream: int) -> None:
        self._session = session
        self._stream = stream
        self._kept: collections.deque[tuple[int, object]] = collections.deque()
        self._is_swept = False

    def submit(self, objects: object, function: Callable[..., int], *arguments: object) -> int:
        """Gives the number of `function(*arguments)`, whose command needs the objects."""
        try:
            number = function(*arguments)
            self._kept.append((number, objects))
        except errors.Error:
            raise
        except BaseException:
            # A signal's handler may have raised this between the two.
            self._session.kept_until_closed.append(objects)
            raise
        if self._is_swept:
            self.drop_ended()
        else:
            self._is_swept = True
            _background.retry(self._sweep)
        return number

    def drop_ended(self) -> None:
        while self._kept:
            try:
                oldest = self._kept[0]
                if not _core.has_ended(self._stream, oldest[0]):
                    return
                taken = self._kept.popleft()
            except IndexError:
                return
            # Another thread may have taken that one first.
            if taken is not oldest:
                self._kept.appendleft(taken)

    def _sweep(self) -> bool:
        self.drop_ended()
        self._is_swept = False
        if self._kept:
            self._is_swept = True
        return not self._kept


def _match(buffer: Any, array: Any) -> bool:
    return (
        type(buffer) is Buffer
        and type(array) is np.ndarray
        and array.dtype is buffer.dtype
        and array.shape == buffer.shape
    )


def _close_when_idle(session: Session, history: History, handle: int) -> None:
    """Until then, a buffer that it was given can still be ordered after it."""

    def close() -> bool:
        with contextlib.suppress(errors.Error):
            if not _core.synchronize(handle, 0):
                return False
            history.has_all_succeeded = not history.has_gaps
        _core.close_stream(handle)
        session.streams.discard(handle)
        return True

    _background.retry(close)


class Stream(Owner):
    """An ordered queue of commands. Any number of threads may submit at once.

    Wherever a command takes a buffer, it also takes a PyTorch, CuPy or JAX array. The command then runs after that
    library's earlier work and before its later work, and the array lives until the command has ended.
    """

    def __init__(
        self, site: Site, priority: int, capacity: int, when_full: WhenFull, timeout: float, group_limit: int
    ) -> None:
        if when_full not in get_args(WhenFull):
            raise ValueError(f"when_full is one of {', '.join(get_args(WhenFull))}, not {when_full!r}")
        policy = get_args(WhenFull).index(when_full)
        handle = _core.open_stream(site.session.handle, site.device, priority, capacity, policy, timeout, group_limit)
        site.session.streams.add(handle)
        self._history = History(handle)
        super().__init__(site.session, handle, functools.partial(_close_when_idle, site.session, self._history))
        self._site = site
        self._patience = {"block": None, "time_out": timeout, "refuse": _ISSUING_TIME}[when_full]
        self._refusal = errors.Full if when_full == "refuse" else errors.Timeout
        self._keeper = _Keeper(site.session, handle)

    def launch(
        self,
        kernel: Kernel,
        grid: Extent,
        block: Extent,
        *arguments: Any,
        shared: int = 0,
        cluster: Extent | None = None,
        cooperative: bool = False,
        awaits_previous: bool = False,
    ) -> Ticket[None]:
        """Numbers are converted to the kernel's types. A struct is bytes, a ctypes object or a NumPy scalar."""
        flags = (1 if cooperative else 0) + (2 if awaits_previous else 0)
        if number := _core.try_launch(self._handle, kernel, grid, block, shared, cluster, flags, arguments):
            return Ticket(self._history, number, None)
        return self._run(_commands.launch(kernel, _core.Shape(grid, block, shared, cluster, flags), arguments), None)

    def upload(self, destination: Any, source: Any) -> Ticket[None]:
        """Copies a NumPy array, a list or any other host memory, which is free again on return."""
        if _match(destination, source) and (number := _core.try_transfer(self._handle, destination, source, False)):
            return Ticket(self._history, number, None)
        if isinstance(source, Buffer) or (not isinstance(source, np.ndarray) and _foreign.is_on_gpu(source)):
            raise TypeError("the source is a buffer, or is on a device: use copy")
        return self.copy(destination, source)

    def download(self, source: Any, out: NDArray[Any] | None = None) -> Ticket[NDArray[Any]]:
        """The ticket's result is `out`, or else a new array."""
        if type(source) is not Buffer:
            source = operands.on_device("the source", None)(source, self._site)
        if out is None:
            out = np.empty(source.shape, source.dtype)
        handle = self._handle
        if _match(source, out) and (number := self._keeper.submit(out, _core.try_transfer, handle, source, out, True)):
            return Ticket(self._history, number, out)
        return self._run(_commands.copy(self._site, out, source), out)

    def copy(self, destination: Any, source: Any) -> Ticket[None]:
        """Between arrays of one dtype and shape. A pinned buffer is read when the stream gets here."""
        return self._run(_commands.copy(self._site, destination, source), None)

    def fill(self, destination: Any, value: Any) -> Ticket[None]:
        return self._run(_commands.fill(self._site, destination, value), None)

    def fft(self, plan: Fft, destination: Any, source: Any) -> Ticket[None]:
        """No transform is scaled. A real inverse one may overwrite its source."""
        return self._run(_commands.fft(plan, destination, source), None)

    def gemm(
        self,
        c: Any,
        a: Any,
        b: Any,
        *,
        alpha: float = 1,
        beta: float = 0,
        transpose_a: bool = False,
        transpose_b: bool = False,
    ) -> Ticket[None]:
        """c = alpha * a @ b + beta * c"""
        return self._run(_commands.gemm(self._site, (c, a, b), alpha, beta, (transpose_a, transpose_b)), None)

    def publish(self, ring: Ring, *sources: Any) -> Ticket[None]:
        """Copies one source to each of the ring's outputs. With no slot free, the stream counts as full."""
        return self._run(_commands.publish(ring, sources), None)

    def submit(self, group: Group, *arguments: Any) -> Ticket[None]:
        """Submits all of the group's commands, with these arguments for its parameters."""
        given = group._convert(arguments, self._site)
        arrays = [*group._host_arrays, *(operand for operand in given if isinstance(operand, np.ndarray))]
        return self._order(_core.submit, (group._handle, given), [*given, *group._buffers], arrays or None, None)

    def mark(self) -> Ticket[None]:
        """A command that ends as soon as all before it have."""
        return Ticket(self._history, _core.mark(self._handle), None)

    def timestamp(self) -> Ticket[None]:
        """A mark for `elapsed`."""
        return Ticket(self._history, _core.timestamp(self._handle), None)

    def wait_for(self, ticket: Ticket[Any]) -> Ticket[None]:
        """Later commands run once that one, of any stream, has succeeded. No thread waits."""
        return Ticket(self._history, _core.wait_for(self._handle, ticket._history.stream, ticket._number), None)

    def clear(self) -> Ticket[None]:
        """Lets the stream go on after a failure."""
        self._history.has_gaps = True
        return Ticket(self._history, _core.clear(self._handle), None)

    def cancel(self) -> None:
        """Cancels every command that has not been issued, and every download. The stream stays usable."""
        self._history.has_gaps = True
        _core.cancel_stream(self._handle)

    def synchronize(self, timeout: float | None = None) -> bool:
        """Waits for all that was submitted, and raises the stream's failure. False if the time ran out."""
        is_idle = _core.synchronize(self._handle, timeout)
        self._keeper.drop_ended()
        return is_idle

    def counters(self) -> dict[str, int]:
        return _core.counters(self._handle)

    def __exit__(self, *exception: object) -> None:
        """Synchronizes first, unless an exception is on its way."""
        try:
            if exception[0] is None and self._handle:
                self.synchronize()
        finally:
            self.close()

    def _run(self, command: Command, result: T) -> Ticket[T]:
        given = [convert(value, self._site) for value, convert in zip(command.values, command.converters, strict=True)]
        # Host memory is captured by the call, unless it is the destination.
        written = given[0] if given and isinstance(given[0], np.ndarray) else None
        return self._order(command.submit, (*command.settings, given), given, written, result)

    def _order(
        self, submit: Callable[..., int], arguments: Sequence[object], given: Sequence[object], kept: object, result: T
    ) -> Ticket[T]:
        """Submits between the work of other libraries that use the same memory."""
        handle = self._handle
        memories = [operand._memory for operand in given if isinstance(operand, Buffer)]
        others: set[int | None] = set()
        for memory in memories:
            if memory.is_shared:
                others.update(memory.other_streams())
            if memory.foreign:
                kept = (kept, memory)
        for other in others:
            if not _core.order_after(handle, other or _foreign.LEGACY_STREAM, self._patience):
                raise self._refusal("the stream is full, or is waiting, so it cannot take another library's array now")
        number = submit(handle, *arguments) if kept is None else self._keeper.submit(kept, submit, handle, *arguments)
        for memory in memories:
            memory.note_use(handle, number)
        ticket = Ticket(self._history, number, result)
        for other in others:
            if other is None:
                ticket.wait()
            else:
                _core.order_before(handle, other, None)
        return ticket
