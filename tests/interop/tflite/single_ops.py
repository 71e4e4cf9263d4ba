#!/usr/bin/env python3
"""Compares tinyml with TensorFlow Lite's interpreter on files of one op, in each form that op_forms.py lists.

Each is tried with its settings as constants, and in turn with an open batch size, with its settings as inputs, or
within a STABLEHLO_COMPOSITE. It fails where tinyml agrees with neither the reference kernels nor the optimized ones,
unless it lists the form as unsupported.
"""

import argparse
import collections
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import tensorflow as tf
from builder import Builder
from interpreter import Arrays
from op_forms import Form, Operand, all_forms

KERNELS = tf.lite.experimental.OpResolverType


def inputs_of(form: Form, way: str) -> list[Operand]:
    given = [x for x in form.inputs if x and (x.role == "input" or (x.role == "setting" and way == "inputs"))]
    return given or [x for x in form.inputs if x][-1:]


def calls_of(form: Form) -> int:
    """With a batch size of 1, tinyml takes the samples as steps of one stream."""
    return 3 if any(x and x.role == "state" and len(x.values) == 1 for x in form.inputs) else 1


def content_of(form: Form, way: str, shapes: Sequence[Sequence[int]]) -> bytes:
    b, given = Builder(), inputs_of(form, way)

    def add(x: Operand | None) -> int:
        if x is None:
            return -1
        described = (x.values.shape, x.values.dtype.name, x.scale, x.zero)
        if any(x is each for each in given):
            is_open = way == "open" and x.values.ndim > 0 and x.values.shape[:1] == given[0].values.shape[:1]
            return b.input(*described, hasRank=True, shapeSignature=[-1, *x.values.shape[1:]] if is_open else None)
        if x.role == "state":
            return b.tensor(*described, isVariable=True)
        index = b.constant(x.values, x.scale, x.zero)
        if x.scale is not None:
            b.graph.tensors[index].quantization.quantizedDimension = x.axis
        return index

    def results() -> list[int]:
        return [
            b.tensor(
                shape,
                y.values.dtype.name,
                y.scale,
                y.zero,
                hasRank=True,
                shapeSignature=[-1] * len(shape) if way in ("open", "inputs") else None,
            )
            for y, shape in zip(form.outputs, shapes, strict=True)
        ]

    if way == "composite":
        options = {"name": "test.op", "decompositionSubgraphIndex": 1, "compositeAttributes": [0]}
        b.op("STABLEHLO_COMPOSITE", [add(x) for x in given], results(), "StableHLOCompositeOptions", **options)
        b.start_subgraph()
    operands = [add(x) for x in form.inputs]
    if form.spectrum:
        operands[0] = b.op(
            "RFFT2D", [operands[0], b.constant(np.array(form.spectrum, "int32"))], b.tensor([], "complex64")
        )
        b.graph.outputs.clear()
    b.op(form.op, operands, results(), form.options, **form.fields)
    b.graph.operators[-1].intermediates = [
        b.tensor([0], x.values.dtype.name, x.scale, x.zero) for x in form.intermediates
    ]
    return b.content()


def real_values(x: Operand, values: np.ndarray) -> np.ndarray:
    return values if x.scale is None else (values.astype(np.float32) - x.zero) * np.float32(x.scale)


