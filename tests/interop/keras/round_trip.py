#!/usr/bin/env python3
"""Gives real Keras the files that tinyml trained and saved.

For each case, tinyml trains the model for three steps and saves it in the format that it came in. Keras 3 opens a
.keras file and tf_keras an .h5 file. Their predictions, the logs of their next step and their predictions after it
must be within 1e-4 * (1 + |Keras's|) of tinyml's. Run it with a Python that has both (see tests/peers/install).

With --stored, each model is only converted to the ending that closes its folder's name, and Keras must give the
numbers that are stored there.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from unittest import mock

import keras
import numpy as np
import tensorflow as tf
import tensorflow.compat.v2 as tf_of_keras2
import tf_keras
from tf_keras.src.applications import convnext

BOUND = 1e-4
CASES = Path(__file__).parents[2] / "fixtures" / "cases"
# Keras 2 does not find these by their names, even in files of its own.
UNLISTED = {
    kind.__name__: kind
    for kind in (convnext.LayerScale, convnext.StochasticDepth, tf_keras.layers.SpectralNormalization)
}


class Mismatch(Exception):
    pass


class Refused(Exception):
    """tinyml says that the format cannot hold the model."""


def numbered(folder: Path, stem: str) -> list[Path]:
    return [folder / f"{stem}_{i}.npy" for i in range(len(list(folder.glob(f"{stem}_*.npy"))))]


def compare(what: str, ours: Any, theirs: Any) -> None:
    if np.shape(ours) != np.shape(theirs):
        raise Mismatch(f"{what}: shape {np.shape(ours)}, and {np.shape(theirs)} in Keras")
    excess = np.max(np.abs(np.subtract(ours, theirs)) / (BOUND * (1 + np.abs(theirs))))
    if not excess <= 1:
        raise Mismatch(f"{what}: the error is {excess:.3g} times the bound")


class Trip:
    """One case's way through tinyml and Keras."""

    def __init__(self, program: str, case: Path, scratch: Path) -> None:
        self.program, self.scratch = program, scratch
        self.stored = scratch / "stored"  # The program reads each array from a file of its own.
        with zipfile.ZipFile(case / "values.npz") as values:
            values.extractall(self.stored)
        self.inputs, self.targets = numbered(self.stored, "input"), numbered(self.stored, "target")

    def run(self, *arguments: str | Path) -> str:
        """Returns the program's warnings."""
        result = subprocess.run([self.program, *arguments], capture_output=True, text=True, timeout=120)
        if result.returncode:
            raise (Refused if "cannot hold this model" in result.stderr else Mismatch)(result.stderr.strip())
        return result.stderr

    def fit(self, model: Path, saved: Path, steps: int) -> dict[str, float]:
        """Returns the logs of the last step."""
        history = self.scratch / "history.json"
        data = [f"--input={path}" for path in self.inputs] + [f"--target={path}" for path in self.targets]
        options = [f"--epochs={steps}", f"--batch-size={len(np.load(self.inputs[0]))}", "--no-shuffle"]
        self.run("fit", model, *data, *options, f"--history={history}", f"--save={saved}")
        return {name: values[-1] for name, values in json.loads(history.read_text()).items()}

    def check_predictions(self, what: str, file: Path, model: Any, x: Any) -> Any:
        """Returns Keras's."""
        self.run("predict", file, *[f"--input={path}" for path in self.inputs], f"--output={self.scratch}")
        outputs = model.predict_on_batch(x)
        for path, theirs in zip(numbered(self.scratch, "output"), tf.nest.flatten(outputs), strict=True):
            compare(f"{what} {path.stem}", np.load(path), theirs)
        return outputs

    def open_in_keras(self, file: Path) -> tuple[Any, Any]:
        """Returns the model, and the case's inputs in the structure that it takes."""
        api = keras if file.suffix == ".keras" else tf_keras
        api.backend.clear_session()
        # Keras 2's SpectralNormalization takes a class from `tf.keras`, which is Keras 3.
        with mock.patch.object(tf_of_keras2, "keras", tf_keras), tf_keras.utils.custom_object_scope(UNLISTED):
            model = api.models.load_model(file)
        model.run_eagerly = True
        inputs = [np.load(path) for path in self.inputs]
        return model, tf.nest.pack_sequence_as(model.input if len(inputs) > 1 else 0, inputs)

    def check(self, file: Path, suffix: str) -> None:
        trained, saved, further = (self.scratch / name for name in (file.name, f"saved{suffix}", f"further{suffix}"))
        if self.targets:
            self.fit(file, trained, 3)
        warnings = self.run("convert", trained if self.targets else file, saved)
        model, x = self.open_in_keras(saved)
        outputs = self.check_predictions("saved", saved, model, x)
        # A warning says that Keras trains the model by the rules of its own version.
        if not self.targets or warnings:
            return
        y = tf.nest.pack_sequence_as(outputs, [np.load(path) for path in self.targets])
        logs = self.fit(saved, further, 1)
        theirs = model.train_on_batch(x, y, return_dict=True)
        # We keep naming outputs by their keys in an .h5 file that we convert a model to, and Keras 2 by their layers.
        renamed = suffix == ".h5" and file.suffix != ".h5" and isinstance(outputs, dict)
        # Keras 3 logs the outputs of one layer under one name, so that all but the last are lost.
        names = getattr(model, "output_names", [])
        if renamed or len(set(names)) < len(names):
            theirs = {"loss": theirs["loss"]}
        for name, value in theirs.items():
            if name not in logs:
                raise Mismatch(f"the logs lack {name}: {', '.join(logs)}")
            compare(f"next {name}", logs[name], value)
        self.check_predictions("after the next step,", further, model, x)

    def check_stored(self, file: Path) -> None:
        saved = self.scratch / f"saved.{file.parent.name.rpartition('_')[2]}"
        self.run("convert", file, saved)
        model, x = self.open_in_keras(saved)

        def check_outputs(stem: str) -> Any:
            outputs = model.predict_on_batch(x)
            for path, theirs in zip(numbered(self.stored, stem), tf.nest.flatten(outputs), strict=True):
                compare(path.stem, np.load(path), theirs)
            return outputs

        outputs = check_outputs("output")
        if not self.targets:
            return
        y = tf.nest.pack_sequence_as(outputs, [np.load(path) for path in self.targets])
        for loss in np.load(self.stored / "losses.npy"):
            model.reset_metrics()
            compare("loss", loss, model.train_on_batch(x, y, return_dict=True)["loss"])
        check_outputs("trained_output")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("folder", type=Path, nargs="?", default=CASES, help="holds one folder for each case")
    parser.add_argument("--only", default=".", help="a regular expression on folder names")
    parser.add_argument("--convert", action="store_true", help="save in the other format; a refusal is no failure")
    parser.add_argument("--stored", action="store_true", help="compare Keras with the stored numbers")
    args = parser.parse_args()
    files = [file for file in sorted(args.folder.glob("*/model.*")) if re.search(args.only, file.parent.name)]
    failed = refused = 0
    for file in files:
        suffix = ".keras" if (file.suffix == ".keras") != args.convert else ".h5"
        try:
            with tempfile.TemporaryDirectory() as scratch:
                trip = Trip(args.tinyml, file.parent, Path(scratch))
                if args.stored:
                    trip.check_stored(file)
                else:
                    trip.check(file, suffix)
        except Exception as error:  # Keras raises many kinds, and one case must not hide the rest.
            allowed = args.convert and isinstance(error, Refused)
            refused, failed = refused + allowed, failed + (not allowed)
            print(f"{file.parent.name}: {type(error).__name__}: {' '.join(str(error).split())[-400:]}", flush=True)
    print(f"{len(files) - failed - refused} passed, {refused} refused, {failed} failed")
    return int(failed > 0 or not files)


if __name__ == "__main__":
    sys.exit(main())
