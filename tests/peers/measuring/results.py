"""The figures of one measurement, and the JSON file that keeps those of several."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

FORMAT, VERSION = "tinyml peer results", 1
OURS = "tinyml"
MACHINE = ("processor", "instruction_set", "pool_threads")  # figures can be set side by side where these agree

Row = dict[str, float]  # by who ran the workload, or by how it was run
Rows = dict[str, Row]  # by workload


class MeasureError(Exception):
    """Ends a script with its message alone."""


@dataclass
class Section:
    rows: Rows
    context: dict[str, Any]  # of `tinyml bench --json`: the date, processor, instruction set, compiler and threads
    versions: dict[str, str] = field(default_factory=dict)  # of the peers' packages
    rounds: int = 1
    stored_peers: str = ""  # the date of the peers' figures, if they are from an earlier run than tinyml's


def keep_lowest(rows: Rows, more: Rows) -> None:
    for name, row in more.items():
        kept = rows.setdefault(name, {})
        kept.update({who: min(value, kept.get(who, value)) for who, value in row.items()})


def load(path: Path) -> dict[str, Section]:
    try:
        content = json.loads(path.read_text())
        if (content["format"], content["version"]) != (FORMAT, VERSION):
            raise ValueError(f"it holds version {content['version']} of {content['format']}")
        return {name: Section(**section) for name, section in content["sections"].items()}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise MeasureError(f"cannot read '{path}' as version {VERSION} of {FORMAT}: {error}") from error


def save(path: Path, sections: dict[str, Section]) -> None:
    """Adds to what the file holds, and replaces it whole or not at all."""
    merged = (load(path) if path.exists() else {}) | sections
    content = {"format": FORMAT, "version": VERSION, "sections": {name: asdict(s) for name, s in merged.items()}}
    draft = path.with_name(path.name + ".part")
    draft.write_text(json.dumps(content, indent=1) + "\n")
    draft.replace(path)


def rows_of_printed_table(path: Path) -> Rows:
    """Reads a Markdown table of times: "workload (ms)", a column for each who ran, and "speed-up"."""
    rows: Rows = {}
    columns: list[str] = []
    for line in path.read_text().splitlines():
        name, *cells = (cell.strip() for cell in line.strip().strip("|").split("|"))
        if name == "workload (ms)":
            if columns:
                raise MeasureError(f"'{path}' holds more than one table of times")
            columns = cells[:-1]
        elif columns and "/" in name and len(cells) == len(columns) + 1:
            rows[name] = {who: float(cell) for who, cell in zip(columns, cells, strict=False) if cell}
    if not rows:
        raise MeasureError(f"'{path}' holds no table that starts with '| workload (ms) |'")
    return rows
