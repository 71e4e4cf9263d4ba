#!/usr/bin/env python3
"""Times suite `saved-model` in tinyml and then in Keras 3. Run it with a Python that has Keras (see `install`).

It fails unless tinyml is twice as fast at each save and load, and adds under 10% to its peak memory in saving VGG19.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import keras
from keras.src.applications.inception_resnet_v2 import CustomScaleLayer

LEAST_SPEED_UP = 2
MOST_MEMORY_GROWTH = 1.1


def bench(program: str, *flags: str) -> str:
    return subprocess.run([program, "bench", *flags], stdout=subprocess.PIPE, text=True, check=True).stdout


def check_speed(program: str, name: str, scratch: Path) -> list[str]:
    report, file = scratch / "report.json", scratch / "model.keras"
    keras.backend.clear_session()
    model = getattr(keras.applications, name)(weights=None)
    bench(program, f"--benchmarks=^saved-model/{name}$", f"--json={report}")
    records = json.loads(report.read_text())["benchmarks"]
    ours = [record["real_time"] / 1e9 for record in records]
    start = time.perf_counter()
    model.save(file)
    saved = time.perf_counter()
    keras.saving.load_model(file, custom_objects={"CustomScaleLayer": CustomScaleLayer})
    problems = []
    for task, mine, theirs in zip(("save", "load"), ours, (saved - start, time.perf_counter() - saved), strict=True):
        print(f"{name}: {task} {mine:.3f} s, Keras {theirs:.3f} s, speed-up {theirs / mine:.1f}")
        if theirs < LEAST_SPEED_UP * mine:
            problems.append(f"too slow to {task}")
    before, peak = (records[0]["extras"][key] for key in ("resident_mib_before", "peak_resident_mib"))
    print(f"{name}: {before:.0f} MiB are resident before saving, and at most {peak:.0f} MiB until it is done")
    if name == "VGG19" and peak > MOST_MEMORY_GROWTH * before:
        problems.append("saving takes too much memory")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("--only", default=".", help="a regular expression on the applications' names")
    args = parser.parse_args()
    names = bench(args.tinyml, "--list", "--benchmarks=^saved-model/").replace("saved-model/", "").split()
    chosen = [name for name in names if re.search(args.only, name)]
    failed = 0
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            problems = check_speed(args.tinyml, name, Path(scratch))
        print(f"{name}: {'; '.join(problems) or 'ok'}", flush=True)
        failed += bool(problems)
    return int(failed > 0 or not chosen)


if __name__ == "__main__":
    sys.exit(main())
