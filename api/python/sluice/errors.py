"""An exception for each status of the C interface. The message names the cause."""

import concurrent.futures


class Error(Exception):
    """What every other one is. `status` is the number in sluice.h."""

    status = 24


class Timeout(Error, TimeoutError):
    """The time ran out."""

    status = 1


class Full(Error):
    """A stream that refuses when full did so, and accepted nothing."""

    status = 2


class Cancelled(Error, concurrent.futures.CancelledError):
    """The command did not run: on request, or behind a failure."""

    status = 3


class Closed(Error):
    """The client has been closed."""

    status = 4


class Expired(Error):
    """The outcome has left the bounded history."""

    status = 5


class TooLate(Error):
    """The setting can no longer be changed."""

    status = 6


class WouldBlock(Error):
    """The call cannot be made now, as during another library's graph capture."""

    status = 7


class InvalidHandle(Error, ValueError):
    """The object has been closed, or is another client's."""

    status = 8


class InvalidArgument(Error, ValueError):
    """An argument is of no use."""

    status = 9


class InvalidShape(Error, ValueError):
    """The kernel cannot run with this grid, block or shared size."""

    status = 10


class InvalidModule(Error, ValueError):
    """The source does not compile, or the image is not for this device."""

    status = 11


class InvalidSetting(Error, ValueError):
    """The setting's name or value is unknown."""

    status = 12


class OutOfBounds(Error, ValueError):
    """A range leaves its buffer."""

    status = 13


class Overlap(Error, ValueError):
    """Ranges overlap, or an upload reads what a download has yet to write."""

    status = 14


class WrongDevice(Error, ValueError):
    """An array or kernel is on another device than the stream."""

    status = 15


class NotFound(Error, LookupError):
    """There is no such file, kernel or variable."""

    status = 16


class NoMemory(Error, MemoryError):
    """Memory, or a client's cap on it, has run out."""

    status = 17


class NoDriver(Error):
    """NVIDIA's driver is missing, or too old."""

    status = 18


class NoDevice(Error):
    """There is no device with that index."""

    status = 19


class DriverError(Error):
    """The driver rejected a call."""

    status = 20


class StreamFailed(Error):
    """An earlier command failed, and the stream has not been cleared."""

    status = 21


class DeviceLost(Error):
    """A fault killed the context, or the device has been reset."""

    status = 22


class Forked(Error):
    """This process was forked after Sluice had started."""

    status = 23


class FunctionFailed(Error):
    """cuFFT or cuBLAS failed."""

    status = 25


class NoLibrary(Error):
    """NVRTC, cuFFT or cuBLAS cannot be loaded."""

    status = 26


_CLASSES = {kind.status: kind for kind in Error.__subclasses__()}


def _for_status(status: int, message: bytes) -> Error:
    return _CLASSES.get(status, Error)(message.decode(errors="replace"))
