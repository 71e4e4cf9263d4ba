"""Runs the onnx package's own node tests for every op in docs/supported.md, and counts them.

Which tests apply is decided here, from the files and not from what tinyml makes of them.
"""

import argparse
import collections
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, TensorProto, numpy_helper

DTYPES = {
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
    TensorProto.INT32,
    TensorProto.INT64,
    TensorProto.UINT8,
    TensorProto.BOOL,
}


def claimed_ops(manual: Path) -> set[str]:
    section = manual.read_text().split("## ONNX ops that are read")[1].split("\n## ")[0]
    rows = [line.split("|")[2] for line in section.splitlines() if line.startswith("|")][2:]
    return {op.strip() for row in rows for op in row.split(",")}


def graphs_in(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def element_types(graph: GraphProto) -> set[int]:
    types = {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}  # 0 for what is no tensor.
    for inner in graphs_in(graph):
        attributes = [attribute for node in inner.node for attribute in node.attribute]
        types |= {each.i for each in attributes if each.name == "to"} | {
            each.t.data_type for each in attributes if each.HasField("t")
        }
    return types


def draws_at_random(graph: GraphProto, case: Path) -> bool:
    """The stored outputs of these come from NumPy's generator, which ONNX does not prescribe."""
    if graph.node[0].op_type == "Dropout" and len(graph.input) == 3:
        ratio, training = (
            numpy_helper.to_array(onnx.load_tensor(case / f"test_data_set_0/input_{i}.pb")) for i in (1, 2)
        )
        return bool(ratio > 0 and training)
    return any(node.op_type.startswith("Random") for node in graph.node)


def with_exact_output(case: Path, folder: Path) -> Path:
    """A copy of a test of the complex inverse DFT, whose stored output has rounding errors above the tolerance."""
    copy = Path(shutil.copytree(case, folder / case.name))
    data = copy / "test_data_set_0"
    x = numpy_helper.to_array(onnx.load_tensor(data / "input_0.pb")).astype(np.float64)
    stored = onnx.load_tensor(data / "output_0.pb")
    y = np.fft.ifft(x[..., 0] + 1j * x[..., 1], axis=1)
    exact = np.stack([y.real, y.imag], axis=-1).astype(np.float32)
    np.testing.assert_allclose(exact, numpy_helper.to_array(stored), rtol=1e-5, atol=1e-5)
    onnx.save_tensor(numpy_helper.from_array(exact, stored.name), data / "output_0.pb")
    return copy


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", help="the tinyml_tests program")
    program = parser.parse_args().tests
    claimed = claimed_ops(Path(__file__).parents[3] / "docs/supported.md")
    groups: dict[str, list[Path]] = collections.defaultdict(list)
    tested: set[str] = set()
    cases = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
    for case in cases:
        graph = onnx.load(case / "model.onnx").graph
        ops = {node.op_type for inner in graphs_in(graph) for node in inner.node}
        if not ops <= claimed:
            groups["use other ops"].append(case)
        elif not element_types(graph) <= DTYPES:
            groups["use other types"].append(case)
        elif draws_at_random(graph, case):
            groups["store random numbers"].append(case)
        elif re.search("downsample_scales_.*_align_corners", case.name):
            groups["differ from both PyTorch and ONNX Runtime"].append(case)
        else:
            groups["apply"].append(case)
            tested |= ops
    print(
        f"onnx {onnx.__version__} has {len(cases)} node tests:", ", ".join(f"{len(v)} {k}" for k, v in groups.items())
    )
    print(f"{len(claimed)} ops are claimed; no test applies to:", *sorted(claimed - tested), flush=True)
    with tempfile.NamedTemporaryFile("w") as listing, tempfile.TemporaryDirectory() as folder:
        for case in groups["apply"]:
            print(with_exact_output(case, Path(folder)) if "test_dft_inverse" in case.name else case, file=listing)
        listing.flush()
        return subprocess.run(
            [program, "[onnx-node-tests]"], env=os.environ | {"TINYML_ONNX_CASES": listing.name}
        ).returncode


if __name__ == "__main__":
    sys.exit(main())
