"""Runs iterative refinement and the two Cora networks in examples/, and prints their results."""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import options
import report

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
POSITIVE_DEFINITE = ("crystm03", "bundle1", "bcsstk17")


def lines_of(*command: str | Path) -> list[str]:
    return subprocess.check_output(command, text=True).splitlines()


def refinements(program: Path, folder: Path) -> Iterator[list[str]]:
    for name in POSITIVE_DEFINITE:
        for line in lines_of(program, folder / f"{name}.mtx.gz")[1:]:
            inner, _, products, residual, copy, solve, *failure = re.split(r"\s{2,}", line)
            yield [name, inner, products, ", ".join([residual, *failure]), copy, solve]


def accuracies(folder: Path) -> Iterator[list[str]]:
    for name in ("gcn.py", "gat.py"):
        lines = lines_of(sys.executable, EXAMPLES / name, folder)
        yield [f"`examples/{name}`", *(line.partition(": ")[2] for line in lines)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench examples", description=__doc__)
    parser.add_argument("--refine", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("folder", type=options.folder, nargs="?", default=options.DEFAULT_FOLDER)
    given = parser.parse_args()
    report.print_host(2, "torch", "torch_geometric")
    report.print_table(
        ["Matrix", "Inner solve", "Products", "Residual", "Copy, ms", "Solve, ms"],
        refinements(given.refine, given.folder),
    )
    report.print_table(["Test accuracy on Cora", "f32", "bf16"], accuracies(given.folder))


if __name__ == "__main__":
    main()
