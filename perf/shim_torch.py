#!/usr/bin/env python3
"""Times jobs in PyTorch, CuPy and JAX, with and without the shim.

Pairs of processes stay alive and take turns, because separate runs differ by more than the shim gains. A row has a
figure only if both sides computed the same result.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Each row's framework. No row may be under LEAST_RATIO, and their geometric mean has a target and a goal.
ROWS = {
    "adds_500": "torch",
    "resnet_50": "torch",
    "gpt_2": "torch",
    "adam": "torch",
    "filter_1mb": "cupy",
    "double_32mb": "cupy",
    "jitted_step": "jax",
}
LEAST_RATIO = 0.95
MEAN_MUST, MEAN_GOAL = 1.25, 1.6
ROUNDS = 5
STEPS_PER_BLOCK = 8
WARM_UP_BLOCKS = 3


# What a job does, the wait for the GPU included, and how to make a number that stands for its result.
Job = tuple[Callable[[], Any], Callable[[Any], float]]


def torch_jobs() -> dict[str, Job]:
    import torch
    import torchvision
    import transformers

    torch.manual_seed(0)
    with torch.device("cuda"):
        values = torch.zeros(1024, dtype=torch.half)
        resnet = torchvision.models.resnet50().half().eval()
        image = torch.randn(1, 3, 224, 224, dtype=torch.half)
        gpt = transformers.GPT2LMHeadModel(transformers.GPT2Config()).half().eval()
        tokens = torch.randint(50000, (1, 16))
        layers = [layer for _ in range(4) for layer in (torch.nn.Linear(256, 256), torch.nn.ReLU())]
        network = torch.nn.Sequential(*layers)
        inputs, targets = torch.randn(64, 256), torch.randn(64, 256)
    optimizer = torch.optim.Adam(network.parameters())

    def adds() -> Any:
        values.zero_()
        for _ in range(500):
            values.add_(1)
        return values

    def train() -> Any:
        for _ in range(10):
            optimizer.zero_grad()
            loss = torch.nn.functional.mse_loss(network(inputs), targets)
            loss.backward()
            optimizer.step()
        return loss

    def finished(step: Callable[[], Any], learns: bool = False) -> Job:
        def run() -> Any:
            with torch.set_grad_enabled(learns):
                result = step()
            torch.cuda.synchronize()
            return result

        return run, lambda result: result.double().abs().sum().item()

    return {
        "adds_500": finished(adds),
        "resnet_50": finished(lambda: resnet(image)),
        "gpt_2": finished(lambda: gpt(tokens).logits),
        "adam": finished(train, learns=True),
    }


def cupy_jobs() -> dict[str, Job]:
    import cupy
    import numpy
    from cupyx.scipy import ndimage

    random = numpy.random.default_rng(0)
    image = random.random((512, 512), dtype=numpy.float32)
    large = random.random(8 << 20, dtype=numpy.float32)

    def filter_images() -> Any:
        return [(ndimage.uniform_filter(cupy.asarray(image), 5) > 0.5).get() for _ in range(10)][-1]

    def total(result: Any) -> float:
        return float(result.sum(dtype=numpy.float64))

    return {"filter_1mb": (filter_images, total), "double_32mb": (lambda: (cupy.asarray(large) * 2).get(), total)}


def jax_jobs() -> dict[str, Job]:
    # Or the first process would take most of the GPU's memory.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    step = jax.jit(lambda state: jax.numpy.tanh(state * 0.9 + jax.numpy.roll(state, 1) * 0.2))
    start = jax.numpy.linspace(0, 1, 16384)

    def loop() -> Any:
        state = start
        for _ in range(200):
            state = step(state)
        return state.block_until_ready()

    return {"jitted_step": (loop, lambda result: float(result.sum()))}


FRAMEWORKS = {"torch": torch_jobs, "cupy": cupy_jobs, "jax": jax_jobs}


def serve(framework: str) -> None:
    """Runs a block of the row named on each line of input, and answers with its time and result."""
    jobs = FRAMEWORKS[framework]()
    for line in sys.stdin:
        run, summarise = jobs[line.strip()]
        times = []
        for _ in range(STEPS_PER_BLOCK):
            start = time.perf_counter()
            result = run()
            times.append(time.perf_counter() - start)
        print(json.dumps([statistics.median(times), summarise(result).hex()]), flush=True)


class Side:
    def __init__(self, prefix: list[str], framework: str) -> None:
        command = [*prefix, sys.executable, __file__, "--serve", framework]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def block(self, row: str) -> tuple[float, str]:
        assert self.process.stdin and self.process.stdout
        print(row, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(f"{row}: a measured process ended with status {self.process.wait()}")
        seconds, result = json.loads(answer)
        return seconds, result


def measure_pair(row: str, plain: Side, shimmed: Side) -> tuple[float, float]:
    blocks = [(plain.block(row), shimmed.block(row)) for _ in range(WARM_UP_BLOCKS + ROUNDS)]
    if any(without[1] != within[1] for without, within in blocks):
        sys.exit(f"{row}: wrong result under the shim")
    timed = blocks[WARM_UP_BLOCKS:]
    return statistics.median(block[0][0] for block in timed), statistics.median(block[1][0] for block in timed)


def measure_framework(framework: str, sluice: str, count: int) -> list[float]:
    """Prints a line for each of its rows, and returns their ratios."""
    rows = [row for row, owner in ROWS.items() if owner == framework]
    pairs = [(Side([], framework), Side([sluice, "run", "--"], framework)) for _ in range(count)]
    sides = [side for pair in pairs for side in pair]
    # No process may still be starting while another is timed.
    for side in sides:
        side.block(rows[0])
    medians = []
    for row in rows:
        plain, shimmed = zip(*(measure_pair(row, *pair) for pair in pairs))
        ratios = [without / within for without, within in zip(plain, shimmed)]
        medians.append(statistics.median(ratios))
        print(
            f"{row:12} {statistics.median(plain) * 1e3:8.2f} {statistics.median(shimmed) * 1e3:8.2f}"
            f"  {medians[-1]:.2f}x  {min(ratios):.2f}-{max(ratios):.2f}  {LEAST_RATIO}x"
            f"  {'yes' if medians[-1] >= LEAST_RATIO else 'no'}",
            flush=True,
        )
    for side in sides:
        side.process.communicate()
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sluice", default=str(Path(__file__).with_name("sluice")), help="the sluice command")
    parser.add_argument("--pairs", type=int, default=5, choices=range(1, 11), metavar="N")
    parser.add_argument("--only", choices=FRAMEWORKS, action="append", help="one framework; may be repeated")
    parser.add_argument("--serve", choices=FRAMEWORKS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.serve)
        return

    print("id           plain ms  shim ms  ratio  range      must   met")
    chosen = options.only or FRAMEWORKS
    ratios = [ratio for name in chosen for ratio in measure_framework(name, options.sluice, options.pairs)]
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x: must {MEAN_MUST}x, goal {MEAN_GOAL}x")


if __name__ == "__main__":
    main()
