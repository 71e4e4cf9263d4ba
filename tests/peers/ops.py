#!/usr/bin/env python3
"""Times suite `ops` in tinyml and in PyTorch, each on one thread, and compares the results of each case as well.

It fails if the two did other work, if an op takes more than twice PyTorch's time, or if the geometric mean is behind.
Run it with a Python that has PyTorch (see tests/peers/install).
"""

from __future__ import annotations

import argparse
import inspect
import math
import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from measuring.programs import Programs, milliseconds
from torch_ops import CALLS
from workloads import median_ms

MOST_SLOWDOWN = 2
RANDOM = ("random_", "dropout")


def made_input(place: int, shape: list[int], dtype: str, low: float, high: float) -> torch.Tensor:
    """The same numbers as in src/suites/ops/suite.cpp."""
    bits = (torch.arange(math.prod(shape)) + 1 + (place << 24)) * 0x9E3779B1 & 0xFFFFFFFF
    bits = (bits ^ bits >> 15) * 0x85EBCA6B & 0xFFFFFFFF
    values = (low + (high - low) * ((bits ^ bits >> 13) >> 8).double() / 2**24).reshape(shape)
    if dtype.startswith("float"):
        return values.to(getattr(torch, dtype))
    are_indices = dtype == "int32" and low == 0
    return values.floor().to(torch.int64 if are_indices else getattr(torch, dtype))


def torch_call(record: dict[str, Any]) -> Callable[[], torch.Tensor]:
    _, name, dtype = record["name"].split("/")
    call = CALLS[name]
    takes_dtype = inspect.isfunction(call) and "dtype" in inspect.signature(call).parameters
    inputs = [made_input(place, **each) for place, each in enumerate(record["extras"]["inputs"])]
    return partial(call, *inputs, **({"dtype": getattr(torch, dtype)} if takes_dtype else {}))


def does_the_same(record: dict[str, Any], result: torch.Tensor) -> bool:
    tolerance = 0.25 if record["name"].split("/")[1].startswith(RANDOM) else 1e-3
    magnitude = float(result.double().abs().sum())
    extras = record["extras"]
    return result.numel() == extras["result_size"] and math.isclose(
        magnitude, extras["result_magnitude"], rel_tol=tolerance
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("--only", default="", help="a regular expression for what follows 'ops/' in a name")
    parser.add_argument("--seconds", type=float, default=0.02, help="for each case, side and round")
    parser.add_argument("--rounds", type=int, default=3, help="the best round of each side counts")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    programs = Programs(options.tinyml, (min(os.sched_getaffinity(0)),), options.seconds)

    ours: dict[str, float] = defaultdict(lambda: math.inf)
    theirs: dict[str, float] = defaultdict(lambda: math.inf)
    different = set()
    for _ in range(options.rounds):
        for record in programs.bench(f"--benchmarks=^ops/({options.only})"):
            name, call = record["name"], torch_call(record)
            if not does_the_same(record, call()):
                different.add(name)
            ours[name] = min(ours[name], milliseconds(record))
            theirs[name] = min(theirs[name], median_ms(call, options.seconds))

    speed_ups = {name: theirs[name] / ours[name] for name in ours}
    print("| benchmark | tinyml, us | PyTorch, us | speed-up |\n|---|---|---|---|")
    for name in sorted(speed_ups, key=speed_ups.__getitem__):
        print(f"| `{name}` | {ours[name] * 1e3:.1f} | {theirs[name] * 1e3:.1f} | {speed_ups[name]:.2f} |")
    for dtype in sorted({name.split("/")[2] for name in speed_ups}):
        some = [value for name, value in speed_ups.items() if name.endswith(dtype)]
        print(f"{dtype}: the geometric mean of {len(some)} cases is {statistics.geometric_mean(some):.2f}.")
    mean, lowest = statistics.geometric_mean(speed_ups.values()), min(speed_ups.values())
    print(f"The geometric mean of all {len(speed_ups)} is {mean:.2f}, and the lowest {lowest:.2f}.")
    if different:
        print("The results differ in:", *sorted(different))
    return int(bool(different) or mean < 1 or lowest < 1 / MOST_SLOWDOWN)


if __name__ == "__main__":
    sys.exit(main())
