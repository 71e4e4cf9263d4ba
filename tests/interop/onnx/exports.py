"""Converts each model in the folders to ONNX, and compares ONNX Runtime's outputs with the stored true ones.

Each number must be within 1e-4 * (1 + |true|). Each file must also pass onnx's checker and take other batch sizes.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

NUMPY_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


def check(tinyml: str, model: Path, exported: Path) -> None:
    result = subprocess.run([tinyml, "convert", model, exported], capture_output=True, text=True)
    if result.returncode:
        raise ValueError(result.stderr.strip())
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(exported, options)
    ports = session.get_inputs()
    values = np.load(model.parent / "values.npz")
    inputs = [values[f"input_{i}"].astype(NUMPY_TYPES.get(p.type, p.type[7:-1])) for i, p in enumerate(ports)]
    count = len(inputs[0])
    selections: list[Any] = [...]
    if model.suffix != ".onnx" and count > 1:
        selections += [slice(count - 1, None), np.arange(count + 3) % count]
    for rows in selections:
        for i, actual in enumerate(
            session.run(None, {port.name: x[rows] for port, x in zip(ports, inputs, strict=True)})
        ):
            true = values[f"output_{i}"][rows]
            if actual.shape != true.shape:
                raise ValueError(f"output {i} has the shape {actual.shape}, expected {true.shape}")
            excess = np.max(np.abs(actual.astype(float) - true) / (1e-4 * (1 + np.abs(true))))
            if not excess <= 1:
                raise ValueError(f"output {i}: the error is {excess:.3g} times the bound")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("folders", type=Path, nargs="+", help="each holds one folder for each model")
    args = parser.parse_args()
    models = [m for folder in args.folders for m in sorted(folder.glob("*/model.*")) if m.suffix != ".data"]
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for model in models:
            try:
                check(args.tinyml, model, Path(scratch) / "model.onnx")
            except Exception as error:  # ONNX Runtime's errors have no common base.
                failed += 1
                print(f"{model.parent.name}: {str(error)[:400]}")
    print(f"{len(models) - failed} passed, {failed} failed")
    return int(failed > 0 or not models)


if __name__ == "__main__":
    sys.exit(main())
