"""Allocations, and when each may be let go of."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable

from . import _background, _core, _foreign, errors
from ._session import Session, Site

_MOST_REMEMBERED_STREAMS = 8


class Claim:
    """Holds memory until `release` returns True."""

    def __init__(self, session: Session, release: Callable[[], bool], owner: object = None) -> None:
        self.session = session
        self.release = release
        self.owner = owner


class Memory(_core.Memory):
    """What buffers are views of."""

    # Set for another library's array.
    foreign: _foreign.Array | None = None

    def __init__(self, site: Site, handle: int, claim: Claim) -> None:
        super().__init__(handle)
        self.site = site
        self._claim = claim
        # The last reference may go on another thread, whose current streams are not these.
        self._seen_on: dict[int, object] = {}
        self.size, self.address, self.host = _core.describe_buffer(handle)

    def lend(self, stream: int | None) -> None:
        """Makes it safe to use on another library's stream, or with None anywhere, and keeps it past a close."""
        if self.site.session.is_closed:
            raise errors.Closed("the buffer's client has been closed")
        for own, number in self.last_uses.items():
            outcome = _core.outcome(own, number, None if stream is None else 0)
            if outcome is False and stream is not None:
                # A stream is closed only once it is idle.
                with contextlib.suppress(errors.InvalidHandle):
                    _core.order_before(own, stream, None)
            elif isinstance(outcome, errors.Error) and not isinstance(outcome, errors.Expired):
                self.forget_use(own)
                raise outcome
        self.site.session.lent.add(self._claim)

    def other_streams(self) -> Iterable[int | None]:
        """Those that a command must be ordered with, once it is shared. None is one that is not known."""
        if self.foreign:
            return [self.foreign.stream]
        current = _foreign.current_streams(self.site.ordinal)
        earlier = [entry for entry in self._seen_on.items() if entry[0] not in current]
        self._seen_on = dict(earlier[-_MOST_REMEMBERED_STREAMS:]) | current
        return current

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if is_finalizing():
            return
        claim = self._claim
        has_passed = _fence(self.site, self._seen_on) if self.is_shared and self.foreign is None else lambda: True
        _background.retry(lambda: has_passed() and claim.release())


def allocate(site: Site, size: int, is_pinned: bool = False) -> Memory:
    try:
        handle = _core.allocate(site.session.handle, site.device, size, is_pinned)
    except errors.NoMemory:
        _background.await_sweep()
        handle = _core.allocate(site.session.handle, site.device, size, is_pinned)

    def release() -> bool:
        _core.free(handle)
        return True

    return Memory(site, handle, Claim(site.session, release))


def adopt(site: Site, array: _foreign.Array, size: int) -> Memory:
    handle = _core.adopt(site.session.handle, site.device, array.address, size)
    memory = Memory(site, handle, Claim(site.session, lambda: _core.try_unregister(handle), array.owner))
    memory.foreign = array
    memory.is_shared = True
    return memory


@functools.cache
def _fencing_stream(device: int) -> tuple[Session, int]:
    """Of a session of its own, since the memory's may have been closed."""
    session = Session()
    return session, _core.open_stream(session.handle, device, 0, 0, 0, 0, 0)


def _fence(site: Site, seen_on: dict[int, object]) -> Callable[[], bool]:
    """Whether what other libraries have queued by now has ended. They drop an array while its kernels still run."""
    others = seen_on | _foreign.current_streams(site.ordinal)
    mark: list[int] = []

    def has_passed() -> bool:
        try:
            if not mark:
                stream = _fencing_stream(site.device)[1]
                while others:
                    _core.order_after(stream, other := next(iter(others)), None)
                    del others[other]
                mark.extend((stream, _core.mark(stream)))
        except errors.WouldBlock:
            return False
        except errors.Error:
            return True
        return _core.has_ended(*mark)

    return has_passed
