"""Reads the tables of the Markdown reports that `./dev bench record` saves."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

FOLDER = Path(__file__).with_name("results")

Row = dict[str, str]
"""Its cells, by their columns' titles."""

Table = list[Row]


def _tables(report: str) -> Iterator[tuple[str, Table]]:
    """Each with the heading above it."""
    heading = ""
    lines = (FOLDER / f"{report}.md").read_text().splitlines()
    for is_table, group in groupby(lines, lambda line: line.startswith("|")):
        if is_table:
            header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in group)
            yield heading, [dict(zip(header, row, strict=True)) for row in rows]
        else:
            heading = [heading, *(line[3:] for line in group if line.startswith("## "))][-1]


def table(report: str, column: str, under: str | None = None) -> Table:
    """The report's first table that has this column, under this heading if one is named."""
    for heading, rows in _tables(report):
        if column in rows[0] and under in (None, heading):
            return rows
    raise LookupError(f"{FOLDER / report}.md has no table with the column {column!r}")


def first_cell(row: Row) -> str:
    return next(iter(row.values()))


def grouped(rows: Table, key: Callable[[Row], str]) -> dict[str, Table]:
    return {name: [row for row in rows if key(row) == name] for name in map(key, rows)}


def number(cell: str) -> float:
    """The first in a cell."""
    return float(re.findall(r"\d[\d,]*\.?\d*", cell)[0].replace(",", ""))


def mean_and_worst(speeds: Iterable[float]) -> str:
    found = list(speeds)
    return f"{geometric_mean(found):.2f}×" + (f" ({min(found):.2f})" if len(found) > 1 else "")
