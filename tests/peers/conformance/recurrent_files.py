"""Files with recurrent weights in each layout, for `file_fixtures.py`."""

from __future__ import annotations

import json
from pathlib import Path
from types import ModuleType
from typing import Any

import h5py
import numpy as np
import tf_keras
from cases import SEQ, Array, Model
from generate import randomize
from tf_keras.src.layers.rnn.cudnn_gru import CuDNNGRU
from tf_keras.src.layers.rnn.cudnn_lstm import CuDNNLSTM

SHAPE = (4, 3)


def kept_state(api: ModuleType) -> Model:
    """Stateful layers, dropout and wrappers, whose variables each format lists in its own way."""
    layers = api.layers
    stack = [
        layers.Bidirectional(layers.LSTM(2, stateful=True, dropout=0.2, **SEQ)),
        layers.GRU(3, stateful=True, recurrent_dropout=0.2, unroll=True, **SEQ),
        layers.RNN([layers.GRUCell(2), layers.LSTMCell(2, dropout=0.1)], **SEQ),
        layers.TimeDistributed(layers.Dense(2)),
    ]
    return api.Sequential([api.Input(SHAPE, batch_size=5), *stack])


def outputs_of(model: Model, rng: np.random.Generator) -> dict[str, Array]:
    x = rng.normal(size=(2, *SHAPE))
    return {"input_0": x, "output_0": model.predict_on_batch(x)}


def write_cudnn(rng: np.random.Generator, folder: Path) -> dict[str, Array]:
    """The layers run only on a GPU, so the outputs are those of plain ones, with weights that Keras converted."""

    def stack(lstm: Any, gru: Any) -> Model:
        both_ways = tf_keras.layers.Bidirectional(gru(2, **SEQ))
        return tf_keras.Sequential([tf_keras.Input(SHAPE), lstm(5, **SEQ), both_ways, lstm(3, go_backwards=True)])

    saved = stack(CuDNNLSTM, CuDNNGRU)
    randomize(saved, rng)
    saved.save(folder / "model.h5")
    plain = stack(tf_keras.layers.LSTM, tf_keras.layers.GRU)
    plain.load_weights(folder / "model.h5")
    return outputs_of(plain, rng)


def write_keras_1_gates(rng: np.random.Generator, folder: Path) -> dict[str, Array]:
    """Laid out as Keras 1.2 wrote it, with three tensors for each gate. Keras 2 reads such weights too."""

    def layer(kind: str, name: str, units: int, **more: Any) -> dict[str, Any]:
        config = {"name": name, "output_dim": units, "activation": "tanh", "inner_init": "orthogonal", **more}
        idle = {"consume_less": "cpu", "dropout_W": 0.1, "dropout_U": 0.0, "U_regularizer": None, "unroll": False}
        return {"class_name": kind, "config": config | idle}

    gated = {"inner_activation": "hard_sigmoid", **SEQ}
    inner = layer("LSTM", "lstm", 2, forget_bias_init="one", **gated)
    layers = [
        layer("GRU", "gru", 5, batch_input_shape=[None, *SHAPE], input_dim=3, **gated),
        {"class_name": "Bidirectional", "config": {"name": "both", "merge_mode": "concat", "layer": inner}},
        layer("SimpleRNN", "simple", 3),
    ]
    sizes = {"gru": (3, 5, 3), "both": (5, 2, 8), "simple": (4, 3, 1)}  # Inputs, units and gates.
    with h5py.File(folder / "model.h5", "w") as file:
        root = file.create_group("model_weights")
        file.attrs["keras_version"] = np.bytes_("1.2.2")
        file.attrs["model_config"] = np.bytes_(json.dumps({"class_name": "Sequential", "config": layers}))
        root.attrs["layer_names"] = np.bytes_(list(sizes))
        for name, (inputs, units, gates) in sizes.items():
            group, shapes = root.create_group(name), [(inputs, units), (units, units), (units,)] * gates
            group.attrs["weight_names"] = np.bytes_([f"{name}_{i}" for i in range(len(shapes))])
            for i, shape in enumerate(shapes):
                group[f"{name}_{i}"] = rng.normal(0, 0.6, shape).astype("float32")

    k, hard = tf_keras.layers, {"recurrent_activation": "hard_sigmoid", **SEQ}
    stack = [k.GRU(5, reset_after=False, **hard), k.Bidirectional(k.LSTM(2, **hard)), k.SimpleRNN(3)]
    model = tf_keras.Sequential([tf_keras.Input(SHAPE), *stack])
    model.load_weights(folder / "model.h5")
    return outputs_of(model, rng)
