"""Calls of op layers, as Python source, for `op_layers.py`.

In each, `x` and `y` are inputs of shape (batch, 4, 4), `i` holds int32 ids from -3 to 3 of shape (batch, 4), and `ops`
is `keras.ops` or `tf`. Those in a `TYPED` list are tried with every dtype of `x` and `y`, and the rest with float32.
"""

from __future__ import annotations


def each(template: str, words: str, separator: str = " ") -> list[str]:
    return [template.replace("@", word) for word in words.split(separator)]


def calls(source: str) -> list[str]:
    return [call.strip() for line in source.strip().splitlines() for call in line.split(";")]


OPERATORS = [
    *each("x @ y", "+ - * / < == >="),
    *each("x @ 200", "+ - * / // % < =="),
    *each("3 @ x", "- / * <"),
    *calls("""
        x - 300; x * -1; x * 0.5; x // 0.1; x ** 2; -x; abs(x); x - np.arange(4); x * np.arange(4, dtype='float32')
        x + np.arange(4, dtype='uint8'); x - [1, 2, 3, 4]; (x % 7) - 5; x[:, ::-1, 1]
    """),
]
BOTH = calls("""
    x[..., None, -1]; x[:, -3:9:2]; x[:, 2:2]; x[-1]; x * np.arange(4.0).reshape(4, 1)
    ops.reshape(x, (-1, 2, 8)); ops.transpose(x); ops.transpose(x, (0, 2, 1)); ops.expand_dims(x, -2)
    ops.squeeze(x[:, :1], 1); ops.tile(x, (1, 2, 1)); ops.repeat(x, 2); ops.repeat(x, 2, 1); ops.split(x, 2, -1)
    ops.unstack(x, axis=1); ops.stack([x, y]); ops.stack([x, y], -1); ops.roll(x, -1, 2); ops.roll(x, (1, 2), (1, 2))
    ops.slice(x, (0, 1, 2), (-1, 2, -1)); ops.stop_gradient(x); ops.tensordot(x, np.eye(4, 3, dtype='float32'), 1)
    ops.one_hot(i, 3); ops.one_hot(i, 3, axis=1); ops.one_hot(i, 3, axis=0); ops.one_hot(i, 3, dtype='int32')
    ops.where(i > 0, 1, 0); ops.where(x > 0, 1.5, y); ops.cast(x, 'int32'); ops.cast(x * 99, 'uint8')
    ops.cast(x * 99, 'float16'); ops.cast(x * 99, 'bfloat16')
""")
BOTH_TYPED = [
    *OPERATORS,
    *each("ops.@(x)", "square sign round floor cumsum zeros_like ones_like argmax"),
    *each("ops.cast(x, '@')", "uint8 int32 bool float64"),
    *calls("""
        ops.maximum(x, y); ops.minimum(x, 100) - 101; ops.argmin(x, 1); ops.cumsum(x, 2); ops.matmul(x, y)
        ops.pad(x, ((0, 0), (1, 0), (0, 2))); ops.pad(x, ((0, 0), (1, 0), (0, 2)), constant_values=1)
        ops.where(i[..., None] > 0, x, y); ops.where(i[..., None] > 0, x, 7) - 9; ops.logical_and(x, y)
    """),
]
REDUCTIONS = ["(x)", "(x, 1)", "(x, (1, -1), keepdims=True)", "(x, ())"]

KERAS_3 = [
    *BOTH,
    *each("ops.@(x)", "ceil trunc exp expm1 sin cos tan sinh cosh tanh arctan arcsinh erf reciprocal isnan isfinite"),
    *each("ops.@(ops.sigmoid(x))", "sqrt rsqrt log log1p log2 log10 arcsin arccos arctanh erfinv"),
    *each("ops.@(x)", "relu relu6 selu elu celu gelu silu softplus softsign log_sigmoid leaky_relu hard_sigmoid glu"),
    *each("ops.@(x)", "hard_silu hard_tanh hard_shrink soft_shrink tanh_shrink squareplus sparse_plus sparse_sigmoid"),
    *each("ops.@(x)", "softmax log_softmax sparsemax normalize flip tril triu copy"),
    *each("ops.@(x, None)", "softmax log_softmax normalize"),
    *each("ops.@(x, 1)", "softmax log_softmax sparsemax normalize flip tril triu glu round logsumexp"),
    *each("ops.@(x, y)", "arctan2 logaddexp divide_no_nan"),
    *[f"ops.{name}{how}" for name in ("sum", "mean", "max", "std", "any") for how in REDUCTIONS],
    *each("ops.norm(x, @)", "axis=(1, 2);1, -1;np.inf, 1;3, 2, True;0, 1;1, (1, 2)", ";"),
    *calls("""
        ops.gelu(x, False); ops.elu(x, 0.3); ops.leaky_relu(x, 0.4); ops.threshold(x, 0.5, 2.0); ops.clip(x, 1, -1)
        keras.activations.relu(x, 0.1, 2.0, 0.5); keras.activations.mish(x); ops.normalize(x, -1, 1); ops.flip(x, ())
        ops.take(x, np.array([-1, 0])); ops.take(x, np.array([-1, 0]), 2); ops.take(np.arange(4.0), i, 0)
        ops.take(np.arange(4), i) // 2; ops.take_along_axis(x, i[..., None], 2); ops.take_along_axis(x, i[:, 0])
        ops.concatenate([x, y]); ops.split(x, [1, 3], 2); ops.swapaxes(x, 1, 2); ops.moveaxis(x, 1, -1)
        ops.roll(x, 3); ops.tile(x, 2); ops.expand_dims(x, (1, 3)); ops.max(x, 1, initial=0.0); ops.round(x * 99, -1)
        ops.pad(x, ((0, 0), (1, 2), (0, 2)), 'reflect'); ops.pad(x, ((0, 0), (1, 2), (0, 2)), 'symmetric')
        ops.einsum('bij,bkj->bik', x, y); ops.dot(x, np.eye(4, 3)); ops.argmax(x, keepdims=True); ops.where(x > 0)
        ops.one_hot(i, 3, dtype='bool'); ops.cumsum(x, 1, 'int32'); ops.prod(x, 1, dtype='int32')
        ops.where(x, 3, 2) // 2; ops.convert_to_tensor(x); ops.zeros_like(x, 'int32')
    """),
]
KERAS_3_TYPED = [
    *BOTH_TYPED,
    *each("ops.@(x, 1)", "sum prod mean var max any all"),
    *calls("""
        ops.clip(x, 2, 99) - 9; ops.floor(x) - 200; ops.sum(x, 1) - 700; ops.sum(x, 1) / 3; ops.relu(x)
        ops.concatenate([x, i[:, None]], 1); ops.logical_not(x); ops.logical_xor(x, y); ops.tril(x); ops.sqrt(abs(x))
    """),
]

