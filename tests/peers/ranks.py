#!/usr/bin/env python3
"""Times cifar10_cnn on one core, and on two as ranks, as replicas and in PyTorch's DistributedDataParallel.

It fails unless two ranks are 1.7 times as fast as one, or within 3% of two independent processes, and faster than
PyTorch. From the run over TCP it estimates the efficiency of more ranks. It needs an idle machine.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PEERS = Path(os.environ.get("TINYML_PEERS", Path.home() / ".cache" / "tinyml-peers"))
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "HWLOC_COMPONENTS": "-gl",
}
# Seconds for a small message, and bytes a second. These are assumed, not measured.
NETWORKS = {"10 Gbit/s, 50 us": (50e-6, 1.25e9), "1 Gbit/s, 100 us": (100e-6, 1.25e8)}


def run_at_once(*commands: list[Any]) -> list[dict[str, Any]]:
    """The lines of JSON that they print."""
    jobs = [
        subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, env=os.environ | LOCAL_MPI)
        for command in commands
    ]
    outputs = [job.communicate()[0] for job in jobs]
    if any(job.returncode for job in jobs):
        sys.exit(f"failed: {commands}")
    return [json.loads(line) for output in outputs for line in output.splitlines() if line.startswith(b"{")]


def measure(program: Path, batch: int, steps: int) -> dict[str, dict[str, Any]]:
    cores = sorted(os.sched_getaffinity(0))[:2]

    def on(core: object, *arguments: object) -> list[Any]:
        return ["taskset", "-c", core, *arguments]

    def ranks(transport: str) -> dict[str, Any]:
        first, second = (on(core, program, "multi_worker_mirrored", 1, batch, steps) for core in cores)
        return run_at_once(["mpirun", "--mca", "btl", f"self,{transport}", "-n", 1, *first, ":", "-n", 1, *second])[0]

    results = {"one rank": run_at_once(on(cores[0], program, "off", 1, batch, steps))[0]}
    apart = run_at_once(*(on(core, program, "off", 1, batch // 2, steps) for core in cores))
    results["two independent"] = max(apart, key=lambda result: result["step_seconds"])
    results["two ranks"] = ranks("vader")
    results["two ranks, TCP"] = ranks("tcp")
    results["two replicas"] = run_at_once(on(f"{cores[0]},{cores[1]}", program, "mirrored", 2, batch, steps))[0]
    script = [PEERS / "pt" / "bin" / "python", "-B", Path(__file__).with_name("torch_ddp.py")]
    with tempfile.TemporaryDirectory() as folder:
        peers = (on(core, *script, rank, 2, batch, steps // 2, folder) for rank, core in enumerate(cores))
        results["PyTorch DDP"] = run_at_once(*peers)[0]
    return results


def efficiency(ranks: int, compute: float, size: float, latency: float, rate: float) -> float:
    """With the gradients in two buckets on a ring, two small sums on a tree, and no overlap."""
    ring = 2 * 2 * (ranks - 1) * latency + 2 * (ranks - 1) / ranks * size / rate
    return compute / (compute + ring + 2 * 2 * math.log2(ranks) * latency)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the build's target ranks_speed")
    parser.add_argument("--batch-size", type=int, default=256, help="the global batch")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    rounds = [measure(options.program.resolve(), options.batch_size, options.steps) for _ in range(options.rounds)]

    def middle(name: str, key: str = "step_seconds") -> float:
        return float(statistics.median(each[name][key] for each in rounds))

    one = middle("one rank")
    for name in rounds[0]:
        each = ", ".join(f"{1000 * results[name]['step_seconds']:.0f}" for results in rounds)
        print(f"{name:16} {options.batch_size / middle(name):6.0f} examples/s, {one / middle(name):.2f}x ({each} ms)")
    print("PyTorch", rounds[0]["PyTorch DDP"]["version"])

    size = middle("two ranks, TCP", "gradient_bytes")
    for name in ("two ranks", "two ranks, TCP"):
        print(
            f"{name}: {middle(name, 'loopback_bytes_per_step'):.0f} bytes a step on the loopback interface; a sum of 48"
            f" bytes takes {1e6 * middle(name, 'small_sum_seconds'):.1f} us, and one of {size:.0f} takes"
            f" {1e3 * middle(name, 'gradient_sum_seconds'):.2f} ms"
        )
    measured = (middle("two ranks, TCP", "small_sum_seconds"), size / middle("two ranks, TCP", "gradient_sum_seconds"))
    for name, link in ({"as measured": measured} | NETWORKS).items():
        shares = (f"{count}: {efficiency(count, middle('two independent'), size, *link):.0%}" for count in (8, 64, 512))
        print(f"estimated efficiency, {name}:", ", ".join(shares))

    if middle("two ranks, TCP", "loopback_bytes_per_step") < size:
        sys.exit("the run over TCP did not use the loopback interface")
    if middle("two ranks") > max(one / 1.7, 1.03 * middle("two independent")):
        sys.exit("two ranks are too slow")
    if middle("two ranks") >= middle("PyTorch DDP"):
        sys.exit("PyTorch is faster")


if __name__ == "__main__":
    main()
