"""Linear algebra in 16- and 8-bit floats: store narrow, sum wide.

a = mezzo.sparse(scipy_or_torch_matrix, dtype="f16")
y = a @ x  # also a.T @ y and x @ a
"""

import importlib
from types import ModuleType

from mezzo import _core, opencl
from mezzo._array import array
from mezzo._buffers import empty, vector_dtype
from mezzo._convert import convert
from mezzo._core import (
    devices,
    instruction_set,
    instruction_sets,
    num_threads,
    set_instruction_set,
    set_num_threads,
)
from mezzo._inspect import Inspection, inspect
from mezzo._products import herk, matmul, sddmm, syrk
from mezzo._sparse import SparseMatrix, sparse
from mezzo._transfer import synchronize, to
from mezzo._vectors import (
    asum,
    axpy,
    dot,
    dotc,
    iamax,
    iamin,
    nrm2,
    rot,
    rotg,
    rotm,
    rotmg,
    scal,
    swap,
)

__version__: str = _core.version()

__all__ = [
    "Inspection",
    "SparseMatrix",
    "array",
    "asum",
    "axpy",
    "convert",
    "devices",
    "dot",
    "dotc",
    "empty",
    "herk",
    "iamax",
    "iamin",
    "inspect",
    "instruction_set",
    "instruction_sets",
    "matmul",
    "nrm2",
    "num_threads",
    "opencl",
    "rot",
    "rotg",
    "rotm",
    "rotmg",
    "scal",
    "sddmm",
    "set_instruction_set",
    "set_num_threads",
    "sparse",
    "swap",
    "synchronize",
    "syrk",
    "to",
    "vector_dtype",
]


def __getattr__(name: str) -> ModuleType:
    """`mezzo.torch` imports PyTorch, and so is loaded only when it is asked for."""
    if name == "torch":
        return importlib.import_module("mezzo.torch")
    raise AttributeError(f"module 'mezzo' has no attribute {name!r}")
