"""Converts functions to .tflite files, and runs those in TensorFlow Lite's interpreter on real values."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

Arrays = list[np.ndarray]
FORMS = ("float32", "float16", "dynamic", "int8", "uint8_ports", "int16")


def converter_of(function: Callable[..., Any], specs: Sequence[tf.TensorSpec]) -> Any:
    """The variables that `function` reads become constants."""
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    return tf.lite.TFLiteConverter.from_concrete_functions(
        [convert_variables_to_constants_v2(traced, lower_control_flow=False)]
    )


def convert(converter: Any, form: str = "float32", samples: Sequence[Arrays] = ()) -> bytes:
    """`form` is one of FORMS. The last three are calibrated on `samples`."""
    if form != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if form in ("int8", "uint8_ports", "int16"):
        converter.representative_dataset = lambda: iter(samples)
    if form in ("int8", "uint8_ports"):
        converter.inference_input_type = converter.inference_output_type = tf.int8 if form == "int8" else tf.uint8
    if form == "int16":
        wide = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.inference_input_type = converter.inference_output_type = tf.int16
        converter.target_spec.supported_ops = [wide, tf.lite.OpsSet.TFLITE_BUILTINS]
    content: bytes = converter.convert()
    return content


class Interpreter:
    """Runs the reference kernels, or else the optimized ones. It keeps its state from call to call."""

    def __init__(self, content: bytes, reference: bool = True) -> None:
        kinds = tf.lite.experimental.OpResolverType
        try:
            kind = kinds.BUILTIN_REF if reference else kinds.AUTO
            self.interpreter = tf.lite.Interpreter(model_content=content, experimental_op_resolver_type=kind)
        except ValueError:  # Some ops have no reference kernel.
            kind = kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            self.interpreter = tf.lite.Interpreter(model_content=content, experimental_op_resolver_type=kind)
        self.shapes: list[tuple[int, ...]] = []

    def __call__(self, inputs: Arrays) -> Arrays:
        ports = self.interpreter.get_input_details()
        if self.shapes != [x.shape for x in inputs]:
            self.shapes = [x.shape for x in inputs]
            for port, shape in zip(ports, self.shapes, strict=True):
                self.interpreter.resize_tensor_input(port["index"], shape)
            self.interpreter.allocate_tensors()
        for port, x in zip(ports, inputs, strict=True):
            scale, zero = port["quantization"]
            if scale and np.issubdtype(port["dtype"], np.integer):
                x = np.clip(
                    np.rint(x / np.float32(scale)) + zero, np.iinfo(port["dtype"]).min, np.iinfo(port["dtype"]).max
                )
            self.interpreter.set_tensor(port["index"], x.astype(port["dtype"]))
        self.interpreter.invoke()
        outputs = []
        for port in self.interpreter.get_output_details():
            y, (scale, zero) = self.interpreter.get_tensor(port["index"]), port["quantization"]
            outputs.append((y.astype(np.float32) - zero) * np.float32(scale) if scale else y)
        return outputs

    def output_steps(self) -> list[float]:
        """The scale of each output, or 0 for one that is not quantized."""
        return [port["quantization"][0] for port in self.interpreter.get_output_details()]


def write_case(folder: Path, content: bytes, inputs: Arrays, outputs: Arrays) -> None:
    """Writes a folder as compare.py reads it, with values.npz for tests/interop/check-models."""
    folder.mkdir(parents=True, exist_ok=True)
    values: dict[str, Any] = {}
    for stem, arrays in (("input", inputs), ("output", outputs)):
        values |= {f"{stem}_{i}": array.copy(order="C") for i, array in enumerate(arrays)}
    for name, array in values.items():
        np.save(folder / f"{name}.npy", array)
    np.savez(folder / "values.npz", **values)
    (folder / "model.tflite").write_bytes(content)
