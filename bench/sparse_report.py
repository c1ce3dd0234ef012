"""Prints the sparse benchmark's results as Markdown tables."""

from collections.abc import Sequence

from report import mean_and_worst, print_table, tally
from sparse_cases import Measured


def _speedup(results: Sequence[Measured], of: str, over: str) -> str:
    return mean_and_worst(
        {
            f"{result.name}, {case.columns}": case.results[of].speed_over(case.results[over])
            for result in results
            for case in result.cases
        }
    )


def _row(result: Measured) -> list[str]:
    entries = max(result.entries, 1)
    cells = [
        f"{case.results['f16'].seconds * 1e3:.3g} ms, "
        f"{case.results['f16'].speed_over(case.results['f32 peer']):.1f}×, "
        f"{case.results['f16'].speed_over(case.results['half peer']):.2f}×, "
        f"{case.share_of_limit():.0%}{' m' if case.limit().name == 'memory' else ''}"
        for case in result.cases
    ]
    return [
        result.name,
        f"{result.entries:,}",
        f"{result.nbytes / entries:.2f}",
        f"{result.planning_seconds / entries * 1e9:.0f} + "
        f"{result.transposing_seconds / entries * 1e9:.0f}",
        *cells,
    ]


def print_results(passes: dict[str, list[Measured]]) -> None:
    """The first pass is the main one."""
    main = next(iter(passes.values()))
    print_table(
        ["f16, geometric mean", "Over the fastest f32 peer", "Over the fastest half peer"],
        (
            [label, _speedup(results, "f16", "f32 peer"), _speedup(results, "f16", "half peer")]
            for label, results in passes.items()
        ),
    )
    for i, case in enumerate(main[0].cases):
        one_width = [result._replace(cases=result.cases[i : i + 1]) for result in main]
        print(f"- At {case.columns} columns, over f32: {_speedup(one_width, 'f16', 'f32 peer')}")
    print(f"- bf16's speed over f16's: {_speedup(main, 'bf16', 'f16')}")
    print(f"- A planned Aᵀ over the same matrix, direct: {_speedup(main, 'transposed', 'f16')}")
    for group in ("f32 peer", "half peer"):
        winners = (case.results[group].name for result in main for case in result.cases)
        print(f"- Fastest {group}: {tally(winners)}")
    print(
        "\nEach case gives f16's time, its speed over the f32 peer and over the half peer, and its "
        "share of the limit. That is the multiply-adds', or with an m the memory's.\n"
    )
    print_table(
        [
            "Matrix",
            "Entries",
            "Bytes per entry",
            "Planning A + Aᵀ, ns per entry",
            *(f"{case.columns} columns" for case in main[0].cases),
        ],
        map(_row, main),
    )
