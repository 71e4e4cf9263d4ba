#!/usr/bin/env python3
"""Checks tinyml against keras.applications. Run it with a Python that has Keras 3 (see tests/peers/install).

Each application gets random weights in Keras. For those of the zoo, tinyml must list the same layers in the same order,
load the file of those weights, and give the same log-probabilities within 1e-4 * (1 + |Keras's|). A small member of
each family is saved whole, and tinyml must give the same logits from that file.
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
# A member of each family, and the side of its images.
FAMILIES = {
    "ConvNeXtTiny": 32, "DenseNet121": 32, "EfficientNetB0": 32, "EfficientNetV2B0": 32, "InceptionResNetV2": 75,
    "InceptionV3": 75, "MobileNet": 32, "MobileNetV2": 32, "MobileNetV3Small": 32, "NASNetMobile": 32, "ResNet50": 32,
    "ResNet50V2": 32, "VGG16": 32, "Xception": 71,
}  # fmt: skip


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
        if type(layer).__name__ == "LayerScale":
            layer.gamma.assign(rng.uniform(0.2, 0.6, layer.gamma.shape))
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


def check_zoo(program: str, name: str, scratch: Path) -> list[str]:
    return check_numbers(program, name, getattr(keras.applications, name)(weights=None), scratch)


def check_file(program: str, name: str, scratch: Path) -> list[str]:
    """Leaves a case for `check-models` in `scratch`."""
    shape = (FAMILIES[name], FAMILIES[name], 3)
    make = getattr(keras.applications, name)
    model = make(weights=None, input_shape=shape, classes=10, classifier_activation=None)
    rng = np.random.default_rng(0)
    takes_bytes = name.startswith(("ConvNeXt", "EfficientNet", "MobileNetV3"))
    # The last maps have one pixel, so their statistics need many images.
    images = rng.uniform(*((0, 255) if takes_bytes else (-1, 1)), (16, *shape)).astype("f4")
    enliven(model, images, rng)
    theirs = np.array(model(images[:3]))
    model.save(scratch / "model.keras")
    np.save(scratch / "input_0.npy", images[:3])
    np.save(scratch / "output_0.npy", theirs)

    with tempfile.TemporaryDirectory() as out:
        run(program, "predict", scratch / "model.keras", f"--input={scratch}/input_0.npy", f"--output={out}")
        ours = np.load(Path(out) / "output_0.npy")
    bounds = BOUND * (1 + np.abs(theirs))
    excess, spread = np.max(np.abs(ours - theirs) / bounds), np.max(np.ptp(theirs, axis=0) / bounds)
    print(f"{name}: logits differ between images by {spread:.0f} times the bound, error {excess:.2g} of it")
    return [] if excess <= 1 and spread > 100 else ["the outputs differ, or say too little"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("--only", default=".", help="a regular expression on names such as zoo/VGG19 and file/VGG16")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where to leave each saved model, for check-models")
    args = parser.parse_args()
    checks = {f"zoo/{name}": check_zoo for name in APPLICATIONS} | {f"file/{name}": check_file for name in FAMILIES}
    chosen = [label for label in checks if re.search(args.only, label)]
    failed = 0
    for label in chosen:
        keras.backend.clear_session()
        keras.utils.set_random_seed(0)
        kind, name = label.split("/")
        with tempfile.TemporaryDirectory() as scratch:
            folder = args.keep / name if args.keep and kind == "file" else Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            try:
                problems = checks[label](args.tinyml, name, folder)
            except subprocess.CalledProcessError as error:
                problems = [f"tinyml exited with {error.returncode}"]
        print(f"{label}: {'; '.join(problems) or 'ok'}", flush=True)
        failed += bool(problems)
    return int(failed > 0 or not chosen)


if __name__ == "__main__":
    sys.exit(main())
