"""Models with the attention options and calls that the conformance cases leave out, for file_fixtures.py."""

from __future__ import annotations

from types import ModuleType

from cases import Model, Tensor


def padded(api: ModuleType, x: Tensor) -> Tensor:
    """Masks the steps whose first feature is negative."""
    layers = api.layers
    first = layers.Reshape((-1, 1))(
        layers.Cropping2D(((0, 0), (0, x.shape[-1] - 1)))(layers.Reshape((*x.shape[1:], 1))(x))
    )
    return layers.Masking()(layers.Multiply()([x, layers.ReLU()(first)]))


def grouped_queries(api: ModuleType) -> Model:
    layers = api.layers
    query, value = api.Input((6, 4)), api.Input((7, 4))
    x = layers.GroupQueryAttention(3, 4, 2, use_gate=True)(query, value, use_causal_mask=True)
    x = layers.MultiHeadAttention(2, 3, sliding_window=2, use_gate=True)(
        query=x, value=value, key=layers.Dense(2)(value)
    )
    x, scores = layers.GroupQueryAttention(2, 2, 1, sliding_window=3)(x, x, return_attention_scores=True)
    return api.Model([query, value], [x, layers.Flatten()(scores)])


def attention_axes(api: ModuleType) -> Model:
    layers, image, penalty = api.layers, api.Input((3, 4, 2)), api.regularizers.L2(0.01)
    x = layers.MultiHeadAttention(2, 3, kernel_regularizer=penalty, activity_regularizer=penalty)(image, image)
    x = layers.MultiHeadAttention(2, 2, attention_axes=1)(query=x, value=x)
    return api.Model(image, layers.MultiHeadAttention(1, 2, attention_axes=(2,), output_shape=(2, 3))(x, image))


def padded_block(api: ModuleType) -> Model:
    """The usual encoder block over padded sequences."""
    layers, steps = api.layers, api.Input((7, 4))
    x = layers.Dense(4)(padded(api, steps))
    x = layers.LayerNormalization()(layers.Add()([x, layers.MultiHeadAttention(2, 3)(x, x)]))
    return api.Model(steps, layers.GlobalAveragePooling1D()(x))


def padded_scores(api: ModuleType) -> Model:
    """Masked queries where there is dropout or scores are returned."""
    layers, steps = api.layers, api.Input((7, 4))
    inputs = [layers.Dense(4)(padded(api, steps)) for _ in range(3)]
    dropped = layers.MultiHeadAttention(2, 3, dropout=0.5)(inputs[0], inputs[0], use_causal_mask=True)
    scored = layers.MultiHeadAttention(2, 3)(inputs[1], inputs[1], return_attention_scores=True)
    plain = layers.Attention()([inputs[2], inputs[2]], return_attention_scores=True)
    return api.Model(steps, [dropped, *scored, *plain])
