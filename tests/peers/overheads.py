#!/usr/bin/env python3
"""Times suite `micro` in tinyml and then in Keras 3, and fails unless tinyml is 20 times faster at each call.

Keras 3 has one batch normalization, which stands for both of ours, and ReLU(threshold=1) for ThresholdedReLU.
Run it with a Python that has Keras 3 (see tests/peers/install).
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import keras
from keras import layers, ops
from workloads import Step, median_ms

LEAST_SPEED_UP = 20


class PassThrough(layers.Layer):  # type: ignore[misc]
    def call(self, x: Any) -> Any:
        return x


def on_ones(layer: Any, rank: int = 2, **options: bool) -> Step:
    return partial(layer, ops.ones((1,) * rank), **options)


def keras_steps() -> dict[str, Step]:
    constant = ops.full((1, 1), 1.1)
    x = y = keras.Input((1,))
    for _ in range(20):
        y = y * constant
    steps = {
        "layers_call_overhead": on_ones(PassThrough()),
        "model_predict_tensorlike_overhead": on_ones(keras.Sequential([PassThrough()]).predict, verbose=False),
        "op_layer_call_overhead": partial(keras.Model(x, y), constant),
        "layers_embeddings_embedding_overhead": partial(layers.Embedding(1, 1), ops.zeros((1, 1), "int32")),
        "layer/advanced_activations_leaky_relu": on_ones(layers.LeakyReLU()),
        "layer/advanced_activations_prelu": on_ones(layers.PReLU()),
        "layer/advanced_activations_elu": on_ones(layers.ELU()),
        "layer/advanced_activations_thresholded_relu": on_ones(layers.ReLU(threshold=1)),
        "layer/advanced_activations_softmax": on_ones(layers.Softmax()),
        "layer/advanced_activations_relu": on_ones(layers.ReLU()),
        "layer/core_masking": on_ones(layers.Masking()),
        "layer/core_dropout": on_ones(layers.Dropout(0.5), training=True),
        "layer/core_dense": on_ones(layers.Dense(1)),
        "layer/normalization_layer_normalization": on_ones(layers.LayerNormalization(), training=True),
        "layer/core_flatten": on_ones(layers.Flatten(), 3),
    }
    for axes in (1, 2, 3):
        steps[f"layer/convolutional_conv{axes}d"] = on_ones(getattr(layers, f"Conv{axes}D")(1, 1), axes + 2)
    for kind in ("fused", "nonfused"):
        for mode in ("inf", "train"):
            steps[f"layer/batch_norm_{kind}_{mode}"] = on_ones(layers.BatchNormalization(), 4, training=mode == "train")
    return steps


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    program = parser.parse_args().tinyml
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.json"
        subprocess.run([program, "bench", "--benchmarks=^micro/", f"--json={report}"], capture_output=True, check=True)
        records = json.loads(report.read_text())["benchmarks"]
    steps = keras_steps()
    speed_ups = []
    print("| benchmark | tinyml, us | Keras, us | speed-up |\n|---|---|---|---|")
    for record in records:
        ours, theirs = record["real_time"] / 1e3, median_ms(steps[record["name"].removeprefix("micro/")], 0.2) * 1e3
        speed_ups.append(theirs / ours)
        print(f"| `{record['name']}` | {ours:.2f} | {theirs:.0f} | {theirs / ours:.0f} |")
    print(f"The lowest speed-up is {min(speed_ups):.0f}.")
    return int(min(speed_ups) < LEAST_SPEED_UP)


if __name__ == "__main__":
    sys.exit(main())
