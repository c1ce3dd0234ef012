"""The gradients of the operators under torch.ops.mezzo.

Each gradient is summed wide and rounded once, to the type of its operand. The context holds the
handle, which keeps the matrix alive. That is not among the saved tensors, which hooks may replace
with copies.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from mezzo._operators import SELECTIONS, cast, kernels, library, operators, sum_type

_Gradients = tuple[Tensor | None, ...]

_forward_ad: Any = torch.autograd.forward_ad
_dispatcher: Any = torch._C  # Only some of it has annotations.


_recorders: dict[str, Callable[..., Any]] = {}
_PLAIN = (Tensor, torch.nn.Parameter)


def is_eager() -> bool:
    """Whether nothing but autograd is watching PyTorch's operators."""
    return not (
        torch.compiler.is_compiling()
        or _dispatcher._len_torch_dispatch_stack()
        or _dispatcher._len_torch_function_stack()
        or _dispatcher._are_functorch_transforms_active()
        or _dispatcher._is_tracing()
    )


def call(name: str, *inputs: Any) -> Any:
    """Runs an operator, if possible without the dispatcher, which costs tens of microseconds."""
    if is_eager() and all(
        type(x) in _PLAIN and x.is_cpu and _dispatcher._has_storage(x)
        for x in inputs
        if isinstance(x, Tensor)
    ):
        return _recorders[name](None, *inputs)
    return getattr(operators, name)(*inputs)


def _adjoint_product(
    ctx: Any, own: torch.dtype, x: Tensor, values: Tensor | None, transposed: bool, to: torch.dtype
) -> Tensor:
    """The product of `x` with the conjugate of the matrix, for an operand of type `to`."""
    sums = sum_type(own, x.dtype, to)
    dtype = sums if sums.is_complex and not to.is_complex else to
    product, _ = call(
        "spmm", ctx.handle, ctx.sizes, own, x.conj(), values, "sum", transposed, dtype
    )
    return cast(product.conj().resolve_conj(), to)


def _samples(ctx: Any, x: Tensor, y: Tensor, to: torch.dtype) -> Tensor:
    sums = sum_type(x.dtype, y.dtype, to)
    dtype = sums if sums.is_complex and not to.is_complex else to
    return cast(call("sddmm", ctx.handle, ctx.sizes, x, y, dtype), to)


