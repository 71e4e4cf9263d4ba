"""Writes two small ONNX files that use most ops, one of opset 9 and one of 21, with ONNX Runtime's outputs.

The input is channels-last and is transposed first, so each op meets a tensor whose axes are stored in another order.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

RANDOM = np.random.default_rng(0)


def weights(*shape: int) -> Any:
    return RANDOM.normal(size=shape).astype(np.float32)


class Gallery:
    """Each op's results become outputs, which are named after it."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.nodes = [helper.make_node("Transpose", ["input"], ["x"], perm=[0, 3, 1, 2])]
        self.initializers: list[TensorProto] = []
        self.outputs: list[str] = []

    def name_of(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return str(self.initializers[-1].name)

    def __call__(self, op: str, *operands: Any, results: int = 1, shown: bool = True, **attributes: Any) -> str:
        names = [f"{op}_{len(self.nodes)}_{i}" for i in range(results)]
        self.nodes.append(helper.make_node(op, [self.name_of(each) for each in operands], names, **attributes))
        self.outputs += names if shown else []
        return names[0]

    def each(self, ops: str, *operands: Any, prefix: str = "", **attributes: Any) -> None:
        for op in ops.split():
            self(prefix + op, *operands, **attributes)

    def save(self, folder: Path) -> None:
        x = weights(1, 3, 4, 4)
        inputs = [helper.make_tensor_value_info("input", TensorProto.FLOAT, x.shape)]
        outputs = [onnx.ValueInfoProto(name=name) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "gallery", inputs, outputs, self.initializers)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"input": x})
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(model, folder / "model.onnx")
        np.savez_compressed(folder / "values.npz", input=x, **dict(zip(self.outputs, results, strict=True)))


def add_old_forms(g: Gallery) -> None:
    g("Clip", "x", min=-0.5, max=0.7)
    g("Softmax", "x", axis=2)
    g("Hardmax", "x")
    g("Slice", "x", starts=[1, -3], ends=[3, 99], axes=[1, 3])
    g("Pad", "x", pads=[0, 0, 1, 2, 0, 0, 0, 1], value=0.5)
    g("Split", "x", axis=1, split=[1, 3], results=2)
    g("TopK", "x", axis=1, k=2, results=2)
    g("Unsqueeze", g("Squeeze", "x", axes=[0]), axes=[1, 4])
    g("ReduceSum", "x", axes=[1, 3], keepdims=0)
    g("Upsample", "x", [1.0, 1.0, 2.0, 1.5])
    g("Upsample", "x", [1.0, 1.0, 2.0, 2.0], mode="linear")
    g("Scatter", "x", [[[[2, 0, 1, 1]]]], weights(1, 1, 1, 4), axis=2)
    g("Dropout", "x", ratio=0.3)


def add_elementwise(g: Gallery) -> None:
    unit = g("Sigmoid", "x")
    g.each("Abs Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity", "x")
    g.each("LeakyRelu Mish Neg Relu Round Selu Shrink Sign Sin Sinh Softplus Softsign Tanh ThresholdedRelu", "x")
    g.each("Acos Asin Atanh Log Reciprocal Sqrt Tan", unit)
    g.each("Add Sub Mul Div PRelu Max Min Sum Mean Equal Less LessOrEqual GreaterOrEqual", "x", weights(4, 1, 1))
    g("Pow", unit, weights(4, 1, 1))
    g("Add", weights(3, 4), "x")
    positive = g("Greater", "x", 0.0)
    for op in ("And", "Or", "Xor"):
        g(op, g("Not", positive), [True, False, True, False])
    g("Where", positive, "x", weights(1, 4, 3, 4))
    whole = g("Cast", g("Mul", "x", 9.0), to=TensorProto.INT32)
    g("Div", whole, np.int32(-2))
    g("Mod", whole, np.int32(-3))
    g("Mod", "x", 0.7, fmod=1)
    g("Clip", "x", "", 0.3)
    g("IsInf", g("Div", "x", g("CastLike", positive, "x"), shown=False), detect_positive=0)


