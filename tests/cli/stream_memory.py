#!/usr/bin/env python3
"""Checks that `tinyml fit` has the same peak memory, within 10%, for data files of 200 MB and of 2 GB.

It trains a small model for one shuffled epoch on each, and reads the process's peak resident size from the system.
"""

from __future__ import annotations

import argparse
import array
import os
import random
import sys
import tempfile
from pathlib import Path

MODEL = Path(__file__).parents[2] / "examples" / "data" / "stripes.keras"
SAMPLE_SHAPE = (12, 12, 1)
SAMPLE_BYTES = 4 * 12 * 12
BLOCK = 1000  # Samples. The files repeat one block of them.
MOST_GROWTH = 0.1


def write_npy(path: Path, shape: tuple[int, ...], block: array.array[float], blocks: int) -> None:
    header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).ljust(117).encode() + b"\n"
    with path.open("wb") as file:
        file.write(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header)
        for _ in range(blocks):
            block.tofile(file)


def peak_megabytes(program: str, folder: Path, megabytes: int) -> float:
    rng, blocks = random.Random(0), megabytes * 10**6 // (BLOCK * SAMPLE_BYTES)
    images = array.array("f", (rng.random() for _ in range(BLOCK * SAMPLE_BYTES // 4)))
    labels = array.array("f", (rng.randrange(4) for _ in range(BLOCK)))
    write_npy(folder / "x.npy", (blocks * BLOCK, *SAMPLE_SHAPE), images, blocks)
    write_npy(folder / "y.npy", (blocks * BLOCK,), labels, blocks)
    files = [f"--input={folder / 'x.npy'}", f"--target={folder / 'y.npy'}", f"--save={folder / 'out.keras'}"]
    command = [program, "fit", str(MODEL), *files, "--batch-size=256", "--loss=sparse_categorical_crossentropy"]
    _, status, usage = os.wait4(os.posix_spawn(program, command, os.environ), 0)
    if status != 0:
        sys.exit(f"{program} failed")
    return usage.ru_maxrss * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("--megabytes", type=int, nargs=2, default=(200, 2000), help="the two sizes of the data")
    args = parser.parse_args()
    peaks = []
    for megabytes in args.megabytes:
        with tempfile.TemporaryDirectory() as folder:
            peaks.append(peak_megabytes(args.tinyml, Path(folder), megabytes))
        print(f"{megabytes} MB of data: peak memory {peaks[-1]:.1f} MB", flush=True)
    return int(max(peaks) > (1 + MOST_GROWTH) * min(peaks))


if __name__ == "__main__":
    sys.exit(main())
