"""Puts .tflite files together table by table."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema


def table(name: str, /, **fields: Any) -> Any:
    made = getattr(schema, name + "T")()
    assert fields.keys() <= vars(made).keys(), fields
    vars(made).update(fields)
    return made


class Builder:
    """It adds to the last subgraph of a file. The results of a subgraph's ops are its outputs."""

    def __init__(self) -> None:
        self.model = table("Model", version=3, operatorCodes=[], subgraphs=[], buffers=[table("Buffer")])
        self.start_subgraph()

    def start_subgraph(self) -> None:
        self.graph = table("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)

    def tensor(self, shape: Sequence[int], kind: str = "float32", scale: Any = None, zero: int = 0, **more: Any) -> int:
        code, name = getattr(schema.TensorType, kind.upper()), f"t{len(self.graph.tensors)}"
        if scale is not None:
            scales = np.atleast_1d(np.float32(scale))
            more["quantization"] = table("QuantizationParameters", scale=scales, zeroPoint=[zero] * len(scales))
        self.graph.tensors.append(table("Tensor", shape=list(shape), type=code, name=name, **more))
        return len(self.graph.tensors) - 1

    def input(self, *args: Any, **more: Any) -> int:
        self.graph.inputs.append(self.tensor(*args, **more))
        return int(self.graph.inputs[-1])

    def constant(self, values: np.ndarray, scale: Any = None, zero: int = 0, **more: Any) -> int:
        self.model.buffers.append(table("Buffer", data=np.frombuffer(values.tobytes(), np.uint8)))
        described = {"shape": values.shape, "kind": values.dtype.name, "buffer": len(self.model.buffers) - 1} | more
        return self.tensor(scale=scale, zero=zero, **described)

    def op(self, name: str, inputs: list[int], output: int | list[int], options: str = "", /, **fields: Any) -> int:
        """A name that the format does not have is a custom op's, and then `fields` has its `customOptions`."""
        outputs = output if isinstance(output, list) else [output]
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = name if code == schema.BuiltinOperator.CUSTOM else None
        codes = self.model.operatorCodes
        codes.append(table("OperatorCode", deprecatedBuiltinCode=min(code, 127), builtinCode=code, customCode=custom))
        codes[-1].version = 2 if name == "BROADCAST_TO" else 1  # The interpreter has no first version of it.
        if options:
            union = "" if hasattr(schema.BuiltinOptions, options) else "2"
            kind = getattr(getattr(schema, f"BuiltinOptions{union}"), options)
            fields = {f"builtinOptions{union}Type": kind, f"builtinOptions{union}": table(options, **fields)}
        self.graph.operators.append(
            table("Operator", opcodeIndex=len(codes) - 1, inputs=inputs, outputs=outputs, **fields)
        )
        self.graph.outputs += outputs
        return outputs[0]

    def content(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
