"""The command lines of the benchmarks."""

import argparse
from collections.abc import Sequence
from pathlib import Path

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "shared" / "matrices"


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} must be at least 1")
    return int(text)


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def for_any(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"./dev bench {name}", description=description)
    parser.add_argument("--threads", type=count, default=2)
    parser.add_argument("--rounds", type=count, default=9, help="the fewest turns for a contender")
    return parser


def for_matrices(
    name: str, description: str | None, columns: Sequence[int] = (16, 64, 128, 512)
) -> argparse.ArgumentParser:
    parser = for_any(name, description)
    parser.add_argument(
        "folder",
        type=folder,
        nargs="?",
        default=DEFAULT_FOLDER,
        help="Matrix Market files to time, besides the generated ones (default ../shared/matrices)",
    )
    parser.add_argument("--only", default="", help="just the matrices whose names contain this")
    parser.add_argument("--columns", type=count, nargs="+", default=list(columns))
    return parser
