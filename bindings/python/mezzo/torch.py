"""Sparse products that PyTorch can differentiate and compile, and a sparse linear layer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mezzo._operators import operators
from mezzo._scalars import Reduce
from mezzo._sparse import SparseMatrix, sparse

__all__ = ["SparseLinear", "from_edge_index", "sddmm", "spmm"]

_unpack_dual: Callable[[Tensor], Any] = torch.autograd.forward_ad.unpack_dual


def _matrix(operation: str, a: SparseMatrix) -> tuple[Tensor, list[int]]:
    if not isinstance(a, SparseMatrix):
        raise TypeError(f"{operation}: a must come from mezzo.sparse, not be a {type(a).__name__}")
    return torch.from_numpy(a._ticket), list(a._sizes)


def _operand(x: Tensor, what: str) -> Tensor:
    """Checks it, and casts it as autocast does for PyTorch's own products."""
    if not isinstance(x, Tensor):
        raise TypeError(f"{what} must be a tensor, not {type(x).__name__}")
    # PyTorch would take the derivative of an operator like these for zero.
    if _unpack_dual(x).tangent is not None:
        raise NotImplementedError(f"{what} has a tangent, but there is no forward-mode derivative")
    kind = x.device.type
    if x.is_floating_point() and x.dtype != torch.float64 and torch.is_autocast_enabled(kind):
        return x.to(torch.get_autocast_dtype(kind))
    return x


def spmm(
    a: SparseMatrix, x: Tensor, values: Tensor | None = None, reduce: Reduce = "sum"
) -> Tensor:
    """`a @ x` in the type of `x`, or the "mean", "max" or "min" of each row's terms.

    `values`, in CSR order, stand in for those of `a` in this call. Gradients flow to them and to
    `x`. Of tied terms, the first gets the gradient of a max or min.
    """
    x = _operand(x, "spmm: x")
    values = None if values is None else _operand(values, "spmm: values")
    columns = x[:, None] if x.dim() == 1 else x
    product: Tensor = operators.spmm(*_matrix("spmm", a), columns, values, reduce, False)[0]
    return product[:, 0] if x.dim() == 1 else product


def sddmm(a: SparseMatrix, x: Tensor, y: Tensor) -> Tensor:
    """`x[i] @ y[j]` for each entry (i, j) of `a`, in CSR order. Gradients flow to both."""
    samples: Tensor = operators.sddmm(
        *_matrix("sddmm", a), _operand(x, "sddmm: x"), _operand(y, "sddmm: y")
    )
    return samples


def from_edge_index(
    edge_index: Tensor,
    weights: Tensor | None = None,
    num_nodes: int | None = None,
    dtype: object = None,
) -> SparseMatrix:
    """The matrix whose product gives each node the weighted sum of the nodes with edges to it.

    The two rows of `edge_index` are the sources and the targets, as in PyTorch Geometric. Weights
    are ones by default, and those of repeated edges are summed.
    """
    edge_index = torch.as_tensor(edge_index)
    if isinstance(weights, Tensor) and weights.requires_grad and torch.is_grad_enabled():
        raise ValueError(
            "from_edge_index: the weights require a gradient, which a matrix does not record; "
            "detach them, and give spmm its values"
        )
    if edge_index.dim() != 2 or len(edge_index) != 2:
        raise ValueError(
            f"from_edge_index: the shape is {tuple(edge_index.shape)} but must be (2, edges)"
        )
    if num_nodes is None:
        num_nodes = int(edge_index.max()) + 1 if edge_index.numel() else 0
    if weights is None:
        weights = edge_index.new_ones(edge_index.shape[1], dtype=torch.float32)
    return sparse((weights, (edge_index[1], edge_index[0])), dtype, shape=(num_nodes, num_nodes))


class SparseLinear(torch.nn.Module):
    """`nn.Linear` with only some weights, which are the parameter `values`, in CSR order.

    A new one has none. Make it with `from_linear`, or load a `state_dict` into it.
    """

    columns: Tensor
    offsets: Tensor

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.values = torch.nn.Parameter(torch.empty(0, device=device, dtype=dtype))
        self.bias = torch.nn.Parameter(self.values.new_zeros(out_features)) if bias else None
        self.register_buffer("columns", self.values.new_empty(0, dtype=torch.int64))
        self.register_buffer("offsets", self.columns.new_zeros(out_features + 1))
        self._plan(self.columns, self.offsets)

    @classmethod
    def from_linear(cls, linear: torch.nn.Linear) -> "SparseLinear":
        """Keeps the weights that a pruning mask leaves, or else those that are not zero."""
        pruned = hasattr(linear, "weight_mask")
        # A pruned layer's `weight` is as old as its last forward pass.
        weight = linear.get_parameter("weight_orig") if pruned else linear.weight
        kept = (linear.get_buffer("weight_mask") if pruned else weight) != 0
        state = {
            "values": weight[kept],
            "columns": kept.nonzero()[:, 1],
            "offsets": torch.nn.functional.pad(kept.sum(1).cumsum(0), (1, 0)),
        } | ({} if linear.bias is None else {"bias": linear.bias})
        layer = cls(
            linear.in_features, linear.out_features, "bias" in state, weight.device, weight.dtype
        )
        layer.load_state_dict(state)
        return layer

    def forward(self, x: Tensor) -> Tensor:
        self._follow_buffers()
        product = spmm(self.pattern, x.reshape(-1, x.shape[-1]).T, self.values)
        result = product.T.reshape(*x.shape[:-1], self.out_features).contiguous()
        return result if self.bias is None else result + self.bias.to(result.dtype)

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.out_features}, {len(self.values)} weights"

    def _plan(self, columns: Tensor, offsets: Tensor) -> None:
        device = self.values.device
        parts = (np.ones(len(columns), np.float16), columns.cpu(), offsets.cpu())
        pattern = sparse(parts, shape=(self.out_features, self.in_features), device=device)
        if not np.array_equal(pattern.to_csr()[1], parts[1]):
            raise ValueError("SparseLinear: the columns of each row must ascend")
        self.pattern = pattern
        self._planned = [each.to(device, copy=True) for each in (columns, offsets)]

    def _follow_buffers(self) -> None:
        """`functional_call`, for one, replaces them unannounced."""
        for now, planned in zip((self.columns, self.offsets), self._planned, strict=True):
            if torch.compiler.is_compiling():
                torch._assert_async((now == planned).all(), "SparseLinear: its pattern has changed")
            elif not torch.equal(now, planned):
                self._plan(self.columns, self.offsets)
                return

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "SparseLinear":
        """PyTorch moves a module's tensors through this."""
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        if self.pattern.device != str(self.values.device):
            self._plan(self.columns, self.offsets)
        return self

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Takes any number of weights."""
        values, columns, offsets = (
            state_dict.get(prefix + name) for name in ("values", "columns", "offsets")
        )
        if values is not None and columns is not None and offsets is not None:
            if values.shape != columns.shape:
                raise ValueError(
                    f"SparseLinear: there are {len(values)} values but {len(columns)} columns"
                )
            self._plan(columns, offsets)
            if values.shape != self.values.shape:
                self.values = torch.nn.Parameter(
                    self.values.new_empty(values.shape), self.values.requires_grad
                )
                self.columns = self.columns.new_empty(columns.shape)
        elif columns is not None or offsets is not None:
            raise ValueError("SparseLinear: a new pattern needs its values, columns and offsets")
        super()._load_from_state_dict(state_dict, prefix, *rest)
