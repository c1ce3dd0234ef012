"""The other libraries' sparse × dense products, each by its fastest route."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import mkl
import torch
from matrices import Csr

Product = Callable[[torch.Tensor], Any]
Call = Callable[[], Any]

DENSE_ENOUGH = 0.08
"""Below this density a dense f32 product is several times slower than a sparse one."""


class TorchProduct(NamedTuple):
    name: str
    multiply: Product
    takes_vector: bool = False
    """If so, it enters only at one column, which it gets as a vector."""


class Entrant(NamedTuple):
    name: str
    dtype: torch.dtype
    """Of B."""
    bind: Callable[[torch.Tensor, torch.Tensor], Call]
    """Takes B, and room for C in B's type. The call is valid while the entrant and those live."""
    fills_c: bool = True
    """Otherwise the call allocates its result, and returns it."""


def pytorch_peers(a: Csr, dtype: torch.dtype, index: torch.dtype) -> Iterator[TorchProduct]:
    values = torch.from_numpy(a.data).to(dtype, copy=True)
    columns = torch.from_numpy(a.indices).to(index, copy=True)
    offsets = torch.from_numpy(a.indptr).to(index, copy=True)
    csr = torch.sparse_csr_tensor(offsets, columns, values, a.shape, check_invariants=False)

    def bag(x: torch.Tensor) -> torch.Tensor:
        """What torch.nn.functional.embedding_bag calls for a sum, after its checks in Python."""
        return torch.embedding_bag(x, columns, offsets, False, 0, False, values, True)[0]

    yield TorchProduct("embedding_bag", bag)
    yield TorchProduct("torch.sparse.mm", lambda x: torch.sparse.mm(csr, x, "sum"))
    if dtype == torch.float32:
        yield TorchProduct("torch csr @", csr.__matmul__)
        yield TorchProduct("torch.mv", csr.mv, takes_vector=True)


def _pytorch(a: Csr, columns: int) -> Iterator[Entrant]:
    def bind(product: TorchProduct, b: torch.Tensor, _: torch.Tensor) -> Call:
        return partial(product.multiply, b[:, 0] if product.takes_vector else b)

    largest = abs(a.data).max(initial=0)
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        if largest > torch.finfo(dtype).max:
            continue
        for product in pytorch_peers(a, dtype, torch.int32):
            if columns == 1 or not product.takes_vector:
                yield Entrant(product.name, dtype, partial(bind, product), fills_c=False)


def _eigen(a: Csr, library: Path) -> Entrant:
    multiply = ctypes.CDLL(str(library)).eigen_spmm
    arrays = [ctypes.c_void_p(part.ctypes.data) for part in (a.indptr, a.indices, a.data)]

    def bind(b: torch.Tensor, c: torch.Tensor) -> Call:
        dense = (ctypes.c_void_p(x.data_ptr()) for x in (b, c))
        return partial(multiply, *map(int, a.shape), b.shape[1], *arrays, *dense)

    return Entrant("Eigen", torch.float32, bind)


def _mkl(a: Csr, columns: int) -> Iterator[Entrant]:
    for dtype in (torch.float32, torch.float64) if columns == 1 else (torch.float32,):
        yield Entrant("MKL", dtype, mkl.Sparse(a, dtype).bind)
        yield Entrant("MKL, optimised", dtype, mkl.Sparse(a, dtype, optimized_for=columns).bind)


def _dense(a: torch.Tensor, columns: int) -> Iterator[Entrant]:
    def bind(matrix: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> Call:
        return partial(torch.mm, matrix, b, out=c)

    for dtype in (torch.float32, torch.bfloat16):
        yield Entrant("dense torch.mm", dtype, partial(bind, a.to(dtype)))
    if mkl.is_installed():
        yield Entrant("dense MKL", a.dtype, mkl.Dense(a).bind)
        yield Entrant("dense MKL, packed", a.dtype, mkl.Dense(a, packed_for=columns).bind)


def peers(a: Csr, columns: int, eigen_library: Path) -> Iterator[Entrant]:
    if mkl.is_installed():
        yield from _mkl(a, columns)
    yield from _pytorch(a, columns)
    yield _eigen(a, eigen_library)
    if a.nnz >= DENSE_ENOUGH * a.shape[0] * a.shape[1]:
        yield from _dense(torch.tensor(a.toarray()), columns)
