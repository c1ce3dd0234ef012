"""Times code that was written for SciPy's csr_array, on that and on a Mezzo matrix.

docs/performance.md gives the method.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import matrices
import numpy as np
import options
import report
import scipy.sparse
import scipy.sparse.linalg
from timing import Contender, Result, in_fresh_process, race

import mezzo

GRAPHS = ("tolokers", "soc-Slashdot0902", "musae-github", "power-law-170k")
STORED = {"f64": np.float64, "f32": np.float32, "f16": np.float32}
"""Mezzo's type, and SciPy's beside it."""


def pagerank(a: Any) -> Any:
    degrees = a.sum(axis=1)
    steps = (scipy.sparse.diags_array(1 / np.maximum(degrees, 1)) @ a).T
    rank = np.full_like(degrees, 1 / len(degrees))
    for _ in range(50):
        rank = 0.85 * (steps @ rank)
        rank += (1 - rank.sum()) / len(rank)
    return rank


def spectral_embedding(a: Any) -> Any:
    degrees = a.sum(axis=1)
    weights = scipy.sparse.diags_array((degrees + degrees.mean()) ** -0.5)
    start = np.random.default_rng(0).random(len(degrees)).astype(degrees.dtype)
    return scipy.sparse.linalg.eigsh(weights @ a @ weights, 8, which="LA", v0=start, tol=1e-4)[0]


def mini_batches(a: Any, features: Any, batches: Any) -> Any:
    total = 0
    for nodes in batches:
        batch = a[nodes]
        means = (batch @ features) / np.maximum(batch.sum(axis=1), 1)[:, None]
        total += (means + a[nodes][:, nodes] @ means).mean(axis=0)
    return total


def cases(size: int, dtype: Any) -> dict[str, Callable[[Any], Any]]:
    rng = np.random.default_rng(0)
    features, weights = rng.random((size, 64)).astype(dtype), rng.random((size, 1)).astype(dtype)
    batches, mask = rng.permutation(size)[:10_000].reshape(-1, 1000), rng.random(size) < 0.5
    return {
        "PageRank": pagerank,
        "spectral embedding": spectral_embedding,
        "mini-batch loop": partial(mini_batches, features=features, batches=batches),
        "1,000 rows by index": lambda a: a[batches[0]],
        "1,000 rows by slice": lambda a: a[5000:6000],
        "1,000 columns by index": lambda a: a[:, batches[0]],
        "half of the rows and columns by mask": lambda a: a[mask][:, mask],
        "2 * a": lambda a: 2 * a,
        "scaling the rows": lambda a: a.multiply(weights),
        "sum(axis=0)": lambda a: a.sum(axis=0),
        "sum(axis=1)": lambda a: a.sum(axis=1),
        "diagonal": lambda a: a.diagonal(),
        "a + a": lambda a: a + a,
    }


def measure(job: tuple[matrices.Source, str], rounds: int) -> dict[str, dict[str, Result]]:
    source, dtype = job
    given = abs(source.load())
    theirs = scipy.sparse.csr_array((given + given.T) > 0).astype(STORED[dtype])
    both = {"SciPy": theirs, "Mezzo": mezzo.sparse(theirs, dtype)}
    times = {}
    for name, run in cases(theirs.shape[0], STORED[dtype]).items():
        wanted, got = (run(a) for a in both.values())
        got = got.tocsr() if isinstance(got, mezzo.SparseMatrix) else got
        if not abs(got - wanted).max() <= 1e-3 * abs(wanted).max():
            raise SystemExit(f"{name} gave a wrong result")
        contenders = [Contender(who, who, run, [a]) for who, a in both.items()]
        times[name] = race(contenders, rounds, least_seconds=0.1)
    print(".", end="", file=sys.stderr, flush=True)
    return times


def main() -> None:
    parser = options.for_any("scipy", __doc__)
    parser.add_argument("folder", type=options.folder, nargs="?", default=options.DEFAULT_FOLDER)
    parser.add_argument("--only", nargs="+", default=GRAPHS, help="the names of square matrices")
    given = parser.parse_args()
    known = [*matrices.in_folder(given.folder), *matrices.GENERATED]
    sources = [each for each in known if each.name in given.only]
    jobs = [(source, dtype) for dtype in STORED for source in sources]
    found = in_fresh_process(partial(measure, rounds=given.rounds), jobs, given.threads)
    print(file=sys.stderr)
    report.print_host(given.threads, "scipy")
    print("Speed over SciPy's, which has f32 beside Mezzo's f16\n")

    def cell(name: str, dtype: str) -> str:
        return report.mean_and_worst(
            {
                source.name: times[name]["Mezzo"].speed_over(times[name]["SciPy"])
                for (source, stored), times in zip(jobs, found, strict=True)
                if stored == dtype
            }
        )

    report.print_table(["Case", *STORED], ([n, *(cell(n, d) for d in STORED)] for n in found[0]))


if __name__ == "__main__":
    main()
