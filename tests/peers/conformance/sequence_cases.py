"""Conformance cases for the recurrent layers and masks that `cases.py` leaves out. Takes the flags of `generate.py`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from cases import FIRST, SAME, SEQ, STATE, VOCABULARY, Case, Kit, Layer, Model, Tensor, pipe, probe
from generate import main
from keras import layers as L


def any_cell(k: Kit) -> Model:
    """Activations that only the scan has, with a mask, in both directions."""
    layers, x = k.api.layers, k.tokens(3, steps=5)
    both_ways = layers.Bidirectional(layers.GRU(2, "elu", reset_after=False, **SEQ))
    backwards = layers.LSTM(3, "selu", go_backwards=True, **SEQ)
    return k.model([both_ways(x), backwards(x), layers.RNN(layers.GRUCell(3, "softplus"))(x)])


def stacked_cells(k: Kit) -> Model:
    layers = k.api.layers
    cells = [layers.LSTMCell(3), layers.GRUCell(2), layers.SimpleRNNCell(3, "elu")]
    return k.model(layers.RNN(cells, **SEQ)(k.tokens(3, steps=5)))


def stacked_state(k: Kit) -> Model:
    layers = k.api.layers
    state = [[k.source(3), k.source(3)], k.source(2)]
    return k.model(layers.RNN([layers.LSTMCell(3), layers.GRUCell(2)])(k.source(4, 3), initial_state=state))


def conv_lstm(k: Kit) -> Model:
    layers, x = k.api.layers, k.source(3, 5, 4, 2)
    strided = layers.ConvLSTM2D(2, (3, 2), 2, go_backwards=True, **SAME, **SEQ)
    return k.model([strided(x), *layers.ConvLSTM2D(2, 2, dilation_rate=(2, 1), **STATE)(x)])


def unlike_directions(k: Kit) -> Model:
    layers, penalty = k.api.layers, k.api.regularizers.L2(0.05)
    forward = layers.LSTM(3, recurrent_regularizer=penalty, **SEQ)
    backward = layers.LSTM(3, "softsign", go_backwards=True, **SEQ)
    last = layers.Bidirectional(layers.SimpleRNN(2, kernel_constraint=k.api.constraints.MaxNorm(0.7)))
    return k.model(pipe(k.tokens(3, steps=5), layers.Bidirectional(forward, backward_layer=backward), last))


def given_mask(k: Kit) -> Model:
    layers, x, mask = k.api.layers, k.source(5, 3), k.feed(k.mask(5), "bool")
    scores = layers.Flatten()(layers.Softmax()(k.source(5), mask=mask))
    return k.model([layers.GRU(3)(x, mask=mask), layers.GlobalAveragePooling1D()(x, mask=mask), scores])


def masked_batch_norm(k: Kit) -> Model:
    layers = k.api.layers
    return k.model(pipe(k.tokens(3, steps=5), layers.BatchNormalization(momentum=0.6), layers.LSTM(2, **SEQ)))


def other_merges(k: Kit) -> Model:
    layers, mask = k.api.layers, np.roll(k.mask(5), 1, axis=1)
    ids = k.feed(k.rng.integers(1, VOCABULARY, mask.shape) * mask, "int32")
    pair: list[Tensor] = [layers.Embedding(VOCABULARY, 3, mask_zero=True)(ids), k.tokens(3, steps=5)]
    merges: list[Layer] = [layers.Maximum(), layers.Minimum(), layers.Average(), layers.Concatenate(axis=1)]
    merged = [merge(pair) for merge in merges]
    if layers is L:  # Keras 2 fails to join a mask with none along the steps.
        merged.append(layers.Concatenate(axis=1)([pair[0], k.source(2, 3)]))
    return k.model([layers.SimpleRNN(2, **SEQ)(x) for x in merged])


def words_of_letters(k: Kit) -> Model:
    layers = k.api.layers
    ids = k.feed(k.rng.integers(1, VOCABULARY, (k.batch, 2, 5)) * k.mask(5)[:, None], "int32")
    letters = layers.TimeDistributed(layers.Embedding(VOCABULARY, 3, mask_zero=True))
    return k.model(pipe(ids, letters, layers.TimeDistributed(layers.GRU(3)), layers.LSTM(2)))


def in_both_versions(name: str, build: Callable[[Kit], Model], rate: float = 0.2) -> list[Case]:
    return [Case(name, build, rate=rate), Case(f"k2_{name}", build, rate=rate)]


CASES = [
    *in_both_versions("rnn_any_cell", any_cell),
    *in_both_versions("rnn_stacked_cells", stacked_cells),
    *in_both_versions("rnn_stacked_state", stacked_state),
    *in_both_versions("conv_lstm2d", conv_lstm),
    *in_both_versions("bidirectional_unlike", unlike_directions),
    *in_both_versions("mask_given", given_mask),
    *in_both_versions("mask_batch_norm", masked_batch_norm, 0.5),
    *in_both_versions("mask_other_merges", other_merges, 0.05),
    *in_both_versions("mask_time_distributed", words_of_letters, 0.5),
    probe("conv_lstm1d_channels_first", [3, 2, 5], lambda: L.ConvLSTM1D(3, 2, **FIRST, **SEQ), train=False),
    probe("conv_lstm3d", [2, 3, 2, 2, 2], lambda: L.ConvLSTM3D(2, 2, **SAME), rate=0.5),
]

if __name__ == "__main__":
    sys.exit(main(CASES, Path(__file__).parents[2] / "io" / "cases"))
