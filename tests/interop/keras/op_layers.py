#!/usr/bin/env python3
"""Compares op layers with Keras 3's and Keras 2's, one call at a time.

Each call of op_formulas.py that Keras can save, open and run becomes a model. tinyml must give its numbers
and its kind of dtype, or refuse it. So must each Keras, for what tinyml then writes for it. Run it with a Python that
has both (see tests/peers/install).
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import op_formulas
import tensorflow as tf
import tf_keras

DTYPES = ["float32", "float64", "int32", "int64", "uint8", "bool"]
FORMATS = {".keras": keras, ".h5": tf_keras}


class Mismatch(Exception):
    pass


class Refused(Exception):
    pass


def cases() -> Iterator[tuple[str, str, str]]:
    """The ending of the file, the call and the dtype of its inputs."""
    for ending, plain, typed in (
        (".keras", op_formulas.KERAS_3, op_formulas.KERAS_3_TYPED),
        (".h5", op_formulas.KERAS_2, op_formulas.KERAS_2_TYPED),
    ):
        yield from ((ending, call, "float32") for call in plain)
        yield from ((ending, call, dtype) for call in typed for dtype in DTYPES)


def inputs_for(call: str, dtype: str) -> dict[str, Any]:
    rng = np.random.default_rng(0)

    def draw() -> Any:
        if dtype.startswith("float"):
            return rng.uniform(-3, 3, (2, 4, 4)).astype(dtype)
        low, high = {"uint8": (1, 256), "bool": (0, 2)}.get(dtype, (-250, 250))
        return rng.integers(low, high, (2, 4, 4)).astype(dtype)

    arrays = {"x": draw(), "y": draw(), "i": np.array([[2, -3, 0, 3], [-1, 1, 2, 0]], "int32")}
    return {name: array for name, array in arrays.items() if re.search(rf"(?<![\w'])({name})(?![\w=])", call)}


def outputs_in_keras(path: Path, arrays: dict[str, Any]) -> list[Any]:
    model = FORMATS[path.suffix].models.load_model(path, compile=False)
    values = [tf.constant(array) for array in arrays.values()]
    return [y.numpy() for y in tf.nest.flatten(model(values if len(values) > 1 else values[0]))]


def save_in_keras(path: Path, call: str, arrays: dict[str, Any]) -> None:
    api = FORMATS[path.suffix]
    inputs = {name: api.Input(array.shape[1:], dtype=str(array.dtype), name=name) for name, array in arrays.items()}
    names = {"np": np, "tf": tf, "keras": api, "ops": keras.ops if api is keras else tf}
    results = tf.nest.flatten(eval(call, {**names, **inputs}))
    symbols = list(inputs.values())
    api.Model(symbols if len(symbols) > 1 else symbols[0], results).save(path)


def compare(what: str, actual: list[Any], expected: list[Any]) -> None:
    if [y.shape for y in actual] != [y.shape for y in expected]:
        raise Mismatch(f"{what}: shapes {[y.shape for y in actual]}, expected {[y.shape for y in expected]}")
    for ours, theirs in zip(actual, expected, strict=True):
        # tinyml has no 16 bits and no uint32, and computes with NumPy's float64 constants in float32.
        alike = {"float16": "float32", "bfloat16": "float32", "float64": "float32", "uint32": "int64"}
        if alike.get(ours.dtype.name, ours.dtype.name) != alike.get(theirs.dtype.name, theirs.dtype.name):
            raise Mismatch(f"{what}: dtype {ours.dtype}, expected {theirs.dtype}")
        bound = 1e-5 if ours.dtype.kind == "f" else 0
        if not np.allclose(ours.astype("f8"), theirs.astype("f8"), bound, bound, equal_nan=True):
            raise Mismatch(f"{what}: {ours.ravel()[:4]}..., expected {theirs.ravel()[:4]}...")


class Program:
    def __init__(self, path: str, scratch: Path, arrays: dict[str, Any]) -> None:
        self.path, self.scratch = path, scratch
        self.flags = [f"--input={scratch / name}.npy" for name in arrays]
        for name, array in arrays.items():
            np.save(scratch / f"{name}.npy", array)

    def run(self, *arguments: str | Path) -> None:
        result = subprocess.run([self.path, *arguments], capture_output=True, text=True, timeout=120)
        if result.returncode:
            names_layer = result.returncode > 0 and "layer '" in result.stderr
            raise (Refused if names_layer else Mismatch)(" ".join(result.stderr.split())[-160:])

    def predict(self, model: Path) -> list[Any]:
        folder = self.scratch / f"{model.name}.outputs"
        self.run("predict", model, *self.flags, f"--output={folder}")
        return [np.load(path) for path in sorted(folder.iterdir())]


def check_written(program: Program, source: Path, ending: str, arrays: dict[str, Any], ours: list[Any]) -> None:
    written = program.scratch / f"written{ending}"
    program.run("convert", source, written)
    try:
        theirs = outputs_in_keras(written, arrays)
        again = program.predict(written)
        program.run("convert", written, program.scratch / f"again{ending}")
    except Exception as error:
        raise Mismatch(" ".join(str(error).split())[-300:]) from error
    compare("in Keras", theirs, ours)
    compare("read back", again, ours)


def check(path: str, ending: str, call: str, dtype: str, scratch: Path) -> Iterator[tuple[str, Exception | None]]:
    """The name of each check that could be made, and its error."""
    arrays, source = inputs_for(call, dtype), scratch / f"model{ending}"
    try:
        save_in_keras(source, call, arrays)
        expected = outputs_in_keras(source, arrays)
    except Exception:
        return  # Keras lacks the call for this dtype.
    program = Program(path, scratch, arrays)
    try:
        ours = program.predict(source)
        compare("in tinyml", ours, expected)
    except (Mismatch, Refused) as error:
        yield "read", error
        return
    yield "read", None
    for target in FORMATS:
        try:
            check_written(program, source, target, arrays, ours)
            yield f"written as {target}", None
        except (Mismatch, Refused) as error:
            yield f"written as {target}", error


def keep(model: Path, arrays: dict[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(model, folder)
    np.savez(folder / "values.npz", **{f"input_{i}": array for i, array in enumerate(arrays.values())})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("--only", default=".", help="a regular expression on '.keras float32 x + y'")
    parser.add_argument("--keep", type=Path, help="a folder for the models that tinyml reads, as cases with inputs")
    args = parser.parse_args()
    counts: Counter[str] = Counter()
    for number, (ending, call, dtype) in enumerate(cases()):
        label = f"{ending} {dtype} {call}"
        if not re.search(args.only, label):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            for what, error in check(args.tinyml, ending, call, dtype, Path(scratch)):
                verdict = "passed" if error is None else "refused" if isinstance(error, Refused) else "FAILED"
                counts[verdict] += 1
                if args.keep and what == "read" and error is None:
                    keep(Path(scratch) / f"model{ending}", inputs_for(call, dtype), args.keep / f"{number}_{dtype}")
                if error is not None:
                    print(f"{label}: {what}: {verdict}: {error}", flush=True)
    print(f"{counts['passed']} passed, {counts['refused']} refused, {counts['FAILED']} failed")
    return int(counts["FAILED"] > 0 or counts["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
