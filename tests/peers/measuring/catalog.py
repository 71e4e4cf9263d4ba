"""Every measurement by name: how it is run, who takes part, and how it is shown."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from . import figures, measurements, tables
from .figures import Figure, lowest_lead, mean_lead
from .programs import PEERS
from .results import Rows


@dataclass(frozen=True)
class Measurement:
    title: str
    one_round: Callable[[measurements.Job], Iterator[Rows]]
    figures: Callable[[Rows], list[Figure]]
    peers: tuple[str, ...] = tuple(PEERS)  # those that can take part
    table: Callable[[Rows], str] | None = None  # for a measurement without peers
    unit: str = "ms"
    ratio: str = "speed-up"
    one_thread: bool = False
    avx2: bool = False
    repeats: bool = True  # whether further rounds tell more
    needs_tinyml: bool = False


CATALOG = {
    "speed": Measurement("Speed", measurements.speed, figures.speed),
    "one-thread": Measurement("On one thread", measurements.speed, partial(mean_lead, goal=2), one_thread=True),
    "avx2": Measurement(
        "Held to AVX2",
        measurements.speed,
        partial(mean_lead, goal=2),
        tuple(name for name, peer in PEERS.items() if peer.holds_to_avx2),
        avx2=True,
    ),
    "further": Measurement(
        "Further models", measurements.further, lambda rows: mean_lead(rows, 1.5) + lowest_lead(rows, 1)
    ),
    "onnx": Measurement("ONNX files", measurements.onnx, partial(lowest_lead, goal=1), ("ort",), needs_tinyml=True),
    "threads": Measurement(
        "Two threads against one", measurements.threads, figures.threads, (), tables.threads, needs_tinyml=True
    ),
    "memory": Measurement(
        "Rise in peak resident memory",
        measurements.memory,
        partial(mean_lead, goal=2),
        tuple(name for name, peer in PEERS.items() if peer.trains),
        unit="MiB",
        ratio="peer's over ours",
        repeats=False,
    ),
    "start-up": Measurement(
        "From process start to the first prediction",
        measurements.start_up,
        partial(lowest_lead, goal=20),
        ("tf", "jax"),
    ),
    "fit": Measurement(
        "`fit` against the bare step", measurements.fit, figures.fit, (), tables.fit, repeats=False, needs_tinyml=True
    ),
    "float-ops": Measurement(
        "Float ops", measurements.float_ops, lambda _: [], (), tables.float_ops, repeats=False, needs_tinyml=True
    ),
}
