"""The other libraries' sparse × dense products. Each takes a tensor and allocates its result."""

import ctypes
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from matrices import Csr

Product = Callable[[torch.Tensor], Any]


class Peer(NamedTuple):
    name: str
    dtype: torch.dtype
    multiply: Product
    takes_vector: bool = False
    """If so, it enters only at one column, which it gets as a vector."""


def pytorch_peers(a: Csr, dtype: torch.dtype, index: torch.dtype) -> Iterator[Peer]:
    values = torch.from_numpy(a.data).to(dtype, copy=True)
    columns = torch.from_numpy(a.indices).to(index, copy=True)
    offsets = torch.from_numpy(a.indptr).to(index, copy=True)
    csr = torch.sparse_csr_tensor(offsets, columns, values, a.shape, check_invariants=False)

    def bag(x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.embedding_bag(
            columns, x, offsets, mode="sum", per_sample_weights=values, include_last_offset=True
        )

    yield Peer("embedding_bag", dtype, bag)
    yield Peer("torch.sparse.mm", dtype, lambda x: torch.sparse.mm(csr, x, "sum"))
    if dtype == torch.float32:
        yield Peer("torch csr @", dtype, lambda x: csr @ x)
        yield Peer("torch.mv", dtype, csr.mv, takes_vector=True)


def _eigen(a: Csr, library: Path) -> Product:
    multiply = ctypes.CDLL(str(library)).eigen_spmm
    multiply.argtypes = [ctypes.c_int] * 3 + [ctypes.c_void_p] * 5
    multiply.restype = None
    arrays = [part.ctypes.data for part in (a.indptr, a.indices, a.data)]

    def product(x: torch.Tensor) -> torch.Tensor:
        y = torch.empty(a.shape[0], x.shape[1])
        multiply(*a.shape, x.shape[1], *arrays, x.data_ptr(), y.data_ptr())
        return y

    return product


def peers(a: Csr, eigen_library: Path) -> Iterator[Peer]:
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        for index in (torch.int32, torch.int64):
            yield from pytorch_peers(a, dtype, index)
    yield Peer("SciPy", torch.float32, lambda x: a @ x.numpy())
    yield Peer("Eigen", torch.float32, _eigen(a, eigen_library))
