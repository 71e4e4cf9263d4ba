"""Starts tinyml and the peers, on the same cores and with the same limit on the instruction set."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from .results import MeasureError, Rows

SCRIPTS = Path(__file__).resolve().parents[1]
ROOT = Path(os.environ.get("TINYML_PEERS", Path.home() / ".cache/tinyml-peers"))
# Everyone gets the BLAS kernels that suit this processor.
ENV = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
# PyTorch's own kernels, oneDNN under both of its names, MKL, and XLA.
AVX2_ENV = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "DNNL_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": f"{ENV.get('XLA_FLAGS', '')} --xla_cpu_max_isa=AVX2".strip(),
}


@dataclass(frozen=True)
class Host:
    """What a peer's process is made of."""

    environment: str  # a folder under ROOT
    script: str
    backend: str  # of Keras


TENSORFLOW = Host("tf", "keras_peers.py", "tensorflow")
JAX = Host("pt", "keras_peers.py", "jax")
TORCH = Host("pt", "torch_peers.py", "torch")


@dataclass(frozen=True)
class Peer:
    title: str
    host: Host
    packages: tuple[str, ...]
    trains: bool = True
    holds_to_avx2: bool = True


PEERS = {
    "tf": Peer("TensorFlow", TENSORFLOW, ("tensorflow", "keras")),
    "tf-xla": Peer("TensorFlow with XLA", TENSORFLOW, ("tensorflow", "keras")),
    "litert": Peer("LiteRT", TENSORFLOW, ("tensorflow",), trains=False, holds_to_avx2=False),
    "jax": Peer("JAX", JAX, ("jax", "keras")),
    "torch": Peer("PyTorch", TORCH, ("torch",)),
    "torch-compile": Peer("PyTorch, compiled", TORCH, ("torch",)),
    "ort": Peer("ONNX Runtime", TORCH, ("onnxruntime",), trains=False, holds_to_avx2=False),
}


def versions(peers: Iterable[str]) -> dict[str, str]:
    found = {}
    for peer in (PEERS[name] for name in peers):
        folders = [str(folder) for folder in (ROOT / peer.host.environment).glob("lib/python*/site-packages")]
        for package in peer.packages:
            for installed in metadata.distributions(name=package, path=folders):
                found[package] = installed.version
    return found


def exactly(names: Iterable[str]) -> str:
    return f"--benchmarks=^({'|'.join(names)})$"


def milliseconds(record: dict[str, Any]) -> float:
    return float(record["real_time"] * {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}[record["time_unit"]])


@dataclass(frozen=True)
class Programs:
    tinyml: str | None
    cores: tuple[int, ...]  # one thread on each
    seconds: float
    avx2: bool = False

    def start(self, command: Sequence[object], backend: str = "", **streams: Any) -> subprocess.Popen[str]:
        env = ENV | ({"KERAS_BACKEND": backend} if backend else {}) | (AVX2_ENV if self.avx2 else {})
        os.sched_setaffinity(0, self.cores)  # It is this thread's, and the child inherits it.
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.Popen([str(word) for word in command], env=env, text=True, **streams)

    def start_tinyml(self, command: str, *flags: object) -> subprocess.Popen[str]:
        limits = [f"--threads={len(self.cores)}"] + ["--instruction-set=avx2"] * self.avx2
        return self.start([self.tinyml, command, *limits, *flags])

    def start_python(self, host: Host, script: str, *flags: object, **streams: Any) -> subprocess.Popen[str]:
        python = ROOT / host.environment / "bin/python"
        if not python.exists():
            raise MeasureError(f"there is no '{python}'; run {SCRIPTS / 'install'}")
        return self.start([python, "-B", SCRIPTS / script, *flags], host.backend, **streams)

    def report(self, *flags: str) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "report.json"
            output_of(self.start_tinyml("bench", f"--min-time={self.seconds}", f"--json={file}", *flags))
            return json.loads(file.read_text())

    def bench(self, *flags: str) -> list[dict[str, Any]]:
        return list(self.report(*flags)["benchmarks"])

    def context(self) -> dict[str, Any]:
        return dict(self.report(exactly(["peers/dense-tiny/latency"]), "--quick")["context"]) if self.tinyml else {}

    def run_peers(self, peers: Sequence[str], names: Sequence[str], figure: str = "ms") -> Rows:
        """Peers with the same host share a process. One that fails is named on standard error, and has no figure."""
        rows: Rows = {}
        for host in dict.fromkeys(PEERS[peer].host for peer in peers):
            flags = [f"--threads={len(self.cores)}", f"--seconds={self.seconds}", "--workloads", *names, "--peers"]
            process = self.start_python(host, host.script, *flags, *(p for p in peers if PEERS[p].host == host))
            output, errors = process.communicate()
            failures = errors[-2000:] if process.returncode else "".join(re.findall(r"FAILED .*\n", errors))
            print(failures, end="", file=sys.stderr)
            for result in (json.loads(line) for line in output.splitlines() if line.startswith('{"name"')):
                rows.setdefault(result["name"], {})[result["peer"]] = result[figure]
        return rows


def output_of(process: subprocess.Popen[str]) -> str:
    output, errors = process.communicate()
    if process.returncode:
        raise MeasureError(f"{process.args!r} ended with {process.returncode}: {(errors or '')[-2000:].strip()}")
    return output
