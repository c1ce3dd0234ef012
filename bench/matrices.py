"""The matrices that benchmarks run on. Only their patterns are kept: values are random."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.io
import scipy.sparse
import scipy.spatial

Csr: TypeAlias = Any
"""A scipy.sparse.csr_array of f32."""


class Source(NamedTuple):
    name: str
    load: Callable[[], Csr]


def random_values(shape: int | tuple[int, ...], seed: int) -> np.ndarray[Any, Any]:
    """Values in [-1, 1] that f16 and bf16 both hold, so every contender has the same inputs."""
    return np.random.default_rng(seed).integers(-128, 129, shape, np.int16).astype(np.float32) / 128


def _with_random_values(pattern: Any) -> Csr:
    matrix = scipy.sparse.csr_array(pattern)
    matrix.sum_duplicates()
    indices, offsets = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return scipy.sparse.csr_array((random_values(matrix.nnz, 0), indices, offsets), matrix.shape)


def power_law_graph(rows: int, entries: int) -> Csr:
    """A Chung-Lu graph whose degrees have the exponent 2.5, with its vertices in random order."""
    rng = np.random.default_rng(1)
    weights = rng.permutation(np.arange(1, rows + 1) ** (-2 / 3))
    edges = np.empty(0, np.int64)
    while edges.size < entries:
        ends = rng.choice(rows, (2, entries - edges.size), p=weights / weights.sum())
        edges = np.union1d(edges, ends[0] * rows + ends[1])
    triples = (np.ones(entries, bool), np.divmod(edges, rows))
    return _with_random_values(scipy.sparse.coo_array(triples, (rows, rows)))


def uniform(rows: int, columns: int, entries: int) -> Csr:
    """Each place is as likely as any other, as in a pruned layer. A few entries merge."""
    rng = np.random.default_rng(2)
    ends = (rng.integers(0, rows, entries), rng.integers(0, columns, entries))
    return _with_random_values(
        scipy.sparse.coo_array((np.ones(entries, bool), ends), (rows, columns))
    )


def stencil(side: int) -> Csr:
    """The 27-point stencil on a cube."""
    line = scipy.sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    plane = scipy.sparse.kron(line, line, format="csr")
    return _with_random_values(scipy.sparse.kron(plane, line, format="csr"))


def plate(side: int) -> Csr:
    """Quadrilateral elements on a square, with two unknowns at each node."""
    line = scipy.sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    return _with_random_values(
        scipy.sparse.kron(
            scipy.sparse.kron(line, line, format="csr"), np.ones((2, 2)), format="csr"
        )
    )


def nearest_neighbours(points: int, count: int) -> Csr:
    """Of random points in a cube, in the order of a k-d tree's leaves."""
    cloud = np.random.default_rng(3).random((points, 3))
    cloud = cloud[scipy.spatial.KDTree(cloud).indices]
    columns = scipy.spatial.KDTree(cloud).query(cloud, count)[1].ravel()
    offsets = np.arange(points + 1) * count
    return _with_random_values((np.ones(columns.size, bool), columns, offsets))


def _read(path: Path) -> Csr:
    return _with_random_values(scipy.io.mmread(path, spmatrix=False))


def in_folder(folder: Path, complex_too: bool = False) -> Iterator[Source]:
    """The sparse Matrix Market files in a folder."""
    for path in sorted([*folder.glob("*.mtx"), *folder.glob("*.mtx.gz")]):
        *_, layout, field, _ = scipy.io.mminfo(path)
        if layout == "coordinate" and (complex_too or field != "complex"):
            yield Source(path.name.removesuffix(".gz").removesuffix(".mtx"), partial(_read, path))


GENERATED = [
    Source("power-law-170k", partial(power_law_graph, 170_000, 2_300_000)),
    Source("power-law-50k", partial(power_law_graph, 50_000, 10_000_000)),
    Source("stencil-64", partial(stencil, 64)),
]
"""Large enough to leave the cache."""

SET_ASIDE = [
    Source("plate-150", partial(plate, 150)),
    Source("neighbours-40k", partial(nearest_neighbours, 40_000, 16)),
    Source("pruned-768x3072", partial(uniform, 768, 3072, 1_200_000)),
]
"""No choice in the library may be tuned on these."""
