"""Times building, selecting, attention and quantising, and measures their memory, at two sizes ten
times apart.

Each figure is for one entry. The run fails if building from sorted CSR peaks at over 10 bytes an
entry on a generated matrix, or if any operation's peak grows by over a quarter with the size.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import growth_operators
import matrices
import numpy as np
import report
import scipy.io
import scipy.sparse
from matrices import Csr, Source
from timing import in_fresh_process, median_seconds, peak_bytes

import mezzo

MOST_PEAK_BYTES = 10
DECADES = 6
"""To make a matrix need scales, each row and column is multiplied by up to ten to this power, or
divided by as much."""

KINDS: dict[str, Callable[[int], Csr]] = {
    "power law": lambda n: matrices.power_law_graph(170_000 * n, 2_300_000 * n),
    "200 entries a row": lambda n: matrices.uniform(50_000 * n, 50_000 * n, 10_000_000 * n),
    "stencil": lambda n: matrices.stencil(round(64 * n ** (1 / 3))),
}


class Figures(NamedTuple):
    """Times are in nanoseconds and sizes in bytes, for each entry."""

    entries: int
    sorted_csr: float
    shuffled: float
    scipy_shuffled: float
    transpose: float
    scaled: float
    product: float
    scipy_product: float
    peak: float
    held: float


HEADINGS = [
    "Entries",
    "Sorted CSR, ns",
    "Shuffled triples, ns",
    "SciPy's triples, ns",
    "First transpose, ns",
    "With scales, ns",
    "Product, ns",
    "SciPy's product, ns",
    "Peak, bytes",
    "Held, bytes",
]


def generated(kind: str, size: int) -> Csr:
    return KINDS[kind](size)


def from_file(path: Path) -> Csr:
    """With its own values."""
    return scipy.io.mmread(path, spmatrix=False).tocsr()


def graded(a: Csr) -> Csr:
    rng = np.random.default_rng(4)
    rows, columns = (10 ** rng.uniform(-DECADES, DECADES, size) for size in a.shape)
    values = a.data * np.repeat(rows, np.diff(a.indptr)) * columns[a.indices]
    return scipy.sparse.csr_array((values, a.indices, a.indptr), a.shape)


def shuffled(a: Csr) -> Csr:
    triples, order = a.tocoo(), np.random.default_rng(5).permutation(a.nnz)
    indices = (triples.row[order], triples.col[order])
    return scipy.sparse.coo_array((triples.data[order], indices), a.shape)


def building_peak(given: Csr) -> int:
    mezzo.sparse(given[: given.shape[0] // 8], "f16")  # Loads the code and starts the threads.
    return peak_bytes(partial(mezzo.sparse, given, "f16"))


def measure(source: Source) -> Figures:
    given = source.load()

    def timed(function: Callable[..., object], *arguments: object) -> float:
        return 1e9 * median_seconds(lambda: partial(function, *arguments)) / int(given.nnz)

    def first_transpose() -> Callable[[], object]:
        return partial(mezzo.matmul, build(given).T, np.empty((given.shape[0], 0), np.float32))

    build = partial(mezzo.sparse, dtype="f16", allow_underflow=True)
    a = build(given)
    needs_scales = given if a.scaled else graded(given)
    assert build(needs_scales).scaled
    if a.scaled:
        given = scipy.sparse.csr_array(
            (matrices.random_values(given.nnz, 0), given.indices, given.indptr), given.shape
        )
        a = build(given)
    peak, triples = building_peak(given), shuffled(given)
    x = matrices.random_values((given.shape[1], 16), 1)
    np.testing.assert_array_equal(build(triples) @ x, a @ x)
    return Figures(
        entries=given.nnz,
        sorted_csr=timed(build, given),
        shuffled=timed(build, triples),
        scipy_shuffled=timed(triples.tocsr),  # Which calls sum_duplicates.
        transpose=1e9 * median_seconds(first_transpose) / given.nnz,
        scaled=timed(build, needs_scales),
        product=timed(mezzo.matmul, a, x.astype(np.float16)),
        scipy_product=timed(given.astype(np.float32).dot, x),
        peak=peak / given.nnz,
        held=a.nbytes / given.nnz,
    )


def measure_and_print(source: Source) -> Figures:
    figures = in_fresh_process(measure, [source], 2, keep_memory=False)[0]
    cells = [source.name, f"{figures.entries:,}", *(f"{each:.1f}" for each in figures[1:])]
    print("|", " | ".join(cells), "|", flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench growth", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="of Matrix Market files to add")
    parser.add_argument("--kinds", nargs="*", choices=KINDS, default=list(KINDS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 10], help="multiples to time")
    options = parser.parse_args()

    report.print_host(2, "scipy")
    print("| Matrix |", " | ".join(HEADINGS), "|\n|", "--- | " * len(HEADINGS) + "--- |")
    peaks = [
        [measure_and_print(Source(kind, partial(generated, kind, n))).peak for n in options.sizes]
        for kind in options.kinds
    ]
    for path in sorted(options.folder.glob("*.mtx*")) if options.folder else []:
        if scipy.io.mminfo(path)[3:5] == ("coordinate", "real"):
            measure_and_print(Source(path.name.split(".")[0], partial(from_file, path)))
    print(flush=True)
    growth_operators.print_report(options.sizes)
    if any(max(each) > min(MOST_PEAK_BYTES, 1.25 * each[0]) for each in peaks):
        raise SystemExit("building took too much memory")


if __name__ == "__main__":
    main()
