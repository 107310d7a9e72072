"""Allocations, and when each may be let go of."""

import contextlib
import functools
import sys
from collections.abc import Callable

from . import _background, _core, _foreign, errors
from ._session import Session, Site


class Claim:
    """Holds memory until it is called and returns True."""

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
                    _core.order_before(own, stream)
            elif isinstance(outcome, errors.Error) and not isinstance(outcome, errors.Expired):
                self.forget_use(own)
                raise outcome
        self.site.session.lent.add(self._claim)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if is_finalizing():
            return
        claim = self._claim
        has_passed = _fence(self.site) if self.is_shared and self.foreign is None else lambda: True
        _background.retry(lambda: has_passed() and claim.release())


def allocate(site: Site, size: int, is_pinned: bool = False) -> Memory:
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


def _fence(site: Site) -> Callable[[], bool]:
    """Whether what other libraries have queued by now has ended. They drop an array while its kernels still run."""
    others = _foreign.current_streams(site.ordinal)
    mark: list[int] = []

    def has_passed() -> bool:
        try:
            if not mark:
                stream = _fencing_stream(site.device)[1]
                while others:
                    _core.order_after(stream, other := next(iter(others)))
                    others.remove(other)
                mark.extend((stream, _core.mark(stream)))
        except errors.WouldBlock:
            # That stream is capturing, and may be gone afterwards. The sweeper then looks at its own.
            others.clear()
            others.add(_foreign.LEGACY_STREAM)
            return False
        except errors.Error:
            return True
        return _core.has_ended(*mark)

    return has_passed
