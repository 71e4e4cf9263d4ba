"""Compares tinyml with ONNX Runtime on generated graphs of one op or one pattern, with odd attributes and values.

tinyml must give the same shapes and numbers, with NaN in the same places. A graph that ONNX Runtime refuses is left
out, and so are the corners in which it departs from both ONNX and PyTorch, or reads memory that it has not written.
In a few more corners it departs from the specification, and there onnx's reference evaluator gives the true outputs.
"""

import argparse
import collections
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

REALS = ("float32", "float32", "float64")
NUMBERS = ("float32", "float32", "float64", "int32", "int64", "uint8")
ODD_REALS = (np.nan, np.inf, -np.inf, 0, -0.0, 0.5, -0.5, 1.5, 2.5, 1, -1, 100, -100, 1e-20, 1e20)


class Case:
    """A graph under construction. Arrays become initializers, and `fed` makes an input."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.opset = 21
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []
        self.inputs: dict[str, Any] = {}
        self.outputs: list[str] = []
        self.by_reference = False

    def pick(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def word(self, words: str) -> str:
        return str(self.pick(*words.split()))

    def whole(self, low: int, high: int, count: int | None = None) -> Any:
        return self.random.integers(low, high + 1, count).tolist()

    def shape(self, low: int = 1, high: int = 3, empty: bool = False) -> list[int]:
        sizes = self.whole(1, 5, self.whole(low, high))
        if empty and sizes and self.random.random() < 0.15:
            sizes[self.whole(0, len(sizes) - 1)] = 0
        return list(sizes)

    def array(self, shape: Sequence[int], dtype: str = "float32", odd: bool = False) -> Any:
        if dtype.startswith("float"):
            plain = self.random.normal(size=shape)
            return np.where(
                odd & (self.random.random(shape) < 0.3), self.random.choice(ODD_REALS, shape), plain
            ).astype(dtype)
        return np.asarray(
            self.random.integers(*{"bool": (0, 2), "uint8": (0, 256)}.get(dtype, (-9, 10)), shape)
        ).astype(dtype)

    def fed(self, array: Any) -> str:
        self.inputs[f"x{len(self.inputs)}"] = array
        return f"x{len(self.inputs) - 1}"

    def data(self, shape: Sequence[int], dtype: str = "float32", odd: bool = False) -> str:
        return self.fed(self.array(shape, dtype, odd))

    def name_of(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        if array.dtype == np.float64 and isinstance(operand, list | float):
            array = array.astype(np.float32)
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return str(self.initializers[-1].name)

    def __call__(self, op: str, *operands: Any, results: int = 1, **attributes: Any) -> str:
        """The last node's results are the outputs."""
        domain, _, op = op.rpartition(".")
        self.outputs = [f"{op}_{len(self.nodes)}_{i}" for i in range(results)]
        given = {name: value for name, value in attributes.items() if value is not None}
        inputs = [self.name_of(each) for each in operands]
        self.nodes.append(helper.make_node(op, inputs, self.outputs, domain=domain, **given))
        return self.outputs[0]

    def model(self) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.inputs.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "case", inputs, outputs, self.initializers)
        versions = {node.domain: 1 for node in self.nodes} | {"": self.opset}
        opsets = [helper.make_opsetid(*each) for each in versions.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def unary(g: Case) -> None:
    op = g.word(
        "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf IsNaN "
        "LeakyRelu Log Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sinh Softplus Softsign Sqrt Tanh "
        "ThresholdedRelu"
    )
    alpha = (
        g.pick(None, 0.3, 2.0, -0.5)
        if op in ("Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu", "ThresholdedRelu")
        else None
    )
    x = g.array([40], g.pick(*NUMBERS), True)
    g(op, g.fed(np.nan_to_num(x) if op == "Erf" else x), alpha=alpha)  # ONNX Runtime takes erf(NaN) for 1.


def binary(g: Case) -> None:
    op = g.word("Add Sub Mul Div Mod Pow Max Min Sum Mean Equal Less GreaterOrEqual PRelu")
    dtype, shape = g.pick(*NUMBERS), g.shape(0, 3, True)
    other = g.array(g.pick(shape, shape[1:], [], [1]), g.pick(dtype, *NUMBERS) if op == "Pow" else dtype, op != "PRelu")
    if op in ("Div", "Mod") and not dtype.startswith("float"):
        other = np.where(other == 0, 3, other).astype(dtype)
    if op == "Pow" and not dtype.startswith("float"):
        other = np.asarray(g.random.integers(1, 4, other.shape)).astype(other.dtype)
    fmod = int(dtype.startswith("float") or g.pick(0, 1)) if op == "Mod" else None
    g(op, g.data(shape, dtype, op != "PRelu"), g.fed(other) if g.pick(0, 1) else other, fmod=fmod)


def clip(g: Case) -> None:
    dtype = g.pick(*NUMBERS)
    bounds = [g.pick("", *(np.array(each).astype(dtype) for each in (0, 6, 1, 3))) for _ in range(2)]
    if g.pick(0, 1):
        g("Clip", g.data([30], dtype, True), *bounds)
    else:
        g.opset = 9
        g("Clip", g.fed(g.array([30]) * 5), min=g.pick(None, 0.0, -1.0), max=g.pick(None, 6.0, 1.0))


def cast(g: Case) -> None:
    first = getattr(TensorProto, g.word("FLOAT DOUBLE INT32 INT64 BOOL FLOAT16 BFLOAT16 UINT8"))
    dtype = g.pick(*NUMBERS, "bool", "float16")
    x = g.array([40], dtype)
    if dtype.startswith("float"):
        x = x * g.pick(1, 1e-6, 3e3)
    y = g("Cast", g.fed(x), to=first)
    if g.pick(0, 1):
        y = g("CastLike", g.data([40]), y) if first != TensorProto.UINT8 else y
    g("Cast", y, to=g.pick(TensorProto.FLOAT, TensorProto.DOUBLE))


def half_model(g: Case) -> None:
    y = g("MatMul", g.data([3, 4], "float16"), g.array([4, 5], "float16"))
    g(g.pick("Tanh", "Relu", "Softmax"), y)
    if g.pick(0, 1):
        g("Cast", g.outputs[0], to=TensorProto.FLOAT)


def reduction(g: Case) -> None:
    op = "Reduce" + g.word("L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare")
    shape, dtype = g.shape(0, 3, op != "ReduceMean"), g.pick(*REALS) if "Log" in op else g.pick(*NUMBERS)
    # On an empty tensor, ONNX Runtime ignores negative axes and `noop_with_empty_axes`.
    axes = [axis - g.pick(0, len(shape) * all(shape)) for axis in range(len(shape)) if g.pick(0, 1) or 0 in shape]
    x = g.data(shape, dtype, g.pick(False, True) and op not in ("ReduceMax", "ReduceMin", "ReduceLogSumExp"))
    # The extreme of no integers is the other end of their type, and ONNX Runtime gives 0.
    g.by_reference = op in ("ReduceMax", "ReduceMin") and 0 in shape and not dtype.startswith("float")
    if g.pick(0, 1):
        g(op, x, np.array(axes, np.int64), keepdims=g.pick(0, 1), noop_with_empty_axes=g.pick(0, 1))
    else:
        g.opset = 11
        g(op, x, axes=axes or None, keepdims=g.pick(None, 0))


def along_axis(g: Case) -> None:
    shape, g.opset = g.shape(1, 4), g.pick(11, 12, 13, 21)
    axis = g.whole(-len(shape), len(shape) - 1)
    op = g.pick("ArgMax", "ArgMin", "TopK", "CumSum", "Softmax", "LogSoftmax", "Hardmax", "LpNormalization")
    x = g.fed(g.array(shape, g.pick(*NUMBERS)).round())
    if op.startswith("Arg"):
        g(op, x, axis=axis, keepdims=g.pick(0, 1), select_last_index=g.pick(None, 1))
    elif op == "TopK":
        g(op, x, [g.whole(0, shape[axis])], axis=axis, largest=g.pick(0, 1), results=2)
    elif op == "CumSum":
        g(op, x, axis, exclusive=g.pick(0, 1), reverse=g.pick(0, 1))
    else:
        g(op, x, axis=g.pick(axis, None), p=g.pick(1, 2) if op == "LpNormalization" else None)


def masked_softmax(g: Case) -> None:
    x = g.array([6, 3])
    x[g.random.random(x.shape) < 0.5] = g.pick(-np.inf, -3.4e38, -1e9)
    g(g.pick("Softmax", "LogSoftmax"), g.fed(x))


def slicing(g: Case) -> None:
    shape = g.shape(1, 3, True)
    axes = [axis for axis in g.random.permutation(len(shape)).tolist() if g.pick(0, 1)] or [-1]

    def bounds() -> list[int]:
        return [g.pick(g.whole(-7, 7), g.whole(-7, 7), 2**63 - 1, -(2**63), 2**31 - 1, -(2**63) + 1) for _ in axes]

    g("Slice", g.data(shape), bounds(), bounds(), axes, [g.pick(1, 1, 2, -1, -2, 9) for _ in axes])


def padding(g: Case) -> None:
    shape, dtype, mode = g.shape(1, 3), g.pick(*NUMBERS), g.pick("constant", "reflect", "edge", "wrap")
    pads = [
        g.whole(0 if mode in ("wrap", "reflect") else -((size - 1) // 2), size - 1 if mode == "reflect" else size)
        for size in shape * 2
    ]
    g("Pad", g.data(shape, dtype), pads, g.pick("", g.array([], dtype)), mode=mode)


def rearranging(g: Case) -> None:
    shape = g.shape(1, 4, True)
    order = g.random.permutation(len(shape)).tolist()
    x = g("Transpose", g.data(shape, g.pick(*NUMBERS, "bool")), perm=order)
    shape = [shape[axis] for axis in order]
    axis = g.whole(-len(shape), len(shape) - 1)
    g.pick(
        lambda: g("Flatten", x, axis=g.whole(-len(shape), len(shape))),
        lambda: g("Reshape", x, g.pick([0, -1], [-1], [1, -1, shape[-1]], shape[::-1]), allowzero=g.pick(0, 1)),
        lambda: g("Squeeze", x),
        lambda: g("Squeeze", x, np.array([], np.int64)),
        lambda: g("Unsqueeze", x, [axis, len(shape) + 1]),
        lambda: g("Expand", x, [2] + [g.pick(1, size) for size in shape]),
        lambda: g("Tile", x, g.whole(0, 2, len(shape))),
        lambda: g("Split", x, axis=axis, num_outputs=3, results=3),
        lambda: g("Split", x, [0, shape[axis]], axis=axis, results=2),
        lambda: g("Concat", x, x, axis=axis),
        lambda: g("Trilu", x, g.whole(-6, 6), upper=g.pick(0, 1)),
        lambda: g("Shape", x, start=g.whole(-5, 5), end=g.whole(-5, 5)),
        lambda: g("EyeLike", x, k=g.whole(-3, 3)),
        lambda: g("Where", g.data(shape[1:], "bool"), x, x),
    )()


def indexing(g: Case) -> None:
    shape, dtype = g.shape(1, 3), g.pick(*NUMBERS)
    x, axis = g.data(shape, dtype), g.whole(-len(shape), len(shape) - 1)

    def indices(of: Sequence[int]) -> str:
        return g.fed(np.asarray(g.random.integers(-shape[axis], shape[axis], of)))

    smaller = [g.whole(1, size) for size in shape]
    depth, count = g.whole(1, len(shape)), g.whole(0, 4)
    tuples = np.stack([g.random.integers(-size, size, count) for size in shape[:depth]], -1)
    reduce = g.pick("none", "add", "mul", "max", "min")
    g.pick(
        lambda: g("Gather", x, indices(g.shape(0, 2, True)), axis=axis),
        lambda: g("GatherElements", x, indices(smaller), axis=axis),
        lambda: g("ScatterElements", x, indices(smaller), g.data(smaller, dtype), axis=axis, reduction=reduce),
        lambda: g("GatherND", x, g.fed(tuples)),
        lambda: g("ScatterND", x, g.fed(tuples), g.data([count, *shape[depth:]], dtype), reduction=reduce),
        lambda: g("OneHot", x, g.whole(1, 4), [0.5, 2.0], axis=axis),
        lambda: g("NonZero", x),
        lambda: g("Compress", x, g.data([g.whole(1, 6)], "bool"), axis=g.pick(axis, None)),
        lambda: g("ReverseSequence", g.data([4, 3, 2]), g.fed(np.array(g.whole(1, 4, 3)))),
    )()


def ranges(g: Case) -> None:
    dtype = g.pick("float32", "float64", "int32", "int64")
    scale = g.pick(1, 0.1, 0.3) if dtype.startswith("float") else 1
    bounds = [np.array(each * scale).astype(dtype) for each in (g.whole(-9, 9), g.whole(-9, 9), g.pick(1, 2, -1, -3))]
    # ONNX Runtime rounds `limit - start` to float32, and may so count a step too many or too few.
    start, limit, delta = map(float, bounds)
    g.by_reference = np.ceil((limit - start) / delta) != np.ceil(float(bounds[1] - bounds[0]) / delta)
    g("Add", g("Range", *bounds), g.data([1], dtype))


def products(g: Case) -> None:
    dtype, m, k, n = g.pick(*NUMBERS), g.whole(0, 4), g.whole(1, 4), g.whole(0, 4)
    a, b = g.pick(0, 1), g.pick(0, 1)
    addend = g.pick("", *(g.array(shape, dtype) for shape in ([], [n], [m, 1], [m, n])))
    options = {"transA": a, "transB": b, "alpha": g.pick(None, 0.5), "beta": g.pick(None, 0.0, 2.0)}
    equation = g.pick("ij,kj", "ii,jk->ij", "...j,...j->...", "ij,jk->", "Ba,ab", "ij,ij->ji", "ba,Ac")
    g.pick(
        lambda: g(
            "Gemm", g.data([k, m] if a else [m, k], dtype), g.array([n, k] if b else [k, n], dtype), addend, **options
        ),
        lambda: g(
            "MatMul", g.data(g.pick([k], [m, k], [2, 1, m, k]), dtype), g.array(g.pick([k], [k, n], [3, k, n]), dtype)
        ),
        lambda: g("Einsum", g.data([3, 3], dtype), g.data([3, 3], dtype), equation=equation),
    )()


def window(g: Case, dilates: bool = True) -> tuple[list[int], dict[str, Any]]:
    axes = g.pick(1, 2, 2, 3)
    kernel = g.whole(1, 3, axes)
    options = {"kernel_shape": kernel, "strides": g.pick(None, g.whole(1, 3, axes))}
    if g.pick(0, 0, 1):
        options["auto_pad"] = g.pick("VALID", "SAME_UPPER", "SAME_LOWER")
    else:
        options["pads"] = [g.whole(0, size - 1) for size in kernel * 2]
        options["dilations"] = g.pick(None, g.whole(1, 2, axes)) if dilates else None
    return g.whole(5, 8, axes), options


def convolution(g: Case) -> None:
    sizes, options = window(g)
    groups, inputs, outputs = g.whole(1, 2, 3)
    x, bias = g.data([g.pick(0, 1, 2, 2), groups * inputs, *sizes]), g.pick("", g.array([groups * outputs]))
    if g.pick(0, 1):
        g("Conv", x, g.array([groups * outputs, inputs, *options["kernel_shape"]]), bias, group=groups, **options)
        return
    strides = options["strides"] or [1] * len(sizes)
    if "auto_pad" in options:  # Where the stride is longer than the kernel, ONNX Runtime departs from ONNX's size.
        strides = options["strides"] = list(map(min, strides, options["kernel_shape"]))
    options["output_padding"] = g.pick(None, [g.whole(0, stride - 1) for stride in strides])
    options["output_shape"] = g.pick(
        None, None, [size * stride - g.whole(0, 1) for size, stride in zip(sizes, strides, strict=True)]
    )
    g("ConvTranspose", x, g.array([groups * inputs, outputs, *options["kernel_shape"]]), bias, group=groups, **options)


def pooling(g: Case) -> None:
    sizes, options = window(g)
    g.opset = g.pick(12, 18, 19, 22)
    options["ceil_mode"] = g.pick(0, 1)
    if "pads" in options and g.opset >= 19:  # From there on, ONNX Runtime miscounts uneven pads.
        options["pads"] = options["pads"][:1] * len(sizes) * 2
    shape = [2, 2, *sizes]

    def average() -> None:
        x, counts_pads = g.data(shape), g.pick(0, 1)
        g("AveragePool", x, count_include_pad=counts_pads, **options)
        # Under `ceil_mode`, ONNX Runtime does not count the pads of SAME.
        g.by_reference = counts_pads and options["ceil_mode"] and options.get("auto_pad", "").startswith("SAME")

    g.pick(
        lambda: g("MaxPool", g.data(shape, g.pick(*NUMBERS)), **options),
        lambda: g("MaxPool", g.fed(g.array(shape).round()), storage_order=g.pick(0, 1), results=2, **options),
        average,
        lambda: g("LpPool", g.data(shape), p=g.pick(1, 2, 3), **options),
    )()


def resizing(g: Case) -> None:
    sizes, g.opset = g.whole(1, 9, 2), g.pick(9, 10, 11, 13, 19, 19, 19)
    mode = g.pick("nearest", "linear", "cubic")
    x = g.data([1, 2, *sizes], g.pick(*NUMBERS) if mode == "nearest" else "float32")
    scales = [1.0, 1.0, *(g.pick(0.3, 0.5, 0.7, 1.0, 1.1, 1.5, 1.7, 2.0, 3.0) for _ in sizes)]
    if g.opset < 11:
        g("Upsample" if g.opset == 9 else "Resize", x, scales, mode=mode)
        return
    places = "half_pixel half_pixel_symmetric pytorch_half_pixel "
    places += "align_corners asymmetric tf_half_pixel_for_nn tf_crop_and_resize"
    options = {"mode": mode, "coordinate_transformation_mode": g.word(places)}
    options["nearest_mode"] = g.pick(None, "round_prefer_ceil", "floor", "ceil")
    if mode == "cubic":
        options |= {"cubic_coeff_a": g.pick(None, -0.5), "exclude_outside": g.pick(0, 1)}
    if g.opset == 19 and mode != "nearest":
        options["antialias"] = g.pick(0, 0, 1)
    region = [0.0, 0.0, 0.1, -0.2, 1.0, 1.0, 0.8, 1.1]
    if (
        options["coordinate_transformation_mode"] == "tf_crop_and_resize"
    ):  # ONNX Runtime crops only axes that change size.
        g("Resize", x, region, np.array([], np.float32), [1, 2, *g.whole(10, 14, 2)], **options | {"antialias": None})
    elif g.pick(0, 1):
        g("Resize", x, region, scales, **options)
        # If it antialiases, ONNX Runtime copies an axis that keeps its size, whatever the scale.
        kept = [scale for size, scale in zip(sizes, scales[2:], strict=True) if int(size * np.float32(scale)) == size]
        by_scale = options["coordinate_transformation_mode"] != "align_corners"
        g.by_reference = bool(options.get("antialias")) and by_scale and len(kept) == 1 and kept != [1.0]
    else:
        g("Resize", x, region, np.array([], np.float32), [1, 2, *g.whole(1, 14, 2)], **options)


def normalization(g: Case) -> None:
    shape = [2, 4, *g.whole(2, 5, g.whole(0, 3))]
    x, axis = g.fed(g.array(shape) * g.pick(1, 1e-3)), g.whole(-len(shape), len(shape) - 1)
    options = {"epsilon": g.pick(None, 0.1, 1e-8)}
    weights = [g.array([4]) ** 2 for _ in range(4)]
    kind = g.whole(0, 7)
    g.opset = {1: 7, 5: 23}.get(kind, 21)
    (
        lambda: g("BatchNormalization", x, *weights, **options),
        lambda: g("BatchNormalization", x, *(g.array(shape[1:]) ** 2 for _ in range(4)), spatial=0, **options),
        lambda: g("InstanceNormalization", x, *weights[:2], **options),
        lambda: g("GroupNormalization", x, *weights[:2], num_groups=g.pick(1, 2, 4), **options),
        lambda: g("LayerNormalization", x, g.array(g.pick(shape[axis:], shape[-1:], [1])), axis=axis, **options),
        lambda: g("RMSNormalization", x, g.array(shape[axis:]), axis=axis, **options),
        lambda: g("LRN", x, size=g.pick(1, 3, 5), alpha=0.5, beta=g.pick(None, 0.5), bias=g.pick(None, 2.0)),
        lambda: g("BatchNormalization", x, *weights, training_mode=1, results=3, **options),
    )[kind]()


def recurrence(g: Case) -> None:
    op, gates, functions = g.pick(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction, steps = g.pick("forward", "reverse", "bidirectional"), g.whole(1, 4)
    sides = 1 + (direction == "bidirectional")
    operands = [g.data([steps, 3, 2]), g.array([sides, gates * 2, 2]), g.array([sides, gates * 2, 2])]
    operands += [
        g.pick("", g.array([sides, gates * 4])),
        g.fed(np.int32(g.whole(int(op == "RNN"), steps, 3))) if g.pick(0, 1) else "",
    ]
    operands += [g.pick("", g.array([sides, 3, 2])) for _ in range(1 + (op == "LSTM"))]
    options = {"hidden_size": 2, "direction": direction, "clip": g.pick(None, None, 0.7)}
    if op == "LSTM":
        operands.append(g.pick("", "", g.array([sides, 6])))
        options["input_forget"] = g.pick(0, 0, 1)
    if op == "GRU":
        options["linear_before_reset"] = g.pick(0, 1)
    if g.pick(0, 0, 1) and op != "RNN":  # ONNX Runtime's RNN has its own defaults for alpha and beta.
        names = ("Sigmoid", "Tanh", "Relu", "Softsign", "HardSigmoid", "LeakyRelu", "Elu", "Softplus")
        options["activations"] = [g.pick(*names) for _ in range(sides * functions)]
        if g.pick(0, 1):
            options |= {
                "activation_alpha": [0.3, 0.1, 0.4, 0.2, 0.6, 0.7],
                "activation_beta": [0.5, 0.4, 0.3, 0.2, 0.1, 0.6],
            }
    g(op, *operands, results=2 + (op == "LSTM"), **options)


def seeded_noise(g: Case) -> None:
    x, seed = g.data(g.shape(), g.pick(*REALS)), g.pick(0.0, 1.0, 7.5, 12345.0)
    g.pick(
        lambda: g("RandomNormalLike", x, seed=seed, mean=1.0, scale=2.0),
        lambda: g("RandomUniformLike", x, seed=seed, low=-1.0, high=2.0),
        lambda: g("RandomNormal", shape=[3, 5], seed=seed),
        lambda: g("RandomUniform", shape=[3, 5], seed=seed, dtype=TensorProto.DOUBLE),
        lambda: g("Dropout", x, 0.4, True, seed=int(seed), results=2),
    )()


def near_patterns(g: Case) -> None:
    """What the reader fuses, and what only looks like it."""
    shape = g.pick([4], [4, 4], [2, 4, 4], [2, 2, 4, 4])
    x = g.data(shape, g.pick("float32", "float32", "float32", "int32"))

    def constant(value: float) -> Any:
        return np.full(g.pick([], [], [1], [1, 1, 1, 1, 1]), value, g.inputs[x].dtype)

    def weight() -> Any:
        return g.array(g.pick([4], [4], [], [4, 1], [3, 1, 1, 1, 4]), g.inputs[x].dtype.name)

    g.opset, kind = g.pick(11, 13), g.whole(0, 2)
    if kind == 0:
        centred = g("Sub", x, g("ReduceMean", x, axes=[-1]))
        variance = g("ReduceMean", g("Pow", centred, constant(2)), axes=[g.pick(-1, -1, 0)])
        root = g("Sqrt", g("Add", variance, constant(1e-3)))
        g("Add", g("Mul", g("Div", centred, root), weight()), weight())
    elif kind == 1:
        erf = g("Erf", g("Div", x, constant(g.pick(2**0.5, 1.414))))
        g("Mul", g("Mul", x, g("Add", erf, constant(1))), constant(0.5))
    else:
        scores = g("MatMul", g("Mul", x, g.pick(constant(0.7), weight())), g.data(g.pick(shape, [4, 4])))
        scores = g(g.pick("Mul", "Div"), scores, g.pick(constant(2), constant(-2), weight()))
        g("MatMul", g("Softmax", scores, axis=g.pick(None, -1, -1, -2)), g.data(g.pick(shape, [4, 3])))


def loops(g: Case) -> None:
    def port(name: str, kind: int = TensorProto.FLOAT) -> Any:
        return helper.make_tensor_value_info(name, kind, [] if kind != TensorProto.FLOAT else [3])

    nodes = [
        helper.make_node("Add", ["total", "total"], ["next"]),
        helper.make_node("Less", ["step", g.name_of(g.whole(0, 4))], ["again"]),
        helper.make_node("Neg", ["next"], ["entry"]),
    ]
    stacks = g.pick(0, 1)
    inputs = [port("step", TensorProto.INT64), port("go", TensorProto.BOOL), port("total")]
    body = helper.make_graph(
        nodes, "body", inputs, [port("again", TensorProto.BOOL), port("next"), port("entry")][: 2 + stacks]
    )
    g("Loop", g.whole(-1, 5), g.pick("", True, False), g.data([3]), body=body, results=1 + stacks)


FAMILIES: list[Callable[[Case], None]] = [
    *(unary, binary, clip, cast, half_model, reduction, along_axis, masked_softmax, slicing, padding, rearranging),
    *(indexing, ranges, products, convolution, pooling, resizing, normalization, recurrence, seeded_noise),
    *(near_patterns, loops),
]


def reference_outputs(case: Case) -> list[Any]:
    model = case.model()
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "ceil_mode":  # The evaluator refuses it beside SAME, where it changes no size.
                attribute.i = 0
    return list(ReferenceEvaluator(model).run(None, case.inputs))


def true_outputs(case: Case) -> list[Any] | None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    try:
        outputs = list(onnxruntime.InferenceSession(case.model().SerializeToString(), options).run(None, case.inputs))
    except Exception:  # ONNX Runtime's errors have no common base.
        return None
    return reference_outputs(case) if case.by_reference else outputs


def difference(tinyml: str, case: Case, expected: list[Any], folder: Path) -> str:
    onnx.save(case.model(), folder / "model.onnx")
    for name, x in case.inputs.items():
        np.save(folder / f"{name}.npy", x)
    inputs = [f"--input={folder / name}.npy" for name in case.inputs]
    command = [tinyml, "predict", folder / "model.onnx", *inputs, f"--output={folder}", "--threads=1"]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        return f"exit {result.returncode}: {result.stderr.strip()[-200:]}"
    for i, true in enumerate(expected):
        actual = np.load(folder / f"output_{i}.npy")
        if actual.shape != true.shape:
            return f"output {i} has the shape {actual.shape}, expected {true.shape}"
        wrong = ~np.isclose(actual.astype(float), true.astype(float), rtol=1e-4, atol=1e-4, equal_nan=True)
        if wrong.any():
            return f"output {i} has {actual[wrong][:4]}, expected {true[wrong][:4]}"
    return ""


def described(case: Case) -> str:
    values = {name: f"{x.dtype}{list(x.shape)}" for name, x in case.inputs.items()}
    for each in case.initializers:
        array = numpy_helper.to_array(each)
        values[each.name] = f"{array.dtype}{list(array.shape)}" if array.size > 8 else str(array.tolist())
    calls = []
    for node in case.nodes:
        attributes = [f"{a.name}={helper.get_attribute_value(a)}" for a in node.attribute if not a.HasField("g")]
        calls.append(f"{node.op_type}({', '.join([values.get(name, name) for name in node.input] + attributes)})")
    return f"opset {case.opset} " + " ".join(calls)


def main(families: list[Callable[[Case], None]]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("--count", type=int, default=200, help="cases of each family")
    parser.add_argument("--only", default=".", help="a regular expression on the names of the families")
    args = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    np.seterr(all="ignore")
    counts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        for family in (each for each in families if re.search(args.only, each.__name__)):
            for seed in range(args.count):
                family(case := Case(seed))
                expected = true_outputs(case)
                found = "" if expected is None else difference(args.tinyml, case, expected, Path(folder))
                counts["left out" if expected is None else "failed" if found else "passed"] += 1
                if found:
                    print(f"{family.__name__} {seed}: {described(case)}\n    {found}", flush=True)
    print(", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "failed", "left out")))
    return int(counts["failed"] > 0 or counts["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main(FAMILIES))
