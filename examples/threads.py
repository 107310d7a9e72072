#!/usr/bin/env python3
"""Python threads share one session and one kernel, through ctypes and NumPy.

ctypes lets go of the interpreter's lock during each call, so the threads really overlap. It expects lib/ beside its
own directory. Without a GPU, run it with SLUICE_DRIVER=host.
"""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_float, c_int32, c_uint64, c_void_p
from pathlib import Path

import numpy as np

LIB = Path(__file__).resolve().parent.parent / "lib"
COUNT = 10_000
TASKS = 64
FOREVER = -1
ELEMENTS_PER_ARGUMENT = 3

library = ctypes.CDLL(str(LIB / "libsluice.so"))


def call(name: str, *arguments: object) -> None:
    """A Python int goes as 32 bits, so handles, offsets and sizes in bytes must be c_uint64."""
    if code := getattr(library, f"sluice_lv_{name}")(*arguments):
        handle = next((argument for argument in arguments if isinstance(argument, c_uint64)), c_uint64())
        message = ctypes.create_string_buffer(1024)
        library.sluice_lv_message(handle, code, message, len(message))
        raise RuntimeError(message.value.decode(errors="replace"))


def make(name: str, *arguments: object) -> c_uint64:
    handle = c_uint64()
    call(name, *arguments, byref(handle))
    return handle


def scales_correctly(session: c_uint64, kernel: c_uint64, task: int) -> bool:
    samples = np.arange(COUNT, dtype=np.float32) + task
    expected = samples * task
    start, size = c_uint64(0), c_uint64(samples.nbytes)
    stream = make("stream_open", session, 0)
    buffer = make("allocate", session, 0, size)

    call("upload_f32", None, stream, buffer, start, c_void_p(samples.ctypes.data), COUNT, FOREVER)
    samples.fill(np.nan)  # the upload has captured it

    arguments = (c_uint64 * (3 * ELEMENTS_PER_ARGUMENT))()
    call("put_buffer", arguments, len(arguments), 0, buffer, start)
    call("put_f32", arguments, len(arguments), 1, c_float(task))
    call("put_u32", arguments, len(arguments), 2, COUNT)
    call("launch", None, stream, kernel, (COUNT + 255) // 256, 1, 1, 256, 1, 1, 0, arguments, len(arguments), FOREVER)

    result = make("download", None, stream, buffer, start, size, FOREVER)
    call("close", buffer)
    call("close", stream)
    call("fetch_f32", None, result, c_void_p(samples.ctypes.data), COUNT, FOREVER)
    return bool(np.array_equal(samples, expected))


def main() -> None:
    is_host = c_int32()
    call("device_describe", 0, None, 0, byref(is_host))
    session = make("open", None, b"threads")
    path = LIB / "kernels" / f"example_kernels.{'host' if is_host.value else 'fatbin'}"
    kernel = make("kernel", make("load", session, 0, bytes(path)), b"scale")
    with ThreadPoolExecutor(8) as pool:
        right = sum(pool.map(lambda task: scales_correctly(session, kernel, task), range(TASKS)))
    call("close", session)
    if right != TASKS:
        raise SystemExit(f"{TASKS - right} tasks gave a wrong result")
    print(f"8 threads scaled {TASKS} arrays.")


if __name__ == "__main__":
    main()
