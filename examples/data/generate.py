"""Writes the examples' data beside this file. It needs Keras 3."""

from pathlib import Path

import keras
import numpy as np

HERE = Path(__file__).parent


def write_pendulum(rng: np.random.Generator) -> None:
    """The period of a pendulum, from its series in the amplitude, with 1% of noise."""
    length, degrees, gravity = rng.uniform(0.2, 3, 400), rng.uniform(5, 90, 400), rng.uniform(3.7, 11, 400)
    angle = np.radians(degrees)
    period = 2 * np.pi * np.sqrt(length / gravity) * (1 + angle**2 / 16 + 11 * angle**4 / 3072)
    rows = np.stack([length, degrees, gravity, period * rng.normal(1, 0.01, 400)], 1)
    np.savetxt(HERE / "pendulum.csv", rows, "%.3f", ",", header="length,amplitude,gravity,period", comments="")


def write_stripes(rng: np.random.Generator) -> None:
    """A network that tells stripes of four directions apart."""
    labels = rng.integers(4, size=2048)
    angle = labels.reshape(-1, 1, 1, 1) * np.pi / 4
    rows, columns = np.arange(12).reshape(12, 1, 1), np.arange(12).reshape(12, 1)
    wave = np.sin(1.5 * (rows * np.cos(angle) + columns * np.sin(angle)) + rng.uniform(0, 2 * np.pi, angle.shape))
    images = keras.Input((12, 12, 1))
    x = keras.layers.Conv2D(8, 3, activation="relu")(images)
    x = keras.layers.Conv2D(16, 3, activation="relu")(x)
    x = keras.layers.GlobalAveragePooling2D(name="features")(x)
    classes = keras.layers.Dense(4, activation="softmax")(x)
    model = keras.Model(images, classes)
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(wave + rng.normal(0, 0.5, wave.shape), labels, epochs=5, verbose=2)
    keras.Model(images, classes, name="stripes").save(HERE / "stripes.keras")


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    write_pendulum(np.random.default_rng(0))
    write_stripes(np.random.default_rng(0))
