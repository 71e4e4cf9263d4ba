#!/usr/bin/env python3
"""Converts Keras models to float32 .tflite files, and stores what TensorFlow Lite's interpreter gives for them.

Run it with a Python that has TensorFlow, Keras 3 and tf_keras, and then run tests/interop/check-models on the result.
A case is converted with an open batch size, or else with a fixed one. One that fails both ways gets a refused.txt.
Cases that are there already are skipped, so the work can be done in several runs.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from interpreter import Arrays, Interpreter, convert, converter_of, write_case


def inputs_of(case: Path) -> Arrays:
    if not (case / "values.npz").exists():
        return [np.load(path) for path in sorted(case.glob("input_*.npy"))]
    values = np.load(case / "values.npz")
    return [values[name] for name in sorted(values) if name.startswith("input_")]


def converted(path: Path, inputs: Arrays, open_batch: bool) -> bytes:
    library = tf_keras if path.parent.name.startswith("k2_") else keras
    model = library.models.load_model(path, compile=False)

    def infer(*x: Any) -> Any:
        return tf.nest.flatten(model(list(x) if len(x) > 1 else x[0], training=False))

    specs = [tf.TensorSpec([None if open_batch else len(x), *x.shape[1:]], x.dtype) for x in inputs]
    return convert(converter_of(infer, specs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path, help="holds a folder for each model, with its input_<i>.npy or values.npz")
    parser.add_argument("out", type=Path)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no case after this time")
    args = parser.parse_args()
    start = time.monotonic()
    for path in sorted(args.cases.glob("*/model.*")):
        folder = args.out / path.parent.name
        if folder.exists():
            continue
        if time.monotonic() - start > args.seconds:
            raise SystemExit("some cases are left")
        folder.mkdir(parents=True)
        inputs = inputs_of(path.parent)
        reasons = []
        for open_batch in (True, False):
            try:
                content = converted(path, inputs, open_batch)
                write_case(folder, content, inputs, Interpreter(content)(inputs))
                break
            except Exception as error:  # The converter and the interpreter raise many kinds.
                reasons.append(str(error)[-500:])
        else:
            (folder / "refused.txt").write_text("\n\n".join(reasons))


if __name__ == "__main__":
    main()
