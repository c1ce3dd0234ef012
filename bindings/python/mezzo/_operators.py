"""PyTorch's operators mezzo::spmm and mezzo::sddmm, and their gradients.

Each takes a matrix as its ticket. Holding that for the backward pass keeps the matrix alive; it is
not among the saved tensors, which hooks may replace with copies. Sizes come as arguments, since a
traced ticket has no value to look up.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mezzo._arrays import borrow
from mezzo._sparse import SparseMatrix
from mezzo._streams import queued
from mezzo._tickets import holder_of

_SELECTIONS = ("max", "min")

_Library: Any = torch.library.Library  # It has no annotations.
_library = _Library("mezzo", "DEF")
_library.define(
    "spmm(Tensor ticket, SymInt[] sizes, Tensor x, Tensor? values, str reduce, bool transposed)"
    " -> (Tensor, Tensor)"
)
_library.define("sddmm(Tensor ticket, SymInt[] sizes, Tensor x, Tensor y) -> Tensor")
_library.define("row_lengths(Tensor ticket, SymInt[] sizes, Tensor like) -> Tensor")
_library.define("entries(Tensor ticket, SymInt[] sizes, Tensor like) -> (Tensor, Tensor)")
operators = torch.ops.mezzo


def _wide(dtype: torch.dtype) -> torch.dtype:
    if dtype in (torch.float64, torch.complex128):
        return dtype
    return torch.complex64 if dtype.is_complex else torch.float32


def _empty_product(
    ticket: Tensor,
    sizes: list[int],
    x: Tensor,
    values: Tensor | None,
    reduce: str,
    transposed: bool,
) -> tuple[Tensor, Tensor]:
    shape = (sizes[1 if transposed else 0], *x.shape[1:])
    return x.new_empty(shape), x.new_empty(shape if reduce in _SELECTIONS else 0, dtype=torch.int64)


def _spmm(
    ticket: Tensor,
    sizes: list[int],
    x: Tensor,
    values: Tensor | None,
    reduce: str,
    transposed: bool,
) -> tuple[Tensor, Tensor]:
    if transposed and reduce != "sum":
        raise ValueError("spmm: only a sum is transposed here; pass the transposed matrix instead")
    matrix = holder_of(int(ticket)).matrix
    out, winners = _empty_product(ticket, sizes, x, values, reduce, transposed)
    with queued(x, values):
        if values is not None:
            # In their own type they need no rounding or scales, and can stay on a GPU.
            given = borrow(values.detach(), "spmm: values")
            matrix = matrix.with_values(given, (given[1], None, False, None, None))
        (matrix.transposed() if transposed else matrix).multiply_into(
            borrow(x.detach(), "spmm: x"),
            True,
            (None, 1.0, 0.0, "exact", False, reduce),
            borrow(winners, "spmm: winners", writable=True) if reduce in _SELECTIONS else None,
            borrow(out, "spmm: out", writable=True),
        )
    return out, winners


def _empty_samples(ticket: Tensor, sizes: list[int], x: Tensor, y: Tensor) -> Tensor:
    return x.new_empty(sizes[2], dtype=torch.promote_types(x.dtype, y.dtype))


def _sddmm(ticket: Tensor, sizes: list[int], x: Tensor, y: Tensor) -> Tensor:
    out = _empty_samples(ticket, sizes, x, y)
    with queued(x, y):
        given = borrow(x.detach(), "sddmm: x"), borrow(y.detach(), "sddmm: y")
        holder_of(int(ticket)).matrix.sample_into(
            *given, None, borrow(out, "sddmm: out", writable=True)
        )
    return out


def _csr(ticket: Tensor, like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The values, the columns and the lengths of the rows. An operator must return copies."""
    holder = holder_of(int(ticket))
    key = (_wide(like.dtype), like.device)
    if key not in holder.memo:
        values, columns, offsets = SparseMatrix(holder.matrix).to_csr(key[0])
        parts = values, columns.astype(np.int64), np.diff(offsets).astype(np.int64)
        holder.memo[key] = tuple(torch.from_numpy(each).to(like.device) for each in parts)
    found: tuple[Tensor, Tensor, Tensor] = holder.memo[key]
    return found


def _row_lengths(ticket: Tensor, sizes: list[int], like: Tensor) -> Tensor:
    return _csr(ticket, like)[2].clone()


def _empty_row_lengths(ticket: Tensor, sizes: list[int], like: Tensor) -> Tensor:
    return like.new_empty(sizes[0], dtype=torch.int64)


def _entries(ticket: Tensor, sizes: list[int], like: Tensor) -> tuple[Tensor, Tensor]:
    values, columns, _ = _csr(ticket, like)
    return values.clone(), columns.clone()


