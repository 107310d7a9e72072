"""A command-queue runtime for CUDA. Any thread submits commands to a stream, and gets a ticket back.

with sluice.Client() as client:
    device = client.device(0)
    stream = device.stream()
    scale = device.compile(source).kernel("scale")
    x = device.allocate(n, np.float32)

    stream.upload(x, samples)
    stream.launch(scale, blocks, 256, x, 2.0, n)
    result = stream.download(x).result()
"""

from . import _core, errors
from .buffers import Buffer
from .clients import Client, Device, DeviceInfo, configure, devices
from .errors import Error
from .groups import Group
from .kernels import Kernel, Module
from .libraries import Fft
from .operands import Parameter
from .rings import Frame, Ring
from .streams import Stream
from .tickets import Ticket, elapsed

__version__ = _core.version()

__all__ = [
    "Buffer",
    "Client",
    "Device",
    "DeviceInfo",
    "Error",
    "Fft",
    "Frame",
    "Group",
    "Kernel",
    "Module",
    "Parameter",
    "Ring",
    "Stream",
    "Ticket",
    "configure",
    "devices",
    "elapsed",
    "errors",
]
