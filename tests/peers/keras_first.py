"""Usage: keras_first.py MODEL.keras INPUT.npy. Predicts once, in the quickest way, and prints a line."""

import sys

import keras
import numpy as np

model, x = keras.saving.load_model(sys.argv[1], compile=False), np.load(sys.argv[2])
# TensorFlow is quickest without tracing. JAX would compile each op by itself, so it gets the model whole.
y = model.predict_on_batch(x) if keras.backend.backend() == "jax" else model(x)
print(np.asarray(y).argmax(), flush=True)
