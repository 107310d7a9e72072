"""Tickets, which name submitted commands."""

import asyncio
import concurrent.futures
import contextlib
import threading
from collections.abc import Generator
from typing import TYPE_CHECKING, Any, TypeVar

from . import _background, _core, errors

T = TypeVar("T")

_becoming_future = threading.RLock()


class Ticket(concurrent.futures.Future[T]):
    """Names one command. Wait for it, await it, or give it to `concurrent.futures.wait`, on any thread.

    Timeouts are in seconds. Callbacks share one thread.
    """

    _ending: bool | errors.Error = False
    _is_future = False

    def __init__(self, stream: int, number: int, value: T) -> None:
        # Future's own state takes longer to make than a launch does, so that is left until it is asked for.
        self._stream = stream
        self._number = number
        self._value = value

    def wait(self, timeout: float | None = None) -> bool:
        """False if the time ran out. Raises the command's error if it did not succeed."""
        ending = self._await_ending(timeout)
        if isinstance(ending, errors.Error):
            raise ending
        return ending

    def result(self, timeout: float | None = None) -> T:
        """The array of a download, or None. Raises as `wait` does, or `TimeoutError`."""
        if not self.wait(timeout):
            raise concurrent.futures.TimeoutError("the command has not ended")
        return self._value

    def exception(self, timeout: float | None = None) -> errors.Error | None:
        try:
            self.result(timeout)
        except errors.Cancelled:
            raise
        except errors.Error as error:
            return error
        return None

    def done(self) -> bool:
        return self._await_ending(0) is not False

    def running(self) -> bool:
        return not self.done()

    def cancel(self) -> bool:
        """Cancels this command alone. False if it is too late. Its ticket ends in the stream's order."""
        return _core.cancel(self._stream, self._number) or self.cancelled()

    def cancelled(self) -> bool:
        return isinstance(self._await_ending(0), errors.Cancelled)

    def __await__(self) -> Generator[Any, None, T]:
        """Cancelling the task that awaits leaves the command alone."""
        if not self.done():
            loop = asyncio.get_running_loop()
            ended = asyncio.Event()

            def wake(_: object) -> None:
                with contextlib.suppress(RuntimeError):  # the loop has closed
                    loop.call_soon_threadsafe(ended.set)

            self.add_done_callback(wake)
            yield from ended.wait().__await__()
        return self.result()

    def __repr__(self) -> str:
        ending = self._await_ending(0)
        state = "pending" if ending is False else "succeeded" if ending is True else type(ending).__name__
        return f"<sluice.Ticket {self._number}: {state}>"

    def _await_ending(self, timeout: float | None) -> bool | errors.Error:
        if self._ending is False and (ending := _core.outcome(self._stream, self._number, timeout)):
            self._ending = ending
        return self._ending

    def _become_future(self) -> None:
        with _becoming_future:
            if self._is_future:
                return
            self._is_future = True
            super().__init__()
        if self.done():
            self._settle()
        else:
            _background.watch(self._stream, self._number, self._settle)

    def _settle(self) -> None:
        ending = self._await_ending(0)
        if isinstance(ending, errors.Cancelled):
            super().cancel()
            self.set_running_or_notify_cancel()
        elif isinstance(ending, errors.Error):
            self.set_exception(ending)
        else:
            self.set_result(self._value)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name.startswith("_") and not name.startswith("__"):
                self._become_future()
            return object.__getattribute__(self, name)


def elapsed(earlier: Ticket[None], later: Ticket[None]) -> float:
    """Waits for two tickets of `Stream.timestamp` on one device, and gives the GPU's seconds between them."""
    earlier.wait()
    later.wait()
    return _core.elapsed(earlier._stream, earlier._number, later._stream, later._number) / 1e9
