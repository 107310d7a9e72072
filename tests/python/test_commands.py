"""Buffers, copies, launches, FFT and GEMM."""

import ctypes
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sluice
from sluice import errors
from sluice.kernels import _declared_parameters, _slot
from support import BACKEND, eventually, load


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4", "c16", "?", [("a", "i4"), ("b", "f8")]])
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 7), (300_000,)])
def test_arrays_go_up_and_down(device, stream, dtype, shape):
    sent = (np.arange(np.prod(shape, dtype=int)) % 100).astype(dtype).reshape(shape)
    expected = sent.copy()
    buffer = device.allocate(shape, dtype)
    stream.upload(buffer, sent)
    sent[...] = 0
    np.testing.assert_array_equal(stream.download(buffer).result(), expected, strict=True)


def test_an_upload_takes_what_python_users_have(device, stream):
    buffer = device.allocate((2, 3), np.uint8)
    expected = np.arange(6, dtype=np.uint8).reshape(2, 3)
    for given in (expected.tolist(), np.asfortranarray(expected), bytes(range(6)), bytearray(range(6)), range(6)):
        stream.fill(buffer, 9)
        stream.upload(buffer, given)
        np.testing.assert_array_equal(stream.download(buffer).result(), expected)


@pytest.mark.parametrize(("dtype", "value"), [("c16", 0), ("?", 1), ("c8", 1 + 2j), ("i2", 257), ("f8", 1)])
def test_a_fill_takes_pythons_numbers(device, stream, dtype, value):
    buffer = device.allocate(5, dtype)
    stream.upload(buffer.view(np.uint8), np.full(buffer.nbytes, 9, np.uint8))
    stream.fill(buffer[1:], value)
    assert stream.download(buffer[1:]).result().tolist() == [value] * 4


def test_a_buffer_whose_shape_was_changed_overruns_nothing(device, stream):
    buffer = device.allocate(100, np.int8)
    buffer.shape = (1,)
    with pytest.raises(ValueError, match="size"):
        stream.download(buffer)


def test_memory_that_has_been_let_go_of_can_be_had_again():
    device = sluice.Client(device_memory_cap=48 << 20).device(0)
    stream, group = device.stream(), device.group().fill(sluice.Parameter(0, 32 << 20, np.uint8), 1)
    for _ in range(3):
        buffer = device.allocate(32 << 20, np.uint8)
        assert stream.submit(group, buffer).wait() and buffer.__dlpack__()
        del buffer


def test_views_are_parts_of_their_buffer(device, stream):
    buffer = device.allocate((4, 2), np.int32)
    stream.fill(buffer, 0)
    stream.fill(buffer[1:3], 5)
    stream.fill(buffer[-1, 1], -1)
    stream.copy(buffer.reshape(-1)[:1], buffer[1][0])
    assert stream.download(buffer).result().tolist() == [[5, 0], [5, 5], [5, 5], [0, -1]]
    assert stream.download(buffer[3].view(np.uint16)).result().tolist() == [0, 0, 65535, 65535]
    with pytest.raises(ValueError, match="step"):
        buffer[::2]
    with pytest.raises(IndexError):
        buffer[4]


def test_a_mismatch_is_named_and_the_stream_goes_on(device, stream):
    buffer = device.allocate((2, 3), np.int32)
    frozen = np.zeros((2, 3), np.int32)
    frozen.flags.writeable = False
    for kind, words, command in [
        (TypeError, "float64, where int32", lambda: stream.upload(buffer, np.zeros((2, 3)))),
        (TypeError, ">i4", lambda: stream.upload(buffer, np.zeros((2, 3), ">i4"))),
        (TypeError, "float64", lambda: stream.fill(buffer, 1.5)),
        (OverflowError, "int32", lambda: stream.fill(buffer, 2**40)),
        (OverflowError, "int32", lambda: stream.upload(buffer, [np.full(3, 2**40)] * 2)),
        (ValueError, r"\(3, 2\), where \(2, 3\)", lambda: stream.upload(buffer, np.zeros((3, 2), np.int32))),
        (ValueError, "contiguous", lambda: stream.download(buffer, np.zeros((3, 2), np.int32).T)),
        (ValueError, "read-only", lambda: stream.download(buffer, frozen)),
        (TypeError, "list", lambda: stream.download(buffer, [0] * 6)),
        (TypeError, "on the device", lambda: stream.copy(np.zeros(3), np.zeros(3))),
        (TypeError, "use copy", lambda: stream.upload(buffer, buffer)),
        (TypeError, "download", lambda: np.asarray(buffer)),
        (TypeError, "object", lambda: device.allocate(1, object)),
        (ValueError, "negative", lambda: device.allocate(-1, np.int8)),
        (MemoryError, "bytes", lambda: device.allocate(2**70, np.int8)),
    ]:
        with pytest.raises(kind, match=words):
            command()
    stream.fill(buffer, 7)
    assert (stream.download(buffer).result() == 7).all()


