"""Takes the sparse matrices of other libraries apart, into CSR arrays or coordinate triples.

Nothing here sums duplicates, since SciPy and PyTorch would sum them in the values' own type.
"""

import operator
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from mezzo._arrays import as_array, is_tensor


class Parts(NamedTuple):
    compressed: bool
    """Whether `indices` is (columns, offsets) rather than (rows, columns)."""
    values: Any
    indices: tuple[Any, Any]
    shape: tuple[int, ...]


def take_apart(matrix: Any, shape: Sequence[int] | None) -> Parts:
    like_scipy = filter(None, map(sys.modules.get, ("scipy.sparse", "cupyx.scipy.sparse")))
    wanted = None if shape is None else tuple(map(operator.index, shape))
    if isinstance(matrix, tuple):
        if wanted is None:
            raise TypeError("sparse: a tuple of arrays needs shape=(rows, columns)")
        return _from_tuple(matrix, _two_sizes(wanted))
    if any(module.issparse(matrix) for module in like_scipy):
        parts = _from_scipy(matrix)
    elif is_tensor(matrix):
        parts = _from_torch(matrix)
    else:
        raise TypeError(
            "sparse: the matrix must be a SciPy, CuPy or PyTorch sparse matrix, "
            f"(values, columns, offsets) or (values, (rows, columns)), not {type(matrix).__name__}"
        )
    if wanted is not None and wanted != parts.shape:
        raise ValueError(f"sparse: shape is {wanted} but the matrix is {parts.shape}")
    return parts


def _two_sizes(shape: Sequence[int]) -> tuple[int, ...]:
    if len(shape) != 2:
        raise ValueError(f"sparse: the shape is {tuple(shape)} but must have two dimensions")
    if any(abs(size) >= 2**63 for size in shape):
        raise ValueError(f"sparse: the shape {tuple(shape)} is too large")
    return tuple(shape)


def _from_tuple(arrays: tuple[Any, ...], shape: tuple[int, ...]) -> Parts:
    if len(arrays) == 3:
        values, first, second = arrays
    elif len(arrays) == 2 and operator.length_hint(arrays[1]) == 2:
        values, (first, second) = arrays
    else:
        raise TypeError(
            "sparse: a tuple must be (values, columns, offsets) or (values, (rows, columns))"
        )
    return Parts(len(arrays) == 3, as_array(values), (as_array(first), as_array(second)), shape)


def _from_scipy(matrix: Any) -> Parts:
    shape = _two_sizes(matrix.shape)
    if matrix.format == "csr":
        used = slice(matrix.nnz)  # SciPy allows spare room at the end.
        return Parts(True, matrix.data[used], (matrix.indices[used], matrix.indptr), shape)
    triples = matrix.tocoo(copy=False)
    return Parts(False, triples.data, (triples.row, triples.col), shape)


def _from_torch(matrix: Any) -> Parts:
    torch = sys.modules["torch"]
    if matrix.layout is torch.strided:
        raise TypeError("sparse: the tensor is dense; call .to_sparse() first")
    shape = _two_sizes(matrix.shape)
    if matrix.dense_dim() != 0:
        raise ValueError("sparse: the tensor's values must be numbers, not dense rows")
    matrix = matrix.detach()
    if matrix.layout is torch.sparse_csr:
        return Parts(True, matrix.values(), (matrix.col_indices(), matrix.crow_indices()), shape)
    triples = matrix.to_sparse_coo()
    rows, columns = triples._indices()  # The public accessors insist on coalescing.
    return Parts(False, triples._values(), (rows, columns), shape)