KERAS_2 = [
    *BOTH,
    *each("tf.math.@(x)", "ceil exp expm1 sin cos tan sinh cosh tanh atan asinh erf reciprocal is_nan is_finite"),
    *each("tf.math.@(tf.sigmoid(x))", "sqrt rsqrt log log1p asin acos atanh erfinv"),
    *each("tf.nn.@(x)", "relu relu6 selu elu gelu silu softplus softsign leaky_relu softmax log_softmax l2_normalize"),
    *each("tf.nn.@(x, 1)", "softmax log_softmax l2_normalize gelu"),
    *each("tf.math.@(x, y)", "atan2 squared_difference divide_no_nan"),
    *[f"tf.math.reduce_{name}{how}" for name in ("sum", "mean", "max", "std", "logsumexp") for how in REDUCTIONS],
    *each("tf.norm(x, @)", "axis=(1, 2);1;1, -1;np.inf, 1;3, 2, True;1, (1, 2)", ";"),
    *each("tf.compat.v1.@", "where(i[:, 0] > 0, x, y);where(x > 0, x, y);argmax(x, dimension=1);transpose(x)", ";"),
    *each("tf.compat.v1.@", "reduce_sum(x, reduction_indices=1, keep_dims=True);nn.softmax(x, dim=1)", ";"),
    *each("tf.raw_ops.@", "Mod(x=x, y=y);Mean(input=i, axis=1);Select(condition=i[:, 0] > 0, x=x, y=y)", ";"),
    *calls("""
        tf.image.transpose(x[..., None]); tf.image.transpose(x); tf.linalg.matrix_transpose(x); tf.where(x > 0)
        tf.linalg.normalize(x, axis=1); tf.where(i[0] > 0, x, y); tf.scalar_mul(2.0, x); tf.nn.silu(x, 1.7)
        tf.nn.leaky_relu(x, 0.4); tf.clip_by_value(x, 1, -1); tf.clip_by_value(x, y, 1); tf.add_n([x, y, x])
        tf.gather(x, [3, 0], axis=2); tf.gather(x, [1, 0]); tf.gather([5, 6, 7, 8], abs(i)); tf.concat([x, y], 0)
        tf.gather(x, abs(i), batch_dims=1); tf.split(x, [1, -1, 1], 2); tf.reverse(x, [1]); tf.reverse(x, [])
        tf.pad(x, ((0, 0), (1, 2), (0, 2)), 'REFLECT'); tf.cumsum(x, 1, True, True); tf.identity(x)
        tf.matmul(x, y, adjoint_a=True); tf.matmul(x, y, False, True); tf.nn.bias_add(x, [1.0, 2.0, 3.0, 4.0])
        tf.one_hot(i, 3, 1, 0); tf.one_hot(i, 3, 2.0, -1.0); tf.one_hot(i, 3, True, False); tf.argmax(x, 1, tf.int32)
        tf.strided_slice(x, [0, 3], [9, 0], [1, -2], begin_mask=1); x / tf.cast(tf.shape(x)[1], tf.float32)
        tf.reshape(x, (tf.shape(y)[0], -1)); tf.reshape(tf.reshape(x, (-1, 4)), (tf.shape(x)[0], -1))
        tf.reshape(x, (tf.shape(tf.reshape(x, (-1, 4)))[0], -1)); tf.reshape(x[1:], (tf.shape(x)[0] - 1, -1))
        tf.reshape(tf.concat([x, y], 0), (tf.shape(x)[0], -1)); keras.backend.batch_flatten(x)
    """),
]
KERAS_2_TYPED = [
    *BOTH_TYPED,
    *each("tf.reduce_@(x, 1)", "sum prod mean max any"),
    *calls("tf.clip_by_value(x, 2, 99) - 9; tf.divide(x, 3); tf.nn.relu(x); tf.math.squared_difference(x, y)"),
]