def test_a_destination_lives_until_its_download_has_ended(device, stream, gate):
    buffer = device.allocate(1000, np.int8)
    gate.hold(stream)
    destination = np.empty(1000, np.int8)
    watched = weakref.ref(destination)
    stream.download(buffer, destination)
    del destination
    stream.close()
    assert watched() is not None
    gate.open()
    assert eventually(lambda: watched() is None)


def test_a_buffer_that_nothing_names_is_freed(device, stream):
    for _ in range(20):
        stream.fill(device.allocate(1 << 20, np.uint8), 1)
    assert eventually(lambda: stream.counters()["pool_used"] == 0)


def test_a_pinned_array_shows_earlier_commands_and_outlives_its_client():
    with sluice.Client() as client:
        pinned = client.device(0).allocate_pinned(1 << 20, np.uint16)
        client.device(0).stream().fill(pinned, 3)
        array = np.from_dlpack(pinned)
        assert (array == 3).all()
    del client, pinned
    with sluice.Client() as other:
        other.device(0).allocate_pinned(1 << 20, np.uint16).numpy()[:] = 4
    assert (array == 3).all()


@pytest.mark.parametrize("factor", [2, 2.0, np.float64(2), np.int8(2), np.float16(2), np.array(2.0), ctypes.c_int(2)])
def test_numbers_take_the_kernels_types(device, stream, scale, factor):
    buffer = device.allocate(3, np.float32)
    stream.upload(buffer, [1, 2, 3])
    stream.launch(scale, (1, 1), [np.int64(1)], buffer, factor, np.int64(3))
    assert stream.download(buffer).result().tolist() == [2, 4, 6]


def test_a_wrong_argument_is_named(device, stream, scale):
    x = device.allocate(3, np.float32)
    for kind, words, arguments in [
        (TypeError, "argument 0 of scale has dtype float64.*float32", (device.allocate(3, np.float64), 2, 3)),
        (TypeError, "argument 0 .*upload", (np.zeros(3, np.float32), 2, 3)),
        (TypeError, "argument 0 .*array", (3, 2, 3)),
        (TypeError, "argument 1 .*array", (x, x, 3)),
        (TypeError, "argument 1 .*str", (x, "2", 3)),
        (OverflowError, "argument 1", (x, 1e300, 3)),
        (TypeError, "argument 2 .*integer", (x, 2, 3.0)),
        (OverflowError, "argument 2 .*2147483647", (x, 2, 2**31)),
        (OverflowError, "argument 2", (x, 2, 2**70)),
        (TypeError, "2 arguments .*takes 3", (x, 2)),
    ]:
        with pytest.raises(kind, match=words):
            stream.launch(scale, 1, 1, *arguments)
    with pytest.raises(TypeError, match="grid"):
        stream.launch(scale, 3 / 256, 1, x, 2, 3)
    with pytest.raises(errors.InvalidShape, match="block"):
        stream.launch(scale, 1, 2**32 + 1, x, 2, 3)
    assert stream.counters()["queued"] == 0


def test_a_struct_is_passed_as_its_bytes(device, stream, module):
    digest = module.kernel("digest_9")
    states = device.allocate(4, np.uint32)
    stream.fill(states, 0)
    for index, payload in enumerate([b"a", (ctypes.c_char * 1)(b"a"), np.void(b"a"), b"b"]):
        stream.launch(digest, 1, 1, states[index], payload)
    first, *same, other = stream.download(states).result()
    assert same == [first, first] and other != first
    with pytest.raises(TypeError, match="2 bytes"):
        stream.launch(digest, 1, 1, states, b"ab")


