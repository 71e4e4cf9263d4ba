"""Prints ONNX Runtime's time for one run of a file, in milliseconds, on inputs like those of `tinyml bench --model`."""

import argparse
import json

import numpy as np
import onnxruntime
from workloads import Step, median_ms


def session_step(model: str | bytes, inputs: list[np.ndarray], threads: int) -> Step:
    """The inputs are in the model's order, and are cast to its types."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    feed = {}
    for wanted, x in zip(session.get_inputs(), inputs, strict=True):
        dtype = wanted.type.removeprefix("tensor(").removesuffix(")")
        feed[wanted.name] = x.astype("float32" if dtype == "float" else dtype)
    return lambda: session.run(None, feed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("shapes", type=json.loads, help="of the inputs, as JSON")
    parser.add_argument("threads", type=int)
    parser.add_argument("seconds", type=float)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    print(median_ms(session_step(args.file, [rng.random(shape) for shape in args.shapes], args.threads), args.seconds))


if __name__ == "__main__":
    main()
