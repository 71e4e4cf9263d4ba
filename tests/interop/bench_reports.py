#!/usr/bin/env python3
"""Compares real runs of `tinyml bench`, with --compare and with Google Benchmark's compare.py.

Two runs of the same work must pass, and one with 30% more samples must fail. The three take turns, since a machine's
speed drifts, and each report holds its turns as repetitions. It needs a Python that has SciPy, for compare.py.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROUNDS = 30


def timed(program: str, batch: int, report: Path) -> Any:
    flags = ["--model=zoo:mnist_conv", f"--batch-size={batch}", "--threads=1", "--min-time=0.03", f"--json={report}"]
    subprocess.run([program, "bench", *flags], check=True, stdout=subprocess.DEVNULL)
    return json.loads(report.read_text())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("--compare-py", default="/usr/share/benchmark/compare.py", help="Debian's libbenchmark-tools")
    args = parser.parse_args()
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        same, old, slower, theirs = (Path(scratch) / f"{name}.json" for name in ("same", "old", "slower", "theirs"))
        batches = {same: 160, old: 160, slower: 208}
        rounds = [
            {report: timed(args.tinyml, batch, report) for report, batch in batches.items()} for _ in range(ROUNDS)
        ]
        for report in batches:
            records = [each[report]["benchmarks"][0] for each in rounds]
            report.write_text(json.dumps(rounds[0][report] | {"benchmarks": records}))
        for new, status in ((same, 0), (slower, 1)):
            result = subprocess.run([args.tinyml, "bench", "--compare", old, new])
            command = [sys.executable, args.compare_py, "-d", theirs, "benchmarks", old, new]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            change = json.loads(theirs.read_text())[0]["measurements"][0]["time"]
            before, after = (json.loads(each.read_text())["benchmarks"][0]["real_time"] for each in (old, new))
            failed += result.returncode != status or abs(1 + change - after / before) > 1e-6
    print(f"{2 - failed} of 2 comparisons are right")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
