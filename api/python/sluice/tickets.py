"""Tickets, which name submitted commands."""

import asyncio
import concurrent.futures
import contextlib
import threading
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, TypeVar

from . import _background, _core, errors

T = TypeVar("T")

_becoming_future = threading.RLock()


class History:
    """What a stream's tickets share. The library remembers only so many closed streams."""

    # Set once a command may have been skipped.
    has_gaps = False
    has_all_succeeded = False

    def __init__(self, stream: int) -> None:
        self.stream = stream


class Ticket(concurrent.futures.Future[T]):
    """Names one command. Wait for it, await it, or give it to `concurrent.futures.wait`, on any thread.

    Timeouts are in seconds. A callback that an asyncio task adds runs on its loop, and all others share one thread.
    """

    _ending: bool | errors.Error = False
    _is_future = False

    def __init__(self, history: History, number: int, value: T) -> None:
        # Future's own state takes longer to make than a launch does, so that is left until it is asked for.
        self._history = history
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
        self._history.has_gaps = True
        return _core.cancel(self._history.stream, self._number) or self.cancelled()

    def cancelled(self) -> bool:
        return isinstance(self._await_ending(0), errors.Cancelled)

    def add_done_callback(self, fn: Callable[["Ticket[T]"], object]) -> None:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            loop = None
        wanted = vars(self).setdefault("_callbacks", [])
        wanted.append(fn)

        def call() -> None:
            if fn in wanted:
                fn(self)

        def dispatch(_: object) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                if loop and loop.call_soon_threadsafe(call):
                    return
            call()

        super().add_done_callback(dispatch)

    def remove_done_callback(self, fn: Callable[["Ticket[T]"], object]) -> int:
        """As an asyncio future's, so that `asyncio.wait` takes tickets."""
        wanted = vars(self).get("_callbacks", [])
        before = len(wanted)
        wanted[:] = [each for each in wanted if each != fn]
        return before - len(wanted)

    def __await__(self) -> Generator[Any, None, T]:
        """Cancelling the task that awaits leaves the command alone."""
        if not self.done():
            yield from asyncio.wait([self]).__await__()  # type: ignore[type-var]
        return self.result()

    def __repr__(self) -> str:
        ending = self._await_ending(0)
        state = "pending" if ending is False else "succeeded" if ending is True else type(ending).__name__
        return f"<sluice.Ticket {self._number}: {state}>"

    def _await_ending(self, timeout: float | None) -> bool | errors.Error:
        if self._ending is False and (ending := _core.outcome(self._history.stream, self._number, timeout)):
            self._ending = (isinstance(ending, errors.Expired) and self._history.has_all_succeeded) or ending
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
            _background.watch(self._history.stream, self._number, self._settle)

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
    return _core.elapsed(earlier._history.stream, earlier._number, later._history.stream, later._number) / 1e9
