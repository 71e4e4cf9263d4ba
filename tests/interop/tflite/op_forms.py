"""Each op of a .tflite file in many forms, for single_ops.py. The interpreter need not take them all."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

rng = np.random.default_rng(0)
BOTH = (False, True)
product = itertools.product


@dataclass
class Operand:
    """`values` are as the file holds them. A result has only their type."""

    values: np.ndarray
    role: str = "input"  # Or "constant" or "state", or "setting", which is tried as a constant and as an input.
    scale: Any = None
    zero: int = 0
    axis: int = 0


@dataclass
class Form:
    op: str
    inputs: list[Operand | None]
    outputs: list[Operand]
    options: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    spectrum: list[int] | None = None  # With these lengths, an RFFT2D of the first input is what the op takes.
    intermediates: list[Operand] = field(default_factory=list)


def form(op: str, inputs: list[Any], outputs: Any, options: str = "", /, **fields: Any) -> Form:
    return Form(
        op, inputs, outputs if isinstance(outputs, list) else [outputs], options and options + "Options", fields
    )


# A kind is one of NumPy's types, or one of these quantized ones.
STEPS = {"q8": ("int8", 0.031, -5), "qu8": ("uint8", 0.031, 120), "q16": ("int16", 0.00012, 0)}
REAL = ("float32", *STEPS)
NUMBERS = (*REAL, "int32", "int64")
ALL = (*NUMBERS, "bool", "int8", "int16", "uint32")


def data(kind: str, *shape: int, role: str = "input", times: float = 1, positive: bool = False) -> Operand:
    name, scale, zero = STEPS.get(kind, (kind, 0, 0))
    if scale:
        values = rng.integers(zero + 1 if positive else np.iinfo(name).min + 1, np.iinfo(name).max, shape)
        return Operand(values.astype(name), role, scale * times, zero)
    if kind == "bool":
        return Operand(np.asarray(rng.random(shape) < 0.5), role)
    low = 1 if positive or kind[0] == "u" else -4
    drawn = rng.uniform(low, 4, shape) * times if kind[0] == "f" else rng.integers(low, 6, shape)
    return Operand(np.asarray(drawn).astype(name), role)


def result(kind: str, times: float = 1) -> Operand:
    return data(kind, times=times)


def setting(values: Any, kind: str = "int32") -> Operand:
    return Operand(np.array(values, kind), "setting")


def elementwise() -> Iterator[Form]:
    plain = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN SIN SQUARE"
    for op, kind in product(f"{plain} LOG SQRT RSQRT ZEROS_LIKE".split(), (*NUMBERS, "float64")):
        yield form(op, [data(kind, 3, 20, positive=op in ("LOG", "SQRT", "RSQRT"))], result(kind, 0.73))
    for op in ("ROUND", "SIGN", "CEIL", "FLOOR"):
        yield form(op, [Operand(np.array([[-2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5, 1e10]], "float32"))], result("float32"))
    for kind in REAL:
        x, y = data(kind, 3, 20), result(kind)
        bits = 8 * x.values.itemsize - (kind == "q16")
        lowest = -128 * (kind == "q8")
        share = replace(y, scale=2.0**-bits, zero=lowest) if x.scale else y
        signed = replace(y, scale=2.0 ** (1 - 8 * x.values.itemsize), zero=128 * (kind == "qu8")) if x.scale else y
        yield form("LOGISTIC", [x], share)
        yield form("TANH", [x], signed)
        yield form("L2_NORMALIZATION", [x], signed, "L2Norm")
        yield form("LOG_SOFTMAX", [x], replace(y, scale=1 / 16, zero=255 + lowest) if x.scale else y)
        yield form("PRELU", [data(kind, 2, 3, 2, 4), data(kind, 1, 2, 4, role="constant")], result(kind, 2.7))
        for factor in (0.3, 1.7, -0.5):
            yield form("SOFTMAX", [x], share, "Softmax", beta=abs(factor))
            yield form("LEAKY_RELU", [x], result(kind, 0.73), "LeakyRelu", alpha=factor)
        for approximate in BOTH:
            yield form("GELU", [x], y, "Gelu", approximate=approximate)
    for source, target in product(STEPS, (*STEPS, "float32")):
        yield form("DEQUANTIZE" if target == "float32" else "QUANTIZE", [data(source, 3, 20)], result(target, 1.3))
    for kind in STEPS:
        yield form("QUANTIZE", [data("float32", 3, 20)], result(kind, 0.73))
    casts = ("float32", "float16", "float64", "int64", "int32", "int16", "int8", "uint32", "uint16", "uint8", "bool")
    for source, target in product(casts, casts):
        x = data(source, 2, 9, positive=source[0] == "f" and target[0] == "u")
        yield form("CAST", [Operand(x.values * 20 if source != "bool" else x.values)], result(target))
    for kind in ("float32", "float64", "int32", "int64"):
        yield form("BUCKETIZE", [data(kind, 3, 9)], result("int32"), "Bucketize", boundaries=[-2, 0, 0.5, 3])
    yield form("LOGICAL_NOT", [data("bool", 3, 4)], result("bool"))


def binary() -> Iterator[Form]:
    def pair(op: str, kind: str, shape: tuple[int, ...]) -> list[Operand]:
        x = data(kind, 3, 4, 5, positive=op == "POW" and kind[0] == "f")
        y = data(kind, *shape, positive=op == "POW", times=1 if op in ("MAXIMUM", "MINIMUM") else 0.61)
        if "DIV" in op or "MOD" in op:
            y.values[y.values == y.zero] = y.zero + 1
        return [x, y]

    for op, kind, activation in product(("ADD", "SUB", "MUL", "DIV"), (*NUMBERS, "int16", "uint32"), range(5)):
        operands = pair(op, kind, (4, 1) if activation % 2 else (3, 4, 5))
        yield form(op, operands, result(kind, 1.7), op.title(), fusedActivationFunction=activation)
    others = "MAXIMUM MINIMUM POW FLOOR_DIV FLOOR_MOD SQUARED_DIFFERENCE ATAN2 BITWISE_XOR RIGHT_SHIFT ADD_N"
    tests = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL LOGICAL_AND LOGICAL_OR"
    for op, kind in product(f"{others} {tests}".split(), (*ALL, "uint8")):
        operands = pair(op, kind, (3, 4, 5) if op in ("ADD_N", "ATAN2") else (4, 1))
        yield form(op, operands, result("bool" if op in tests.split() else kind))
    for op, kind in product(tests.split()[:6], STEPS):
        yield form(op, [data(kind, 3, 40, 1, times=0.01), data(kind, 30, times=0.01)], result("bool"))
    for kind in ("int32", "uint32", "int8", "uint8", "int16"):
        values = np.array([[-100, 100, -7, 77]]).astype(kind)
        yield form("RIGHT_SHIFT", [Operand(values), setting([7, 8, 33, 100], kind)], result(kind))
    for op, kind, shape in product(("SELECT", "SELECT_V2"), ALL, ((3, 3), (3,), ())):
        yield form(op, [data("bool", *shape), data(kind, 3, 3), data(kind, 3, 3)], result(kind))


def reductions() -> Iterator[Form]:
    ops = ("MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL")
    choices: list[Any] = [[1, 2], -1, [0, 2, -2], []]
    for op, kind, axes in product(ops, (*NUMBERS, "bool"), choices):
        y = result(kind, {"SUM": 3.1, "REDUCE_PROD": 9.3}.get(op, 1))
        yield form(op, [data(kind, 3, 2, 2, 3), setting(axes)], y, "Reducer", keepDims=axes == [1, 2])
    for op, kind, (index, code) in product(("Max", "Min"), (*NUMBERS, "bool"), (("int32", 2), ("int64", 4))):
        axis = setting([-1] if code == 2 else 1, index)
        yield form(f"ARG_{op.upper()}", [data(kind, 3, 9, 8), axis], result(index), f"Arg{op}", outputType=code)
    for kind, exclusive, reverse in product(("float32", "int64"), BOTH, BOTH):
        yield form(
            "CUMSUM", [data(kind, 3, 4), setting(-1)], result(kind), "Cumsum", exclusive=exclusive, reverse=reverse
        )
    for kind in ("float32", "int32"):
        for ids in ([0, 0, 1, 2], [0, 0, 0, 0], [1, 1, 3, 3]):
            yield form("SEGMENT_SUM", [data(kind, 4, 3), setting(ids)], result(kind))
        for some, count in product(([2, -1, 0, 2], [[0, 1, 2]] * 4), (3, [5])):
            yield form("UNSORTED_SEGMENT_SUM", [data(kind, 4, 3, 2), setting(some), setting(count)], result(kind))
    for kind, index in product(NUMBERS, ("int32", "int16")):
        yield form("TOPK_V2", [data(kind, 3, 14), setting(6, index)], [result(kind), result(index)])
    for kind, (index, code) in product(NUMBERS, (("int32", 2), ("int64", 4))):
        yield form("UNIQUE", [data(kind, 30)], [result(kind), result(index)], "Unique", idxOutType=code)
    for kind in ALL:
        yield form("WHERE", [data(kind, 3, 4)], result("int64"))


def moves() -> Iterator[Form]:
    for kind in ALL:
        x, y, images = data(kind, 3, 4, 5), result(kind), data(kind, 4, 4, 6, 4)
        for index in ("int32", "int64") if kind == "float32" else ("int32",):
            pads = setting([[0, 0], [2, 1], [0, 3]], index)
            yield form("PAD", [x, pads], y)
            yield form("PADV2", [x, pads, data(kind, role="setting")], y)
            for mode in (0, 1):
                yield form("MIRROR_PAD", [x, pads], y, "MirrorPad", mode=mode)
            yield form("SLICE", [x, setting([0, 1, 2], index), setting([-1, 2, -1], index)], y)
            yield form("TILE", [x, setting([1, 2, 3], index)], y)
            yield form("BROADCAST_TO", [data(kind, 3, 1), setting([2, 3, 4], index)], y)
            yield form("FILL", [setting([2, 3], index), data(kind, role="setting")], y)
            yield form("GATHER_ND", [x, setting([[[2, 1]], [[0, 3]]], index)], y)
            yield form("DYNAMIC_UPDATE_SLICE", [x, data(kind, 3, 2, 2), setting([1, -4, 9], index)], y)
            yield form("REVERSE_SEQUENCE", [x, setting([5, 0, 2], index)], y, "ReverseSequence", seqDim=2)
            for axis, batch in ((-1, 0), (1, 1), (2, -1)):
                picks = setting([[3, 0], [1, 1], [2, 0]], index)
                yield form("GATHER", [x, picks], y, "Gather", axis=axis, batchDims=batch)
        yield form("REVERSE_SEQUENCE", [x, setting([3, 0, 2, 1])], y, "ReverseSequence", seqDim=0, batchDim=1)
        yield form("RESHAPE", [x, setting([-1, 10])], y)
        yield form("EXPAND_DIMS", [x, setting([-2])], y)
        yield form("TRANSPOSE", [x, setting([0, -1, 1])], y)
        yield form("REVERSE_V2", [x, setting([1, 2] if kind == "int32" else [-1])], y)
        yield form("SQUEEZE", [data(kind, 3, 1, 2, 1)], y, "Squeeze", squeezeDims=[-1] * (kind in REAL))
        yield form(
            "CONCATENATION", [x, data(kind, 3, 4, 2, times=1.7 if kind == "qu8" else 1)], y, "Concatenation", axis=-1
        )
        yield form("PACK", [x, data(kind, 3, 4, 5)], y, "Pack", valuesCount=2, axis=-2)
        yield form("UNPACK", [x], [y] * 4, "Unpack", num=4, axis=-2)
        yield form("SPLIT", [setting(-2), x], [y] * 2, "Split", numSplits=2)
        yield form("SPLIT_V", [x, setting([1, -1, 0]), setting(2)], [y] * 3, "SplitV", numSplits=3)
        yield form("SCATTER_ND", [setting([[1], [3], [1]]), x, setting([5, 4, 5])], y)
        for rows, columns in ((4, 5), (5, 4)) if kind != "bool" else ():  # The kernels read truths as floats.
            yield form("MATRIX_DIAG", [data(kind, 3, rows)], y)
            yield form("MATRIX_SET_DIAG", [data(kind, 3, rows, columns), data(kind, 3, 4)], y)
        yield form("SPACE_TO_DEPTH", [images], y, "SpaceToDepth", blockSize=2)
        yield form("DEPTH_TO_SPACE", [images], y, "DepthToSpace", blockSize=2)
        yield form("SPACE_TO_BATCH_ND", [images, setting([2, 3]), setting([[1, 1], [0, 3]])], y)
        yield form("SPACE_TO_BATCH_ND", [x, setting([3]), setting([[2, 0]])], y)
        yield form("BATCH_TO_SPACE_ND", [images, setting([2, 2]), setting([[1, 0], [2, 3]])], y)
        yield form("RANK", [x], result("int32"))
        yield form("SHAPE", [x], result("int64"), "Shape", outType=4)
        yield form("EMBEDDING_LOOKUP", [Operand(np.array([2, 0, 2], "int32")), replace(x, role="constant")], y)
        ends = [data(kind, role="setting") for _ in range(2)]
        yield form("ONE_HOT", [data("int32", 3, 2), setting(4), *ends], y, "OneHot", axis=1 if kind in REAL else -1)
    for table in (data("q8", 3, 4), data("qu8", 3, 4), replace(data("q8", 3, 4), scale=[0.1, 0.2, 0.3], zero=0)):
        ids = Operand(np.array([2, 0, 1], "int32"))
        yield form("EMBEDDING_LOOKUP", [ids, replace(table, role="constant")], result("float32"))
    for _ in range(40):
        begin, end, strides = rng.integers(-3, 3, 3), rng.integers(-6, 6, 3), rng.choice([1, 1, 2, -1, -2], 3)
        masks = {f"{name}Mask": int(rng.integers(8)) for name in ("begin", "end")}
        masks[str(rng.choice(["ellipsisMask", "newAxisMask", "shrinkAxisMask"]))] = special = int(
            rng.choice([0, 1, 2, 4])
        )
        if "shrinkAxisMask" in masks and special:
            strides[special // 2] = 1
            masks["beginMask"] &= ~special
        operands = [data("float32", 3, 4, 5), setting(begin), setting(end), setting(strides)]
        yield form("STRIDED_SLICE", operands, result("float32"), "StridedSlice", **masks)
    for kind, ends_of_range in product(("float32", "int32", "int64"), ((1, 8, 2), (5, -3, -3), (0.5, 2.2, 1.1))):
        yield form("RANGE", [setting(each, kind) for each in ends_of_range], result(kind))
    for index in ("int32", "int64"):
        yield form("BROADCAST_ARGS", [setting([3, 1, 0], index), setting([2, 1, 4, 1], index)], result(index))


def suppression() -> Iterator[Form]:
    for most, overlap, least, sigma in product((0, 3, 20), (0, 0.2, 0.5), (-9, 1.5, 9), (None, 0, 0.3)):
        boxes = Operand(np.array([0, 0, 3, 2], "float32") + np.tile(rng.integers(0, 4, (12, 2)), 2).astype("float32"))
        operands = [
            boxes,
            data("float32", 12, positive=True),
            setting(most),
            setting(overlap, "float32"),
            setting(least, "float32"),
        ]
        if sigma is None:
            yield form("NON_MAX_SUPPRESSION_V4", operands, [result("int32")] * 2)
        else:
            results = [result("int32"), result("float32"), result("int32")]
            yield form("NON_MAX_SUPPRESSION_V5", [*operands, setting(sigma, "float32")], results)


def spectra() -> Iterator[Form]:
    for op, lengths in product(("REAL", "IMAG", "COMPLEX_ABS", "CAST"), ([1, 8], [2, 4], [8, 16], [4, 2])):
        yield replace(form(op, [data("float32", 3, 4, 6)], result("float32")), spectrum=lengths)


def weights(kind: str, *shape: int, axis: int | None = None) -> Operand:
    """For activations of that kind. "dynamic" is float32 with int8 weights."""
    if kind in ("float32", "qu8"):
        return data(kind, *shape, role="constant", times=0.1)
    scale = 0.003 if axis is None else rng.uniform(0.002, 0.004, shape[axis])
    return replace(data("q8", *shape, role="constant"), scale=scale, zero=0, axis=axis or 0)


def networks() -> Iterator[Form]:
    for kind, padding, activation in product((*REAL, "dynamic"), (0, 1), (0, 2, 4)):
        held = "float32" if kind == "dynamic" else kind
        x, y, rows = data(held, 3, 7, 6, 4), result(held, 1.9), data(held, 3, 2, 8)

        def with_bias(filters: Operand, count: int, x: Operand = x, kind: str = kind) -> list[Operand]:
            if x.scale is None:
                return [filters, data("float32", count, role="constant")]
            values = rng.integers(-999, 999, count).astype("int64" if kind == "q16" else "int32")
            return [filters, Operand(values, "constant", np.float32(x.scale) * np.float32(filters.scale))]

        fused = {"fusedActivationFunction": activation}
        common = {"padding": padding, "strideH": 2, "strideW": 1, **fused}
        first, last = (0, 3) if padding else (None, None)
        for depth in (4, 2):
            # With dynamic range and groups, the kernel reads a scale for each filter, whether there is one or not.
            operands = [x, *with_bias(weights(kind, 6, 3, 2, depth, axis=first if depth == 4 else 0), 6)]
            yield form("CONV_2D", operands, y, "Conv2D", dilationWFactor=2, **common)
        operands = [x, *with_bias(weights(kind, 1, 3, 2, 8, axis=3 if kind == "dynamic" else last), 8)]
        yield form("DEPTHWISE_CONV_2D", operands, y, "DepthwiseConv2D", depthMultiplier=2, dilationHFactor=2, **common)
        for height in (15, 16) if padding else (13, 14):
            filters, bias = with_bias(weights(kind, 5, 3, 2, 4, axis=0), 5)
            shape = setting([3, height, 6 + padding, 5])
            yield form("TRANSPOSE_CONV", [shape, filters, x, bias], y, "TransposeConv", **common)
        for flag in BOTH:
            operands = [rows, *with_bias(weights(kind, 5, 8, axis=first), 5)]
            options = {"keepNumDims": flag, "asymmetricQuantizeInputs": flag, **fused}
            yield form("FULLY_CONNECTED", operands, y, "FullyConnected", **options)
        if kind != "dynamic":
            for op in ("MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"):
                size = 2 if padding else 9
                yield form(op, [x], result(kind), "Pool2D", filterHeight=4, filterWidth=size, **common)
        if kind == "float32":
            volumes, spread = data(kind, 2, 4, 5, 3, 2), {"strideD": 1, "dilationDFactor": 2, **common}
            yield form("CONV_3D", [volumes, *with_bias(weights(kind, 2, 3, 2, 2, 3), 3)], y, "Conv3D", **spread)
            filters, bias = with_bias(weights(kind, 2, 3, 2, 3, 2), 3)
            shape = setting([2, 6, 11, 4, 3] if padding else [2, 4, 10, 3, 3])
            yield form("CONV_3D_TRANSPOSE", [shape, filters, volumes, bias], y, "Conv3D", **spread)
    for kind, left, right in product(("float32", "q8", "q16", "dynamic"), BOTH, BOTH):
        held = "float32" if kind == "dynamic" else kind
        other = weights(kind, 2, 5, 5) if kind == "dynamic" else data(kind, 3, 2, 5, 5)
        options = {"adjX": left, "adjY": right, "asymmetricQuantizeInputs": right}
        yield form("BATCH_MATMUL", [data(held, 3, 1, 5, 5), other], result(held, 7.3), "BatchMatMul", **options)
    for op, kind, size, mode in product(("Bilinear", "NearestNeighbor"), REAL, ([9, 4], [1, 14]), range(3)):
        name = "RESIZE_BILINEAR" if op == "Bilinear" else "RESIZE_NEAREST_NEIGHBOR"
        options = {"alignCorners": mode == 1, "halfPixelCenters": mode == 2}
        yield form(name, [data(kind, 2, 5, 6, 2), setting(size)], result(kind), f"Resize{op}", **options)
    for radius in (0, 2, 9):
        numbers = {"radius": radius, "bias": 1.5, "alpha": 0.3, "beta": 0.7}
        x, y = data("float32", 2, 2, 3, 6), result("float32")
        yield form("LOCAL_RESPONSE_NORMALIZATION", [x], y, "LocalResponseNormalization", **numbers)


def recurrences() -> Iterator[Form]:
    def state(units: int) -> Operand:
        return data("float32", batch, units, role="state")

    def bias(units: int = 4) -> Operand:
        return weights("float32", units)

    for kind, order, turn in product(("float32", "dynamic"), ("step", "time", "batch"), range(16)):
        batch = 1 if order == "step" else 2
        x = data("float32", *{"step": (1, 5), "time": (3, 2, 5), "batch": (2, 3, 5)}[order])
        options: dict[str, Any] = {"fusedActivationFunction": turn % 5, "asymmetricQuantizeInputs": turn % 3 == 0}
        if order != "step":
            options["timeMajor"] = order == "time"
        prefix, y = "UNIDIRECTIONAL_SEQUENCE_" * (order != "step"), result("float32")
        if turn < 5:
            rnn = [x, weights(kind, 4, 5), weights(kind, 4, 4), bias(), state(4)]
            yield form(prefix + "RNN", rnn, y, "RNN" if order == "step" else "SequenceRNN", **options)
        coupled, peepholes, projects, normalizes = (bool(turn >> bit & 1) for bit in range(4))
        units, gates = 3 if projects else 4, [not coupled, True, True, True]
        operands: list[Operand | None] = [x]
        operands += [weights(kind, 4, width) if gate else None for width in (5, units) for gate in gates]
        operands += [weights(kind, 4) if gate and peepholes else None for gate in gates[:3]]
        operands += [bias() if gate else None for gate in gates]
        operands += [weights(kind, 3, 4) if projects else None, bias(3) if projects and coupled else None]
        operands += [state(units), state(4), *(bias() if gate else None for gate in gates * normalizes)]
        options |= {"cellClip": 0.6 * (turn % 3), "projClip": 0.1 * (turn % 3)}
        yield form(prefix + "LSTM", operands, y, "LSTM" if order == "step" else "UnidirectionalSequenceLSTM", **options)


def integer_lstms() -> Iterator[Form]:
    def steps(kind: str, scale: float, *shape: int, most: int = 0, role: str = "constant") -> Operand:
        return Operand(rng.integers(-most, most + 1, shape).astype(kind), role, scale)

    for op, turn in product(("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"), range(18)):
        coupled, peepholes, projects, normalizes = (bool(turn >> bit & 1) for bit in range(4))
        x = data("q8", *((1, 5) if op == "LSTM" else (1, 6, 5)))
        y = replace(result("q8"), scale=1 / 128, zero=3)
        units, gates = 3 if projects else 4, [not coupled, True, True, True]
        operands: list[Operand | None] = [x]
        operands += [weights("q8", 4, width) if gate else None for width in (5, units) for gate in gates]
        operands += [steps("int16", 2**-15, 4, most=20000) if gate and peepholes else None for gate in gates[:3]]
        unit = 2**-25 if normalizes else x.scale * 0.003
        operands += [steps("int32", unit, 4, most=int(0.5 / unit)) if gate else None for gate in gates]
        operands += [weights("q8", 3, 4), steps("int32", 0.003 / 128, 3, most=9999)] if projects else [None, None]
        operands += [replace(y, values=np.zeros((1, units), "int8"), role="state")]
        operands += [steps("int16", 2**-12, 1, 4, role="state")]
        operands += [steps("int16", 2**-15, 4, most=30000) if gate and normalizes else None for gate in gates]
        options = {
            "fusedActivationFunction": 1 if turn == 16 else 4,
            "cellClip": 0.6 * (turn % 3),
            "projClip": 0.2 * (turn % 2),
        }
        made = form(op, operands, y, "LSTM" if op == "LSTM" else "UnidirectionalSequenceLSTM", **options)
        yield replace(made, intermediates=[steps("int16", 2**-12)] * 4 + [steps("int8", 1 / 128) if projects else y])


def all_forms() -> Iterator[Form]:
    for family in (elementwise, binary, reductions, moves, suppression, spectra, networks, recurrences, integer_lstms):
        yield from family()
