#!/usr/bin/env python3
"""Times Sluice's Python interface beside CuPy on a GPU, in alternating blocks whose results are checked."""

import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import sluice
from numpy.typing import NDArray

SOURCE = 'extern "C" __global__ void add(int* x, int addend) { x[threadIdx.x] += addend; }'
LENGTH = 256
ROUNDS = 9
BURST, BURSTS = 32, 100
THREADS, TASKS = 8, 500

Words = NDArray[np.int32]


class OnSluice:
    """Each side has a stream and an array, and one thread uses it at a time."""

    def __init__(self, device: sluice.Device) -> None:
        self.kernel = device.compile(SOURCE).kernel("add")
        self.stream = device.stream()
        self.words = device.allocate(LENGTH, np.int32)

    def launch(self) -> None:
        stream, kernel, words = self.stream, self.kernel, self.words
        for _ in range(BURST):
            stream.launch(kernel, 1, LENGTH, words, 1)

    def task(self, sent: Words) -> Words:
        self.stream.upload(self.words, sent)
        self.stream.launch(self.kernel, 1, LENGTH, self.words, 1)
        return self.read()

    def read(self) -> Words:
        return self.stream.download(self.words).result()

    def enter(self) -> None:
        pass


class OnCupy:
    def __init__(self, cupy: Any) -> None:
        self.kernel = cupy.RawKernel(SOURCE, "add")
        self.stream = cupy.cuda.Stream(non_blocking=True)
        self.words = cupy.empty(LENGTH, np.int32)
        self.one = np.int32(1)

    def launch(self) -> None:
        kernel, arguments = self.kernel, (self.words, self.one)
        for _ in range(BURST):
            kernel((1,), (LENGTH,), arguments)

    def task(self, sent: Words) -> Words:
        self.words.set(sent)
        self.kernel((1,), (LENGTH,), (self.words, self.one))
        return self.read()

    def read(self) -> Words:
        received: Words = self.words.get()
        return received

    def enter(self) -> None:
        self.stream.use()


Side = OnSluice | OnCupy


def time_launches(lanes: list[Side]) -> float:
    lane = lanes[0]
    lane.enter()
    expected = lane.task(np.zeros(LENGTH, np.int32)) + BURST * BURSTS
    times = []
    for _ in range(BURSTS):
        start = time.perf_counter()
        lane.launch()
        times.append((time.perf_counter() - start) / BURST)
        received = lane.read()
    np.testing.assert_array_equal(received, expected)
    return statistics.median(times)


def time_tasks(lanes: list[Side]) -> float:
    sent = np.arange(TASKS * LENGTH, dtype=np.int32).reshape(TASKS, LENGTH)

    def serve(lane: Side) -> list[Words]:
        lane.enter()
        return [lane.task(row) for row in sent]

    with ThreadPoolExecutor(THREADS) as pool:
        start = time.perf_counter()
        received = list(pool.map(serve, lanes))
        elapsed = time.perf_counter() - start
    np.testing.assert_array_equal(received, [sent + 1] * THREADS)
    return elapsed / (THREADS * TASKS)


def compare(name: str, block: Callable[[list[Side]], float], sides: list[list[Side]], must: float) -> bool:
    rounds = [[block(side) * 1e6 for side in sides] for _ in range(1 + ROUNDS)][1:]
    theirs, ours = map(statistics.median, zip(*rounds, strict=True))
    is_met: bool = theirs / ours >= must
    print(
        f"| {name} | {theirs:.3g} µs | {ours:.3g} µs | {theirs / ours:.2f}× | {must}×{'' if is_met else ' (missed)'} |"
    )
    return is_met


def main() -> None:
    try:
        import cupy

        device = sluice.Client().device(0)
    except (ImportError, sluice.Error) as error:
        sys.exit(f"python_calls: this needs a GPU and CuPy: {error}")
    if device.info.is_host:
        sys.exit("python_calls: the host device's timings say nothing about a GPU")
    sides: list[list[Side]] = [[OnCupy(cupy) for _ in range(THREADS)], [OnSluice(device) for _ in range(THREADS)]]
    print(f"{device.info.name}\n\n| Work | CuPy | Sluice | Ratio | Target |\n|---|---|---|---|---|")
    launches = compare("the caller's time in a launch", time_launches, sides, 3)
    tasks = compare(f"upload, launch and download, on {THREADS} threads", time_tasks, sides, 2)
    sys.exit(0 if launches and tasks else 1)


if __name__ == "__main__":
    main()
