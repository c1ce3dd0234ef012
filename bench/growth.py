"""Shows how time and memory grow from the sparse benchmark's generated matrices to ten times those.

Each figure is for one entry. It fails if the memory for one grows by over a quarter.
"""

import ctypes
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matrices
import numpy as np
import report
from timing import in_fresh_process

import mezzo

COLUMNS = 64

PAIRS = {
    "power law": [partial(matrices.power_law_graph, 170_000 * n, 2_300_000 * n) for n in (1, 10)],
    "200 entries a row": [
        partial(matrices.uniform, 50_000 * n, 50_000 * n, 10_000_000 * n) for n in (1, 10)
    ],
    "stencil": [partial(matrices.stencil, side) for side in (64, 138)],
}


def resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(make: Callable[[], matrices.Csr]) -> list[float]:
    given = make()
    x = np.ones((given.shape[1], COLUMNS), np.float16)
    ctypes.CDLL(None).malloc_trim(0)  # Otherwise Mezzo would reuse what the generator freed.
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before, start = resident("VmRSS"), time.perf_counter()
    a = mezzo.sparse(given, "f16")
    times = [time.perf_counter() - start, seconds(lambda: a.T @ x[:, :0])]
    times.append(min(seconds(lambda: a @ x) for _ in range(5)))
    peak = resident("VmHWM") - before
    return [a.nnz, *(1e9 * each / a.nnz for each in times), peak / a.nnz]


def main() -> None:
    report.print_host(2)
    results = {
        name: [in_fresh_process(measure, [make], 2, keep_memory=False)[0] for make in pair]
        for name, pair in PAIRS.items()
    }
    report.print_table(
        ["Matrix", "Entries", "Planning, ns", "Transposing, ns", "Product, ns", "Peak, bytes"],
        (
            [name, f"{entries:,}", *(f"{figure:.1f}" for figure in figures)]
            for name, pair in results.items()
            for entries, *figures in pair
        ),
    )
    if any(large[-1] > 1.25 * small[-1] for small, large in results.values()):
        raise SystemExit("memory grew faster than the entries")


if __name__ == "__main__":
    main()
