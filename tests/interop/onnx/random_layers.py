"""Does what random_nodes.py does for attention, signals, warps and the fused ops of the domain com.microsoft."""

import sys
from typing import Any

import numpy as np
from random_nodes import Case, main

MICROSOFT = "com.microsoft."


def angle_tables(g: Case, *shape: int) -> tuple[Any, Any]:
    angles = g.array(shape)
    return np.cos(angles), np.sin(angles)


def attention(g: Case) -> None:
    g.opset = g.pick(23, 24)
    batch, groups, queries, steps, width, value_width = g.whole(1, 4, 6)
    heads, past, flat = groups * g.whole(1, 3), g.pick(0, 0, 1, 3), g.pick(False, True)

    def operand(count: int, length: int, size: int) -> str:
        return g.data([batch, length, count * size] if flat else [batch, count, length, size])

    inputs = [operand(heads, queries, width), operand(groups, steps, width), operand(groups, steps, value_width)]
    shape = g.pick([], [batch, 1], [batch, heads if groups == heads else 1]) + [queries, past + steps]
    seen = g.array(shape, "bool") | (np.arange(past + steps) == 0)
    inputs.append(g.pick(lambda: "", lambda: g.fed(seen), lambda: g.data(shape))())
    if past:
        inputs += [g.data([batch, groups, past, width]), g.data([batch, groups, past, value_width])]
    counts = {"q_num_heads": heads, "kv_num_heads": groups} if flat else {}
    causal = g.pick(0, 1) if queries > 1 or steps == 1 else 0  # ONNX Runtime hides nothing from a single query.
    options = {"is_causal": causal, "scale": g.pick(None, 0.3), "softcap": g.pick(None, None, 1.5)}
    results = g.pick(3, 4) if past else 1
    g("Attention", *inputs, results=results, qk_matmul_output_mode=3 if results == 4 else None, **counts, **options)


def rotary(g: Case) -> None:
    g.opset = 23
    batch, heads, steps, pairs = g.whole(1, 4, 4)
    width, flat = 2 * (pairs + g.pick(0, 0, 1)), g.pick(False, True)
    x = g.data([batch, steps, heads * width] if flat else [batch, heads, steps, width])
    partial = 2 * pairs if 2 * pairs < width else None
    options = {"interleaved": g.pick(0, 1), "rotary_embedding_dim": partial, "num_heads": heads}
    positions = g.fed(g.random.integers(0, 9, [batch, steps]))
    if g.pick(False, True):
        g(MICROSOFT + "RotaryEmbedding", x, g.pick(positions, [g.whole(0, 4)]), *angle_tables(g, 9, pairs), **options)
    elif g.pick(False, True):
        g("RotaryEmbedding", x, *angle_tables(g, 9, pairs), positions, **options)
    else:
        g("RotaryEmbedding", x, *angle_tables(g, batch, steps, pairs), **options)


def fourier(g: Case) -> None:
    parts = g.pick(1, 2)
    onesided = g.pick(0, 1) if parts == 1 else 0
    if g.pick(False, True):
        length = g.whole(2, 20)
        window = g.pick("", g.array([length]))
        if parts == 2:  # ONNX Runtime reads the wrong samples of a complex signal, unless there is just one frame.
            g("STFT", g.data([1, length, 2]), 1, "", length, onesided=0)
        else:
            g("STFT", g.data([2, g.whole(20, 40), 1]), g.whole(1, 7), window, length, onesided=onesided)
        return
    shape = [g.whole(1, 3), *g.whole(2, 19, g.whole(1, 2)), parts]
    axis = g.whole(1, len(shape) - 2)
    length = g.pick("", g.whole(2, 20))
    options = {"onesided": onesided, "inverse": 0 if onesided else g.pick(0, 1)}
    g.opset = g.pick(17, 20)
    if g.opset == 17:
        g("DFT", g.data(shape), length, axis=axis, **options)
    else:
        g("DFT", g.data(shape), length, g.pick(axis, axis - len(shape)), **options)


