"""Writes tests/io/tfjs/graph_*: TensorFlow's graphs in the format of TensorFlow.js, with TensorFlow's outputs."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.json_format import MessageToDict

OUT = Path(__file__).parents[2] / "io" / "tfjs"
RNG = np.random.default_rng(0)
RAW = tf.raw_ops


def weight(*shape: int, least: float = -0.5) -> Any:
    return tf.constant(RNG.uniform(least, 0.5, shape), tf.float32)


def vision(x: Any) -> list[Any]:
    statistics = (weight(4), weight(4), weight(4), weight(4, least=0.1))
    h = tf.nn.bias_add(tf.nn.conv2d(x, weight(3, 2, 2, 4), 1, [[0, 0], [1, 1], [0, 1], [0, 0]]), weight(4))
    h = tf.nn.relu6(tf.compat.v1.nn.fused_batch_norm(h, *statistics, is_training=False)[0])
    batch = tf.shape(x)[0]
    resized = [
        resize(images=h, size=(4, 11), align_corners=corners, half_pixel_centers=half)
        for resize in (RAW.ResizeBilinear, RAW.ResizeNearestNeighbor)
        for corners, half in ((False, False), (True, False), (False, True))
    ]
    return [
        *resized,
        tf.nn.depthwise_conv2d(h, weight(2, 2, 4, 2), [1, 2, 2, 1], "SAME"),
        tf.nn.atrous_conv2d(h, weight(2, 2, 4, 1), 2, "SAME"),
        tf.batch_to_space(tf.cumsum(tf.space_to_batch(h, [2, 3], [[0, 0], [1, 0]]), 1), [2, 3], [[1, 0], [0, 1]]),
        tf.space_to_batch(h, [2, 3], [[0, 0], [1, 0]])[batch : 2 * batch],
        tf.nn.conv2d_transpose(h, weight(3, 4, 1, 4), [batch, 11, 10, 1], 2, "SAME"),
        tf.nn.conv2d_transpose(h, weight(2, 2, 1, 4), [batch, 13, 10, 1], 2, "VALID"),
        tf.nn.avg_pool2d(h, 3, 2, "SAME") - tf.nn.max_pool2d(h, 2, 2, "SAME"),
        tf.nn.max_pool3d(tf.nn.conv3d(h[..., None], weight(2, 2, 2, 1, 2), [1] * 5, "SAME"), 2, 2, "VALID"),
        tf.nn.depth_to_space(h, 2),
        tf.nn.local_response_normalization(h, 1, 0.5, 0.3, 0.7),
        tf.reduce_mean(tf.nn.leaky_relu(tf.transpose(h, (0, 3, 1, 2)), 0.1), (2, 3)),
        tf.pad(tf.pad(x, [[0, 0], [1, 2], [0, 0], [0, 0]], "SYMMETRIC"), [[0, 0]] * 3 + [[1, 0]], constant_values=2),
    ]


def text(x: Any) -> list[Any]:
    ids = tf.cast(tf.abs(x) * 4.9, tf.int32)
    batch, steps = tf.unstack(tf.shape(ids))
    h = tf.gather(weight(5, 6), ids) + tf.gather(weight(9, 6), tf.range(steps))
    query, key, value = tf.split(tf.tensordot(h, weight(6, 6), 1), 3, -1)
    causal = tf.linalg.band_part(tf.ones((steps, steps)), -1, 0) > 0
    scores = tf.where(causal, tf.matmul(query, key, transpose_b=True), tf.fill((batch, 1, 1), -1e9))
    attended = tf.einsum("bij,bjk->bik", tf.nn.softmax(scores), value)
    mean, variance = tf.nn.moments(h, -1, keepdims=True)
    top = tf.math.top_k(h, 2)
    return [
        tf.nn.gelu(attended),
        tf.concat(tf.split(tf.nn.batch_normalization(h, mean, variance, None, None, 1e-3), [1, -1, 2], 2)[::-1], 2),
        tf.one_hot(ids, 5, 2.0, -1.0) + tf.cast(tf.argmax(h, -1), tf.float32)[..., None],
        top.values + tf.gather(h, top.indices, batch_dims=2) + tf.gather(h, ids[:, :4], batch_dims=1)[..., :2],
        tf.gather_nd(weight(5, 5, 2), tf.stack([ids, tf.reverse(ids, [1])], -1)),
        tf.reshape(tf.tile(tf.slice(h, [0, 1, 2], [-1, 2, 3]), [1, 2, 1]), (batch, -1)),
        tf.add_n([tf.clip_by_value(x, -0.2, 0.3), tf.zeros_like(x), tf.nn.log_softmax(x), tf.nn.elu(x)]),
    ]


def audio(x: Any) -> list[Any]:
    spectrum = tf.signal.stft(x, 12, 6, 16)
    return [tf.math.log(tf.matmul(tf.abs(spectrum), weight(9, 3, least=0.1)) + 0.01), tf.math.imag(spectrum)]


def write(function: Callable[[Any], list[Any]], shape: tuple[int, ...]) -> None:
    folder = OUT / f"graph_{function.__name__}"
    folder.mkdir(parents=True, exist_ok=True)
    traced = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec((None, *shape), name="x"))
    graph, weights = traced.graph.as_graph_def(), {}
    for node in graph.node:
        for key in [key for key in node.attr if key.startswith("_")]:
            del node.attr[key]
        if node.op == "Const":
            value = tf.make_ndarray(node.attr["value"].tensor)
            weights[node.name] = value.astype("int32") if value.dtype == np.int64 else value
            del node.attr["value"]
    listed = [{"name": name, "shape": value.shape, "dtype": str(value.dtype)} for name, value in weights.items()]
    model = {
        "format": "graph-model",
        "signature": {"inputs": {"x": {"name": "x:0"}}, "outputs": {y.name: {"name": y.name} for y in traced.outputs}},
        "modelTopology": MessageToDict(graph),
        "weightsManifest": [{"paths": ["weights.bin"], "weights": listed}],
    }
    (folder / "model.json").write_text(json.dumps(model, separators=(",", ":")))
    (folder / "weights.bin").write_bytes(b"".join(value.tobytes() for value in weights.values()))
    x = RNG.uniform(-1, 1, (2, *shape)).astype("float32")
    np.save(folder / "input_0.npy", x)
    for i, y in enumerate(traced(x)):
        np.save(folder / f"output_{i}.npy", y)


if __name__ == "__main__":
    write(vision, (6, 5, 2))
    write(text, (4,))
    write(audio, (36,))
