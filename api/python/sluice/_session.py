"""Who owns the C interface's handles. Each object keeps its session, and so its client, alive."""

import atexit
import contextlib
import sys
import time
import weakref
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from . import _background, _core, errors

# Long enough for ordinary work to leave the GPU; short enough that a hung kernel does not hang the process.
_PATIENCE = 10.0

_sessions: "weakref.WeakSet[Session]" = weakref.WeakSet()


class Session:
    """A client's handle."""

    _handle = 0

    def __init__(self, device_memory_cap: int = 0, pinned_memory_cap: int = 0) -> None:
        self._handle = _core.open_client(device_memory_cap, pinned_memory_cap)
        self.is_closed = False
        # Those that are open, or still have work.
        self.streams: set[int] = set()
        # What other libraries' arrays point into. The handle outlives a close for their sake.
        self.lent: weakref.WeakSet[object] = weakref.WeakSet()
        self.kept_until_closed: list[object] = []
        _background.start()
        _sessions.add(self)

    @property
    def handle(self) -> int:
        if self.is_closed:
            raise errors.Closed("the client has been closed")
        return self._handle

    def cancel(self) -> None:
        _core.cancel_client(self._handle)

    def close(self, timeout: float | None) -> bool:
        """False if work was cut off."""
        deadline = None if timeout is None else time.monotonic() + timeout
        has_finished = False
        try:
            has_finished = all(_is_idle_by(stream, deadline) for stream in self.streams.copy())
        finally:
            self.is_closed = True
            self.cancel()
            if not self.lent:
                _core.close_client(self._handle, _PATIENCE if has_finished else 0)
        return has_finished

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing():
            _core.close_client(self._handle, _PATIENCE)


class Site(NamedTuple):
    """One device of a session. `ordinal` is CUDA's own number for it."""

    session: Session
    device: int
    ordinal: int


def _is_idle_by(stream: int, deadline: float | None) -> bool:
    with contextlib.suppress(errors.Error):
        return _core.synchronize(stream, None if deadline is None else deadline - time.monotonic())
    return True


Owned = TypeVar("Owned", bound="Owner")


class Owner:
    """Closes a handle when it is told to, at the end of a `with`, or when it is collected."""

    _handle = 0

    def __init__(self, session: Session, handle: int, release: Callable[[int], None]) -> None:
        self._session = session
        self._release = release
        self._handle = handle

    def close(self) -> None:
        """Does not wait. What has been submitted still runs."""
        handle, self._handle = self._handle, 0
        if handle:
            self._release(handle)

    def __enter__(self: Owned) -> Owned:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing():
            self.close()


@atexit.register
def _finish() -> None:
    """Downloads must end while their arrays are still there."""
    deadline = time.monotonic() + _PATIENCE
    with contextlib.ExitStack() as closing:
        for session in list(_sessions):
            closing.callback(lambda each: each.close(deadline - time.monotonic()), session)
