#!/usr/bin/env python3
"""Python threads share one client and one kernel. Without a GPU, run it with SLUICE_DRIVER=host.

It expects lib/ beside its own directory. On a GPU, `device.compile(source)` would do as well as a built module.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import sluice

KERNELS = Path(__file__).resolve().parent.parent / "lib/kernels"
COUNT = 10_000
TASKS = 64


def scales_correctly(device: sluice.Device, scale: sluice.Kernel, factor: int) -> bool:
    samples = np.arange(COUNT, dtype=np.float32)
    values = device.allocate(samples.shape, samples.dtype)
    with device.stream() as stream:
        stream.upload(values, samples)
        stream.launch(scale, (COUNT + 255) // 256, 256, values, float(factor), COUNT)
        return bool(np.array_equal(stream.download(values).result(), samples * factor))


def main() -> None:
    with sluice.Client() as client, ThreadPoolExecutor(8) as pool:
        device = client.device(0)
        scale = device.load(KERNELS / f"example_kernels.{'host' if device.info.is_host else 'fatbin'}").kernel("scale")
        right = sum(pool.map(lambda factor: scales_correctly(device, scale, factor), range(TASKS)))
    if right != TASKS:
        raise SystemExit(f"{TASKS - right} tasks gave a wrong result")
    print(f"8 threads scaled {TASKS} arrays.")


if __name__ == "__main__":
    main()
