"""Times sparse × dense against the fastest peer, and prints the ratios as Markdown.

docs/performance.md gives the method.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import matrices
import mkl
import options
import programs
import report
import sparse_report
from sparse_cases import Settings, measure
from timing import in_fresh_process

import mezzo

GROUPS = ("files", "generated", "set-aside")

ONLY_AVX2 = {
    "MEZZO_ISA": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def parse_arguments() -> argparse.Namespace:
    parser = options.for_matrices("sparse", __doc__, columns=(1, 4, 8, 16, 64, 128, 512))
    parser.add_argument("--libraries", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--groups", choices=GROUPS, nargs="+", default=GROUPS)
    parser.add_argument("--avx2", action="store_true", help="hold Mezzo and every peer to AVX2")
    parser.add_argument(
        "--layout", choices=("auto", *mezzo.sparse_layouts()), default="auto", help="force Mezzo's"
    )
    parser.add_argument(
        "--quick", action="store_true", help="one pass of half the rounds, without the limits"
    )
    return parser.parse_args()


def passes(arguments: argparse.Namespace) -> dict[str, Settings]:
    libraries = arguments.libraries / ("haswell" if arguments.avx2 else "native")
    full = Settings(
        arguments.columns, arguments.threads, arguments.rounds, libraries, arguments.layout
    )
    brief = full._replace(rounds=(full.rounds + 1) // 2, least_seconds=0.6, limits=False)
    if arguments.quick:
        return {"aligned": brief}
    return {
        "aligned": full,
        "B 16 bytes past a cache line": brief._replace(offset=16, variants=False),
        "default allocator": brief._replace(keep_memory=False, variants=False),
    }


def print_cg(folder: Path) -> None:
    (seconds,) = programs.measure("cg on crystm03", folder).values()
    print(
        f"SciPy's `cg` on crystm03 runs {seconds['SciPy'] / seconds['Mezzo']:.2f}× as fast with an "
        f"f64 Mezzo matrix as with its own: {seconds['Mezzo'] * 1e3:.3g} ms against "
        f"{seconds['SciPy'] * 1e3:.3g} ms.\n"
    )


def main() -> None:
    arguments = parse_arguments()
    if arguments.avx2:
        os.environ.update(ONLY_AVX2)  # For the processes that measure.
        mezzo.set_instruction_set("avx2")
    if mkl.is_installed():
        report.print_host(arguments.threads, "mkl", "torch", "scipy")
    else:
        report.print_host(arguments.threads, "torch", "scipy")
        print("Skipped MKL, and so the f64 products: it is installed only on x86-64.\n")
    everything = (matrices.in_folder(arguments.folder), matrices.GENERATED, matrices.SET_ASIDE)
    for group, members in zip(GROUPS, everything, strict=True):
        if group not in arguments.groups:
            continue
        print(f"## {group.replace('-', ' ').capitalize()}\n", flush=True)
        sources = [source for source in members if arguments.only in source.name]
        if not sources:
            print("Skipped: there are no such matrices.\n")
            continue
        results = {
            label: in_fresh_process(
                partial(measure, settings=each), sources, each.threads, each.keep_memory
            )
            for label, each in passes(arguments).items()
        }
        sparse_report.print_results(results)
        if any(source.name == "crystm03" for source in sources) and 1 in arguments.columns:
            print_cg(arguments.folder)


if __name__ == "__main__":
    main()
