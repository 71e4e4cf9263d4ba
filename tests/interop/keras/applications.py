#!/usr/bin/env python3
"""Checks the zoo against keras.applications. Run it with a Python that has Keras 3 (see tests/peers/install).

Each application gets random weights in Keras. tinyml must list the same layers in the same order, load the file of
those weights, and give the same log-probabilities within 1e-4 * (1 + |Keras's|).
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

BOUND = 1e-4
APPLICATIONS = [
    "DenseNet201", "EfficientNetB7", "InceptionResNetV2", "MobileNetV2", "NASNetLarge", "ResNet50", "ResNet152V2",
    "VGG19", "Xception",
]  # fmt: skip


def run(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def enliven(model: Any, image: np.ndarray, rng: np.random.Generator) -> None:
    """Keeps activations near unit scale; with the first weights, the output would hardly depend on most layers."""
    norms = [layer for layer in model.layers if isinstance(layer, keras.layers.BatchNormalization)]
    for layer in norms:
        layer.momentum = 0.0
        layer.beta.assign(rng.normal(0.5, 0.2, layer.beta.shape))
    for layer in model.layers:
        if not norms and hasattr(layer, "kernel"):
            layer.kernel.assign(layer.kernel * 1.4)
    if norms:
        model(image, training=True)
    for layer in norms:
        layer.moving_variance.assign(layer.moving_variance * rng.uniform(1.1, 1.3, layer.beta.shape).astype("f4"))


def check_numbers(program: str, name: str, model: Any, scratch: Path) -> list[str]:
    problems = []
    names = [layer.name for layer in model.layers]
    known = set(names)
    first_words = re.findall(r"^\W*(\w+)", run(program, "summary", f"zoo:{name}"), re.MULTILINE)
    if [word for word in first_words if word in known] != names:
        problems.append("the names or the order of the layers differ")

    rng = np.random.default_rng(0)
    image = rng.normal(size=(1, *model.input_shape[1:])).astype("f4") * (100 if name == "EfficientNetB7" else 1)
    enliven(model, image, rng)
    weights = scratch / "model.weights.h5"
    model.save_weights(weights)
    np.save(scratch / "image.npy", image)
    run(
        program, "predict", f"zoo:{name}", f"--weights={weights}", f"--input={scratch}/image.npy", f"--output={scratch}"
    )
    ours, theirs = np.log(np.load(scratch / "output_0.npy")), np.log(np.array(model(image)))
    excess = np.max(np.abs(ours - theirs) / (BOUND * (1 + np.abs(theirs))))
    print(f"{name}: {len(names)} layers; log-probabilities vary by {theirs.std():.2g}, error {excess:.2g} of the bound")
    if not excess <= 1 or not theirs.std() > 100 * BOUND:
        problems.append("the outputs differ, or say too little")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("--only", default=".", help="a regular expression on the applications' names")
    args = parser.parse_args()
    chosen = [name for name in APPLICATIONS if re.search(args.only, name)]
    failed = 0
    for name in chosen:
        keras.backend.clear_session()
        keras.utils.set_random_seed(0)
        model = getattr(keras.applications, name)(weights=None)
        with tempfile.TemporaryDirectory() as scratch:
            problems = check_numbers(args.tinyml, name, model, Path(scratch))
        print(f"{name}: {'; '.join(problems) or 'ok'}", flush=True)
        failed += bool(problems)
    return int(failed > 0 or not chosen)


if __name__ == "__main__":
    sys.exit(main())
