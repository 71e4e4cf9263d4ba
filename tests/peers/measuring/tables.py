"""The rows of a measurement as Markdown."""

import textwrap
from collections.abc import Iterable, Sequence
from statistics import geometric_mean

from .figures import Figure, best_peer, gain, leads
from .programs import PEERS
from .results import OURS, Rows, Section

PACKAGES = {
    "tensorflow": "TensorFlow",
    "keras": "Keras",
    "jax": "JAX",
    "torch": "PyTorch",
    "onnxruntime": "ONNX Runtime",
}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def short(name: str) -> str:
    return name.partition("/")[2]


def number(value: float) -> str:
    return f"{value:.3g}" if value < 999.5 else f"{value:,.0f}"


def everyone(rows: Rows, unit: str, ratio: str) -> str:
    """A column for each who ran."""
    columns = [who for who in (*PEERS, OURS) if any(who in row for row in rows.values())]
    lead = leads(rows)
    body = [
        [
            name,
            *(f"{row[who]:.5g}" if who in row else "" for who in columns),
            f"{lead[name]:.2f}" if name in lead else "",
        ]
        for name, row in rows.items()
    ]
    return table([f"workload ({unit})", *columns, ratio], body)


def peak_gflops(float_ops: Rows) -> float:
    return 1e3 / min(row["ms per GFLOP at peak"] for row in float_ops.values())


def against_best(rows: Rows, unit: str, ratio: str, float_ops: Rows) -> str:
    """tinyml beside the best peer, and with `float_ops`, its rate."""
    body = []
    for name, lead in leads(rows).items():
        row, peer = rows[name], str(best_peer(rows[name]))
        body.append([f"`{short(name)}`", number(row[OURS]), number(row[peer]), PEERS[peer].title, f"{lead:.2f}"])
        if name in float_ops:
            gflops = float_ops[name]["float ops"] / row[OURS] / 1e6
            body[-1] += [number(gflops), f"{gflops / peak_gflops(float_ops):.0%}"]
    header = ["workload", f"tinyml, {unit}", f"best peer, {unit}", "which", ratio]
    return table(header + ["GFLOP/s", "of peak"] * bool(float_ops), body)


def threads(rows: Rows) -> str:
    ways = ("two threads", "two processes")
    body = [
        [f"`{short(name)}`", number(row["one thread"]), number(row[ways[0]]), *(f"{gain(row, w):.2f}" for w in ways)]
        for name, row in rows.items()
    ]
    return table(["workload", "one thread, ms", "two threads, ms", "gain", "gain of two processes"], body)


def fit(rows: Rows) -> str:
    body = [[f"`{short(name)}`", f"{1 / row['fit over bare']:.0%}"] for name, row in rows.items()]
    return table(["workload", "speed of `fit`"], body)


def float_ops(rows: Rows) -> str:
    body = [[f"`{short(name)}`", number(row["float ops"] / 1e6)] for name, row in rows.items()]
    return table(["workload", "MFLOP"], body) + f"\n\nThe measured peak is {peak_gflops(rows):.0f} GFLOP/s."


def summary(figures: Iterable[Figure], goals: bool = True) -> str:
    lines = []
    for figure in figures:
        where = f" (`{short(figure.where)}`)" if figure.where else ""
        verdict = f"; the goal of {figure.goal:g} is {'met' if figure.met else 'MISSED'}" if goals else ""
        lines.append(f"- {figure.label}: **{figure.value:.2f}**{where}{verdict}")
    return "\n".join(lines)


def machine(section: Section) -> str:
    return "{processor}, {instruction_set}, threads: {pool_threads}".format_map(section.context)


def headline(speed: Section, memory: Section, start_up: Section) -> str:
    """The README's paragraph."""
    speed_ups, savings, starts = (leads(section.rows).values() for section in (speed, memory, start_up))
    text = (
        f"Over {len(speed_ups)} training and inference workloads, tinyml is {geometric_mean(speed_ups):.1f} times as"
        f" fast as the fastest other library on each, as a geometric mean, and {min(speed_ups):.1f} times as fast on"
        f" its worst. It trains in {1 / geometric_mean(savings):.0%} of the memory of the leanest one, and gives"
        f" MobileNetV2's first prediction {min(starts):.0f} times sooner than Keras. Measured on: {machine(speed)}."
    )
    return textwrap.fill(text, 120)


def conditions(section: Section) -> str:
    parts = []
    if context := section.context:
        parts.append(machine(section))
        parts.append(f"tinyml {context['tinyml_version']} ({context['compiler']}, {context['library_build_type']})")
    if section.versions:
        parts.append(", ".join(f"{PACKAGES[package]} {version}" for package, version in section.versions.items()))
    text = "; ".join([*parts, f"rounds: {section.rounds}"]) + "."
    if section.stored_peers:
        text += f" **Not one run: the peers' figures were stored on {section.stored_peers}.**"
    return text
