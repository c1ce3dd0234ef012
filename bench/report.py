"""What the benchmarks' Markdown reports share."""

import platform
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib import import_module, metadata
from pathlib import Path
from statistics import geometric_mean


def print_host(threads: int, *packages: str) -> None:
    fields = re.findall(
        r"^(model name|cpu family)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE
    )
    known = dict(fields)
    family = f" (family {known['cpu family']})" if "cpu family" in known else ""
    print(
        f"{known.get('model name', platform.machine())}{family}, {threads} threads, "
        f"{import_module('mezzo').instruction_set()};",
        ", ".join(f"{name} {metadata.version(name)}" for name in packages),
        end="\n\n",
        flush=True,
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print(flush=True)


def mean_and_worst(ratios: dict[str, float]) -> str:
    """The geometric mean of some cases' ratios, and the lowest."""
    where = min(ratios, key=ratios.__getitem__)
    return f"{geometric_mean(ratios.values()):.2f}× (worst {ratios[where]:.2f}×: {where})"


def print_means(comparisons: dict[str, dict[str, float]]) -> None:
    """A row for each comparison, from its cases' ratios."""
    print_table(
        ["Comparison", "Speed"],
        (
            [title, mean_and_worst(ratios) if ratios else "skipped"]
            for title, ratios in comparisons.items()
        ),
    )


def tally(winners: Iterable[str]) -> str:
    return ", ".join(f"{name} in {count}" for name, count in Counter(winners).most_common())
