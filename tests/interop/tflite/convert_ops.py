#!/usr/bin/env python3
"""Converts single ops and small Keras models in each form of quantization, for compare.py.

Cases that are there already are skipped, and so are those that the converter or the interpreter refuses.
"""

import argparse
import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from interpreter import Interpreter, convert, converter_of, write_case

layers = keras.layers
# Each takes tensors [2, 12, 12, 16]. SUM is left out, since the reference kernel overflows on integers.
OPS: dict[str, Callable[[Any, Any], Any]] = {
    "conv": lambda x, y: layers.Conv2D(24, 3, strides=2, padding="same", activation="relu6")(x),
    "conv_dilated_groups": lambda x, y: layers.Conv2D(24, 3, dilation_rate=2, groups=2)(x),
    "depthwise": lambda x, y: layers.DepthwiseConv2D(5, depth_multiplier=3, padding="same")(x),
    "conv_transpose": lambda x, y: layers.Conv2DTranspose(8, 3, strides=2, padding="same")(x),
    "dense": lambda x, y: layers.Dense(70, activation="relu")(x),
    "matmul": lambda x, y: keras.ops.matmul(x, keras.ops.swapaxes(y, -1, -2)),
    "add": lambda x, y: x + y,
    "subtract": lambda x, y: x - y,
    "multiply": lambda x, y: x * y,
    "maximum": lambda x, y: keras.ops.maximum(x, y),
    "concatenate": lambda x, y: layers.Concatenate()([x, y]),
    "average_pool": lambda x, y: layers.AveragePooling2D(4, 2, "same")(x),
    "max_pool": lambda x, y: layers.MaxPooling2D(3, 2, "same")(x),
    "mean": lambda x, y: layers.GlobalAveragePooling2D()(x),
    "mean_of_channels": lambda x, y: keras.ops.mean(x, -1),
    "bilinear": lambda x, y: layers.UpSampling2D(interpolation="bilinear")(x),
    "bilinear_uneven": lambda x, y: layers.Resizing(17, 7)(x),
    "nearest": lambda x, y: layers.Resizing(17, 7, "nearest")(x),
    "layer_norm": lambda x, y: layers.LayerNormalization()(x),
    "prelu": lambda x, y: layers.PReLU(shared_axes=[1, 2])(x),
    "attention": lambda x, y: layers.MultiHeadAttention(4, 16)(x[:, 0], y[:, 0]),
    "gru": lambda x, y: layers.GRU(24, return_sequences=True)(x[:, 0]),
    **{
        name: lambda x, y, name=name: layers.Activation(name)(x)  # type: ignore[misc]
        for name in ("relu", "leaky_relu", "sigmoid", "tanh", "hard_swish", "gelu", "softmax", "log_softmax")
    },
}
BINARY = ("matmul", "add", "subtract", "multiply", "maximum", "concatenate", "attention")
WITH_WEIGHTS = ("conv", "conv_dilated_groups", "depthwise", "conv_transpose", "dense", "attention", "gru")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no case after this time")
    args = parser.parse_args()
    start = time.monotonic()
    for name, op in OPS.items():
        # The converter crashes when it calibrates a loop.
        forms = ["dynamic"] * (name in WITH_WEIGHTS) + ["int8", "int16"] * (name != "gru")
        for form in forms:
            folder = args.out / f"{name}_{form}"
            if folder.exists():
                continue
            if time.monotonic() - start > args.seconds:
                raise SystemExit("some cases are left")
            folder.mkdir(parents=True)
            rng = np.random.default_rng(0)
            inputs = [rng.normal(mean, 1 + mean, (2, 12, 12, 16)).astype(np.float32) for mean in (0.3, 1)]
            inputs = inputs[: 2 if name in BINARY else 1]
            symbols = [keras.Input(batch_shape=x.shape) for x in inputs]
            model = keras.Model(symbols, [op(symbols[0], symbols[-1]), *symbols])
            model.set_weights([rng.normal(0, 0.2, w.shape) for w in model.get_weights()])
            converter = converter_of(
                lambda *x, model=model: model(list(x))[0], [tf.TensorSpec(x.shape) for x in inputs]
            )
            with contextlib.suppress(RuntimeError, ValueError):
                content = convert(converter, form, [inputs])
                write_case(folder, content, inputs, Interpreter(content)(inputs))


if __name__ == "__main__":
    main()
