#!/usr/bin/env python3
"""Times eager PyTorch, batch 1 and half precision, with and without the shim.

Pairs of processes stay alive and take turns, because separate runs differ by more than the shim gains. A row has a
figure only if both sides computed the same result.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Each row's target and goal.
ROWS = {"adds_500": (1.4, 2.0), "resnet_50": (1.2, 1.7), "gpt_2": (1.0, 1.4)}
ROUNDS = 5
STEPS_PER_BLOCK = 8
WARM_UP_BLOCKS = 3


def make_steps() -> dict[str, Callable[[], Any]]:
    import torch
    import torchvision
    import transformers

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    with torch.device("cuda"):
        values = torch.zeros(1024, dtype=torch.half)
        resnet = torchvision.models.resnet50().half().eval()
        image = torch.randn(1, 3, 224, 224, dtype=torch.half)
        gpt = transformers.GPT2LMHeadModel(transformers.GPT2Config()).half().eval()
        tokens = torch.randint(50000, (1, 16))

    def adds() -> Any:
        values.zero_()
        for _ in range(500):
            values.add_(1)
        return values

    return {"adds_500": adds, "resnet_50": lambda: resnet(image), "gpt_2": lambda: gpt(tokens).logits}


def serve() -> None:
    """Runs a block of the row named on each line of input, and answers with its time and result."""
    import torch

    steps = make_steps()
    for line in sys.stdin:
        times = []
        for _ in range(STEPS_PER_BLOCK):
            start = time.perf_counter()
            result = steps[line.strip()]()
            torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        print(json.dumps([statistics.median(times), result.double().abs().sum().item().hex()]), flush=True)


class Side:
    def __init__(self, prefix: list[str]) -> None:
        command = [*prefix, sys.executable, __file__, "--serve"]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sluice", default=str(Path(__file__).with_name("sluice")), help="the sluice command")
    parser.add_argument("--pairs", type=int, default=5, choices=range(1, 11), metavar="N")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve()
        return

    pairs = [(Side([]), Side([options.sluice, "run", "--"])) for _ in range(options.pairs)]
    sides = [side for pair in pairs for side in pair]
    # No process may still be starting while another is timed.
    for side in sides:
        side.block(next(iter(ROWS)))
    print("id         plain ms  shim ms  ratio  range      must  goal  reached")
    for row, (must, goal) in ROWS.items():
        plain, shimmed = zip(*(measure_pair(row, *pair) for pair in pairs))
        ratios = [without / within for without, within in zip(plain, shimmed)]
        print(
            f"{row:10} {statistics.median(plain) * 1e3:8.2f} {statistics.median(shimmed) * 1e3:8.2f}"
            f"  {statistics.median(ratios):.2f}x  {min(ratios):.2f}-{max(ratios):.2f}  {must}x  {goal}x"
            f"  {'yes' if statistics.median(ratios) >= goal else 'no'}",
            flush=True,
        )
    for side in sides:
        side.process.communicate()


if __name__ == "__main__":
    main()
