"""Rewrites the tables of docs/performance.md, and docs/speed.svg, from the saved reports."""

import argparse
import re
from pathlib import Path

from plot import plot
from saved import Table
from tables import FULLER_WORDS, TABLES

DOCS = Path(__file__).resolve().parents[1] / "docs"
MARKED = re.compile(r"^<!-- table: (.*) -->\n(?:\|.*\n)*", re.MULTILINE)


def markdown(rows: Table) -> str:
    """The reports name the worst case of each mean, where the page gives just its figure."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    text = "".join(
        f"| {' | '.join(FULLER_WORDS.get(cell, cell) for cell in line)} |\n" for line in lines
    )
    return re.sub(r"\((?:worst|most) ([\d.]+)[^|]*\)", r"(\1)", text)


def generated() -> dict[Path, str]:
    page = DOCS / "performance.md"
    text = MARKED.sub(
        lambda found: f"<!-- table: {found[1]} -->\n{markdown(TABLES[found[1]]())}",
        page.read_text(),
    )
    return {page: text, DOCS / "speed.svg": plot()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if either is out of date")
    check = parser.parse_args().check
    for path, text in generated().items():
        if not check:
            path.write_text(text)
        elif path.read_text() != text:
            raise SystemExit(f"{path.name} differs from the saved reports: run bench/publish.py")


if __name__ == "__main__":
    main()
