#!/usr/bin/env python3
"""Passes a model's weights between tinyml and the safetensors library. Run it with a Python that has PyTorch too.

The library reads what tinyml wrote, and writes it again in each dtype that it has for PyTorch. tinyml loads that and
saves it, and the library must then read the values that it wrote.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

MODEL = Path(__file__).parents[1] / "fixtures/cases/k2_nested_models/model.h5"
DTYPES = [
    "float32",
    "float64",
    "float16",
    "bfloat16",
    "int64",
    "int32",
    "int16",
    "int8",
    "uint64",
    "uint32",
    "uint16",
    "uint8",
    "bool",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    program = parser.parse_args().tinyml
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch) / "ours.safetensors", Path(scratch) / "theirs.safetensors"
        subprocess.run([program, "convert", MODEL, ours], check=True)
        weights = {name: value.clone() for name, value in load_file(ours).items()}
        assert weights
        for dtype in DTYPES:
            signed = not dtype.startswith("u")
            given = {name: (50 * (w if signed else w.abs())).to(getattr(torch, dtype)) for name, w in weights.items()}
            save_file({name.replace("/", "."): value for name, value in given.items()}, theirs, {"format": "pt"})
            subprocess.run([program, "convert", MODEL, ours, f"--weights={theirs}"], check=True)
            expected = {name: value.float() for name, value in given.items()}
            torch.testing.assert_close(load_file(ours), expected, rtol=0, atol=0)
    print(f"{len(weights)} weights keep their values in {len(DTYPES)} dtypes")


if __name__ == "__main__":
    main()
