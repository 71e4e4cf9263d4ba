#!/usr/bin/env python3
"""Prints how far tinyml is from the reference kernels of TensorFlow Lite's interpreter, for each model.tflite.

The distance counts steps of a quantized output, and otherwise parts of the largest value. Beside it stands that of the
interpreter's own fastest kernels. It fails where ours is over twice theirs, and over one step of 8 bits, four of
16 bits, or 1e-3.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from interpreter import Arrays, Interpreter


def distance(actual: Arrays, expected: Arrays, steps: list[float]) -> tuple[float, float]:
    """The largest, and the share of values that differ."""
    largest, different = 0.0, 0
    for a, e, step in zip(actual, expected, steps, strict=True):
        assert a.shape == e.shape, (a.shape, e.shape)
        apart = np.abs(a.astype(np.float64) - e) / (step or np.abs(e).max(initial=1e-30))
        largest = max(largest, (np.round(apart) if step else apart).max(initial=0))
        different += np.count_nonzero(apart > (0.5 if step else 1e-5))
    return largest, different / sum(e.size for e in expected)


def predicted(program: str, model: Path, paths: list[Path], through_onnx: bool) -> Arrays:
    with tempfile.TemporaryDirectory() as out:
        if through_onnx:
            subprocess.run([program, "convert", model, f"{out}/model.onnx"], check=True)
            session = onnxruntime.InferenceSession(f"{out}/model.onnx")
            feed = {}
            for port, path in zip(session.get_inputs(), paths, strict=True):
                feed[port.name] = np.load(path).astype(port.type[len("tensor(") : -1].replace("float", "float32"))
            return list(session.run(None, feed))
        flags = [f"--input={path}" for path in paths]
        subprocess.run([program, "predict", model, *flags, f"--output={out}"], check=True, stdout=subprocess.DEVNULL)
        return [np.load(f"{out}/output_{i}.npy") for i in range(len(list(Path(out).glob("output_*"))))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("folders", type=Path, nargs="+", help="each holds folders with model.tflite and input_<i>.npy")
    parser.add_argument("--onnx", action="store_true", help="convert each model, and run that in ONNX Runtime")
    args = parser.parse_args()
    failed = 0
    for model in sorted(path for folder in args.folders for path in folder.glob("*/model.tflite")):
        paths = sorted(model.parent.glob("input_*.npy"))
        inputs = [np.load(path) for path in paths]
        fastest = Interpreter(model.read_bytes(), reference=False)
        try:
            reference = Interpreter(model.read_bytes())
            expected, steps = reference(inputs), reference.output_steps()
            theirs = distance(fastest(inputs), expected, steps)
        except RuntimeError:  # It has an op that only one of the two knows.
            expected, steps, theirs = (
                [np.load(p) for p in sorted(model.parent.glob("output_*"))],
                fastest.output_steps(),
                (0, 0),
            )
        try:
            ours = distance(predicted(args.tinyml, model, paths, args.onnx), expected, steps)
        except subprocess.CalledProcessError:
            ours = (np.inf, 1)
        wide = any(port["dtype"] == np.int16 for port in fastest.interpreter.get_output_details())
        allowed = 4 if wide else 1 if any(steps) else 1e-3
        too_far = bool(ours[0] > max(allowed, 2 * theirs[0]))
        failed += too_far
        columns = [
            f"{who} {largest:8.2g} {share:7.2%}" for who, (largest, share) in (("ours", ours), ("theirs", theirs))
        ]
        print(f"{model.parent.name:34}", *columns, "steps" * any(steps), "TOO FAR" * too_far, sep="   ", flush=True)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
