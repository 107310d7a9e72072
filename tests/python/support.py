import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np

BACKEND = os.environ.get("SLUICE_TEST_BACKEND", "host")
PATIENCE = 20


def load(device, name):
    return device.load(Path(os.environ["SLUICE_TEST_KERNELS"], f"{name}.{'host' if BACKEND == 'host' else 'fatbin'}"))


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.002)
    return condition()


def run_python(program):
    """In a process of its own, which has `device`, `stream` and a `gate` to hold it with."""
    preamble = """
        import numpy as np, sluice
        from support import Gate, load
        device = sluice.Client().device(0)
        stream = device.stream(capacity=4)
        gate = Gate(device, load(device, "test_kernels"))
    """
    command = [sys.executable, "-c", textwrap.dedent(preamble) + textwrap.dedent(program)]
    return subprocess.run(command, capture_output=True, text=True, timeout=3 * PATIENCE)


class Gate:
    """Holds streams with a kernel that spins until the gate is opened, or patience runs out."""

    def __init__(self, device, module):
        self._kernel = module.kernel("gate")
        self._flags = device.allocate_pinned(2, np.uint32)
        self._words = self._flags.numpy()
        self.close()

    def hold(self, stream):
        self._words[1] = 0
        stream.launch(self._kernel, 1, 1, self._flags[0], self._flags[1], PATIENCE * 10**9)
        assert eventually(lambda: self._words[1] == 1)

    def open(self):
        self._words[0] = 1

    def close(self):
        self._words[0] = 0
