#!/usr/bin/env python3
"""PyTorch, CuPy and Triton programs that know nothing of Sluice, and print digests of their results.

With the argument "kernels", it prints how many kernels CUPTI saw NVIDIA's libraries run.
"""

import hashlib
import os
import sys

SKIPPED = 77

# Deterministic cuBLAS needs this before it is loaded.
os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
try:
    import cupy
    import torch
    import triton
    import triton.language as tl
except ImportError:
    sys.exit(SKIPPED)


def network():
    layers = [torch.nn.Conv2d(3, 16, 3), torch.nn.BatchNorm2d(16), torch.nn.ReLU(), torch.nn.Flatten()]
    return torch.nn.Sequential(*layers, torch.nn.Linear(16 * 14 * 14, 10)).cuda()


def inference():
    model = network().half().eval()
    with torch.no_grad():
        return torch.cat([model(torch.randn(1, 3, 16, 16, device="cuda").half()) for _ in range(100)])


def training():
    model = network()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for _ in range(30):
        optimizer.zero_grad()
        model(torch.randn(8, 3, 16, 16, device="cuda")).square().mean().backward()
        optimizer.step()
    return torch.cat([parameter.detach().flatten() for parameter in model.parameters()])


def two_streams():
    side = torch.cuda.Stream()
    values = torch.arange(4096, device="cuda")
    for step in range(100):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            values.record_stream(side)
            stirred = (values * 31 + step) % 1000003
        torch.cuda.current_stream().wait_stream(side)
        stirred.record_stream(torch.cuda.current_stream())
        values = (stirred * 17 + 1) % 1000003
    return values


def graph():
    values = torch.arange(4096, device="cuda")
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        values.mul_(31).remainder_(1000003)
    for step in range(50):
        for _ in range(5):
            values.add_(step)
        captured.replay()
    return values


def with_cupy():
    values = cupy.arange(4096)
    for step in range(200):
        values = (values * 31 + step) % 1000003
    return torch.from_numpy(values.get())


@triton.jit
def stir(pointer, step, size: tl.constexpr):
    places = pointer + tl.arange(0, size)
    tl.store(places, (tl.load(places) * 31 + step) % 1000003)


def with_triton():
    values = torch.arange(1024, device="cuda")
    for step in range(200):
        stir[(1,)](values, 16 * step + 3, 1024)
    return values


def use_every_library():
    for size in (8, 251, 1024):
        matrix = torch.randn(size, size, device="cuda")
        torch.nn.functional.linear(matrix.half(), matrix.half(), matrix[0].half())
        torch.fft.ifft2(torch.fft.rfft2(matrix @ matrix))
        torch.linalg.cholesky(matrix @ matrix.T + size * torch.eye(size, device="cuda"))
        torch.linalg.qr(matrix)
        matrix.relu().to_sparse_csr() @ matrix
    training()


def count_kernels():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        use_every_library()
        torch.cuda.synchronize()
    on_device = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    return sum(not name.startswith(("Memcpy", "Memset")) for name in on_device)


if not torch.cuda.is_available():
    sys.exit(SKIPPED)
if sys.argv[1:] == ["kernels"]:
    print(count_kernels())
    sys.exit()
torch.manual_seed(0)
torch.use_deterministic_algorithms(True)
for scenario in (inference, training, two_streams, graph, with_cupy, with_triton):
    print(scenario.__name__, hashlib.sha256(scenario().cpu().numpy().tobytes()).hexdigest(), flush=True)
