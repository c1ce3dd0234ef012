"""The two loops in limits.cpp, as contenders that do a product's least work."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

import torch
from matrices import Csr
from timing import Contender

LIMITS = ("multiply-adds", "memory")


def limits(a: Csr, copies_of_b: Sequence[torch.Tensor], library: Path) -> list[Contender]:
    loops = ctypes.CDLL(str(library))
    loops.multiply_adds.argtypes = [ctypes.c_int64, ctypes.c_float]
    loops.stream.argtypes = [ctypes.c_void_p, ctypes.c_int64] * 3
    columns = copies_of_b[0].shape[1]
    entries = torch.ones(6 * a.nnz, dtype=torch.uint8)
    c = torch.ones(a.shape[0], columns, dtype=torch.float16)
    first, last = (entries.data_ptr(), entries.nbytes), (c.data_ptr(), c.nbytes)

    def multiply_adds(_: torch.Tensor) -> None:
        loops.multiply_adds(a.nnz * columns, 0.5)

    def stream(b: torch.Tensor) -> object:
        loops.stream(*first, b.data_ptr(), b.nbytes, *last)
        return entries, c

    return [
        Contender(name, name, loop, copies_of_b)
        for name, loop in zip(LIMITS, (multiply_adds, stream), strict=True)
    ]
