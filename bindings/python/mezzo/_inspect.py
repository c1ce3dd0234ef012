"""What each narrow format would do to some data. The analysis is the command's."""

import sys
from dataclasses import dataclass, field
from typing import Any

from mezzo import _core
from mezzo._arrays import as_array, borrow, is_tensor
from mezzo._dtypes import DtypeName
from mezzo._sources import borrow_values, take_apart
from mezzo._sparse import SparseMatrix
from mezzo._streams import queued
from mezzo._tracing import uncompiled


@dataclass(frozen=True)
class Cost:
    """What rounding to nearest does. Each part of a complex number counts as a value."""

    bytes: int
    overflows: int
    """Values that are too large, and infinities and NaNs where the format has none."""
    subnormals: int
    underflows: int
    """Values that were not zero and became zero."""
    error: float
    """The 2-norm of the change in the finite values, over theirs; infinite if any overflows."""
    degraded: int | None
    """As `SparseMatrix.degraded`, for a sparse matrix in a product type, if nothing overflows."""


@dataclass(frozen=True)
class Fit:
    plain: Cost
    scaled: Cost | None
    """None if no scales are needed, or if a sparse matrix cannot have them in this format."""
    scale_exponent: int
    """A scaled dense array is divided by 2 to this power."""


@dataclass(frozen=True)
class Values:
    """The limits are of the finite values, and are NaN if there are none."""

    count: int
    zeros: int
    infinities: int
    nans: int
    min: float
    max: float
    smallest: float
    """The least magnitude, zero aside."""
    largest: float


@dataclass(frozen=True)
class Structure:
    nnz: int
    empty_rows: int
    shortest_row: int
    median_row: int
    longest_row: int
    mean_row: float


@dataclass(frozen=True)
class Recommendation:
    """The type to store for products.

    Unless that type is exact, a solve can multiply its error by the condition number, and needs the
    original values or iterative refinement against them.
    """

    dtype: DtypeName | None
    """None if the data should stay as it is."""
    scaled: bool
    sentence: str


@dataclass(frozen=True, repr=False)
class Inspection:
    """The result of `mezzo.inspect`. It prints as the command's report."""

    shape: tuple[int, ...]
    dtype: DtypeName
    bytes: int
    values: Values
    sparse: Structure | None
    formats: dict[str, Fit]
    recommendation: Recommendation
    text: str = field(compare=False)

    def __repr__(self) -> str:
        return self.text


def _is_sparse(x: Any) -> bool:
    if is_tensor(x):
        return x.layout is not sys.modules["torch"].strided
    scipy_sparse = sys.modules.get("scipy.sparse")
    return scipy_sparse is not None and bool(scipy_sparse.issparse(x))


def _analyse(x: Any) -> tuple[Any, ...]:
    if isinstance(x, SparseMatrix):
        return _core.inspect_matrix(x._matrix)
    if is_tensor(x):
        x = x.detach()  # A report has no derivative to lose.
    if not _is_sparse(x):
        return _core.inspect_dense(borrow(as_array(x), "inspect: x"))
    parts = take_apart(x, None)
    return _core.inspect_parts(
        (parts.shape[0], parts.shape[1]),
        parts.compressed,
        borrow_values(parts.values, "inspect", None),
        borrow(parts.indices[0], "inspect: indices"),
        borrow(parts.indices[1], "inspect: indices"),
    )


@uncompiled
def inspect(x: object) -> Inspection:
    """Find how `x` would fare in each narrow format, with and without scales, and recommend one.

    `x` is a dense array, what np.asarray takes, or a sparse matrix of SciPy, PyTorch or Mezzo. A
    dense array is read once: where it lies, or from a copy if it is on a GPU.
    """
    with queued(x):
        shape, dtype, size, values, sparse, formats, advice, text = _analyse(x)
    return Inspection(
        tuple(shape),
        DtypeName(dtype),
        size,
        Values(*values),
        Structure(*sparse) if sparse else None,
        {
            name: Fit(Cost(*plain), Cost(*scaled) if scaled else None, exponent)
            for name, plain, scaled, exponent in formats
        },
        Recommendation(DtypeName(advice[0]) if advice[0] else None, *advice[1:]),
        text,
    )
