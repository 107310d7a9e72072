"""Arrays that go to and from other libraries, by a stand-in that any device can run."""

import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sluice
from other_library import Described, Library, Tensor
from sluice import errors
from support import eventually


@pytest.fixture
def library(device, scale, gate):
    """Loading waits for held streams, so the kernels come first."""
    made = Library()
    yield made
    gate.open()
    made.finish()


@pytest.fixture(params=["torch", "cupy"])
def framework(request, library, monkeypatch):
    monkeypatch.setitem(sys.modules, request.param, getattr(library, f"as_{request.param}")())
    return library


def check_order(library, stream, scale, gate, array, address):
    """Neither side waits on the host, and each sees the other's work, though that is held up."""
    gate.hold(stream)
    library.hold()
    library.write(address, 2)
    ticket = stream.launch(scale, 1, 1, array, 3, 1)
    library.start_reading(address)
    gate.open()
    assert not ticket.wait(0.02)
    assert library.finish() == 6

    gate.close()
    gate.hold(stream)
    stream.launch(scale, 1, 1, array, 5, 1)
    library.start_reading(address)
    assert library.is_busy()
    gate.open()
    assert library.finish() == 30


def test_a_frameworks_array_is_ordered_both_ways(framework, stream, scale, gate):
    array = Tensor(framework)
    check_order(framework, stream, scale, gate, array, array.address)


def test_an_array_that_names_its_stream_is_ordered_both_ways(library, stream, scale, gate):
    array = Described(library)
    check_order(library, stream, scale, gate, array, array.address)


@pytest.mark.parametrize("protocol", ["__dlpack__", "__cuda_array_interface__"])
def test_a_buffer_stays_ordered_once_it_has_been_lent(framework, device, stream, scale, gate, protocol):
    buffer = device.allocate(1, np.float32)
    stream.fill(buffer, 0)
    if protocol == "__dlpack__":
        address = sluice._core.Tensor(buffer.__dlpack__(stream=framework.stream.value)).describe()[0]
    else:
        address = buffer.__cuda_array_interface__["data"][0]
    check_order(framework, stream, scale, gate, buffer, address)


def test_an_export_follows_every_stream_that_used_the_buffer(library, device, scale, gate):
    buffer, first, second = device.allocate(2, np.float32), device.stream(), device.stream()
    first.fill(buffer, 4).wait()
    gate.hold(first)
    first.launch(scale, 1, 1, buffer, 2, 1)
    first.close()
    second.fill(buffer[1], 0)
    buffer.__dlpack__(stream=library.stream.value)
    library.start_reading(buffer.address)
    assert library.is_busy()
    gate.open()
    assert library.finish() == 8


def test_a_command_on_an_array_of_no_known_stream_has_ended_on_return(library, stream, scale, gate):
    array = Tensor(library)
    library.write(array.address, 2)
    gate.hold(stream)
    threading.Timer(0.02, gate.open).start()
    assert stream.launch(scale, 1, 1, array, 3, 1).done()
    assert stream.download(array).result().tolist() == [6]


@pytest.mark.parametrize("in_group", [False, True])
def test_an_array_lives_until_its_command_has_ended(framework, device, stream, gate, in_group):
    array = Tensor(framework)
    watched = weakref.ref(array)
    gate.hold(stream)
    if in_group:
        stream.submit(device.group().fill(sluice.Parameter(0, 1, np.float32), 1), array)
    else:
        stream.fill(array, 1)
    del array
    assert watched() is not None
    gate.open()
    assert eventually(lambda: watched() is None)


@pytest.mark.parametrize("on_another_thread", [False, True])
def test_a_lent_buffer_is_not_reused_under_the_librarys_work(framework, device, stream, on_another_thread):
    buffer = device.allocate(1, np.float32)
    holders = [buffer.__dlpack__(stream=framework.stream.value)]
    stream.fill(buffer, 0)
    framework.hold()
    framework.write(buffer.address, 1)
    del buffer
    if on_another_thread:
        ThreadPoolExecutor().submit(holders.clear).result()
    holders.clear()
    sluice._background.await_sweep()
    assert stream.counters()["pool_used"] > 0
    framework.finish()
    assert eventually(lambda: stream.counters()["pool_used"] == 0)


@pytest.mark.parametrize(
    ("policy", "kind"), [({"when_full": "refuse"}, errors.Full), ({"timeout": 0.01}, TimeoutError)]
)
def test_a_full_stream_keeps_to_its_policy(framework, device, gate, policy, kind):
    stream, array = device.stream(capacity=1, **policy), Tensor(framework)
    gate.hold(stream)
    with pytest.raises(kind):
        stream.fill(array, 1)


def test_a_lent_buffer_outlives_its_client(library):
    with sluice.Client() as client:
        buffer = client.device(0).allocate(1, np.float32)
        client.device(0).stream().fill(buffer, 9)
        address, capsule = buffer.address, buffer.__dlpack__()
    del client, buffer
    with sluice.Client() as other:
        other.device(0).stream().fill(other.device(0).allocate(1, np.float32), 1)
    library.start_reading(address)
    assert library.finish() == 9 and capsule


def test_a_wrong_dtype_device_or_layout_is_named(library, device, stream, scale):
    for kind, words, array in [
        (TypeError, "argument 0 of scale has dtype float64", Tensor(library, bits=64)),
        (errors.WrongDevice, "argument 0 of scale is on CUDA device 1", Tensor(library, ordinal=1)),
        (ValueError, "argument 0 of scale is not contiguous", Described(library, shape=(2, 2), strides=(4, 8))),
        (errors.InvalidArgument, "argument 0 of scale.*not device memory", Described(library, data=(4096, False))),
    ]:
        with pytest.raises(kind, match=words):
            stream.launch(scale, 1, 1, array, 2, 1)
    with pytest.raises(ValueError, match="read-only"):
        stream.fill(Described(library, data=(library.allocate(), True)), 0)
    with pytest.raises(TypeError, match="Parameter"):
        device.group().fill(Described(library), 0)
    assert stream.counters()["queued"] == 0