def serve(pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    while True:
        content, inputs, calls, kernels = pipe.recv()
        try:
            interpreter = tf.lite.Interpreter(model_content=content, experimental_op_resolver_type=kernels)
            interpreter.allocate_tensors()
            turns = []
            for _ in range(calls):
                for port, x in zip(interpreter.get_input_details(), inputs, strict=True):
                    interpreter.set_tensor(port["index"], x)
                interpreter.invoke()
                turns.append([np.asarray(interpreter.get_tensor(y["index"])) for y in interpreter.get_output_details()])
            pipe.send(turns[0] if calls == 1 else [np.concatenate(each) for each in zip(*turns, strict=True)])
        except (RuntimeError, ValueError):
            pipe.send(None)


class GuardedInterpreter:
    """It runs in another process, since some kernels abort on a form that they lack."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        multiprocessing.get_context("fork").Process(target=serve, args=(theirs,), daemon=True).start()
        theirs.close()

    def __call__(self, form: Form, way: str, content: bytes) -> list[Arrays]:
        """The results of each set of kernels that takes the file."""
        answers = []
        for kernels in (KERNELS.BUILTIN_REF, KERNELS.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
            self.pipe.send((content, [x.values for x in inputs_of(form, way)], calls_of(form), kernels))
            try:
                if outputs := self.pipe.recv():
                    answers.append([real_values(y, values) for y, values in zip(form.outputs, outputs, strict=True)])
            except EOFError:
                self.start()
        return answers


def difference(form: Form, actual: Arrays, expected: Arrays) -> str:
    for y, a, e in zip(form.outputs, actual, expected, strict=True):
        if a.shape != e.shape:
            return f"the shape is {a.shape}, not {e.shape}"
        apart = np.abs(a.astype(np.float64) - e).max(initial=0)
        wide = 16 if form.op in ("LOG", "RSQRT", "SOFTMAX") else 4  # The kernels interpolate in tables for these.
        if y.scale and not apart / y.scale < 0.1 + (wide if y.values.dtype == np.int16 else 1):
            return f"{apart / y.scale:.0f} steps apart"
        if not y.scale and not apart <= 2e-5 * np.abs(e.astype(np.float64)).max(initial=0) * (e.dtype.kind == "f"):
            return f"{apart:.2g} apart: {a.ravel()[:6].tolist()}, not {e.ravel()[:6].tolist()}"
    return ""


def verdict(program: str, interpreter: GuardedInterpreter, form: Form, way: str) -> tuple[str, str]:
    calls = calls_of(form)
    answers = interpreter(form, "constants", content_of(form, "constants", [()] * len(form.outputs)))
    if not answers:
        return "not in the interpreter", ""
    content = content_of(form, way, [y.shape if calls == 1 else (1, *y.shape[1:]) for y in answers[0]])
    if way != "constants" and not (answers := interpreter(form, way, content)):
        return "not in the interpreter", ""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.tflite").write_bytes(content)
        command = [program, "predict", f"{folder}/model.tflite", f"--output={folder}", "--threads=1"]
        if way == "open" and form.fields.get("squeezeDims") != []:  # That would drop the axis of a batch of one.
            command.append("--batch-size=2")
        for i, x in enumerate(inputs_of(form, way)):
            np.save(f"{folder}/{i}.npy", real_values(x, x.values if calls == 1 else np.concatenate([x.values] * calls)))
            command.append(f"--input={folder}/{i}.npy")
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            message = " ".join(run.stderr.replace(folder, "").split())
            return "refused" if "needs what tinyml does not have" in message else "WRONG", message
        actual = [np.load(f"{folder}/output_{i}.npy") for i in range(len(form.outputs))]
    differences = [difference(form, actual, expected) for expected in answers]
    return ("WRONG", differences[0]) if all(differences) else ("right", "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("--only", default="", metavar="REGEX", help="of the ops' names")
    args = parser.parse_args()
    interpreter = GuardedInterpreter()
    counts: collections.Counter[str] = collections.Counter()
    ops, agreed = set(), set()
    for number, form in enumerate(all_forms()):
        if not re.search(args.only, form.op):
            continue
        ops.add(form.op)
        for way in ("constants", ("open", "inputs", "open", "inputs", "open", "inputs", "composite")[number % 7]):
            if way == "inputs" and not any(x and x.role == "setting" for x in form.inputs):
                continue
            if way == "open" and calls_of(form) > 1:
                continue
            if way == "composite" and form.op in ("RANK", "SHAPE"):  # The interpreter leaves the result unwritten.
                continue
            outcome, detail = verdict(args.tinyml, interpreter, form, way)
            counts[outcome] += 1
            if outcome == "right":
                agreed.add(form.op)
                continue
            if detail:
                types = [
                    ("q" if x.scale is not None else "") + x.values.dtype.name
                    for x in [*form.inputs[:3], form.outputs[0]]
                    if x
                ]
                print(outcome, number, form.op, way, *types, form.fields or "", detail, flush=True)
            break
    print(dict(counts), f"{len(agreed)} ops agreed in some form; in none:", sorted(ops - agreed))
    return int(counts["WRONG"] > 0 or ops != agreed)


if __name__ == "__main__":
    sys.exit(main())
