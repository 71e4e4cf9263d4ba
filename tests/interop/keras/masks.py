"""Compares tinyml with both versions of Keras on random masked and nested models.

For each model, tinyml must give Keras's predictions, and its loss, metrics and predictions after one training step.
So must Keras itself, on the file that tinyml writes for the same version, and on that for the other version unless
tinyml refuses to write it. Keras's models and numbers are kept in the work folder, and are made again when the
generator or Keras changes.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from types import ModuleType

sys.dont_write_bytecode = True
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import keras
import numpy as np
import random_models
import tensorflow as tf
import tf_keras
from random_models import BATCH, Draw, single

VERSIONS = {"k3": (keras, ".keras"), "k2": (tf_keras, ".h5")}
DRAWS = 50  # Keras itself fails on some models, and gives NaN for some with an empty row.
TOLERANCE = 1e-4

Numbers = dict[str, np.ndarray]


class Mismatch(Exception):
    pass


def numbered(stem: str, arrays: object) -> Numbers:
    return {f"{stem}_{i}": np.array(array) for i, array in enumerate(tf.nest.flatten(arrays))}


def arrays(case: Path, stem: str) -> list[Path]:
    return sorted(case.glob(f"{stem}_*.npy"))


def run_keras(library: ModuleType, file: Path, case: Path, train: bool) -> Numbers:
    """The predictions, and the logs of a step on the case's data. A step that trains also gives new predictions."""
    model = library.models.load_model(file)
    model.run_eagerly = True
    x, y = (single([tf.constant(np.load(path)) for path in arrays(case, stem)]) for stem in ("input", "target"))
    results = numbered("output", model(x, training=False))
    logs = (model.train_step if train else model.test_step)((x, y))
    results |= logs_by_kind(logs)
    return results | (numbered("trained", model(x, training=False)) if train else {})


def logs_by_kind(logs: dict[str, float]) -> Numbers:
    """The total loss, and each metric of all outputs by size, since the names of outputs may differ between tools."""
    kinds = {kind: sorted(float(logs[key]) for key in logs if kind in key) for kind in ("mae", "precision")}
    return {kind: np.array(values) for kind, values in kinds.items()} | {"loss": np.array(float(logs["loss"]))}


def write_case(library: ModuleType, rng: np.random.Generator, file: Path) -> None:
    library.backend.clear_session()
    draw = Draw(library, rng)
    model, case = draw.model, file.parent
    for weight in model.trainable_weights:
        weight.assign(rng.normal(1 if "gamma" in weight.name else 0, 0.5, weight.shape).astype("float32"))
    metrics = [[library.metrics.MeanAbsoluteError("mae")] for _ in model.outputs]
    if len(metrics) == 1:
        metrics[0].append(library.metrics.Precision(name="precision"))
    model.compile(library.optimizers.SGD(0.3), "mse", metrics=single(metrics))
    model.save(file)
    targets = [rng.integers(2, size=(BATCH, *output.shape[1:])).astype("float32") for output in model.outputs]
    for path in case.glob("*.npy"):
        path.unlink()
    for stem, array in (numbered("input", draw.data) | numbered("target", targets)).items():
        np.save(case / f"{stem}.npy", array)
    expected = run_keras(library, file, case, train=not draw.drops_out)
    if not all(np.isfinite(array).all() for array in expected.values()):
        raise ValueError("not finite")
    np.savez(case / "expected.npz", **expected)


def make_case(library: ModuleType, seed: list[int], file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    for attempt in range(DRAWS):
        try:
            return write_case(library, np.random.default_rng([*seed, attempt]), file)
        except Exception as error:
            last = error
    raise Mismatch(f"Keras ran none of {DRAWS} models: {last!r}")


def compare(what: str, actual: Numbers, expected: Numbers, left_out: Collection[str] = ()) -> None:
    for key, value in actual.items():
        if key in left_out:
            continue
        if value.shape != expected[key].shape:
            raise Mismatch(f"{what}: {key} has the shape {value.shape}, expected {expected[key].shape}")
        if not np.allclose(value, expected[key], rtol=TOLERANCE, atol=TOLERANCE):
            raise Mismatch(f"{what}: {key} is off by {np.abs(value - expected[key]).max():.2g}")


def run(*command: object, may_refuse: bool = False) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True, timeout=300)
    refused = may_refuse and re.search(r"cannot hold this model.*layer '", result.stderr, re.DOTALL)
    if result.returncode and not refused:
        raise Mismatch(f"{command[1]} exited {result.returncode}: {result.stderr.strip()[-400:]}")
    return result


