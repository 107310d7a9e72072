"""The package's two threads: one lets go of what has ended, and the other reports tickets' ends."""

import functools
import itertools
import logging
import queue
import select
import threading
import time
from collections.abc import Callable

from . import _core

Job = Callable[[], bool]

_SWEEP_INTERVAL = 0.02

# A finalizer may run inside any other code, and this queue alone allows that.
_jobs: "queue.SimpleQueue[Job]" = queue.SimpleQueue()
_starting = threading.Lock()
_notifier = 0
_tags = itertools.count(1)
_watchers: dict[int, Callable[[], None]] = {}


def start() -> None:
    global _notifier
    with _starting:
        if _notifier:
            return
        _notifier, descriptor = _core.open_notifier()
        threading.Thread(target=_sweep, name="sluice-sweeper", daemon=True).start()
        threading.Thread(target=_report, args=[descriptor], name="sluice-futures", daemon=True).start()


def retry(job: Job) -> None:
    """Calls `job`, which must not wait, now and then every few milliseconds until it returns True."""
    if not job():
        _jobs.put(job)


def await_sweep() -> None:
    """Lets go of what has ended by now, and of what only that was holding."""
    for _ in range(2):
        swept = threading.Event()
        _jobs.put(functools.partial(_announce, swept))
        swept.wait(1)


def _announce(event: threading.Event) -> bool:
    event.set()
    return True


def watch(stream: int, number: int, watcher: Callable[[], None]) -> None:
    tag = next(_tags)
    _watchers[tag] = watcher
    try:
        _core.watch(_notifier, stream, number, tag)
    except BaseException:
        _watchers.pop(tag, None)
        raise


def _survive(job: Callable[[], bool | None]) -> bool | None:
    try:
        return job()
    except Exception:
        logging.getLogger("sluice").exception("a background job failed")
        return True


def _sweep() -> None:
    waiting: list[Job] = []
    while True:
        if not waiting:
            waiting.append(_jobs.get())
        time.sleep(_SWEEP_INTERVAL)
        waiting.extend(_jobs.get() for _ in range(_jobs.qsize()))
        waiting = [job for job in waiting if not _survive(job)]


def _report(descriptor: int) -> None:
    readable = select.poll()
    readable.register(descriptor, select.POLLIN)
    while readable.poll():
        while tag := _core.take(_notifier):
            _survive(_watchers.pop(tag, lambda: None))
