"""Prints the sparse benchmark's results as Markdown tables."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

from report import mean_and_worst, print_table, tally
from sparse_cases import PEER_GROUPS, Case, Measured
from sparse_limits import LIMITS

Cases = dict[str, Case]
"""By matrix and width."""

WIDTHS = ((1, 1), (2, 15), (16, math.inf))
"""The ranges of columns that share a mean."""

COMPARISONS = {
    "f16 over the fastest f32 peer": ("f16", "f32 peer"),
    "f16 over the fastest half peer": ("f16", "half peer"),
    "f16 over the fastest peer of any precision": ("f16", *PEER_GROUPS.values()),
    "bf16 over f16": ("bf16", "f16"),
    "f16 × f32 over the fastest f32 peer": ("f16 × f32", "f32 peer"),
    "f16 × f64 over MKL's f64": ("f16 × f64", "f64 peer"),
    "f64 × f64 over MKL's f64": ("f64 × f64", "f64 peer"),
}


def _cases(results: Sequence[Measured]) -> Cases:
    return {f"{each.name}, {case.columns}": case for each in results for case in each.cases}


def _speed(cases: Cases, of: str, *over: str) -> str:
    ratios = {name: ratio for name, case in cases.items() if (ratio := case.speed(of, *over))}
    return mean_and_worst(ratios) if ratios else ""


def _by_width(cases: Cases) -> Iterator[tuple[str, Cases]]:
    for least, most in WIDTHS:
        some = {name: case for name, case in cases.items() if least <= case.columns <= most}
        if widths := sorted({case.columns for case in some.values()}):
            yield f"{', '.join(map(str, widths))} column{'s' * (widths != [1])}", some


def _print_means(passes: dict[str, Cases]) -> None:
    (_, main), *others = passes.items()
    rows = [(title, main, groups) for title, groups in COMPARISONS.items()]
    rows += [(f"f16 over f32, {label}", cases, ("f16", "f32 peer")) for label, cases in others]
    print_table(
        ["Comparison", *(title for title, _ in _by_width(main))],
        (
            [title, *(_speed(some, *groups) for _, some in _by_width(cases))]
            for title, cases, groups in rows
        ),
    )
    for columns in sorted({case.columns for case in main.values()}):
        some = {name: case for name, case in main.items() if case.columns == columns}
        print(f"- f16 over f32 at {columns}: {_speed(some, 'f16', 'f32 peer')}")
    for group in dict.fromkeys(PEER_GROUPS.values()):
        if winners := [case.results[group].name for case in main.values() if group in case.results]:
            print(f"- Fastest {group}: {tally(winners)}")
    print()


def _median_and_most(costs: dict[str, float]) -> str:
    where = max(costs, key=costs.__getitem__)
    return f"{median(costs.values()):.1f} (most {costs[where]:.1f}: {where})"


def _print_layouts(cases: Cases) -> None:
    def row(layout: str) -> list[str]:
        some = {name: case for name, case in cases.items() if case.layout.name == layout}
        return [
            layout,
            str(len(some)),
            _speed(some, "f16", "rows"),
            _median_and_most({name: case.layout.seconds * 1e9 for name, case in some.items()}),
            _median_and_most({name: case.layout.nbytes for name, case in some.items()}),
        ]

    print_table(
        ["Layout", "Cases", "Speed over rows", "Median ns to build an entry", "Bytes that it adds"],
        map(row, sorted({case.layout.name for case in cases.values()})),
    )


def _print_matrices(results: Sequence[Measured]) -> None:
    print_table(
        ["Matrix", "Entries", "ns to make an entry", "Bytes an entry, before any layout"],
        (
            [
                each.name,
                f"{each.entries:,}",
                f"{each.making_seconds * 1e9 / max(each.entries, 1):.1f}",
                f"{each.nbytes / max(each.entries, 1):.2f}",
            ]
            for each in results
        ),
    )


def _print_cases(cases: Cases) -> None:
    columns = {
        "Over f32": ("f16", "f32 peer"),
        "Over half": ("f16", "half peer"),
        "Over rows": ("f16", "rows"),
        "bf16 over f16": ("bf16", "f16"),
        "f32 B over f32": ("f16 × f32", "f32 peer"),
        "f64 B over f64": ("f16 × f64", "f64 peer"),
        "All f64 over f64": ("f64 × f64", "f64 peer"),
    }
    has_limits = all(LIMITS[0] in case.results for case in cases.values())

    def row(name: str, case: Case) -> list[str]:
        ratios = (case.speed(*groups) for groups in columns.values())
        return [
            name,
            case.layout.name,
            f"{case.layout.seconds * 1e9:.1f}, {case.layout.nbytes:.1f}",
            f"{case.results['f16'].seconds * 1e6:,.1f}",
            case.results["f32 peer"].name,
            *(f"{ratio:.2f}×" if ratio else "" for ratio in ratios),
            *([f"{case.share_of_limit():.0%} of {case.limit().name}"] if has_limits else []),
        ]

    header = ["Matrix, columns", "Layout", "Its ns, bytes", "f16, µs", "Fastest f32 peer", *columns]
    print_table([*header, "Limit"] if has_limits else header, map(row, cases, cases.values()))


def print_results(passes: dict[str, list[Measured]]) -> None:
    """The first pass is the main one."""
    main = next(iter(passes.values()))
    _print_means({label: _cases(results) for label, results in passes.items()})
    _print_layouts(_cases(main))
    _print_matrices(main)
    _print_cases(_cases(main))
