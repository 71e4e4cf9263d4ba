"""Writes tests/io/onnx_files/tf_*, with ONNX Runtime's outputs: graphs in the manner of tf2onnx, but not made by it.

They have its shape arithmetic in int32 and float, its loops that count in carried values, and its layer normalization
by way of BatchNormalization.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

# The batch size and the length of x, and zeros [batch, 3].
SIZES = """
    shape = Shape(x)
    shape32 = Cast<to=6>(shape)
    shape_real = Cast<to=1>(shape32)
    batch_real = Slice(shape_real, zero, one, zero)
    batch32 = Cast<to=6>(batch_real)
    steps32 = Slice(shape32, one, two, zero)
    state_shape32 = Concat<axis=0>(batch32, units)
    state_shape = Cast<to=7>(state_shape32)
    zeros = Expand(nothing, state_shape)
"""
NUMBERS = "int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int32[1] units = {3}, float nothing = {0}"

LSTM = f"""(float[unk__1, unk__2, 4] x) => (float[unk__3, 3] y) <{NUMBERS}> {{ {SIZES}
    first = Unsqueeze(zeros, zero)
    batch = Cast<to=7>(batch32)
    lengths = Tile(steps32, batch)
    by_time = Transpose<perm=[1, 0, 2]>(x)
    all, h, c = LSTM<hidden_size=3, direction="forward", activations=["Sigmoid", "Tanh", "Tanh"]>(
        by_time, W, R, B, lengths, first, first)
    states = Squeeze(all, one)
    last = Constant<value=int64[1] {{-1}}>()
    end = Constant<value=int64[1] {{9223372036854775807}}>()
    final = Slice(states, last, end, zero)
    y = Squeeze(final, zero)
}}"""

# The first loop stacks its states, and the second keeps only the last.
LOOP = f"""(float[unk__1, unk__2, 4] x) => (float[unk__3, 3] y)
<{NUMBERS}, int32 start = {{0}}, int32 step = {{1}}, int64 endless = {{9223372036854775807}}> {{ {SIZES}
    steps = Squeeze(steps32, zero)
    most = Cast<to=7>(steps)
    enters = Less(start, steps)
    by_time = Transpose<perm=[1, 0, 2]>(x)
    counted, ended, last, states = Loop(most, enters, start, start, zeros) <body = stacking (
        int64 i, bool going, int32 counter, int32 time, float[unk__4, 3] h
    ) => (bool goes_on, int32 next_counter, int32 next_time, float[unk__5, 3] next_h, float[unk__6, 3] entry) {{
        index = Unsqueeze(time, zero)
        row = Gather(by_time, index)
        now = Squeeze(row, zero)
        from_input = MatMul(now, kernel)
        total = Gemm(h, recurrent_kernel, from_input)
        next_h = Tanh(total)
        entry = Identity(next_h)
        next_counter = Add(counter, step)
        next_time = Add(time, step)
        within_count = Less(next_counter, steps)
        within_time = Less(next_time, steps)
        goes_on = And(within_count, within_time)
    }}>
    summed, y = Loop(endless, enters, start, zeros) <body = summing (
        int64 j, bool running, int32 t, float[unk__7, 3] g
    ) => (bool runs_on, int32 next_t, float[unk__8, 3] next_g) {{
        state = Gather(states, t)
        mixed = Gemm(g, recurrent_kernel, state)
        next_g = Sigmoid(mixed)
        next_t = Add(t, step)
        runs_on = Less(next_t, steps)
    }}>
}}"""

ATTENTION = f"""(float[unk__1, unk__2, 4] x) => (float[unk__3, 4] y)
<{NUMBERS}, float unit = {{1}}, float scale = {{0.5}}, int64[4] rows_shape = {{1, -1, 4, 1}},
 float width = {{4}}, int64[1] flat = {{-1}}> {{
    heads = Einsum<equation="abc,cde->abde">(x, split)
    query = Mul(heads, scale)
    scores = Einsum<equation="aecd,abcd->acbe">(heads, query)
    weights = Softmax<axis=-1>(scores)
    mixed = Einsum<equation="acbe,aecd->abcd">(weights, heads)
    joined = Einsum<equation="abcd,cde->abe">(mixed, join)
    total = Add(x, joined)
    shape = Shape(total)
    rows = Reshape(total, rows_shape)
    kept_mean = ReduceMean<axes=[0, 2, 3]>(rows)
    mean = Reshape(kept_mean, flat)
    centred = Sub(rows, kept_mean)
    squares = ReduceSumSquare<axes=[0, 2, 3], keepdims=0>(centred)
    variance = Div(squares, width)
    count = Shape(mean)
    ones = Expand(unit, count)
    zeros = Expand(nothing, count)
    normal = BatchNormalization<epsilon=0.001>(rows, ones, zeros, mean, variance)
    restored = Reshape(normal, shape)
    scaled = Mul(restored, gamma)
    by_channel = Transpose<perm=[0, 2, 1]>(scaled)
    pooled = GlobalAveragePool(by_channel)
    y = Squeeze(pooled, two)
}}"""

GRAPHS: dict[str, tuple[str, dict[str, tuple[int, ...]]]] = {
    "tf_lstm": (LSTM, {"W": (1, 12, 4), "R": (1, 12, 3), "B": (1, 24)}),
    "tf_loop": (LOOP, {"kernel": (4, 3), "recurrent_kernel": (3, 3)}),
    "tf_attention": (ATTENTION, {"split": (4, 2, 3), "join": (2, 3, 4), "gamma": (4,)}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    root = parser.parse_args().folder
    rng = np.random.default_rng(0)
    for name, (text, weights) in GRAPHS.items():
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 15, "ai.onnx.ml": 2]> {name} {text}')
        for weight, shape in weights.items():
            model.graph.initializer.append(numpy_helper.from_array(rng.normal(0, 0.5, shape).astype("f4"), weight))
        folder = root / name
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(model, folder / "model.onnx")
        x = rng.normal(size=(3, 5, 4)).astype("f4")
        np.save(folder / "input_0.npy", x)
        np.save(folder / "output_0.npy", onnxruntime.InferenceSession(folder / "model.onnx").run(None, {"x": x})[0])


if __name__ == "__main__":
    main()
