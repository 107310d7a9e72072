"""Groups and rings."""

import numpy as np
import pytest
from sluice import Parameter, errors


def test_a_group_converts_each_use_of_a_parameter(device, stream, scale):
    x, tally = device.allocate(4, np.float32), device.allocate(1, np.int16)
    frame = device.group().copy(x, Parameter(0)).launch(scale, 1, 1, x, Parameter(1), Parameter(1))
    frame.fill(tally, Parameter(1)).copy(Parameter(2), x)
    result = np.empty(4, np.float32)
    stream.submit(frame, [1, 1, 1, 1], 3, result).wait()
    assert result.tolist() == [3, 3, 3, 1]
    assert stream.download(tally).result().tolist() == [3]
    with pytest.raises(TypeError, match="float64"):
        stream.submit(frame, np.ones(4), 3, result)
    with pytest.raises(TypeError, match="takes 3"):
        stream.submit(frame, result)


def test_a_group_reads_its_host_arrays_at_each_submit(device, stream):
    x, sent, received = device.allocate(2, np.int8), np.zeros(2, np.int8), np.zeros(2, np.int8)
    group = device.group().copy(x, sent).copy(received, x)
    for value in (4, 5):
        sent[:] = value
        stream.submit(group).wait()
        assert received.tolist() == [value, value]
    with pytest.raises(ValueError, match="contiguous"):
        group.copy(x, np.zeros(4, np.int8)[::2])


def test_a_group_multiplies_and_transforms(device, stream):
    a, c, spectrum = (device.allocate((2, 2), dtype) for dtype in (np.float32, np.float32, np.complex64))
    with pytest.raises(TypeError, match="shape and a dtype"):
        device.group().gemm(c, a, Parameter(0))
    group = device.group().fill(a, 1).gemm(c, a, Parameter(0, (2, 2), np.float32))
    group.fft(device.fft("real_forward", (2, 2)), spectrum, c)
    stream.submit(group, a)
    assert stream.download(spectrum).result().tolist() == [[4, 0], [4, 0]]


def test_a_ring_gives_the_newest_frames_outputs(device, gate):
    stream = device.stream(when_full="refuse")
    image = device.allocate((2, 3), np.uint8)
    ring = device.ring(3, image, np.float64())
    frame = device.group().fill(image, Parameter(0)).publish(ring, image, Parameter(0))
    assert ring.fetch(0) is None
    gate.hold(stream)
    for value in (1, 2, 3):
        stream.submit(frame, value)
    with pytest.raises(errors.Full, match="ring"):
        stream.submit(frame, 4)
    gate.open()
    stream.synchronize()
    number, skipped, (shown, tag) = ring.fetch()
    assert (number, skipped, shown.tolist(), tag) == (3, 2, [[3] * 3] * 2, 3)
    stream.publish(ring, image, 0.5)
    number, skipped, (_, tag) = ring.fetch()
    assert (number, skipped, tag) == (5, 1, 0.5)