def run_tinyml(tinyml: Path, file: Path, case: Path, train: bool, scratch: Path) -> Numbers:
    """As `run_keras`, but with logs only from a step that trains."""
    inputs, targets = ([f"--{stem}={path}" for path in arrays(case, stem)] for stem in ("input", "target"))

    def predict(model: Path, stem: str) -> Numbers:
        run(tinyml, "predict", model, *inputs, f"--output={scratch / stem}")
        return numbered(stem, [np.load(path) for path in arrays(scratch / stem, "output")])

    results = predict(file, "output")
    if not train:
        return results
    history, trained = scratch / "history.json", scratch / f"trained{file.suffix}"
    run(
        tinyml,
        "fit",
        file,
        *inputs,
        *targets,
        "--epochs=1",
        "--no-shuffle",
        f"--history={history}",
        f"--save={trained}",
    )
    logs = {key: values[0] for key, values in json.loads(history.read_text()).items()}
    return results | logs_by_kind(logs) | predict(trained, "trained")


def check(tinyml: Path, file: Path, scratch: Path) -> str:
    """Says what became of the file for the other version, or raises Mismatch."""
    case = file.parent
    expected = dict(np.load(case / "expected.npz"))
    train = "trained_0" in expected
    compare("tinyml", run_tinyml(tinyml, file, case, train, scratch), expected)
    outcome = "converted"
    for library, ending in VERSIONS.values():
        written = scratch / f"written{ending}"
        other = ending != file.suffix
        result = run(tinyml, "convert", file, written, may_refuse=other)
        if result.returncode:
            (case / "refusal.txt").write_text(result.stderr)
            outcome = "refused"
            continue
        try:
            actual = run_keras(library, written, case, train)
        except Exception as error:
            raise Mismatch(f"Keras fails on our {ending}: {error!r:.400}") from error
        # The versions differ in a metric and in one gradient, and a save for the other says so.
        unlike = {"precision"} if other and "'precision'" in result.stderr else set()
        if other and "sees no key a gradient" in result.stderr:
            unlike |= {key for key in expected if key.startswith("trained")}
        compare(f"Keras on our {ending}", actual, expected, unlike)
        if other:
            read_back = run_tinyml(tinyml, written, case, train, scratch)
            compare(f"tinyml on our {ending}", read_back, expected)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", type=Path, nargs="?", help="the tinyml program; without it, only make the models")
    parser.add_argument("--count", type=int, default=300, help="models for each version of Keras")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, default=Path("build/masks"), metavar="DIR")
    parser.add_argument("--only", default="", metavar="REGEX", help="select models by name, such as k3_17")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tf.get_logger().setLevel("ERROR")
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    recipe = Path(random_models.__file__).read_text() + keras.__version__ + tf_keras.__version__
    work = args.work / f"{hashlib.sha256(recipe.encode()).hexdigest()[:8]}-{args.seed}"

    outcomes: Counter[str] = Counter()
    for index in range(args.count):
        for version, (library, ending) in VERSIONS.items():
            file = work / f"{version}_{index}" / f"model{ending}"
            if not re.search(args.only, file.parent.name):
                continue
            try:
                if not file.with_name("expected.npz").exists():
                    make_case(library, [args.seed, int(version[1]), index], file)
                with tempfile.TemporaryDirectory() as scratch:
                    outcomes[check(args.tinyml, file, Path(scratch)) if args.tinyml else "made"] += 1
            except Mismatch as error:
                outcomes["failed"] += 1
                print(f"{file.parent}: {error}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())))
    return int(outcomes["failed"] > 0 or not outcomes)


if __name__ == "__main__":
    sys.exit(main())
