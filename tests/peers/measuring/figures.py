"""What the rows of a measurement come to, beside tinyml's goals."""

from dataclasses import dataclass
from statistics import geometric_mean

from .results import OURS, Row, Rows

LONG_MS = 5  # on one thread; longer workloads are expected to scale


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
    goal: float  # the least that it should be
    where: str = ""

    @property
    def met(self) -> bool:
        return self.value >= self.goal


def best_peer(row: Row) -> str | None:
    return min((who for who in row if who != OURS), key=row.__getitem__, default=None)


def leads(rows: Rows) -> dict[str, float]:
    """The best peer's cost over tinyml's, for the workloads that both ran."""
    return {name: row[peer] / row[OURS] for name, row in rows.items() if OURS in row and (peer := best_peer(row))}


def lowest(label: str, values: dict[str, float], goal: float) -> list[Figure]:
    return [Figure(label, values[name], goal, name) for name in sorted(values, key=values.__getitem__)[:1]]


def mean_lead(rows: Rows, goal: float) -> list[Figure]:
    values = leads(rows).values()
    return [Figure(f"geometric mean of {len(values)}", geometric_mean(values), goal)] if values else []


def lowest_lead(rows: Rows, goal: float) -> list[Figure]:
    return lowest("lowest", leads(rows), goal)


def speed(rows: Rows) -> list[Figure]:
    large = {name: row for name, row in rows.items() if "/dense-large/" in name}  # near the processor's limit for all
    rest = {name: row for name, row in rows.items() if name not in large}
    lowest_of_rest = lowest("lowest outside dense-large", leads(rest), 1)
    return mean_lead(rows, 2.5) + lowest_of_rest + lowest("lowest of dense-large", leads(large), 0.9)


def gain(row: Row, way: str) -> float:
    return row["one thread"] / row[way]


def threads(rows: Rows) -> list[Figure]:
    gains = {name: gain(row, "two threads") for name, row in rows.items()}
    long = {name: row for name, row in rows.items() if row["one thread"] > LONG_MS}
    # A second thread should gain 1.7, unless the machine gives even two separate processes less.
    shares = {name: gains[name] / min(1.7, gain(row, "two processes")) for name, row in long.items()}
    label = f"for workloads above {LONG_MS} ms, lowest ratio of the gain to the expected one"
    return lowest("lowest gain", gains, 1) + lowest(label, shares, 1)


def fit(rows: Rows) -> list[Figure]:
    return lowest("lowest share", {name: 1 / row["fit over bare"] for name, row in rows.items()}, 0.9)
