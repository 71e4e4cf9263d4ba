"""Writes tests/io/files: models that cover the file formats rather than the layers. README.md has the layout."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import h5py
import keras
import numpy as np
import tensorflow as tf
import tf_keras
from attention_models import attention_axes, grouped_queries, padded_block, padded_scores
from cases import Array, Model, pipe
from generate import STEPS, numbered, randomize
from recurrent_files import kept_state, write_cudnn, write_keras_1_gates

BATCH = 5
EARLIER_STEPS = 2  # Taken before saving, so that the optimizer has state.


@dataclass(frozen=True)
class Fixture:
    name: str
    api: ModuleType
    file: str
    build: Callable[[ModuleType], Model]
    optimizer: Callable[[], Any] | None = None
    options: Callable[[ModuleType], dict[str, Any]] = lambda _: {"loss": "mse"}
    weights_files: tuple[str, ...] = ()


def mlp(api: ModuleType) -> Model:
    return api.Sequential([api.Input((4,)), api.layers.Dense(3, "tanh"), api.layers.Dense(2)])


def nested(api: ModuleType) -> Model:
    """A frozen layer ahead of trainable ones in a nested model, a layer called twice, and a model as the output."""
    layers = api.layers
    frozen = layers.Dense(4, "hard_sigmoid", trainable=False, kernel_regularizer=api.regularizers.L2(0.1))
    block = api.Sequential([api.Input((4,)), frozen, layers.BatchNormalization(momentum=0.6), layers.Dense(4)])
    x = api.Input((4,))
    head = api.Model(x, layers.Dense(2)(layers.LeakyReLU(0.1)(x)))
    a, b, twice = api.Input((4,)), api.Input((4,)), layers.Dense(4, "tanh")
    return api.Model([a, b], head(layers.Subtract()([block(twice(twice(a))), layers.Dense(4)(b)])))


def shared_with_nested(api: ModuleType) -> Model:
    """One layer that both a model and the model inside it call."""
    shared, inner_input, x = api.layers.Dense(4, "tanh"), api.Input((4,)), api.Input((4,))
    inner = api.Model(inner_input, api.layers.Dense(4)(shared(inner_input)))
    return api.Model(x, pipe(x, inner, shared, api.layers.Dense(2)))


def keyed(api: ModuleType) -> Model:
    layers = api.layers
    inputs = {"wide": api.Input((3,), name="wide"), "deep": api.Input((4,), name="deep")}
    x = layers.Dense(4, "tanh")(layers.Concatenate()([inputs["wide"], inputs["deep"]]))
    return api.Model(inputs, {"value": layers.Dense(2, name="value")(x), "flag": layers.Dense(1, name="flag")(x)})


def keyed_options(api: ModuleType) -> dict[str, Any]:
    return {
        "loss": {"value": "mae", "flag": api.losses.MeanSquaredError()},
        "loss_weights": {"value": 0.3, "flag": 1.7},
        "metrics": {"value": ["mse", api.metrics.RootMeanSquaredError()], "flag": ["mae"]},
    }


def deferred(api: ModuleType) -> Model:
    """A Sequential with no Input, which is built by its first batch."""
    model = api.Sequential([api.layers.Dense(3, "tanh"), api.layers.Dense(2)])
    model.build((None, 4))
    return model


def keras_3_ops(api: ModuleType) -> Model:
    ops, x = api.ops, api.Input((3, 4))
    h = api.layers.Dense(4)(x)
    mixed = (2.0 - h) * x / 3 + ops.square(h) - np.arange(4, dtype="float32")
    left, right = ops.split(ops.tanh(mixed), 2, axis=-1)
    joined = ops.concatenate([ops.relu(left), -ops.clip(right, -0.5, 0.5), ops.softmax(h, axis=1)], axis=2)
    moved = ops.matmul(ops.transpose(joined, (0, 2, 1)), ops.where(h > 0, h, ops.exp(h)))
    stacked = ops.stack([moved[:, 1], ops.mean(moved, axis=1), ops.max(moved[:, ::-2, :], axis=1)], axis=1)
    padded = ops.pad(ops.einsum("bij,bkj->bik", stacked, h), ((0, 0), (1, 0), (0, 2)))
    flat = ops.reshape(ops.expand_dims(padded, 1)[..., 1:], (-1, 16))
    return api.Model(x, [ops.sigmoid(flat), ops.sum(ops.abs(h) ** 2, axis=(1, 2), keepdims=True)[:, 0] / 10])


def keras_2_ops(api: ModuleType) -> Model:
    x = api.Input((3, 4))
    h = api.layers.Dense(4)(x)
    mixed = (2.0 - h) * x / 3 + tf.square(h) - np.arange(4, dtype="float32")
    left, right = tf.split(tf.tanh(mixed), 2, axis=-1)
    joined = tf.concat([tf.nn.relu(left), -tf.clip_by_value(right, -0.5, 0.5), tf.nn.softmax(h, axis=1)], axis=2)
    moved = tf.matmul(joined, tf.where(h > 0, h, tf.exp(h)), transpose_a=True)
    stacked = tf.stack([moved[:, 1], tf.reduce_mean(moved, axis=1), tf.reduce_max(moved[:, ::-2, :], 1)], axis=1)
    padded = tf.pad(tf.transpose(stacked, (0, 2, 1)), ((0, 0), (1, 0), (0, 2)))
    flat = tf.reshape(tf.expand_dims(padded, 1)[:, :, :, 1:], (-1, 20))
    by_batch = tf.reshape(h, (tf.shape(h)[0], -1))
    return api.Model(x, [tf.sigmoid(flat), tf.reduce_sum(tf.abs(by_batch) ** 2, axis=1, keepdims=True) / 10])


def graph_ops(api: ModuleType) -> Model:
    """Ops that become TensorFlowOpLayer where there is no eager execution, as before TensorFlow 2.4."""
    x = api.Input((3, 4))
    h = api.layers.Dense(4)(x)
    joined = tf.concat([tf.nn.relu(2.0 - h), h * x / 3.0], axis=2)
    return api.Model(x, tf.reshape(tf.reduce_mean(tf.transpose(joined, (0, 2, 1))[:, 1:7], axis=2), (-1, 2, 3)))


def unsupported(api: ModuleType) -> Model:
    class Mystery(keras.layers.Layer):  # type: ignore[misc]
        def call(self, x: Any) -> Any:
            return 3 * x

    layers = api.layers
    double, low_rank = layers.Lambda(lambda x: 2 * x, name="double"), layers.Dense(2, lora_rank=1, name="low_rank")
    return api.Sequential([api.Input((4,)), double, Mystery(name="odd"), low_rank])


def with_lambda(api: ModuleType) -> Model:
    return api.Sequential([api.Input((4,)), api.layers.Lambda(lambda x: 2 * x, name="double"), api.layers.Dense(2)])


O3, O2, LEGACY = keras.optimizers, tf_keras.optimizers, tf_keras.optimizers.legacy
CENTERED: dict[str, Any] = {"momentum": 0.5, "centered": True, "epsilon": 1e-3}
STATES: dict[str, Callable[[], Any]] = {
    "k3_adam": partial(O3.Adam, 0.05, beta_2=0.5, amsgrad=True),
    "k3_rmsprop": partial(O3.RMSprop, 0.02, **CENTERED),
    "k3_nadam": partial(O3.Nadam, 0.05),
    "k3_adadelta": partial(O3.Adadelta, 0.9, epsilon=1e-3),
    "k2_adam": partial(O2.Adam, 0.05, beta_2=0.5, amsgrad=True),
    "k2_rmsprop": partial(O2.RMSprop, 0.02, **CENTERED),
    "k2_sgd": partial(O2.SGD, 0.05),
    "k2_legacy_adam": partial(LEGACY.Adam, 0.05, decay=0.3),
    "k2_legacy_rmsprop": partial(LEGACY.RMSprop, 0.02, epsilon=1e-2),
    "k2_legacy_adamax": partial(LEGACY.Adamax, 0.05),
    "k2_legacy_adadelta": partial(LEGACY.Adadelta, 0.9, epsilon=1e-3),
    "k2_legacy_nadam": partial(LEGACY.Nadam, 0.05),
}

FIXTURES = [
    *[
        Fixture(f"{name}_state", *((keras, "model.keras") if "k3" in name else (tf_keras, "model.h5")), mlp, optimizer)
        for name, optimizer in STATES.items()
    ],
    Fixture("k3_nested", keras, "model.keras", nested, partial(O3.SGD, 0.05, 0.8), weights_files=("only.weights.h5",)),
    Fixture("k3_nested_in_h5", keras, "model.h5", nested, partial(O3.SGD, 0.05, 0.8)),
    Fixture("k2_nested", tf_keras, "model.h5", nested, partial(O2.SGD, 0.05, 0.8), weights_files=("only.h5",)),
    Fixture("k2_nested_in_keras", tf_keras, "model.keras", nested, partial(O2.SGD, 0.05, 0.8)),
    Fixture("k3_shared", keras, "model.keras", shared_with_nested, partial(O3.Adam, 0.02)),
    Fixture("k2_shared", tf_keras, "model.h5", shared_with_nested, partial(O2.Adam, 0.02)),
    Fixture("k3_keyed", keras, "model.keras", keyed, partial(O3.SGD, 0.05), keyed_options),
    Fixture("k2_keyed", tf_keras, "model.h5", keyed, partial(O2.SGD, 0.05), keyed_options),
    Fixture("k3_deferred", keras, "model.keras", deferred),
    Fixture("k2_deferred", tf_keras, "model.h5", deferred),
    Fixture("k3_ops", keras, "model.keras", keras_3_ops, partial(O3.SGD, 0.02)),
    Fixture("k2_ops", tf_keras, "model.h5", keras_2_ops, partial(O2.SGD, 0.02)),
    Fixture("k2_ops_in_keras", tf_keras, "model.keras", keras_2_ops),
    Fixture("k2_graph_ops", tf_keras, "model.h5", graph_ops),
    Fixture("k3_attention_groups", keras, "model.keras", grouped_queries, partial(O3.SGD, 0.05)),
    Fixture("k3_attention_axes", keras, "model.keras", attention_axes, partial(O3.SGD, 0.05)),
    Fixture("k2_attention_axes", tf_keras, "model.h5", attention_axes, partial(O2.SGD, 0.05)),
    Fixture("k2_attention_in_keras", tf_keras, "model.keras", attention_axes),
    Fixture("k3_attention_block", keras, "model.keras", padded_block, partial(O3.SGD, 0.05)),
    Fixture("k2_attention_block", tf_keras, "model.h5", padded_block, partial(O2.SGD, 0.05)),
    Fixture("k3_attention_scores", keras, "model.keras", padded_scores),
    Fixture("k2_attention_scores", tf_keras, "model.h5", padded_scores),
    Fixture("k3_stateful", keras, "model.keras", kept_state),
    Fixture("k3_stateful_in_h5", keras, "model.h5", kept_state),
    Fixture("k2_stateful", tf_keras, "model.h5", kept_state),
    Fixture("k2_stateful_in_keras", tf_keras, "model.keras", kept_state),
    Fixture("k3_unsupported", keras, "refused.keras", unsupported),
    Fixture("k2_lambda", tf_keras, "refused.h5", with_lambda),
]


def shaped_like(structure: Any, arrays: list[Array]) -> Any:
    return tf.nest.pack_sequence_as(structure, arrays)


def write(fixture: Fixture, rng: np.random.Generator, folder: Path) -> dict[str, Array]:
    """Saves the model, and returns what it computes from there on."""
    model = fixture.build(fixture.api)
    randomize(model, rng)
    inputs = [rng.normal(size=(BATCH, *x.shape[1:])) for x in model.inputs]
    x = shaped_like(model.input, inputs) if len(inputs) > 1 else inputs[0]
    data = numbered("input", inputs)
    if fixture.optimizer:
        model.compile(fixture.optimizer(), run_eagerly=True, **fixture.options(fixture.api))
        outputs = model.predict_on_batch(x)
        targets = [rng.normal(size=output.shape) for output in tf.nest.flatten(outputs)]
        y = shaped_like(outputs, targets)
        data |= numbered("target", targets)
        for _ in range(EARLIER_STEPS):
            model.train_on_batch(x, y)
    model.save(folder / fixture.file)
    for name in fixture.weights_files:
        model.save_weights(folder / name)
    data |= numbered("output", tf.nest.flatten(model.predict_on_batch(x)))
    if fixture.optimizer:
        losses = []
        for _ in range(STEPS):
            model.reset_metrics()
            losses.append(model.train_on_batch(x, y, return_dict=True)["loss"])
        data |= {"losses": np.array(losses)} | numbered("trained_output", tf.nest.flatten(model.predict_on_batch(x)))
    return data


def write_keras_1(rng: np.random.Generator, folder: Path) -> dict[str, Array]:
    """A file laid out as Keras 1.2 on Theano wrote it, with the outputs of the same model in Keras 2.

    Keras 1 no longer installs beside TensorFlow 2, so this function writes the file itself. It also splits the list of
    layer names and stores the weights as float16 and float64.
    """
    shapes = {"conv": [(4, 2, 3, 2), (4,)], "norm": [(4,)] * 4, "dense": [(36, 3), (3,)], "side": [(36, 3)]}
    weights = {name: [rng.uniform(0.1, 0.6, s).astype("float16") for s in each] for name, each in shapes.items()}
    weights["dense"][0] = rng.normal(0, 0.3, shapes["dense"][0])
    th = {"dim_ordering": "th"}
    plain = {"init": "glorot_uniform", "W_regularizer": None, "b_regularizer": None, "activity_regularizer": None}
    penalty = {"W_regularizer": {"name": "WeightRegularizer", "l1": 0.0, "l2": 0.01}}
    conv = {"nb_filter": 4, "nb_row": 3, "nb_col": 2, "border_mode": "valid", "subsample": [1, 1], "bias": True}
    norm = {"axis": 1, "mode": 0, "epsilon": 0.001, "momentum": 0.99}
    graph: list[tuple[str, str, dict[str, Any], list[str]]] = [
        ("InputLayer", "image", {"batch_input_shape": [None, 2, 6, 5], "input_dtype": "float32"}, []),
        ("ZeroPadding2D", "pad", {"padding": [1, 1], **th}, ["image"]),
        ("Convolution2D", "conv", {**conv, "activation": "relu", **plain, **penalty, **th}, ["pad"]),
        ("BatchNormalization", "norm", norm, ["conv"]),
        ("MaxPooling2D", "pool", {"pool_size": [2, 2], "strides": [2, 2], "border_mode": "valid", **th}, ["norm"]),
        ("Dropout", "drop", {"p": 0.5}, ["pool"]),
        ("Flatten", "flat", {}, ["drop"]),
        ("Dense", "dense", {"output_dim": 3, "input_dim": 36, "activation": "hard_sigmoid", **plain}, ["flat"]),
        ("Dense", "side", {"output_dim": 3, "bias": False, "activation": "linear", **plain}, ["flat"]),
        ("Merge", "merge", {"mode": "concat", "mode_type": "raw", "concat_axis": -1}, ["dense", "side"]),
    ]
    layers = [
        {
            "class_name": kind,
            "name": name,
            "config": {"name": name, **config},
            "inbound_nodes": [[[source, 0, 0] for source in sources]] if sources else [],
        }
        for kind, name, config, sources in graph
    ]
    config = {
        "name": "model_1",
        "layers": layers,
        "input_layers": [["image", 0, 0]],
        "output_layers": [["merge", 0, 0]],
    }
    with h5py.File(folder / "model.h5", "w") as file:
        file.attrs["keras_version"] = np.bytes_("1.2.2")
        file.attrs["model_config"] = np.bytes_(json.dumps({"class_name": "Model", "config": config}))
        root, names = file.create_group("model_weights"), [name for _, name, _, _ in graph]
        root.attrs["layer_names0"], root.attrs["layer_names1"] = np.bytes_(names[:4]), np.bytes_(names[4:])
        for name in names:
            group, values = root.create_group(name), weights.get(name, [])
            group.attrs["weight_names"] = np.array([f"{name}_{i}" for i in range(len(values))], "S")
            for i, value in enumerate(values):
                group[f"{name}_{i}"] = value

    k, x = tf_keras.layers, tf_keras.Input((2, 6, 5))
    convolve, normalize = k.Conv2D(4, (3, 2), activation="relu", name="conv"), k.BatchNormalization(name="norm")
    pooled = pipe(x, k.Permute((2, 3, 1)), k.ZeroPadding2D(), convolve, normalize, k.MaxPooling2D())
    flat = pipe(pooled, k.Permute((3, 1, 2)), k.Flatten())
    heads = [k.Dense(3, "hard_sigmoid", name="dense")(flat), k.Dense(3, use_bias=False, name="side")(flat)]
    model = tf_keras.Model(x, k.Concatenate()(heads))
    weights["conv"][0] = weights["conv"][0].transpose(2, 3, 1, 0)[::-1, ::-1]  # Theano's convolution flips the kernel.
    for name, values in weights.items():
        model.get_layer(name).set_weights(values)
    images = rng.normal(size=(BATCH, 2, 6, 5))
    return {"input_0": images, "output_0": model.predict_on_batch(images)}


def write_outside(_: np.random.Generator, folder: Path) -> dict[str, Array]:
    """HDF5 entries that are no plain arrays: two that lead to other files, and bfloat16 as Keras 3 stores it."""
    with h5py.File(folder / "links.h5", "w") as file:
        file["linked"] = h5py.ExternalLink("other.h5", "/")
        file.create_dataset("stored", (2,), "float32", external=[("other.bin", 0, 8)])
        file["bfloat16"] = (np.array([1, -2.5], "float32").view("uint32") >> 16).astype("uint16").view("V2")
    write_storage(folder / "storage.h5")
    return {}


def write_storage(path: Path) -> None:
    """Ways to store an array that need another file, a plug-in or much memory; and gzip, which needs none."""
    values = np.array([1, 2], "float32")
    with h5py.File(path, "w") as file:
        layout = h5py.VirtualLayout((2,), "float32")
        layout[:] = h5py.VirtualSource("links.h5", "stored", (2,))
        file.create_virtual_dataset("virtual", layout)
        file["soft"] = h5py.SoftLink("/gzip")
        file.create_dataset("plug_in", data=values, compression="lzf")
        file.create_dataset("gzip", data=values, compression="gzip", shuffle=True, fletcher32=True)
        file.create_dataset("large_chunk", data=values, maxshape=(None,), chunks=(1 << 20,), compression="gzip")
        file.create_dataset("unwritten", (1 << 40,), "float32")
        loop = file.create_group("layers")
        loop["a"] = loop["b"] = loop


def write_unreadable(_: np.random.Generator, folder: Path) -> dict[str, Array]:
    quantized = mlp(keras)
    quantized.quantize("int8")
    quantized.save(folder / "int8.keras")
    text = keras.Input((1,), dtype="string", name="text")
    keras.Model(text, keras.layers.Hashing(4)(text)).save(folder / "strings.keras")
    return {}


def write_shards(rng: np.random.Generator, folder: Path) -> dict[str, Array]:
    """The shards are so small that the weights of one layer are in two of them."""
    model, x = mlp(keras), rng.normal(size=(BATCH, 4))
    randomize(model, rng)
    model.save_weights(folder / "mlp.weights.json", max_shard_size=50 / 2**30)
    return {"input_0": x, "output_0": model.predict_on_batch(x)}


def deflate(source: Path, target: Path) -> None:
    with zipfile.ZipFile(source) as stored, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as deflated:
        for name in stored.namelist():
            deflated.writestr(name, stored.read(name))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[2] / "io" / "files", metavar="DIR")
    parser.add_argument("--only", default="", metavar="REGEX", help="select fixtures by name")
    args = parser.parse_args()
    writers: dict[str, Callable[..., dict[str, Array]]] = {"k1_theano": write_keras_1, "outside": write_outside}
    writers |= {"k1_gates": write_keras_1_gates, "k2_cudnn": write_cudnn}
    writers |= {"k3_unreadable": write_unreadable, "k3_shards": write_shards}
    writers |= {fixture.name: partial(write, fixture) for fixture in FIXTURES}
    for name, writer in writers.items():
        if not re.search(args.only, name):
            continue
        folder = args.out / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        keras.backend.clear_session()
        tf_keras.backend.clear_session()
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        if name == "k2_graph_ops":
            with tf.Graph().as_default():
                data = writer(rng, folder)
        else:
            data = writer(rng, folder)
        if name == "k3_adam_state":
            deflate(folder / "model.keras", folder / "deflated.keras")
        for stem, array in data.items():
            np.save(folder / f"{stem}.npy", np.ascontiguousarray(array, np.float32))
        print(f"ok   {name}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