def add_rearrangements(g: Gallery) -> None:
    g.each("L1 L2 LogSumExp Max Mean Min Prod Sum SumSquare", "x", [2], prefix="Reduce", keepdims=0)
    g("ArgMax", "x", axis=1, keepdims=0)
    g("ArgMin", g("Round", "x"), axis=-1, select_last_index=1)
    g("CumSum", "x", 1, reverse=1, exclusive=1)
    g("TopK", "x", [2], axis=2, largest=0, results=2)
    g("LogSoftmax", "x", axis=1)
    for shape in ([0, 2, 2, -1], [4, 12], [16, 3], [2, 2, 3, 2, 2], [-1]):
        g("Reshape", "x", shape)
    g("Flatten", g("GlobalAveragePool", "x"))
    g("GlobalMaxPool", "x")
    g("Concat", weights(1, 1, 3, 4), "x", axis=1)
    g("Split", "x", axis=2, num_outputs=2, results=2)
    g("Slice", "x", [-1, 1], [-9, 4], [1, 3], [-2, 2])
    for mode in ("reflect", "edge", "wrap"):
        g("Pad", "x", [1, 2, 0, 1], "", [2, -1], mode=mode)
    g("Pad", "x", [0, -1, 1, 0, 0, 0, -1, 0])
    g("Tile", "x", [1, 2, 1, 1])
    g("Expand", "x", [2, 1, 1, 1, 1])
    g("SpaceToDepth", g("DepthToSpace", "x", blocksize=2), blocksize=2)
    g("DepthToSpace", "x", blocksize=2, mode="CRD")
    g("Trilu", "x", 1, upper=0)
    for indices in (-1, [3, 0], [[1], [2]]):
        g("Gather", "x", indices, axis=1)
    g("GatherElements", "x", [[[[2, -1], [0, 1]]]], axis=1)
    g("GatherND", "x", [[[3, -1], [0, 1]]], batch_dims=1)
    for reduction in ("none", "add", "mul", "max"):
        g("ScatterND", "x", [[0, 1, 2], [0, -1, 0]], weights(2, 4), reduction=reduction)
    g("ScatterElements", "x", [[[[2, -1], [0, 1]]]], weights(1, 1, 2, 2), axis=1)
    g("OneHot", [1, -1], 3, [0.5, 2.0], axis=0)
    g("ReverseSequence", g("Squeeze", "x"), [1, 4, 2])
    g("ConcatFromSequence", g("SplitToSequence", "x", axis=1, keepdims=0, shown=False), axis=-1, new_axis=1)
    g("Add", g("Range", 5, g("Size", "x"), 11), g("Shape", "x"))


def add_networks(g: Gallery) -> None:
    g("Conv", "x", weights(2, 4, 2, 3), weights(2), pads=[1, 0, 0, 2], strides=[2, 1])
    g("Conv", "x", weights(4, 1, 2, 2), group=4, auto_pad="SAME_LOWER")
    g("Conv", "x", weights(6, 2, 2, 2), group=2, dilations=[1, 2])
    placement: dict[str, Any] = {"strides": [2, 2], "pads": [1, 0, 1, 2], "output_padding": [1, 0]}
    g("ConvTranspose", "x", weights(4, 1, 3, 3), weights(2), group=2, **placement)
    g("MaxPool", "x", kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1)
    g("MaxPool", "x", kernel_shape=[2, 2], dilations=[1, 2], pads=[1, 0, 0, 1], results=2)
    for counted in (0, 1):
        g("AveragePool", "x", kernel_shape=[2, 3], strides=[2, 2], pads=[1, 1, 0, 1], count_include_pad=counted)
    g("LpPool", "x", kernel_shape=[2, 2], p=3)
    for mode in ("nearest", "linear", "cubic"):
        for coordinates in ("half_pixel", "align_corners", "asymmetric"):
            g("Resize", "x", "", "", [1, 4, 5, 3], mode=mode, coordinate_transformation_mode=coordinates)
    g("BatchNormalization", "x", weights(4), weights(4), weights(4), weights(4) ** 2)
    g("InstanceNormalization", "x", weights(4), weights(4))
    g("GroupNormalization", "x", weights(4), weights(4), num_groups=2)
    g("LayerNormalization", "x", weights(4), weights(4))
    g("LayerNormalization", "x", weights(3, 4), axis=2, results=3)
    g("LRN", "x", size=3, alpha=0.5)
    g("LpNormalization", "x", axis=1)
    g("MatMul", "x", weights(4, 2))
    g("Gemm", g("Flatten", "x", axis=2), weights(2, 4), weights(2), transA=1, transB=1, alpha=0.5, beta=2.0)
    g("Einsum", "x", weights(4, 3), equation="nchw, ch -> nw")

    steps = g("Squeeze", "x")
    for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        operands = [steps, weights(2, gates * 2, 4), weights(2, gates * 2, 2), weights(2, gates * 4)]
        operands += [np.int32([4, 1, 3]), weights(2, 3, 2)]
        options: dict[str, Any] = {"hidden_size": 2, "direction": "bidirectional", "results": 3 if gates == 4 else 2}
        g(op, *operands, **options)
        g(op, *operands, clip=1.5, **options)
        if op == "GRU":
            g(op, *operands, linear_before_reset=1, **options)
            g(op, *operands, linear_before_reset=1, activations=["Sigmoid", "Tanh", "Sigmoid", "Softsign"], **options)
        if op == "LSTM":
            g(op, *operands, weights(2, 3, 2), weights(2, 6), **options)

    def ports(*names: str) -> list[Any]:
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]

    body = [helper.make_node("Add", ["total", "entry"], ["next"]), helper.make_node("Neg", ["next"], ["stacked"])]
    graph = helper.make_graph(body, "body", ports("total", "entry"), ports("next", "stacked"))
    directions: dict[str, Any] = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_axes": [-1]}
    g("Scan", weights(4, 4), steps, body=graph, num_scan_inputs=1, results=2, **directions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    old, new = Gallery(9), Gallery(21)
    add_old_forms(old)
    add_elementwise(new)
    add_rearrangements(new)
    add_networks(new)
    old.save(folder / "opset_9")
    new.save(folder / "opset_21")


if __name__ == "__main__":
    main()
