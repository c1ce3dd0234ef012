"""PyTorch's operators under torch.ops.mezzo. `_gradients` makes them differentiable.

Each takes a matrix as its handle. A traced handle has no value to look up, so the numbers of rows,
columns, entries and terms come as `sizes`. So does `own`, a type that holds exactly the values that
are multiplied. An operator with no other operand takes `like`, for its device.

Each operator hands the library its output, so a result that does not fit is an infinity and not an
error. Loss scaling depends on that.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mezzo import _core
from mezzo._arrays import borrow
from mezzo._convert import convert
from mezzo._handles import Holder, give_handles_tensors, holder_of
from mezzo._sparse import SparseMatrix
from mezzo._storage import storage
from mezzo._streams import queued

OLDEST_PYTORCH = (2, 5)

if tuple(map(int, torch.__version__.split(".")[:2])) < OLDEST_PYTORCH:
    raise ImportError(
        f"mezzo.torch needs PyTorch {OLDEST_PYTORCH[0]}.{OLDEST_PYTORCH[1]} or later, "
        f"but this is {torch.__version__}"
    )

SELECTIONS = ("max", "min")

_Library: Any = torch.library.Library  # It has no annotations.
library = _Library("mezzo", "DEF")
library.define(
    "spmm(Tensor handle, SymInt[] sizes, ScalarType own, Tensor x, Tensor? values, str reduce,"
    " bool transposed, ScalarType dtype) -> (Tensor, Tensor)"
)
library.define(
    "sddmm(Tensor handle, SymInt[] sizes, Tensor x, Tensor y, ScalarType dtype) -> Tensor"
)
library.define("convert(Tensor x, ScalarType dtype) -> Tensor")
library.define("row_lengths(Tensor handle, SymInt[] sizes, Tensor like) -> Tensor")
library.define("entry_columns(Tensor handle, SymInt[] sizes, Tensor like) -> Tensor")
library.define("first_entries(Tensor handle, SymInt[] sizes, Tensor like) -> Tensor")
library.define(
    "entry_values(Tensor handle, SymInt[] sizes, Tensor like, ScalarType dtype) -> Tensor"
)
library.define("check(Tensor holds, str message) -> ()", alias_analysis="CONSERVATIVE")
operators = torch.ops.mezzo

_DOUBLES = (torch.float64, torch.complex128)
_SINGLES = (torch.float32, torch.complex64)


def _as_tensor(holder: Holder) -> Tensor:
    with torch.inference_mode(False):  # A compiled graph saves it for the backward pass.
        return torch.frombuffer(holder, dtype=torch.int64)


give_handles_tensors(_as_tensor)


def sum_type(*dtypes: torch.dtype) -> torch.dtype:
    """The type in which numbers of these types are summed."""
    real, not_real = _DOUBLES if any(each in _DOUBLES for each in dtypes) else _SINGLES
    return not_real if any(each.is_complex for each in dtypes) else real


def cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Rounds `x`, and its gradient, once. A real type takes the real part."""
    if x.is_complex() and not dtype.is_complex:
        x = x.real
    pair = (x.dtype, dtype)
    if all(each in _DOUBLES for each in pair) or not any(each in _DOUBLES for each in pair):
        return x.to(dtype)
    # PyTorch narrows f64 by way of f32, which rounds twice.
    converted: Tensor = operators.convert(x, dtype)
    return converted


def _empty_product(
    handle: Tensor,
    sizes: list[int],
    own: torch.dtype,
    x: Tensor,
    values: Tensor | None,
    reduce: str,
    transposed: bool,
    dtype: torch.dtype,
) -> tuple[Tensor, Tensor]:
    shape = (sizes[1 if transposed else 0], *x.shape[1:])
    winners = x.new_empty(shape if reduce in SELECTIONS else 0, dtype=torch.int64)
    return x.new_empty(shape, dtype=dtype), winners


def _with_values(
    matrix: _core.Matrix, values: Tensor, x: Tensor, dtype: torch.dtype
) -> _core.Matrix:
    """For one product with `x`, whose result has `dtype`."""
    given = borrow(values.detach(), "spmm: values")
    # Only a wide product repays copying its values into a layout.
    narrow = x.dim() == 1 or x.shape[-1] < 128
    layout = "rows" if narrow and matrix.layout == "auto" else None
    if matrix.nnz == matrix.num_entries:
        # In their own type they need no rounding or scales, and can stay on a GPU.
        return matrix.with_values(given, storage("spmm", given[1], None, "none", layout=layout))
    # The sums of repeats stay wide. Scales carry any that overflows, so that it is no error.
    sums = sum_type(values.dtype, x.dtype.to_real(), dtype.to_real())
    return matrix.with_values(given, storage("spmm", sums, None, "auto", True, layout=layout))


