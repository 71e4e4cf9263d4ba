"""Times ONNX models whose sizes change with each call, beside ONNX Runtime on the same cores.

A decoder, with Optimum's inputs, takes a prompt of 16 tokens and is timed on the next 256, with its cache passed in and
out, and kept in a Decoder. An encoder, with the inputs input_ids and attention_mask, gets 300 requests of different
shapes. Each timing starts from a freshly loaded model that has had one call. The sides take turns, and medians count.
"""

import argparse
import functools
import json
import math
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

Figures = dict[str, float]
PROMPT, TOKENS = 16, 256
SHAPES = random.Random(0).sample([(batch, length) for batch in range(1, 5) for length in range(8, 129)], 300)


def session_of(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    return onnxruntime.InferenceSession(model, options)


def peer_tokens(model: Path) -> Figures:
    session = session_of(model)
    names = [each.name for each in session.get_inputs()]
    cache = [np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32) for each in session.get_inputs()[3:]]
    start = 0.0
    for first, end in [(0, PROMPT), *((at, at + 1) for at in range(PROMPT, PROMPT + TOKENS))]:
        tokens = np.arange(first, end)[None]
        feed = dict(zip(names, [tokens, np.ones((1, end), np.int64), tokens, *cache], strict=True))
        logits, *cache = session.run(None, feed)
        start = start or time.perf_counter()
    return {"time": (time.perf_counter() - start) * 1000 / TOKENS, "check": float(np.abs(logits).sum())}


def peer_shapes(model: Path) -> Figures:
    session = session_of(model)
    start = 0.0
    for shape in [(1, 5), *SHAPES]:
        session.run(None, {"input_ids": np.full(shape, 7), "attention_mask": np.ones(shape, np.int64)})
        start = start or time.perf_counter()
    return {"time": (time.perf_counter() - start) * 1000}


def in_turns(jobs: list[Callable[[], Figures]], rounds: int) -> list[Figures]:
    runs = zip(*([job() for job in jobs] for _ in range(rounds)), strict=True)
    return [{key: statistics.median(run[key] for run in own) for key in own[0]} for own in runs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="open_sizes_speed")
    parser.add_argument("--decoders", type=Path, nargs="*", default=[], metavar="FILE")
    parser.add_argument("--encoders", type=Path, nargs="*", default=[], metavar="FILE")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    def ours(*arguments: object) -> Callable[[], Figures]:
        return lambda: json.loads(subprocess.check_output([args.program, *map(str, arguments)]))

    for model in args.decoders:
        jobs = [ours(model, "passed"), ours(model, "kept", 512), ours(model, "kept", 32768)]
        peer, *own = in_turns([functools.partial(peer_tokens, model), *jobs], args.rounds)
        if not all(math.isclose(each["check"], peer["check"], rel_tol=1e-4) for each in own):
            raise SystemExit(f"{model}: the last logits differ from ONNX Runtime's")
        print(f"{model}: ONNX Runtime {peer['time']:.2f} ms a token")
        for label, each in zip(("passed", "kept, capacity 512", "kept, capacity 32768"), own, strict=True):
            print(f"  {label}: {each['time']:.2f} ms, {peer['time'] / each['time']:.2f} times as fast")
    for model in args.encoders:
        job = ours(model, "shapes", *(size for shape in SHAPES for size in shape))
        peer, new = in_turns([functools.partial(peer_shapes, model), job], args.rounds)
        print(f"{model}: ONNX Runtime {peer['time']:.0f} ms")
        print(f"  new shapes {new['time']:.0f} ms, warm shapes {new['warm']:.0f} ms")
        print(f"  peak memory halfway {new['peak_halfway']:.0f} MiB, at the end {new['peak']:.0f} MiB")


if __name__ == "__main__":
    main()