def _empty_entries(ticket: Tensor, sizes: list[int], like: Tensor) -> tuple[Tensor, Tensor]:
    return like.new_empty(sizes[2], dtype=_wide(like.dtype)), like.new_empty(
        sizes[2], dtype=torch.int64
    )


def _like(gradient: Tensor, given: Tensor) -> Tensor:
    return (gradient if given.is_complex() or not gradient.is_complex() else gradient.real).to(
        given.dtype
    )


def _product(
    ticket: Tensor, sizes: list[int], x: Tensor, values: Tensor | None, transposed: bool
) -> Tensor:
    """The sum, with the conjugate of the matrix."""
    product: Tensor = operators.spmm(ticket, sizes, x.conj(), values, "sum", transposed)[0]
    return product.conj().resolve_conj()


def _save_product(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.ticket, ctx.sizes, x, values, ctx.reduce, ctx.transposed = inputs
    # The gradient of x alone needs none of its values.
    wanted = ctx.reduce in _SELECTIONS or (values is not None and values.requires_grad)
    ctx.save_for_backward(x if wanted else None, values, output[1])


def _product_gradients(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    ticket, (x, values, winners) = ctx.ticket, ctx.saved_tensors
    for_x, for_values = ctx.needs_input_grad[2], values is not None and values.requires_grad
    if ctx.reduce in _SELECTIONS:
        of_x, of_values = _selection_gradients(
            ticket, ctx.sizes, grad, x, values, winners, for_x, for_values
        )
    else:
        if ctx.reduce == "mean":
            grad = _per_entry(ticket, ctx.sizes, grad)
        of_x = _product(ticket, ctx.sizes, grad, values, not ctx.transposed) if for_x else None
        of_values = None
        if for_values:
            pair = (x.conj(), grad) if ctx.transposed else (grad, x.conj())
            of_values = _like(operators.sddmm(ticket, ctx.sizes, *pair), values)
    return None, None, of_x, of_values, None, None


def _per_entry(ticket: Tensor, sizes: list[int], grad: Tensor) -> Tensor:
    """A row may have more entries than a narrow type can count."""
    lengths = operators.row_lengths(ticket, sizes, grad.detach()).clamp(min=1)
    shares: Tensor = (grad.to(_wide(grad.dtype)) / lengths[:, None]).to(grad.dtype)
    return shares


def _selection_gradients(
    ticket: Tensor,
    sizes: list[int],
    grad: Tensor,
    x: Tensor,
    values: Tensor | None,
    winners: Tensor,
    for_x: bool,
    for_values: bool,
) -> tuple[Tensor | None, Tensor | None]:
    """Only the winning terms count. A row with none is sent to a spare entry, and a spare row."""
    own_values, columns = operators.entries(ticket, sizes, grad.detach())
    grad = grad.to(own_values.dtype)
    winners = winners.where(winners >= 0, sizes[2])
    rows = torch.nn.functional.pad(columns, (0, 1), value=sizes[1])[winners]
    of_x = of_values = None
    if for_x:
        weights = torch.nn.functional.pad(
            own_values if values is None else values.to(grad.dtype), (0, 1)
        )
        sums = grad.new_zeros(sizes[1] + 1, x.shape[1]).scatter_add(
            0, rows, grad * weights[winners]
        )
        of_x = sums[:-1].to(x.dtype)
    if for_values and values is not None:
        terms = grad * torch.nn.functional.pad(x, (0, 0, 0, 1)).gather(0, rows)
        sums = grad.new_zeros(sizes[2] + 1).scatter_add(0, winners.flatten(), terms.flatten())
        of_values = sums[:-1].to(values.dtype)
    return of_x, of_values


def _save_samples(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.ticket, ctx.sizes, x, y = inputs
    ctx.save_for_backward(x, y)


def _sample_gradients(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    ticket, (x, y) = ctx.ticket, ctx.saved_tensors

    def through(other: Tensor, given: Tensor, transposed: bool) -> Tensor:
        wide = other.conj().to(grad.dtype)
        return _like(operators.spmm(ticket, ctx.sizes, wide, grad, "sum", transposed)[0], given)

    of_x = through(y, x, False) if ctx.needs_input_grad[2] else None
    return None, None, of_x, through(x, y, True) if ctx.needs_input_grad[3] else None


for _name, _real, _traced in (
    ("spmm", _spmm, _empty_product),
    ("sddmm", _sddmm, _empty_samples),
    ("row_lengths", _row_lengths, _empty_row_lengths),
    ("entries", _entries, _empty_entries),
):
    _library.impl(_name, _real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"mezzo::{_name}", _traced, lib=_library)
torch.library.register_autograd(
    "mezzo::spmm", _product_gradients, setup_context=_save_product, lib=_library
)
torch.library.register_autograd(
    "mezzo::sddmm", _sample_gradients, setup_context=_save_samples, lib=_library
)