def _spmm(
    handle: Tensor,
    sizes: list[int],
    own: torch.dtype,
    x: Tensor,
    values: Tensor | None,
    reduce: str,
    transposed: bool,
    dtype: torch.dtype,
) -> tuple[Tensor, Tensor]:
    if transposed and reduce != "sum":
        raise ValueError("spmm: only a sum is transposed here; pass the transposed matrix instead")
    matrix = holder_of(int(handle)).matrix
    out, winners = _empty_product(handle, sizes, own, x, values, reduce, transposed, dtype)
    how = (None, 1.0, 0.0, "exact", False, reduce)
    with queued(x, values):
        if values is not None:
            matrix = _with_values(matrix, values, x, dtype)
        if transposed:
            matrix = matrix.transposed()
        if reduce in SELECTIONS or _core.multiply_if_plain(matrix, x, how, out) is None:
            matrix.multiply_into(
                borrow(x.detach(), "spmm: x"),
                True,
                how,
                borrow(winners, "spmm: winners", writable=True) if reduce in SELECTIONS else None,
                borrow(out, "spmm: out", writable=True),
            )
    return out, winners


def _empty_samples(
    handle: Tensor, sizes: list[int], x: Tensor, y: Tensor, dtype: torch.dtype
) -> Tensor:
    return x.new_empty(sizes[2], dtype=dtype)


def _sddmm(handle: Tensor, sizes: list[int], x: Tensor, y: Tensor, dtype: torch.dtype) -> Tensor:
    out = _empty_samples(handle, sizes, x, y, dtype)
    with queued(x, y):
        given = borrow(x.detach(), "sddmm: x"), borrow(y.detach(), "sddmm: y")
        holder_of(int(handle)).matrix.sample_into(
            *given, None, borrow(out, "sddmm: out", writable=True)
        )
    return out


def _empty_conversion(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.new_empty(x.shape, dtype=dtype)


def _convert(x: Tensor, dtype: torch.dtype) -> Tensor:
    out = _empty_conversion(x, dtype)
    convert(x.detach(), out=out)
    return out


def _remembered(
    handle: Tensor, key: object, like: Tensor, work_out: Callable[[SparseMatrix], Any]
) -> Tensor:
    """An array that depends on the matrix alone, on the device of `like`."""
    holder = holder_of(int(handle))
    key = (key, like.device)
    if key not in holder.memo:
        holder.memo[key] = torch.from_numpy(work_out(SparseMatrix(holder.matrix))).to(like.device)
    found: Tensor = holder.memo[key]
    return found.clone()  # A compiled graph may overwrite what an operator returns.


def _terms_in_each_row(a: SparseMatrix) -> Any:
    rows = a._one_entry_a_term().entry_indices()[0]
    return np.bincount(rows, minlength=a.shape[0]).astype(np.int64)


def _row_lengths(handle: Tensor, sizes: list[int], like: Tensor) -> Tensor:
    return _remembered(handle, "lengths", like, _terms_in_each_row)


def _empty_row_lengths(handle: Tensor, sizes: list[int], like: Tensor) -> Tensor:
    return like.new_empty(sizes[0], dtype=torch.int64)


def _entry_columns(handle: Tensor, sizes: list[int], like: Tensor) -> Tensor:
    return _remembered(handle, "columns", like, lambda a: a.entry_indices()[1].astype(np.int64))


def _first_with_same_indices(a: SparseMatrix) -> Any:
    rows, columns = (each.astype(np.uint64) for each in a.entry_indices())
    keys = rows * np.uint64(a.shape[1]) + columns
    _, firsts, terms = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[terms].astype(np.int64)


def _first_entries(handle: Tensor, sizes: list[int], like: Tensor) -> Tensor:
    """For each entry, the first that has its row and column."""
    return _remembered(handle, "firsts", like, _first_with_same_indices)


def _empty_entry_indices(handle: Tensor, sizes: list[int], like: Tensor) -> Tensor:
    return like.new_empty(sizes[2], dtype=torch.int64)


def _entry_values(handle: Tensor, sizes: list[int], like: Tensor, dtype: torch.dtype) -> Tensor:
    return _remembered(handle, dtype, like, lambda a: convert(a.to_coo()[0], dtype))


def _empty_entry_values(
    handle: Tensor, sizes: list[int], like: Tensor, dtype: torch.dtype
) -> Tensor:
    return like.new_empty(sizes[2], dtype=dtype)


kernels: dict[str, Callable[..., Any]] = {}
"""What each operator runs on real tensors."""

for _name, _real, _traced in (
    ("spmm", _spmm, _empty_product),
    ("sddmm", _sddmm, _empty_samples),
    ("convert", _convert, _empty_conversion),
    ("row_lengths", _row_lengths, _empty_row_lengths),
    ("entry_columns", _entry_columns, _empty_entry_indices),
    ("first_entries", _first_entries, _empty_entry_indices),
    ("entry_values", _entry_values, _empty_entry_values),
):
    kernels[_name] = _real
    library.impl(_name, _real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"mezzo::{_name}", _traced, lib=library)

# torch.jit.trace leaves PyTorch's own assertions out of its graph, but keeps this one.
library.impl("check", torch._assert_async, "CompositeExplicitAutograd")
