"""Times Mezzo inside programs that use NumPy, SciPy and PyTorch too, and prints Markdown.

Each part runs in a new process, which has no variable that sets threads, except for PyTorch
Geometric's. docs/performance.md gives the method.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import geometric_mean, median
from subprocess import PIPE
from typing import Any

import options
import report

import mezzo

PARTS = ("calls", "neighbours", "solvers", "layers", "alone", "overflow")
GEOMETRIC = ("pyg", "pyg-faults", "pyg-memory", "pyg-batches", "pyg-bf16")

Times = dict[str, dict[str, float]]
"""For each case, the seconds of each contender."""


def start(*arguments: str | Path, package: Path | None = None) -> subprocess.Popen[str]:
    prefixes = ("OMP_", "GOMP_", "OPENBLAS_", "MKL_", "MALLOC_")
    plain = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    if package is not None:
        plain["PYTHONPATH"] = str(package)
    command = [sys.executable, Path(__file__).with_name("program_cases.py"), *arguments]
    return subprocess.Popen(command, env=plain, stdin=PIPE, stdout=PIPE, text=True, bufsize=1)


def measure(part: str, folder: Path) -> Times:
    times: Times = json.loads(start(part, folder).communicate()[0])
    return times


def ask(build: Any, request: str) -> str:
    print(request, file=build.stdin)
    return str(build.stdout.readline()).strip()


def race(part: str, folder: Path, baseline: Path) -> Times:
    """The two builds take turns, each in a process of its own."""
    times: Times = {}
    with (
        start(part, folder, "--serve") as ours,
        start(part, folder, "--serve", package=baseline) as theirs,
    ):
        builds: dict[str, Any] = {"Mezzo": ours, "baseline": theirs}
        case, _ = (str(build.stdout.readline()).strip() for build in builds.values())
        while case:
            turns = [[float(ask(build, "turn")) for build in builds.values()] for _ in range(5)]
            reference = median(old for _, old in turns)
            ratio = median(new / old for new, old in turns)  # A slow spell hits both sides.
            times[case] = {"Mezzo": ratio * reference, "baseline": reference}
            case, _ = (ask(build, "next") for build in builds.values())
    return times


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    with ExitStack() as running:
        for _ in range(count):
            busy = running.enter_context(subprocess.Popen([sys.executable, "-c", "while True: 0"]))
            running.callback(busy.kill)
        yield


def print_ratios(title: str, times: Times, ours: str, reference: str) -> None:
    print(f"## {title}\n")
    report.print_table(
        ["Case", f"{ours}, µs", f"{reference}, µs", "Ratio of times"],
        (
            [
                case,
                *(f"{1e6 * t[who]:.1f}" for who in (ours, reference)),
                f"{t[ours] / t[reference]:.2f}",
            ]
            for case, t in times.items()
        ),
    )
    ratios = [t[ours] / t[reference] for t in times.values()]
    print(f"The geometric mean is {geometric_mean(ratios):.2f}, and the worst {max(ratios):.2f}.\n")


def _middle(pairs: list[dict[str, float]]) -> dict[str, float]:
    return sorted(pairs, key=lambda each: each["Mezzo"] / each["baseline"])[len(pairs) // 2]


def compare_builds(title: str, part: str, given: Any) -> None:
    if given.baseline is None:
        print_ratios(title, measure(part, given.folder), "Mezzo", "one thread")
    else:
        # Whether glibc keeps a large result's pages differs between processes, by up to 2×.
        races = [race(part, given.folder, given.baseline) for _ in range(given.rounds)]
        times = {case: _middle([each[case] for each in races]) for case in races[0]}
        print_ratios(title, times, "Mezzo", "baseline")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench programs", description=__doc__)
    parser.add_argument("folder", type=options.folder, nargs="?", default=options.DEFAULT_FOLDER)
    parser.add_argument("--only", choices=PARTS + GEOMETRIC, nargs="+", default=PARTS + GEOMETRIC)
    parser.add_argument(
        "--baseline", type=options.folder, help="a folder that holds another build of the package"
    )
    parser.add_argument(
        "--rounds", type=options.count, default=7, help="pairs of processes, for --baseline"
    )
    given: Any = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    extra = ["torch_geometric"] if set(GEOMETRIC) & set(given.only) else []
    report.print_host(min(cores, mezzo.num_threads()), "numpy", "scipy", "torch", *extra)
    if "calls" in given.only:
        print("## The cost of a call\n")
        calls = measure("calls", given.folder)
        report.print_table(
            ["Call", "µs"], ([case, f"{1e6 * t['Mezzo']:.2f}"] for case, t in calls.items())
        )
    if "neighbours" in given.only:
        times = measure("after NumPy", given.folder)
        print_ratios("After a NumPy product", times, "Mezzo", "one thread")
        with busy_processes(cores):
            times = measure("products", given.folder)
            both = measure("after NumPy", given.folder)
        print_ratios(f"Beside {cores} busy processes", times, "Mezzo", "one thread")
        print_ratios("After a NumPy product, and beside those", both, "Mezzo", "one thread")
    if "solvers" in given.only:
        print_ratios("SciPy's solvers in f64", measure("solvers", given.folder), "Mezzo", "SciPy")
    if "layers" in given.only:
        compare_builds("Between PyTorch's layers", "layers", given)
    if "alone" in given.only:
        compare_builds("On a quiet machine", "products", given)
    if "overflow" in given.only:
        print_ratios(
            "The check for overflow", measure("overflow", given.folder), "checked", "unchecked"
        )
    if extra:
        import geometric  # It needs PyTorch Geometric, which the other parts do not.

        geometric.print_report(given.only, given.folder, min(cores, mezzo.num_threads()))


if __name__ == "__main__":
    main()