def test_a_kernels_types_are_read_from_its_source():
    source = """
        // extern "C" __global__ void blur(int* old) {}
        extern "C" __global__ void __launch_bounds__(256) blur(const float* __restrict__ in, /* a, b */
            unsigned char out[], std::size_t n, double gain, Options options, float** rows) {}
    """
    declared = _declared_parameters(source, "blur")
    slots = [_slot("", 8, "?", each) for each in declared]
    assert [(slot.kind, slot.dtype) for slot in slots] == [
        *[("p", np.float32), ("p", np.uint8), ("u", None)],
        *[("f", None), ("s", None), ("p", None)],
    ]
    with pytest.raises(TypeError, match="8 bytes"):
        slots[4].pack(2.0)
    assert _declared_parameters(2 * source, "blur") == []


def test_source_compiles(device, stream):
    source = 'extern "C" __global__ void add(float* x, float y) { x[threadIdx.x] += STEP * y; }'
    with pytest.raises(errors.InvalidModule, match="STEP"):
        device.compile(source)
    if BACKEND == "host":
        with pytest.raises(errors.WrongDevice, match="source compiles"):
            device.compile(source, ["-DSTEP=2"])
        return
    add = device.compile(source, ["-DSTEP=2"]).kernel("add")
    x = device.allocate(4, np.float32)
    stream.fill(x, 1)
    stream.launch(add, 1, 4, x, 3)
    assert stream.download(x).result().tolist() == [7] * 4
    with pytest.raises(TypeError, match="float64"):
        stream.launch(add, 1, 4, device.allocate(4, np.float64), 3)


def test_a_variable_keeps_its_module(device, stream):
    tally = load(device, "test_kernels").variable("tally", np.uint32)
    assert stream.download(tally).result().tolist() == [7]


@pytest.mark.parametrize("axes", [1, 2])
def test_transforms_match_numpy(device, stream, axes):
    signal = np.random.default_rng(1).random((3, 4, 10))
    forward = device.fft("real_forward", signal.shape, signal.dtype, axes=axes)
    inverse = device.fft("real_inverse", signal.shape, signal.dtype, axes=axes)
    x = device.allocate(signal.shape, signal.dtype)
    spectrum = device.allocate(forward.destination_shape, forward.destination_dtype)
    stream.upload(x, signal)
    stream.fft(forward, spectrum, x)
    np.testing.assert_allclose(stream.download(spectrum).result(), np.fft.rfftn(signal, axes=range(-axes, 0)))
    stream.fft(inverse, x, spectrum)
    np.testing.assert_allclose(stream.download(x).result(), signal * (40 if axes == 2 else 10))
    with pytest.raises(TypeError, match="complex128"):
        stream.fft(forward, x, x)


@pytest.mark.parametrize("transposes", [(False, False), (True, False), (False, True)])
def test_products_match_numpy(device, stream, transposes):
    left, right = np.arange(6, dtype=np.float32).reshape(2, 3), np.arange(12, dtype=np.float32).reshape(3, 4)
    given = [matrix.T if is_transposed else matrix for matrix, is_transposed in zip((left, right), transposes)]
    a, b, c = (device.allocate(shape, np.float32) for shape in (given[0].shape, given[1].shape, (2, 4)))
    stream.upload(a, given[0])
    stream.upload(b, given[1])
    stream.fill(c, 1)
    stream.gemm(c, a, b, alpha=2, beta=3, transpose_a=transposes[0], transpose_b=transposes[1])
    np.testing.assert_array_equal(stream.download(c).result(), 2 * left @ right + 3)
    with pytest.raises(ValueError, match="matrix [ab] has shape"):
        stream.gemm(c, b, a)


def test_threads_share_a_small_stream(device, scale):
    stream = device.stream(capacity=4)

    def task(number):
        buffer = device.allocate(100, np.float32)
        stream.upload(buffer, np.full(100, number, np.float32))
        stream.launch(scale, 1, 1, buffer, 3, 100)
        return set(stream.download(buffer).result())

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(task, range(400))) == [{3 * number} for number in range(400)]