def _save_product(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.handle, ctx.sizes, ctx.own, x, values, ctx.reduce, ctx.transposed, _ = inputs
    ctx.x_dtype = x.dtype
    # The gradient of x alone needs none of its values.
    ctx.for_values = values is not None and values.requires_grad
    ctx.save_for_backward(x if ctx.for_values else None, values, output[1])


def _product_gradients(ctx: Any, grad: Tensor, _: Tensor) -> _Gradients:
    x, values, winners = ctx.saved_tensors
    # A second derivative adds the two gradients of `grad` in the type that it has from here on.
    if ctx.reduce != "sum" or (torch.is_grad_enabled() and grad.requires_grad):
        grad = cast(grad, sum_type(grad.dtype, ctx.own, ctx.x_dtype))
    if ctx.reduce in SELECTIONS:
        of_x, of_values = _selection_gradients(ctx, grad, x, values, winners)
    else:
        of_x, of_values = _sum_gradients(ctx, grad, x, values, winners)
    return None, None, None, of_x, of_values, None, None, None


def _sum_gradients(ctx: Any, grad: Tensor, x: Tensor, values: Tensor, like: Tensor) -> _Gradients:
    if ctx.reduce == "mean":
        lengths = operators.row_lengths(ctx.handle, ctx.sizes, like)
        grad = grad / lengths.clamp(min=1)[:, None]
    of_x = of_values = None
    if ctx.needs_input_grad[3]:
        of_x = _adjoint_product(ctx, ctx.own, grad, values, not ctx.transposed, ctx.x_dtype)
    if ctx.for_values:
        pair = (x.conj(), grad) if ctx.transposed else (grad, x.conj())
        of_values = _samples(ctx, *pair, values.dtype)
    return of_x, of_values


def _selection_gradients(
    ctx: Any, grad: Tensor, x: Tensor, values: Any, winners: Tensor
) -> _Gradients:
    """Only the winning terms count. A row with none is sent to a spare entry, and a spare row.

    Where repeats were summed, a term's first entry is its winner, and stands for all of them.
    """
    _, x_rows, entries, nnz = ctx.sizes
    columns = operators.entry_columns(ctx.handle, ctx.sizes, winners)
    firsts = None
    if values is not None and nnz < entries:
        firsts = operators.first_entries(ctx.handle, ctx.sizes, winners)
    winners = winners.where(winners >= 0, entries)
    rows = pad(columns, (0, 1), value=x_rows)[winners]
    of_x = of_values = None
    if ctx.needs_input_grad[3]:
        if values is None:
            weights = operators.entry_values(ctx.handle, ctx.sizes, winners, grad.dtype)
        else:
            weights = cast(values, grad.dtype)
        if firsts is not None:
            weights = torch.zeros_like(weights).scatter_add(0, firsts, weights)
        terms = grad * pad(weights, (0, 1))[winners]
        sums = grad.new_zeros(x_rows + 1, grad.shape[1]).scatter_add(0, rows, terms)
        of_x = cast(sums[:-1], ctx.x_dtype)
    if ctx.for_values:
        terms = grad * pad(cast(x, grad.dtype), (0, 0, 0, 1)).gather(0, rows)
        sums = grad.new_zeros(entries + 1).scatter_add(0, winners.flatten(), terms.flatten())
        of_values = cast(sums[:-1] if firsts is None else sums[firsts], values.dtype)
    return of_x, of_values


def _save_samples(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.handle, ctx.sizes, x, y, _ = inputs
    ctx.twice = x is y
    ctx.save_for_backward(x, y)


def _sample_gradients(ctx: Any, grad: Tensor) -> _Gradients:
    x, y = ctx.saved_tensors
    sums = sum_type(grad.dtype, x.dtype, y.dtype)
    if torch.is_grad_enabled() and grad.requires_grad:
        grad = cast(grad, sums)

    def through(other: Tensor, transposed: bool, to: torch.dtype) -> Tensor:
        return _adjoint_product(ctx, grad.dtype, other.conj(), grad.conj(), transposed, to)

    if ctx.twice:  # PyTorch would add the two halves of this gradient in its narrow type.
        both = cast(x, sums) if torch.is_grad_enabled() else x
        whole = through(both, False, sums) + through(both, True, sums)
        return None, None, cast(whole, x.dtype), None, None
    of_x = through(y, False, x.dtype) if ctx.needs_input_grad[2] else None
    of_y = through(x, True, y.dtype) if ctx.needs_input_grad[3] else None
    return None, None, of_x, of_y, None


def _save_conversion(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.x_dtype = inputs[0].dtype


def _conversion_gradients(ctx: Any, grad: Tensor) -> _Gradients:
    return cast(grad, ctx.x_dtype), None


def _register(name: str, save: Callable[..., None], gradients: Callable[..., _Gradients]) -> None:
    """As `torch.library.register_autograd`, but that drops a tangent in silence.

    The refusal belongs in the operator, which traced graphs and backward passes call directly.
    """
    operator = getattr(operators, name).default

    def compute(keys: Any, inputs: tuple[Any, ...]) -> Any:
        if keys is None:
            return kernels[name](*inputs)
        with _dispatcher._AutoDispatchBelowAutograd():
            return operator.redispatch(keys & _dispatcher._after_autograd_keyset, *inputs)

    def forward(ctx: Any, *given: Any) -> Any:
        output = compute(given[-1], given[:-1])
        save(ctx, given[:-1], output)
        return output

    def backward(ctx: Any, *grads: Tensor) -> _Gradients:
        return *gradients(ctx, *grads), None

    passes = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(f"Mezzo{name.title()}", (torch.autograd.Function,), passes)

    def record(keys: Any, *inputs: Any) -> Any:
        tensors = [each for each in inputs if isinstance(each, Tensor)]
        if _forward_ad._current_level >= 0 and any(
            _forward_ad.unpack_dual(each).tangent is not None for each in tensors
        ):
            raise NotImplementedError(
                f"{name}: an operand has a tangent, but there is no forward-mode derivative"
            )
        if not (torch.is_grad_enabled() and any(each.requires_grad for each in tensors)):
            return compute(keys, inputs)
        if _dispatcher._are_functorch_transforms_active():
            raise NotImplementedError(
                f"{name}: torch.func cannot differentiate this product; use torch.autograd"
            )
        return function.apply(*inputs, keys)

    _recorders[name] = record
    library.impl(name, record, "Autograd", with_keyset=True)


_register("spmm", _save_product, _product_gradients)
_register("sddmm", _save_samples, _sample_gradients)
_register("convert", _save_conversion, _conversion_gradients)