def filters(g: Case) -> None:
    if g.pick(False, True):
        window = g(g.word("Hann Hamming Blackman") + "Window", g.whole(2, 30), periodic=g.pick(None, 0, 1))
    else:
        rate = g.pick(8000, 16000, 22050)
        edges = float(g.whole(0, 300)), float(g.whole(1000, rate // 2))
        window = g("MelWeightMatrix", g.whole(1, 40), g.pick(16, 63, 400, 512), rate, *edges)
    g("Mul", window, g.data([1]))


def grids(g: Case) -> None:
    axes, batch, corners = g.pick(2, 2, 3), g.whole(1, 3), g.pick(0, 1)
    if g.pick(False, False, True):
        g("AffineGrid", g.data([batch, axes, axes + 1]), [batch, 2, *g.whole(2, 5, axes)], align_corners=corners)
        return
    images = g.data([batch, g.whole(1, 6), *g.whole(2, 6, axes)])
    grid = g.fed(2 * g.array([batch, *g.whole(1, 4, axes), axes]))
    mode, edge = g.word("linear nearest cubic"), g.word("zeros border reflection")
    g("GridSample", images, grid, mode=mode, padding_mode=edge, align_corners=corners)


def regions(g: Case) -> None:
    g.opset = g.pick(10, 16)
    images, count = g.data([2, g.whole(1, 6), *g.whole(1, 9, 2)]), g.whole(1, 4)
    starts = g.random.uniform(-3, 8, [count, 2])
    boxes = np.hstack([starts, starts + g.random.uniform(0, 9, [count, 2])]).astype(np.float32)
    options = {
        "mode": g.word("avg max"),
        "output_height": g.whole(1, 3),
        "output_width": g.whole(1, 3),
        "sampling_ratio": g.whole(0, 3),
        "spatial_scale": g.pick(None, 0.5),
        "coordinate_transformation_mode": g.pick(None, "output_half_pixel") if g.opset == 16 else None,
    }
    g("RoiAlign", images, g.fed(boxes), g.fed(g.random.integers(0, 2, count)), **options)


def columns(g: Case) -> None:
    axes = 2  # With one or three, ONNX Runtime departs from ONNX's reference.
    size, block, strides, dilations = (np.array(g.whole(*each, axes)) for each in ((5, 8), (1, 3), (1, 3), (1, 2)))
    pads = np.array(g.whole(0, 2, 2 * axes))
    positions = (size + pads[:axes] + pads[axes:] - (block - 1) * dilations - 1) // strides + 1
    x = g.data([2, g.whole(1, 3) * block.prod(), positions.prod()])
    g("Col2Im", x, size, block, strides=strides.tolist(), dilations=dilations.tolist(), pads=pads.tolist())


def distinct(g: Case) -> None:
    shape = g.shape()
    x = g.fed(g.random.integers(-1, 2, shape).astype(g.word("float32 int64")))
    g("Unique", x, results=4, sorted=g.pick(None, 0), axis=g.pick(None, g.whole(-len(shape), len(shape) - 1)))


def draws(g: Case) -> None:
    options = {"seed": float(g.whole(0, 99)), "sample_size": g.whole(1, 9), "dtype": g.pick(None, 7)}
    g("Multinomial", g.data([g.whole(1, 3), g.whole(1, 20)]), **options)


def bits(g: Case) -> None:
    dtype, shape = g.word("uint8 int32 int64"), g.shape()
    if g.pick(False, False, True):
        g("BitShift", g.data(shape, "uint8"), g.array(shape[1:], "uint8") % 8, direction=g.word("LEFT RIGHT"))
    elif g.pick(False, False, True):
        g("BitwiseNot", g.data(shape, dtype))
    else:
        g("Bitwise" + g.word("And Or Xor"), g.data(shape, dtype), g.data(shape[1:], dtype))


def padding_mask(g: Case, batch: int, queries: int, keys: int, keeps_first: bool) -> str:
    ends, first = g.random.integers(keeps_first, keys + 1, batch), keeps_first & (np.arange(keys) == 0)
    masks = [g.array([batch, keys], "bool") | first, g.array([batch, queries, keys], "bool") | first, ends]
    masks.append(np.hstack([ends, ends // 2 * (not keeps_first)]))
    return g.fed(g.pick(*masks).astype(np.int32)) if g.pick(False, True, True) else ""


def padded_attention(g: Case) -> None:
    batch, heads, queries, width = g.whole(1, 4, 4)
    past, projects = g.pick(0, 0, 2), g.pick(False, True)
    value_width = width if past else g.whole(1, 4)
    causal = g.pick(0, 1)
    steps = queries if projects or causal else g.whole(1, 4)
    sizes = [heads * width, heads * width, heads * value_width]
    # At the usual -10000, ONNX Runtime keeps only three decimals of the scores of a query whose keys are all masked.
    lowering = g.pick(None, None, -3.0, -1e12)
    mask = padding_mask(g, batch, queries, past + steps, keeps_first=lowering is None)
    shape = [g.pick(1, batch), g.pick(1, heads), queries, past + steps]
    scores = g.data(shape) if g.pick(False, False, True) else ""
    options = {"num_heads": heads, "unidirectional": causal, "scale": g.pick(None, 0.4), "mask_filter_value": lowering}
    if projects:
        cache = g.data([2, batch, heads, past, width]) if past else ""
        inputs = [g.data([batch, queries, 5]), g.array([5, sum(sizes)]) / 3, g.array([sum(sizes)]), mask, cache, scores]
        options["qkv_hidden_sizes"] = None if width == value_width else sizes
        g(MICROSOFT + "Attention", *inputs, results=2 if width == value_width else 1, **options)
        return
    cached = not past and g.pick(False, False, True)
    pair = [
        g.data([batch, heads, steps, size] if cached else [batch, steps, heads * size]) for size in (width, value_width)
    ]
    cache = [g.data([batch, heads, past, width]) for _ in range(2 if past else 0)]
    inputs = [g.data([batch, queries, sizes[0]]), *pair, g.pick("", g.array([sum(sizes)])), mask, scores, *cache]
    g(MICROSOFT + "MultiHeadAttention", *inputs, results=3 if past else 1, **options)


def grouped_attention(g: Case) -> None:
    groups, width = g.whole(1, 2), g.pick(16, 32)
    heads, phase = groups * g.whole(1, 3), g.word("prompt token more")
    batch = 1 if phase == "more" else g.whole(1, 3)
    steps = 1 if phase == "token" else g.whole(2, 5)
    kept = np.array([0] * batch if phase == "prompt" else g.whole(1, 5, batch))
    room, total = int(kept.max()) + g.pick(0, 0, 7), int(kept.max()) + steps
    if g.pick(False, True):
        inputs = [g.data([batch, steps, count * width]) for count in (heads, groups, groups)]
    else:
        inputs = [g.data([batch, steps, (heads + 2 * groups) * width]), "", ""]
    inputs += [g.data([batch, groups, room, width]) if room else "" for _ in range(2)]
    inputs += [g.fed((kept + steps - 1).astype(np.int32)), np.int32(total)]
    rotates = g.pick(0, 1)
    inputs += angle_tables(g, 16, g.pick(8, width // 2)) if rotates else ["", ""]
    inputs.append(g.fed(g.random.integers(0, 11, [batch, steps])) if rotates and g.pick(False, False, True) else "")
    inputs.append(g.data([g.pick(1, batch), g.pick(1, heads), steps, total]) if g.pick(False, False, True) else "")
    inputs.append(g.pick("", "", g.array([heads])))
    options = {
        "do_rotary": rotates,
        "rotary_interleaved": g.pick(0, 1),
        "local_window_size": g.pick(None, None, 1, 3),
        "scale": g.pick(None, 0.1),
        "softcap": g.pick(None, None, 1.5),
        "smooth_softmax": g.pick(None, None, None, 1),
    }
    g(MICROSOFT + "GroupQueryAttention", *inputs, results=3, num_heads=heads, kv_num_heads=groups, **options)


def fused_normalization(g: Case) -> None:
    shape = g.whole(2, 5, 3)
    epsilon, kind = g.pick(None, 0.1), g.whole(0, 3)

    def weight(optional: bool = False) -> Any:
        return "" if optional and g.pick(False, True) else g.array(shape[2:])

    if kind == 0:
        axis = g.pick(-1, 1)
        g("SimplifiedLayerNormalization", g.data(shape), g.array(shape[axis:]), axis=axis, epsilon=epsilon)
    elif kind == 3:
        ids, segments, mask, positions = (g.random.integers(0, n, shape[:2], np.int32) for n in (7, 2, 2, 6))
        words, places, kinds = (g.array([rows, shape[2]]) for rows in (7, 6, 2))
        inputs = [g.fed(ids), segments, words, places, kinds, weight(), weight()]
        if g.pick(False, True):
            inputs[1] = inputs[4] = ""
        inputs += [g.pick("", -np.sort(-mask)), g.pick("", positions, positions[:1])]
        g(MICROSOFT + "EmbedLayerNormalization", *inputs, results=g.pick(2, 3), epsilon=epsilon)
    else:
        op = "SkipLayerNormalization" if kind == 1 else "SkipSimplifiedLayerNormalization"
        skip = g.data(g.pick(shape, shape[1:], [1, *shape[1:]]))
        weights = [weight(), weight(True), weight(True)][: 4 - kind]
        g(MICROSOFT + op, g.data(shape), skip, *weights, results=4, epsilon=epsilon)
        g.nodes[-1].output[1] = g.nodes[-1].output[2] = ""  # ONNX Runtime does not write these two on a CPU.
        del g.outputs[1:3]


def fused_layer(g: Case) -> None:
    kind, shape = g.whole(0, 2), g.shape()
    if kind == 0:
        op = g.word("Gelu FastGelu BiasGelu QuickGelu")
        bias = [g.array(shape[-1:])] if op == "BiasGelu" or (op == "FastGelu" and g.pick(False, True)) else []
        g(MICROSOFT + op, g.data(shape), *bias, alpha=g.pick(None, 1.0, 0.5) if op == "QuickGelu" else None)
    elif kind == 1:
        leading, (rows, inner, outer) = g.whole(1, 3, g.whole(0, 2)), g.whole(1, 4, 3)
        options: dict[str, Any] = {"alpha": g.pick(None, 0.5)}

        def operand(name: str, matrix: list[int]) -> str:
            options[f"trans{name}"], options[f"transBatch{name}"] = g.pick(0, 1), g.pick(0, 1) if leading else 0
            first, second = matrix[::-1] if options[f"trans{name}"] else matrix
            return g.data([first, *leading, second] if options[f"transBatch{name}"] else [*leading, first, second])

        operands = operand("A", [rows, inner]), operand("B", [inner, outer])
        g(MICROSOFT + "FusedMatMul", *operands, **options)
    else:
        activation = g.word("Relu Tanh Sigmoid LeakyRelu Clip HardSigmoid")
        numbers = {"LeakyRelu": [0.2], "Clip": g.pick([0.0, 6.0], [-1.0, 0.5]), "HardSigmoid": [0.3, 0.4]}
        inputs = [g.data([2, 4, 5, 5]), g.array([6, 2, 3, 3]), g.pick("", g.array([6]))]
        inputs += [g.data([2, 6, 5, 5])] if g.pick(False, True) else []
        parameters = numbers.get(activation)
        g(MICROSOFT + "FusedConv", *inputs, group=2, pads=[1] * 4, activation=activation, activation_params=parameters)


if __name__ == "__main__":
    standard = [attention, rotary, fourier, filters, grids, regions, columns, distinct, draws, bits]
    sys.exit(main([*standard, padded_attention, grouped_attention, fused_normalization, fused_layer]))
