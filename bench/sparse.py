"""Times sparse × dense against the fastest peer, and prints the ratios as Markdown.

docs/performance.md gives the method.
"""

import argparse
from functools import partial
from pathlib import Path

import matrices
import options
import report
import sparse_plot
import sparse_report
from sparse_cases import Settings, measure
from timing import in_fresh_process


def main() -> None:
    parser = options.for_matrices("sparse", __doc__)
    parser.add_argument("--libraries", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--plot", type=Path, help="draw each case's share of the limit, as SVG")
    parser.add_argument("--quick", action="store_true", help="time only the aligned pass")
    arguments = parser.parse_args()
    files = list(matrices.in_folder(arguments.folder))
    report.print_host(arguments.threads, "torch", "scipy")
    main_pass = Settings(
        arguments.columns, arguments.threads, arguments.rounds, arguments.libraries
    )
    fewer = max(arguments.rounds // 2, 1)
    passes = {
        "aligned": main_pass,
        "B 16 bytes past a cache line": main_pass._replace(offset=16, rounds=fewer, variants=False),
        "default allocator": main_pass._replace(keep_memory=False, rounds=fewer, variants=False),
    }
    if arguments.quick:
        passes = {"aligned": main_pass}
    measured = []
    groups = {"Files": files, "Generated": matrices.GENERATED, "Set aside": matrices.SET_ASIDE}
    for title, everything in groups.items():
        print(f"\n## {title}\n", flush=True)
        sources = [source for source in everything if arguments.only in source.name]
        if not sources:
            print("Skipped: there are no such matrices.")
            continue
        results = {
            label: in_fresh_process(
                partial(measure, settings=each), sources, each.threads, each.keep_memory
            )
            for label, each in passes.items()
        }
        sparse_report.print_results(results)
        measured += results["aligned"]
    if arguments.plot and measured:
        arguments.plot.write_text(sparse_plot.plot(measured))


if __name__ == "__main__":
    main()
