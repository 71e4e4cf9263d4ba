"""The command line of a peer's process: it measures workloads, and prints one JSON line for each result."""

import argparse
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path

from workloads import BY_NAME, Step, Workload, median_ms


def status_mib(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024


def restart_peak_memory() -> float:
    """Lowers the process's peak resident memory to what is resident now, and returns that."""
    Path("/proc/self/clear_refs").write_text("5")
    return status_mib("VmRSS")


def serve(setup: Callable[[int], None], peers: dict[str, Callable[[Workload, int], Step | None]]) -> None:
    """A peer returns None for work it cannot do. The rise in memory means something for a process's first result."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--workloads", nargs="+", choices=BY_NAME, required=True)
    parser.add_argument("--peers", nargs="+", choices=peers, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    args = parser.parse_args()
    setup(args.threads)
    for name in args.workloads:
        for peer in args.peers:
            try:
                before = restart_peak_memory()
                step = peers[peer](BY_NAME[name], args.threads)
                if step is not None:
                    result = {"name": name, "peer": peer, "ms": median_ms(step, args.seconds)}
                    print(json.dumps(result | {"resident_rise_mib": status_mib("VmHWM") - before}), flush=True)
            except Exception as error:  # one peer's failure must not hide the others' results
                print(f"FAILED {peer} on {name}: {str(error)[:200]!r}", file=sys.stderr)
