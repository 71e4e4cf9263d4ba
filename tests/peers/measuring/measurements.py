"""One round of each measurement. Every figure is a cost, so the lowest of several rounds counts."""

import json
import re
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from workloads import FIRST_PREDICTION, FURTHER, WORKLOADS, Workload

from .programs import PEERS, TENSORFLOW, Programs, exactly, milliseconds, output_of
from .results import OURS, MeasureError, Rows


@dataclass(frozen=True)
class Job:
    programs: Programs
    peers: tuple[str, ...]
    pattern: str  # chooses among the workloads
    onnx_files: tuple[Path, ...]
    folder: Path  # for the .keras files, which are written if they are not there

    def chosen(self, workloads: Iterable[Workload]) -> list[Workload]:
        return [w for w in workloads if re.search(self.pattern, w.name)]

    def names(self, workloads: Iterable[Workload]) -> list[str]:
        return [w.name for w in self.chosen(workloads)]

    def keras_files(self, workloads: Sequence[Workload]) -> list[Path]:
        files = [self.folder / f"{w.model}.keras" for w in workloads]
        if missing := [w.name for w, file in zip(workloads, files, strict=True) if not file.exists()]:
            self.folder.mkdir(parents=True, exist_ok=True)
            output_of(self.programs.start_python(TENSORFLOW, "keras_files.py", self.folder, *missing))
        return files


TRAINING = [w for w in WORKLOADS if w.train]


def speed(job: Job) -> Iterator[Rows]:
    if names := job.names(WORKLOADS):
        if job.programs.tinyml:
            yield {record["name"]: {OURS: milliseconds(record)} for record in job.programs.bench(exactly(names))}
        yield job.programs.run_peers(job.peers, names)


def further(job: Job) -> Iterator[Rows]:
    if workloads := job.chosen(FURTHER):
        if job.programs.tinyml:
            for w, file in zip(workloads, job.keras_files(workloads), strict=True):
                [record] = job.programs.bench(f"--model={file}", f"--batch-size={w.shape[0]}", *["--fit"] * w.train)
                yield {w.name: {OURS: milliseconds(record)}}
        yield job.programs.run_peers(job.peers, job.names(workloads))


def onnx(job: Job) -> Iterator[Rows]:
    """ONNX Runtime is given the shapes that tinyml chose."""
    programs = job.programs
    for file in job.onnx_files:
        name = f"onnx/{file.resolve().parent.name if file.stem == 'model' else file.stem}"
        [record] = programs.bench(f"--model={file}", "--batch-size=1")
        yield {name: {OURS: milliseconds(record)}}
        for peer in job.peers:
            flags = [file, json.dumps(record["extras"]["input_shapes"]), len(programs.cores), programs.seconds]
            yield {name: {peer: float(output_of(programs.start_python(PEERS[peer].host, "onnx_peer.py", *flags)))}}


def threads(job: Job) -> Iterator[Rows]:
    """The three ways follow each other closely for each workload, as a machine's speed drifts."""
    if len(job.programs.cores) < 2:
        raise MeasureError("threads: it takes two cores")
    first, second = job.programs.cores[:2]

    def time_on(name: str, *cores: int) -> float:
        return milliseconds(replace(job.programs, cores=cores).bench(exactly([name]))[0])

    for name in job.names(WORKLOADS):
        row = {"one thread": time_on(name, first), "two threads": time_on(name, first, second)}
        with ThreadPoolExecutor(2) as pool:
            pair = list(pool.map(time_on, (name, name), (first, second)))
        yield {name: row | {"two processes": 1 / sum(1 / each for each in pair)}}


def memory(job: Job) -> Iterator[Rows]:
    """With no least time, everyone makes eight steps."""
    programs = replace(job.programs, seconds=0)
    for name in job.names(TRAINING):
        if programs.tinyml:
            yield {name: {OURS: programs.bench(exactly([name]))[0]["resident_rise_mib"]}}
        for peer in job.peers:
            yield programs.run_peers([peer], [name], "resident_rise_mib")


def start_up(job: Job) -> Iterator[Rows]:
    """Keras's clock stops when it has the result, and tinyml's when it has written it and exited."""
    [model] = job.keras_files([FIRST_PREDICTION])
    name, image = "start-up/mobilenet_v2_100", model.with_suffix(".npy")
    if job.programs.tinyml:
        start = time.perf_counter()
        output_of(job.programs.start_tinyml("predict", model, f"--input={image}", f"--output={job.folder}"))
        yield {name: {OURS: (time.perf_counter() - start) * 1e3}}
    for peer in job.peers:
        start = time.perf_counter()
        process = job.programs.start_python(PEERS[peer].host, "keras_first.py", model, image, stderr=subprocess.DEVNULL)
        assert process.stdout
        process.stdout.readline()
        elapsed = time.perf_counter() - start
        output_of(process)
        yield {name: {peer: elapsed * 1e3}}


def fit(job: Job) -> Iterator[Rows]:
    for name in job.names(TRAINING):
        records = {record["name"]: record for record in job.programs.bench(exactly([name]), "--fit-arrays")}
        bare, fitted = records[f"{name}/bare"], records[f"{name}/fit"]
        yield {name: {"bare": milliseconds(bare), "fit over bare": 1 / fitted["share_of_bare_rate"]}}


def float_ops(job: Job) -> Iterator[Rows]:
    if names := job.names(WORKLOADS):
        for record in replace(job.programs, seconds=0).bench(exactly(names), "--profile"):
            fastest = 1e12 / record["peak_float_ops_per_second"]
            yield {record["name"]: {"float ops": record["float_ops"], "ms per GFLOP at peak": fastest}}
