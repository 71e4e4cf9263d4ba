"""Conformance cases for the ways in which the versions of Keras hand masks on.

python tests/peers/conformance/mask_cases.py --out tests/io/cases
"""

from __future__ import annotations

import sys
from pathlib import Path

sys.dont_write_bytecode = True

import keras
from cases import L2, SEQ, Case, Kit, L, Model
from generate import main


def restored_by_stack(kit: Kit) -> Model:
    """The attention takes the mask off, and the call of the nested model puts it back for the second sum."""
    x = kit.tokens(2, 5)
    middle = L.Add()([x, L.MultiHeadAttention(1, 2)(x, x)])
    ahead = keras.Sequential([L.Dense(2, activation="tanh")])
    return kit.model(L.Add()([middle, ahead(middle)]))


def taken_inside_model(kit: Kit) -> Model:
    """The attention takes the mask off a tensor of the model around it, which it gets through an Identity."""
    inner = keras.Input((5, 2))
    same = L.Identity()(inner)
    x = kit.tokens(2, 5)
    return kit.model(L.Add()([x, keras.Model(inner, L.MultiHeadAttention(1, 2)(same, same))(x)]))


def both_ways_with_state(kit: Kit) -> Model:
    """The layer ignores the mask, and the loss does not."""
    state = kit.input(2)
    return kit.model(L.Bidirectional(L.SimpleRNN(2, **SEQ))(kit.tokens(2, 5), initial_state=[state, state]))


def dropped_by_keras2(kit: Kit) -> Model:
    x = kit.tokens(2, 5)
    pool = L2.GlobalAveragePooling1D()
    branches = [L2.Rescaling(2.0)(x), L2.Identity()(x), L2.Add()([x, L2.Conv1D(2, 2, padding="same")(x)])]
    return kit.model(L2.Concatenate()([*map(pool, branches), L2.SimpleRNN(2)(x, mask=None)]))


def masked_frames(kit: Kit) -> Model:
    frames = L2.Reshape((5, 2, 2))(kit.source(5, 4))
    both_ways = L2.Bidirectional(L2.ConvLSTM1D(1, 2, **SEQ))
    return kit.model(L2.Flatten()(both_ways(frames, mask=kit.ids(5) > 0)))


def masked_images(kit: Kit) -> Model:
    images = L2.Masking()(L2.Reshape((5, 2, 2))(kit.padded(5)))
    return kit.model(L2.Flatten()(L2.BatchNormalization(momentum=0.5)(images)))


def unseeing_queries(kit: Kit) -> Model:
    """Queries that see no key count in the loss, and their scores have a gradient."""
    x, query = kit.tokens(2, 5), kit.source(5, 2)
    heads = L2.MultiHeadAttention(2, 2)(x, x)
    return kit.model(L2.Flatten()(L2.Concatenate()([heads, L2.Attention()([query, x], use_causal_mask=True)])))


CASES = [
    Case("mask_restored_by_nested_call", restored_by_stack),
    Case("mask_taken_inside_nested_model", taken_inside_model),
    Case("mask_bidirectional_with_state", both_ways_with_state),
    Case("k2_mask_dropped", dropped_by_keras2),
    Case("k2_mask_conv_lstm_both_ways", masked_frames, rate=0.5),
    Case("k2_mask_fused_batch_norm", masked_images),
    Case("k2_mask_unseeing_queries", unseeing_queries, rate=0.5),
]

if __name__ == "__main__":
    sys.exit(main(CASES, Path(__file__).parents[2] / "io" / "cases"))
