"""The same with PyTorch, CuPy and JAX themselves, which need a GPU."""

import contextlib

import numpy as np
import pytest
from support import BACKEND

pytestmark = pytest.mark.skipif(BACKEND != "cuda", reason="needs a GPU")

COUNT = 1 << 22
SOURCE = """extern "C" __global__ void add_slowly(float* x, float addend) {
    for (const long long start = clock64(); blockIdx.x < 100 && clock64() - start < 2000000;) {}
    x[blockIdx.x * blockDim.x + threadIdx.x] += addend;
}"""


@pytest.fixture
def add(device, stream):
    kernel = device.compile(SOURCE).kernel("add_slowly")
    return lambda array, addend: stream.launch(kernel, COUNT // 256, 256, array, addend)


def check_turns(array, given, add, delay):
    """`given` is the same memory. The steps do not commute, and each is slow enough for the next to overtake it."""
    expected = 0
    for step in range(1, 11):
        delay()
        array *= 2
        add(given, step)
        expected = 2 * expected + step
    assert float(array.min()) == float(array.max()) == expected


@pytest.mark.parametrize("is_lent", [False, True])
@pytest.mark.parametrize("on_side_stream", [False, True])
def test_pytorch_takes_turns(device, stream, add, is_lent, on_side_stream):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()) if on_side_stream else contextlib.nullcontext():
        given = device.allocate(COUNT, np.float32) if is_lent else torch.ones(COUNT, device="cuda")
        stream.fill(given, 0)
        tensor = torch.from_dlpack(given) if is_lent else given
        check_turns(tensor, given, add, lambda: torch.cuda._sleep(2_000_000))


@pytest.mark.parametrize("lender", [None, "from_dlpack", "asarray"])
def test_cupy_takes_turns(device, stream, add, lender):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        ballast = cupy.ones(1 << 27, np.float32)
        given = device.allocate(COUNT, np.float32) if lender else cupy.ones(COUNT, np.float32)
        stream.fill(given, 0)
        array = getattr(cupy, lender)(given) if lender else given
        check_turns(array, given, add, lambda: cupy.sqrt(ballast, out=ballast))


def test_jax_arrays_come_and_go(device, stream, add):
    jax = pytest.importorskip("jax")
    buffer = device.allocate(COUNT, np.float32)
    made = jax.jit(lambda x: jax.lax.fori_loop(0, 500, lambda _, y: y + 1, x))(jax.numpy.zeros(COUNT, np.float32))
    stream.copy(buffer, made)
    add(buffer, 1)
    array = jax.dlpack.from_dlpack(buffer)
    assert float(array.min()) == float(array.max()) == 501
    with pytest.raises(ValueError, match="read-only"):
        stream.fill(made, 0)


def test_a_wrong_tensor_is_named(add):
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="float64"):
        add(torch.zeros(COUNT, dtype=torch.float64, device="cuda"), 1)
    with pytest.raises(ValueError, match="contiguous"):
        add(torch.zeros(2 * COUNT, device="cuda")[::2], 1)
    with pytest.raises(TypeError, match="on the device"):
        add(torch.zeros(COUNT), 1)
