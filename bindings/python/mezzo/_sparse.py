"""Sparse matrices and their products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mezzo import _core
from mezzo._arrays import (
    adopt,
    adopt_unfilled,
    as_array,
    borrow,
    hand_over,
    is_tensor,
    mark_written,
)
from mezzo._dtypes import NARROW, dtype_name, torch_types
from mezzo._matrix import Dense, Matrix
from mezzo._scalars import DEFAULTS, Options
from mezzo._sources import borrow_values, lend, take_apart
from mezzo._storage import Scaling, scales_in, storage, warn_of_underflow
from mezzo._streams import queued
from mezzo._tickets import ticket_for
from mezzo._tracing import uncompiled
from mezzo._versions import require

PICKLE_VERSION = 1


class SparseMatrix(Matrix[_core.Matrix]):
    """An immutable sparse matrix, planned for products. Make one with `mezzo.sparse`."""

    __slots__ = ("_ticket",)

    def __init__(self, matrix: _core.Matrix) -> None:
        if not isinstance(matrix, _core.Matrix):
            raise TypeError("make a SparseMatrix with mezzo.sparse")
        super().__init__(matrix)
        self._ticket = ticket_for(matrix)

    @uncompiled
    def with_values(
        self,
        values: Any,
        dtype: object = None,
        *,
        scaling: Scaling | None = None,
        allow_underflow: bool | None = None,
    ) -> SparseMatrix:
        """A matrix that shares this one's plans, and has other values, given in CSR order.

        The options are as for `mezzo.sparse`, and by default are this matrix's. On a GPU,
        values that already have that type stay there; any others pass through the host.
        """
        stored = self._matrix.dtype if dtype is None else dtype
        with queued(values, *scales_in(scaling)):
            result = self._matrix.with_values(
                borrow_values(as_array(values), "with_values", stored),
                storage("with_values", dtype, None, scaling, allow_underflow),
            )
        if not result.allows_underflow:
            warn_of_underflow("with_values", result)
        return SparseMatrix(result)

    @uncompiled
    def to_csr(self, dtype: object = None) -> tuple[Any, Any, Any]:
        """The NumPy arrays `(values, columns, offsets)`, in CSR order.

        By default the values are exact: in the stored type, or with f64 parts if it is scaled. A
        `dtype` that cannot hold them is refused.
        """
        return self._arrays_like(np.empty(0), dtype_name(dtype))

    @uncompiled
    def to_scipy(self, dtype: object = None) -> Any:
        """A `csr_array`. SciPy has no narrow floats, so by default they widen to f32."""
        if dtype is None and not self.scaled and self._matrix.dtype in NARROW | {"f16"}:
            dtype = "cf32" if self.dtype.startswith("c") else "f32"
        return require("scipy.sparse").csr_array(self.to_csr(dtype), self.shape)

    @uncompiled
    def to_torch(self, dtype: object = None) -> Any:
        """A sparse CSR tensor. Values are as for `to_csr`, or wider if PyTorch lacks the type."""
        torch = require("torch")
        if dtype is None and not self.scaled and self._matrix.dtype not in torch_types():
            dtype = "cf32" if self.dtype.startswith("c") else "f32"
        values, columns, offsets = self._arrays_like(torch.empty(0), dtype_name(dtype))
        return torch.sparse_csr_tensor(offsets, columns, values, self.shape, check_invariants=False)

    def _arrays_like(self, like: Any, dtype: str | None) -> tuple[Any, Any, Any]:
        values, columns, offsets = self._matrix.to_csr(dtype, not is_tensor(like))
        return adopt(*values, like), adopt(*columns, like), adopt(*offsets, like)

    # With these, `scipy.sparse.linalg.aslinearoperator` takes the matrix.

    @uncompiled
    def matvec(self, x: Any) -> Any:
        """`a @ x`, where integers become f64."""
        return self @ _as_floats(x)

    @uncompiled
    def rmatvec(self, x: Any) -> Any:
        """`a.H @ x`, where integers become f64."""
        return self.H @ _as_floats(x)

    matmat = matvec
    rmatmat = rmatvec

    # The operators are compiled, and leave to the two methods below what is not a plain array.
    if TYPE_CHECKING:

        def __matmul__(self, other: Dense) -> Dense: ...
        def __rmatmul__(self, other: Dense) -> Dense: ...

    else:
        __matmul__, __rmatmul__ = _core.matmul_method, _core.rmatmul_method

    @uncompiled
    def _times(self, other: Any) -> Any:
        return multiply_sparse(self, other, True, DEFAULTS)

    @uncompiled
    def _times_on_the_left(self, other: Any) -> Any:
        return multiply_sparse(self, other, False, DEFAULTS)

    def __reduce__(self) -> tuple[Any, ...]:
        """Narrow values go in as integers, so that any version of ml_dtypes can load them."""
        (values, name), (columns, _), (offsets, _) = self._matrix.to_csr(None, True)
        state = {
            "shape": self.shape,
            "dtype": self._matrix.dtype,
            "device": self.device,
            "values": values,
            "values_dtype": name,
            "columns": columns,
            "offsets": offsets,
            "scales": self.scales if self.scaled else None,
            "may_scale": self._matrix.may_scale,
        }
        if self._matrix.allows_underflow:
            state["allows_underflow"] = True
        return _unpickle, (PICKLE_VERSION, state)


def _unpickle(version: int, state: dict[str, Any]) -> SparseMatrix:
    """Stored pickles call this by its name and module, which must therefore stay."""
    if version != PICKLE_VERSION:
        raise ValueError(f"this SparseMatrix was pickled in format {version}, by a later Mezzo")
    dtype, device, _, rows, columns, allow = storage(
        "unpickle", state["dtype"], state["device"], state["scales"], state.get("allows_underflow")
    )
    return SparseMatrix(
        _core.from_csr(
            state["shape"],
            (state["values"], state["values_dtype"], False),
            borrow(state["columns"], "unpickle: columns"),
            borrow(state["offsets"], "unpickle: offsets"),
            (dtype, device, state["may_scale"], rows, columns, allow),
        )
    )


def _as_floats(x: Any) -> Any:
    return x.astype(np.float64) if isinstance(x, np.ndarray) and x.dtype.kind in "biu" else x


@uncompiled
def sparse(
    matrix: object,
    dtype: object = None,
    *,
    shape: Sequence[int] | None = None,
    device: object = None,
    scaling: Scaling = "auto",
    allow_underflow: bool = False,
) -> SparseMatrix:
    """Check and copy a sparse matrix, and plan it for products.

    `matrix` is a SciPy, CuPy or PyTorch sparse matrix, CSR arrays `(values, columns, offsets)` or
    triples `(values, (rows, columns))`. The last two need `shape`. Entries may come in any order.
    Duplicates are summed in f64, and each value is then rounded once to `dtype`. Without `dtype`,
    floats keep their type, integers of up to 16 bits become f32, and wider ones and long doubles
    f64. Without `device`, it is on the device that its values are on. A SciPy array with one
    dimension becomes one row.

    With `scaling` "auto", rows and columns get power-of-two scales if a value would otherwise
    overflow, or if underflow would harm a row or column. "none" forbids that, and a pair gives the
    row scales and the column scales to use.

    Raises ValueError for a bad shape, offset, index or scale, and for a finite value that does not
    fit. If underflow harms a row or column, "auto" raises too and the other scalings warn, unless
    `allow_underflow` is true.
    """
    parts = take_apart(matrix, shape)
    build = _core.from_csr if parts.compressed else _core.from_coo
    with queued(parts.values, *parts.indices, *scales_in(scaling)):
        result = build(
            *lend(parts, dtype), storage("sparse", dtype, device, scaling, allow_underflow)
        )
    if not allow_underflow:
        warn_of_underflow("sparse", result)
    return SparseMatrix(result)


def multiply_sparse(
    sparse: SparseMatrix, dense: Any, sparse_first: bool, how: Options, out: Any = None
) -> Any:
    with queued(dense, out):
        return _multiply(sparse._matrix, dense, sparse_first, how, out, None)


def multiply_and_find_winners(
    sparse: SparseMatrix, dense: Any, how: Options, out: Any
) -> tuple[Any, Any]:
    shape = [sparse.shape[0], *getattr(dense, "shape", ())[1:2]]
    with queued(dense, out) as call:
        device = call.device if call else "cpu"
        winners = adopt_unfilled(*_core.empty("i64", shape, device, not is_tensor(dense)), dense)
        return _multiply(sparse._matrix, dense, True, how, out, winners), hand_over(winners, dense)


def _multiply(
    matrix: _core.Matrix,
    dense: Any,
    sparse_first: bool,
    how: Options,
    out: Any,
    winners: Any,
) -> Any:
    if isinstance(dense, SparseMatrix):
        raise TypeError("matmul: a and b are both sparse, but one must be dense")
    lent = borrow(dense, "matmul: b" if sparse_first else "matmul: a")
    if winners is not None:
        winners = borrow(winners, "matmul: winners", writable=True)
    if out is None:
        return adopt(
            *matrix.multiply(lent, sparse_first, how, winners, not is_tensor(dense)), dense
        )
    matrix.multiply_into(
        lent, sparse_first, how, winners, borrow(out, "matmul: out", writable=True)
    )
    mark_written(out)
    return out
