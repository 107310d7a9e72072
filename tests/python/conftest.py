"""SLUICE_TEST_BACKEND is host or cuda, and SLUICE_TEST_KERNELS the folder that the test kernels were built into."""

import os
from pathlib import Path

import pytest
import sluice
from support import BACKEND, Gate, load


def pytest_sessionstart():
    os.environ["SLUICE_DRIVER"] = BACKEND
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), str(Path(sluice.__file__).parent.parent)])
    try:
        sluice.devices()
    except (sluice.errors.NoDriver, sluice.errors.NoDevice) as error:
        pytest.exit(f"skipped: {error}", 77 if BACKEND == "cuda" else 1)


@pytest.fixture
def client():
    with sluice.Client() as opened:
        yield opened


@pytest.fixture
def device(client):
    return client.device(0)


@pytest.fixture
def stream(device):
    return device.stream()


@pytest.fixture
def module(device):
    return load(device, "test_kernels")


@pytest.fixture
def scale(device):
    """scale(float* reals, float factor, int count), on one thread."""
    return load(device, "typed_kernels").kernel("scale")


@pytest.fixture
def gate(device, module):
    closed = Gate(device, module)
    yield closed
    closed.open()
