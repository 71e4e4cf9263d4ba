"""Writes cases for each place where Keras nests a layer, a model or a structure, and for the formulas in which its
versions differ. README.md has the layout. A case that trains also has logs.json: the logs of its first step."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from cases import Model, pipe
from generate import STEPS, make_target, numbered, randomize

BATCH = 4
FORMATS = {"k3": (keras, "keras"), "k2": (tf_keras, "h5"), "k2z": (tf_keras, "keras"), "k3h": (keras, "h5")}


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[[ModuleType], Model]
    formats: str = "k3 k2 k2z"
    options: dict[str, Any] = field(default_factory=lambda: {"loss": "mse"})  # Empty if it does not train.
    scale: float = 1  # Of the inputs.
    called: bool = True  # Whether the model runs before it is saved.
    unusable: str = ""  # The formats in which Keras cannot use its own file. The model in memory gives the numbers.


def chain(api: ModuleType, shape: tuple[int | None, ...], *layers: Any) -> Model:
    x = api.Input(shape)
    return api.Model(x, pipe(x, *layers))


def per_step(make: Callable[[Any, Any], Any], shape: tuple[int | None, ...] = (3, 4), **options: Any) -> Any:
    return lambda api: chain(api, shape, api.layers.TimeDistributed(make(api, api.layers), **options))


def branches(api: ModuleType, layers: Any) -> Model:
    x = api.Input((4,))
    early, late = layers.Dense(3, "tanh")(x), layers.Dense(3)(layers.Dense(2, trainable=False)(x))
    return api.Model(x, layers.Subtract()([layers.BatchNormalization(momentum=0.5)(late), early]))


def penalized(api: ModuleType, layers: Any) -> Model:
    l2 = api.regularizers.L2(0.1)
    frozen = layers.Dense(3, kernel_regularizer=l2, trainable=False)
    return api.Sequential([frozen, layers.Dense(2, activity_regularizer=l2)])


def frozen_model(api: ModuleType, layers: Any) -> Model:
    model = branches(api, layers)
    model.trainable = False
    return api.Sequential([model, layers.Dense(2)])


def shared_with_wrapper(api: ModuleType) -> Model:
    layers, dense, x = api.layers, api.layers.Dense(4, "tanh"), api.Input((3, 4))
    return api.Model(x, pipe(x, layers.TimeDistributed(dense), layers.GlobalAveragePooling1D(), dense))


def model_in_two_wrappers(api: ModuleType) -> Model:
    layers, a, b = api.layers, api.Input((3, 4)), api.Input((3, 4))
    inner = chain(api, (4,), layers.Dense(3, "tanh"), layers.Dense(2))
    return api.Model([a, b], layers.Subtract()([layers.TimeDistributed(inner)(a), layers.TimeDistributed(inner)(b)]))


def several_per_step(api: ModuleType) -> Model:
    layers, p, q, a, b = api.layers, api.Input((4,)), api.Input((2,)), api.Input((3, 4)), api.Input((3, 2))
    inner = api.Model([p, q], layers.Dense(2)(layers.Concatenate()([p, q])))
    return api.Model([a, b], layers.TimeDistributed(inner)([a, b]))


def frozen_wrapper(make: Callable[[Any], Any]) -> Callable[[ModuleType], Model]:
    return lambda api: chain(api, (3, 4), make(api.layers), api.layers.Dense(2))


def prelu(api: ModuleType) -> Any:
    return api.layers.PReLU(api.initializers.Constant(0.25))


def shared_activation(api: ModuleType) -> Model:
    activation = api.layers.LeakyReLU(0.1)
    return chain(api, (4,), api.layers.Dense(3, activation), api.layers.Dense(2, activation))


def attention_block(api: ModuleType, layers: Any) -> Model:
    x = api.Input((2, 4))
    return api.Model(x, layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 2)(x, x)))


def word_encoder(api: ModuleType, layers: Any) -> Model:
    return api.Sequential([layers.Embedding(5, 3), layers.Bidirectional(layers.LSTM(2))])


def thawed_top(api: ModuleType) -> Model:
    """Transfer learning: a frozen model, of which one layer is trainable again."""
    base = branches(api, api.layers)
    base.trainable = False
    base.layers[2].trainable = True
    return chain(api, (4,), base, api.layers.Dense(2))


def penalized_states(api: ModuleType) -> Model:
    return chain(api, (3, 2), api.layers.LSTM(2, return_state=True, activity_regularizer="l2"), api.layers.Add())


def called_with(inner_ends: Callable[..., Any], call: Callable[..., Any]) -> Callable[[ModuleType], Model]:
    def build(api: ModuleType) -> Model:
        layers, a, b = api.layers, api.Input((3,)), api.Input((3,))
        z, y = api.Input((3,), name="z"), api.Input((3,), name="y")
        inner = api.Model(inner_ends(z, y), {"v": layers.Dense(2)(z), "u": layers.Dense(2)(y)})
        ends = call(inner, a, b)
        return api.Model([a, b], layers.Subtract()([ends["v"], ends["u"]]))

    return build


def heads(ends: Callable[..., Any], starts: Callable[..., Any] = lambda a, b, c: [a, b, c]) -> Any:
    def build(api: ModuleType) -> Model:
        inputs = [api.Input((size,), name=name) for size, name in zip((2, 3, 4), "rqp", strict=True)]
        x = api.layers.Dense(4, "tanh")(api.layers.Concatenate()(inputs))
        return api.Model(starts(*inputs), ends(*[api.layers.Dense(2, name=name)(x) for name in "zya"]))

    return build


def one(shape: tuple[int, ...], make: Callable[[Any], Any]) -> Callable[[ModuleType], Model]:
    return lambda api: chain(api, shape, make(api.layers))


def cosines(api: ModuleType) -> Model:
    a, b = api.Input((3,)), api.Input((3,))
    return api.Model([a, b], api.layers.Dot(1, normalize=True)([a, b]))


def slashes(api: ModuleType) -> Model:
    return chain(api, (3,), api.layers.Dense(3, name="conv1/conv"), api.layers.Dense(2, name="conv1_conv"))


def classifier(api: ModuleType) -> Model:
    return chain(api, (3,), api.layers.Dense(3, "softmax"))


BY_KEY = {"loss": {"m": "mse", "k": "mae"}, "loss_weights": {"m": 0.3, "k": 2.0}, "metrics": {"m": ["mae"]}}
NESTED = {
    "loss": {"m": ["mse", "mae"], "k": "huber"},
    "loss_weights": {"m": [0.3, 2.0], "k": 0.7},
    "metrics": {"m": [["mae"], ["mse"]], "k": ["mae", "mse"]},
}
LOSS_METRICS = ["mape", "msle", "hinge", "squared_hinge", "categorical_hinge", "poisson", "cosine_similarity"]
SPARSE = "sparse_categorical_crossentropy"

CASES = [
    Case("step_branches", per_step(branches), "k3 k2 k2z k3h"),
    Case("step_penalties", per_step(penalized)),
    Case("step_frozen_model", per_step(frozen_model)),
    Case("step_batch_norm", per_step(lambda _, n: n.BatchNormalization(momentum=0.5))),
    Case("step_activity", per_step(lambda _, n: n.Dense(2, activity_regularizer="l2"))),
    Case("step_of_steps", per_step(lambda a, n: n.TimeDistributed(branches(a, n)), (2, 3, 4))),
    Case("step_bidirectional", per_step(lambda _, n: n.Bidirectional(n.GRU(2)), (2, 3, 4))),
    Case(
        "step_open_sizes", per_step(lambda a, n: a.Sequential([n.Conv1D(2, 2), n.GlobalMaxPool1D()]), (None, None, 2))
    ),
    Case("step_old_options", per_step(lambda a, n: a.Sequential([n.Dense(3), n.LeakyReLU(0.1), n.Dense(2, "swish")]))),
    Case("step_attention", per_step(attention_block, (3, 2, 4))),
    Case("step_words", per_step(word_encoder), scale=0),
    Case(
        "step_own_penalty",
        per_step(lambda _, n: n.Dense(2, activity_regularizer="l2"), activity_regularizer="l1"),
        "k3",
    ),
    Case("step_open_length", per_step(branches, (None, 4))),
    Case("inner_thawed", thawed_top),
    Case("penalty_bidirectional", one((3, 2), lambda n: n.Bidirectional(n.GRU(2, activity_regularizer="l2")))),
    Case("penalty_cell", one((3, 2), lambda n: n.RNN(n.GRUCell(2, kernel_regularizer="l2"), trainable=False)), "k2 k3"),
    Case("penalty_states", penalized_states),
    Case("step_shared_layer", shared_with_wrapper, unusable="k3 k2z"),
    Case("step_shared_model", model_in_two_wrappers, unusable="k3 k2z"),
    Case("step_several_inputs", several_per_step, "k2"),
    Case("frozen_per_step", frozen_wrapper(lambda n: n.TimeDistributed(n.Dense(3), trainable=False))),
    Case("frozen_norm_per_step", frozen_wrapper(lambda n: n.TimeDistributed(n.BatchNormalization(), trainable=False))),
    Case("frozen_bidirectional", frozen_wrapper(lambda n: n.Bidirectional(n.GRU(2), trainable=False))),
    Case("frozen_cell", frozen_wrapper(lambda n: n.RNN([n.GRUCell(2, trainable=False), n.LSTMCell(2)]))),
    Case("frozen_rnn", frozen_wrapper(lambda n: n.RNN(n.GRUCell(2), trainable=False))),
    Case("activation_dense", lambda a: chain(a, (4,), a.layers.Dense(3, prelu(a))), "k3 k2 k2z k3h"),
    Case("activation_unbuilt", lambda a: chain(a, (4,), a.layers.Dense(3, prelu(a))), "k3", {}, called=False),
    Case("activation_conv", lambda a: chain(a, (4, 2), a.layers.Conv1D(3, 2, activation=prelu(a)))),
    Case("activation_layer", lambda a: chain(a, (4,), a.layers.Dense(3), a.layers.Activation(prelu(a)))),
    Case("activation_per_step", per_step(lambda a, n: n.Dense(3, prelu(a)))),
    Case("activation_recurrent", lambda a: chain(a, (3, 2), a.layers.SimpleRNN(3, prelu(a)))),
    Case("activation_gates", lambda a: chain(a, (3, 2), a.layers.GRU(3, prelu(a), prelu(a))), scale=0.3),
    Case("activation_lstm", lambda a: chain(a, (3, 2), a.layers.Bidirectional(a.layers.LSTM(3, prelu(a))))),
    Case("activation_cell", lambda a: chain(a, (3, 2), a.layers.RNN(a.layers.SimpleRNNCell(3, prelu(a))))),
    Case("activation_shared", shared_activation),
    Case("activation_depthwise", lambda a: chain(a, (3, 3, 2), a.layers.SeparableConv2D(2, 2, activation=prelu(a)))),
    Case("activation_einsum", lambda a: chain(a, (4,), a.layers.EinsumDense("ab,bc->ac", 3, prelu(a)))),
    Case("activation_penalty", one((4,), lambda n: n.Dense(3, n.ReLU(activity_regularizer="l2")))),
    Case("activation_batch_norm", one((4,), lambda n: n.Dense(3, n.BatchNormalization(momentum=0.5))), "k3"),
    Case("activation_leaky_gru", one((3, 2), lambda n: n.Bidirectional(n.GRU(3, n.LeakyReLU(0.1))))),
    Case("activation_norm", one((4,), lambda n: n.Dense(3, n.LayerNormalization())), "k3"),
    Case("activation_model", lambda a: chain(a, (4,), a.layers.Dense(4, chain(a, (4,), a.layers.Dense(4)))), "k3"),
    Case("call_list_by_names", called_with(lambda z, y: [z, y], lambda m, a, b: m({"z": a, "y": b}))),
    Case("call_dict_by_keys", called_with(lambda z, y: {"b": z, "a": y}, lambda m, a, b: m({"b": a, "a": b}))),
    Case("call_by_keyword", called_with(lambda z, y: [z, y], lambda m, a, b: m(inputs=[a, b]))),
    Case("call_nested", called_with(lambda z, y: {"b": [z], "a": [y]}, lambda m, a, b: m({"b": [a], "a": [b]})), "k3"),
    Case(
        "ends_keys",
        heads(lambda z, y, _: {"m": y, "k": z}, lambda r, q, p: {"c": r, "a": q, "b": p}),
        options=BY_KEY,
        unusable="k2",
    ),
    Case("ends_crossed_keys", heads(lambda z, y, _: {"y": z, "z": y}), options={"loss": {"y": "mse", "z": "mae"}}),
    Case(
        "ends_nested",
        heads(lambda z, y, a: {"m": [z, y], "k": a}, lambda r, q, p: {"c": [r, q], "a": p}),
        options=NESTED,
        unusable="k2",
    ),
    Case(
        "ends_lists",
        heads(lambda z, y, a: [[z, y], a], lambda r, q, p: [r, [q, p]]),
        options={"loss": ["mse", "mae", "huber"]},
    ),
    Case(
        "ends_weights_by_name",
        heads(lambda z, y, _: [z, y]),
        options={"loss": ["mse", "mae"], "loss_weights": {"z": 3.0, "y": 0.1}},
    ),
    Case(
        "ends_losses_by_name",
        heads(lambda z, y, _: [z, y]),
        options={"loss": {"z": "mse", "y": "mae"}, "loss_weights": [3.0, 0.1]},
    ),
    Case(
        "ends_one_loss",
        heads(lambda z, y, _: {"m": y, "k": z}),
        options={"loss": {"m": "mse"}, "loss_weights": {"m": 0.5}},
    ),
    Case(
        "ends_single_key",
        heads(lambda z, *_: {"m": z}),
        options={"loss": {"m": "mse"}, "metrics": {"m": ["mae"]}},
        unusable="k2",
    ),
    Case("metrics_of_losses", classifier, options={"loss": "categorical_crossentropy", "metrics": LOSS_METRICS}),
    Case("metrics_log_cosh", classifier, "k2", {"loss": "mse", "metrics": ["logcosh", "binary_crossentropy"]}),
    Case("metrics_sparse", classifier, options={"loss": SPARSE, "metrics": ["accuracy", SPARSE]}),
    Case("metrics_ce", classifier, "k2z", {"loss": SPARSE, "metrics": ["ce"]}),
    Case("loss_by_shape", classifier, "k3", {"loss": "crossentropy"}),
    Case("loss_by_shape_binary", one((3,), lambda n: n.Dense(1, "sigmoid")), "k3", {"loss": "crossentropy"}),
    Case("loss_saturated", one((3,), lambda n: n.Dense(3)), options={"loss": "binary_crossentropy"}, scale=30),
    Case("loss_short_vectors", one((3,), lambda n: n.Identity()), "k3 k2", {"loss": "cosine_similarity"}, 2e-7),
    Case("short_unit_norm", one((3,), lambda n: n.UnitNormalization()), options={}, scale=2e-7),
    Case("short_unit_norm_per_step", per_step(lambda _, n: n.UnitNormalization()), options={}, scale=2e-7),
    Case("short_dot", cosines, options={}, scale=2e-7),
    Case("norm_middle_axis", one((2, 1, 2, 2), lambda n: n.BatchNormalization(3, 0.5)), "k2"),
    Case("norm_synchronized", one((1, 1, 2), lambda n: n.BatchNormalization(momentum=0.5, synchronized=True)), "k2"),
    Case("names_with_slashes", slashes, "k2"),
]


def write(case: Case, prefix: str, folder: Path) -> None:
    api, ending = FORMATS[prefix]
    file = folder / f"model.{ending}"
    rng = np.random.default_rng(zlib.crc32(case.name.encode()))
    api.backend.clear_session()
    model = case.build(api)
    shapes = [(BATCH, *[size or 3 for size in each.shape[1:]]) for each in tf.nest.flatten(model.input)]
    inputs = [(rng.normal(size=shape) * case.scale).astype(np.float32) for shape in shapes]
    x = tf.nest.pack_sequence_as(model.input, inputs)
    if case.called:
        model(x)
    randomize(model, rng)
    y, data = None, numbered("input", inputs)
    if case.options:
        model.compile(api.optimizers.SGD(0.05, 0.5), run_eagerly=True, **case.options)
        outputs = model(x)
        loss = case.options["loss"]
        if loss == "crossentropy":
            loss = "binary" if outputs.shape[-1] == 1 else "categorical"
        y = tf.nest.map_structure(lambda output: make_target(loss, tuple(output.shape), rng), outputs)
        data |= numbered("target", tf.nest.flatten(y))
        if case.options.get("metrics"):
            model.test_on_batch(x, y)  # Keras 2 saves only metrics that it has built.
    model.save(file)

    compiles = file.suffix == ".keras" or api is tf_keras
    loaded = model if prefix in case.unusable.split() else api.models.load_model(file, compile=compiles)
    if not compiles:  # Keras 3 does not read the losses that it writes there.
        loaded.compile(api.optimizers.SGD(0.05, 0.5), **case.options)
    loaded.run_eagerly = True
    data |= numbered("output", tf.nest.flatten(loaded.predict_on_batch(x)))
    if case.options:
        steps = []
        for _ in range(STEPS):
            loaded.reset_metrics()
            steps.append({key: float(value) for key, value in loaded.train_on_batch(x, y, return_dict=True).items()})
        (file.parent / "logs.json").write_text(json.dumps(steps[0]) + "\n")
        data["losses"] = np.array([logs["loss"] for logs in steps])
        data |= numbered("trained_output", tf.nest.flatten(loaded.predict_on_batch(x)))
    for stem, array in data.items():
        np.save(file.parent / f"{stem}.npy", np.ascontiguousarray(array, np.float32))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", default="", metavar="REGEX", help="select cases by the name of their folder")
    args = parser.parse_args()
    failures = 0
    for case in CASES:
        for prefix in case.formats.split():
            folder = args.out / f"{prefix}_{case.name}"
            if not re.search(args.only, folder.name):
                continue
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            try:
                write(case, prefix, folder)
            except Exception as error:  # One broken case must not hide the state of the rest.
                failures += 1
                print(f"FAIL {folder.name}: {' '.join(repr(error).split())[:300]}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
