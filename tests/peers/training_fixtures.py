"""Writes what real Keras and NumPy give for the tests of training and of the data readers.

Run it from the project's root with a Python that has Keras 3, tf_keras and TensorFlow. It writes
tests/io/keras_training.json, one case to a line, and the files in tests/io/arrays.
"""

import gzip
import json
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

OUT = Path("tests/io")
rng = np.random.default_rng(0)


def draw(values):
    return np.round(values, 3).astype("float32")


LABELS = np.array([0, 2, 1, 2, 2, 0, 1, 0], "float32")
DATA = {
    "labels": LABELS,
    "one_hot": np.eye(3, dtype="float32")[LABELS.astype(int)],
    "binary": (rng.random((8, 3)) < 0.5).astype("float32"),
    "reals": draw(rng.normal(size=(8, 3))),
    "scores": draw(2 * rng.normal(size=(8, 3))),
    "chances": draw(rng.uniform(0.02, 0.98, (8, 3))),
    "weights": draw(rng.uniform(0, 2, 8)),
    "start": draw(rng.normal(size=5)),
    "gradients": draw(rng.normal(size=(4, 5))),
}


def numbers(values):
    return [float(f"{value:.8g}") for value in np.ravel(values)]


def loss_cases():
    L = keras.losses
    smooth = {"from_logits": True, "label_smoothing": 0.2}
    groups = {
        ("reals", "scores"): [
            L.MeanSquaredError(),
            L.MeanSquaredError("sum"),
            L.MeanSquaredError("mean_with_sample_weight"),
            L.MeanAbsoluteError("none"),
            L.MeanAbsolutePercentageError(),
            L.MeanSquaredLogarithmicError(),
            L.Huber(),
            L.LogCosh(),
            L.Hinge(),
            L.CosineSimilarity(),
        ],
        ("binary", "scores"): [
            L.Hinge(),
            L.SquaredHinge(),
            L.BinaryCrossentropy(**smooth),
            L.BinaryFocalCrossentropy(True, 0.3, 1.5, **smooth),
        ],
        ("binary", "chances"): [L.Poisson(), L.KLDivergence(), L.BinaryCrossentropy(), L.BinaryFocalCrossentropy()],
        ("one_hot", "scores"): [
            L.CategoricalHinge(),
            L.CategoricalCrossentropy(**smooth),
            L.CategoricalFocalCrossentropy([0.2, 0.5, 0.9], 1.5, **smooth),
        ],
        ("one_hot", "chances"): [L.CategoricalCrossentropy(), L.CategoricalFocalCrossentropy()],
        ("labels", "scores"): [L.SparseCategoricalCrossentropy(True), L.SparseCategoricalCrossentropy(True, 1)],
        ("labels", "chances"): [L.SparseCategoricalCrossentropy()],
    }
    for (y_true, y_pred), losses in groups.items():
        for loss in losses:
            prediction = tf.Variable(DATA[y_pred])
            with tf.GradientTape() as tape:
                weighted = loss(DATA[y_true], prediction, DATA["weights"])
            yield {
                "saved": L.serialize(loss),
                "y_true": y_true,
                "y_pred": y_pred,
                "plain": numbers(loss(DATA[y_true], DATA[y_pred])),
                "weighted": numbers(weighted),
                "gradient": numbers(tape.gradient(weighted, prediction)),
            }


def metric_cases():
    M = keras.metrics
    groups = {
        ("reals", "scores"): [
            M.MeanSquaredError(),
            M.MeanAbsoluteError(),
            M.RootMeanSquaredError(),
            M.CosineSimilarity(),
            M.LogCoshError(),
        ],
        ("binary", "one_hot"): [M.Accuracy()],
        ("binary", "scores"): [M.AUC(from_logits=True), M.BinaryCrossentropy(from_logits=True)],
        ("binary", "chances"): [
            M.BinaryAccuracy(threshold=0.7),
            M.Precision(),
            M.Precision([0.7, 0.2]),
            M.Precision(top_k=2),
            M.Recall(0.3),
            M.Recall(top_k=1, class_id=2),
            M.TruePositives(),
            M.FalsePositives(),
            M.TrueNegatives(),
            M.FalseNegatives(),
            M.F1Score("micro", 0.4),
            M.AUC(),
            M.AUC(7, "PR"),
            M.AUC(7, "PR", "minoring"),
            M.AUC(7, "ROC", "majoring"),
            M.AUC(thresholds=[0.6, 0.3]),
            M.AUC(multi_label=True, label_weights=[1, 2, 5]),
            M.AUC(label_weights=[1, 2, 5]),
        ],
        ("one_hot", "chances"): [
            M.CategoricalAccuracy(),
            M.TopKCategoricalAccuracy(2),
            M.F1Score(),
            M.F1Score("macro"),
            M.F1Score("weighted"),
        ],
        ("labels", "scores"): [M.SparseCategoricalAccuracy(), M.SparseTopKCategoricalAccuracy(2)],
    }
    for (y_true, y_pred), metrics in groups.items():
        for metric in metrics:
            # The counting metrics broadcast their weights from the last axis, so they need a column.
            by_sample = isinstance(metric, (M.Mean, M.F1Score))
            weights = DATA["weights"] if by_sample else DATA["weights"][:, None]
            metric.update_state(DATA[y_true][:3], DATA[y_pred][:3])
            metric.update_state(DATA[y_true][3:], DATA[y_pred][3:], weights[3:])
            yield {"saved": M.serialize(metric), "y_true": y_true, "y_pred": y_pred, "result": numbers(metric.result())}


