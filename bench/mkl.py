"""MKL's sparse and dense products, called directly. The library is the one in PyPI's `mkl`.

Each product is bound to its operands and its result, so that a call converts no argument.
"""

import ctypes
import functools
import os
import weakref
from collections.abc import Callable
from ctypes import c_double, c_float, c_void_p
from functools import partial
from importlib import metadata
from typing import Any

import torch
from matrices import Csr

# From mkl_spblas.h and mkl_cblas.h.
NON_TRANSPOSE, INDEX_BASE_ZERO, ROW_MAJOR, MEMORY_AGGRESSIVE = 10, 0, 101, 81
CBLAS_NO_TRANS, CBLAS_PACKED, CBLAS_A_MATRIX = 111, 151, 161

EXPECTED_CALLS = 1_000_000
"""So many that any preparation pays."""


class _Descriptor(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))


GENERAL = _Descriptor(type=20, mode=42, diag=50)


def is_installed() -> bool:
    return any(metadata.distributions(name="mkl"))


@functools.cache
def _library() -> ctypes.CDLL:
    # MKL then shares PyTorch's OpenMP team. Its own runtime's threads would spin beside that one's.
    os.environ.update(MKL_THREADING_LAYER="GNU", MKL_INTERFACE_LAYER="LP64")
    path = next(f for f in metadata.files("mkl") or () if f.name.startswith("libmkl_rt.so"))
    return ctypes.CDLL(str(path.locate()))


def set_num_threads(count: int) -> None:
    _library().MKL_Set_Num_Threads(count)
    if (granted := _library().MKL_Get_Max_Threads()) != count:
        raise SystemExit(f"MKL would use {granted} threads, not {count}")


def _run(function: str, *arguments: Any) -> None:
    if status := _library()[function](*arguments):
        raise SystemExit(f"{function} failed with status {status}")


def _address(x: torch.Tensor) -> c_void_p:
    return c_void_p(x.data_ptr())


class Sparse:
    """A CSR matrix of f32 or f64. With `optimized_for`, MKL prepares it for so many columns."""

    def __init__(self, a: Csr, dtype: torch.dtype, optimized_for: int | None = None) -> None:
        self._letter = "s" if dtype == torch.float32 else "d"
        self._scalar: Callable[[float], Any] = c_float if dtype == torch.float32 else c_double
        # MKL borrows these. PyTorch's copies start on a cache line.
        offsets, columns = (torch.tensor(part, dtype=torch.int32) for part in (a.indptr, a.indices))
        self._arrays = (offsets, offsets[1:], columns, torch.tensor(a.data, dtype=dtype))
        self._handle = handle = c_void_p()
        _run(
            f"mkl_sparse_{self._letter}_create_csr",
            *(ctypes.byref(handle), INDEX_BASE_ZERO, *map(int, a.shape)),
            *map(_address, self._arrays),
        )
        weakref.finalize(self, _run, "mkl_sparse_destroy", handle)
        if optimized_for is None:
            return
        if optimized_for == 1:
            _run("mkl_sparse_set_mv_hint", handle, NON_TRANSPOSE, GENERAL, EXPECTED_CALLS)
        else:
            operand = (ROW_MAJOR, optimized_for)
            _run("mkl_sparse_set_mm_hint", handle, NON_TRANSPOSE, GENERAL, *operand, EXPECTED_CALLS)
        _run("mkl_sparse_set_memory_hint", handle, MEMORY_AGGRESSIVE)
        _run("mkl_sparse_optimize", handle)

    def bind(self, b: torch.Tensor, c: torch.Tensor) -> Callable[[], Any]:
        a = (NON_TRANSPOSE, self._scalar(1), self._handle, GENERAL)
        beta, n = self._scalar(0), b.shape[1]
        if n == 1:
            mv = _library()[f"mkl_sparse_{self._letter}_mv"]
            return partial(mv, *a, _address(b), beta, _address(c))
        mm = _library()[f"mkl_sparse_{self._letter}_mm"]
        return partial(mm, *a, ROW_MAJOR, _address(b), n, n, beta, _address(c), n)


class Dense:
    """An f32 matrix. With `packed_for`, MKL packs it once for so many columns."""

    def __init__(self, a: torch.Tensor, packed_for: int | None = None) -> None:
        self._shape, self._data, self._is_packed = a.shape, a, packed_for is not None
        if packed_for is None:
            return
        m, k = a.shape
        size = _library().cblas_sgemm_pack_get_size
        size.restype = ctypes.c_size_t
        self._data = torch.empty(size(CBLAS_A_MATRIX, m, packed_for, k), dtype=torch.uint8)
        _library().cblas_sgemm_pack(
            *(ROW_MAJOR, CBLAS_A_MATRIX, CBLAS_NO_TRANS, m, packed_for, k),
            *(c_float(1), _address(a), k, _address(self._data)),
        )

    def bind(self, b: torch.Tensor, c: torch.Tensor) -> Callable[[], Any]:
        (m, k), n = self._shape, b.shape[1]
        operands = (_address(self._data), k, _address(b), n, c_float(0), _address(c), n)
        if self._is_packed:
            forms = (ROW_MAJOR, CBLAS_PACKED, CBLAS_NO_TRANS)
            return partial(_library().cblas_sgemm_compute, *forms, m, n, k, *operands)
        if n == 1:
            form = (ROW_MAJOR, CBLAS_NO_TRANS)
            return partial(_library().cblas_sgemv, *form, m, k, c_float(1), *operands)
        forms = (ROW_MAJOR, CBLAS_NO_TRANS, CBLAS_NO_TRANS)
        return partial(_library().cblas_sgemm, *forms, m, n, k, c_float(1), *operands)