def schedule_cases():
    S = keras.optimizers.schedules
    for schedule in [
        S.ExponentialDecay(0.3, 4, 0.5),
        S.ExponentialDecay(0.3, 4, 0.5, True),
        S.InverseTimeDecay(0.3, 4, 0.7),
        S.InverseTimeDecay(0.3, 4, 0.7, True),
        S.PolynomialDecay(0.3, 5, 0.1, 2.0),
        S.PolynomialDecay(0.3, 5, cycle=True),
        S.PiecewiseConstantDecay([2, 7], [0.3, 0.2, 0.1]),
        S.CosineDecay(0.3, 9, 0.1),
        S.CosineDecay(0.01, 7, warmup_target=0.5, warmup_steps=3),
        S.CosineDecayRestarts(0.3, 3, 2.0, 0.8, 0.1),
        S.CosineDecayRestarts(0.3, 5, 1.0),
    ]:
        yield {"saved": S.serialize(schedule), "rates": numbers([schedule(step) for step in range(14)])}


def optimizer_cases():
    optimizers, legacy = keras.optimizers, tf_keras.optimizers.legacy
    for optimizer in [
        optimizers.SGD(0.1),
        optimizers.SGD(0.1, 0.8),
        optimizers.SGD(0.1, 0.8, True),
        optimizers.SGD(0.1, clipnorm=0.9),
        optimizers.SGD(0.1, clipvalue=0.4),
        optimizers.SGD(0.1, global_clipnorm=1.5),
        optimizers.SGD(optimizers.schedules.ExponentialDecay(0.3, 2, 0.3), weight_decay=0.5),
        optimizers.RMSprop(0.1, epsilon=0.01),
        optimizers.RMSprop(0.1, 0.7, 0.6, 0.01, True),
        optimizers.Adam(0.1),
        optimizers.Adam(0.1, 0.7, 0.3, 0.02, True),
        optimizers.AdamW(0.1, 0.8),
        optimizers.Adagrad(0.1, epsilon=0.05),
        optimizers.Adadelta(0.9, 0.8, 1e-2),
        optimizers.Adamax(0.1, 0.7, 0.8, 0.01),
        optimizers.Nadam(0.1),
        optimizers.Lion(0.1, 0.6, 0.7),
        legacy.SGD(0.1, 0.8, decay=0.5),
        legacy.RMSprop(0.1, epsilon=0.05),
        legacy.RMSprop(0.1, 0.7, 0.6, 0.05, True),
        legacy.Adam(0.1, decay=0.5),
        legacy.Adagrad(0.1, epsilon=0.05),
        legacy.Adadelta(0.9, 0.8, 1e-2),
        legacy.Adamax(0.1, epsilon=0.01),
        legacy.Nadam(0.1),
    ]:
        current = isinstance(optimizer, optimizers.Optimizer)
        variable = keras.Variable if current else tf.Variable
        weights = [variable(DATA["start"][:3], name="a"), variable(DATA["start"][3:], name="b")]
        for gradient in DATA["gradients"]:
            optimizer.apply_gradients(
                zip([tf.constant(gradient[:3]), tf.constant(gradient[3:])], weights, strict=False)
            )
        case = {"weights": numbers(np.concatenate([weight.numpy() for weight in weights]))}
        if current:
            state = np.concatenate([np.ravel(each.numpy()) for each in optimizer.variables])
            yield {"saved": optimizers.serialize(optimizer), **case, "state": numbers(state)}
        else:
            yield {"saved": {"class_name": type(optimizer).__name__, "config": optimizer.get_config()}, **case}


def write_arrays(folder):
    folder.mkdir(exist_ok=True)
    values = np.arange(24).reshape(4, 3, 2)
    np.save(folder / "fortran_big_endian.npy", np.asfortranarray(values.astype(">f8")))
    np.save(folder / "float16.npy", np.array([1, -2.5, 65504, 2.0**-24, np.inf, np.nan], "float16"))
    np.save(folder / "float32.npy", values.astype("float32"))
    with open(folder / "version_3.npy", "wb") as file:
        np.lib.format.write_array(file, values.astype("int32"), (3, 0))
    types = ["i1", "<i2", ">i2", ">i4", "<i8", "u1", ">u2", "<u4"]
    limits = {code.strip("<") if code[0] != ">" else code[1:] + "_big": np.dtype(code) for code in types}
    arrays = {name: np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype) for name, dtype in limits.items()}
    np.savez_compressed(folder / "integers.npz", **arrays, u8=np.array([7], "u8"), b1=np.array([True, False]))
    np.savez(folder / "one.npz", values.astype("float32"))
    idx = bytes([0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 3, 1, 2, 3, 4, 5, 6])
    (folder / "bytes.idx.gz").write_bytes(gzip.compress(idx, mtime=0))


def main():
    sections = {
        "losses": loss_cases,
        "metrics": metric_cases,
        "schedules": schedule_cases,
        "optimizers": optimizer_cases,
    }
    data = {name: {"shape": values.shape, "values": numbers(values)} for name, values in DATA.items()}
    parts = [f'"data": {json.dumps(data)}']
    for name, cases in sections.items():
        lines = ",\n".join(json.dumps(case, default=lambda value: value.tolist()) for case in cases())
        parts.append(f'"{name}": [\n{lines}\n]')
    (OUT / "keras_training.json").write_text("{\n" + ",\n".join(parts) + "\n}\n")
    write_arrays(OUT / "arrays")


if __name__ == "__main__":
    main()
