"""Moves arrays and matrices between devices, and waits for devices."""

import sys
from typing import Any

import numpy as np

from mezzo import _core, _holds
from mezzo._array import array
from mezzo._arrays import adopt, as_array, borrow, is_tensor
from mezzo._sparse import SparseMatrix
from mezzo._streams import queued


def to(x: Any, device: object) -> Any:
    """A copy of a dense array on `device`, or a SparseMatrix there.

    A tensor stays one if PyTorch has the device, and so does a NumPy or CuPy array on its own.
    Any other becomes a mezzo.array, which other libraries can take through DLPack.
    """
    where = _core.device_name(str(device))
    if isinstance(x, SparseMatrix):
        return SparseMatrix(x._matrix.to(where))
    x = as_array(x)
    if is_tensor(x) and (where == "cpu" or sys.modules["torch"].cuda.is_available()):
        return x.to(where, copy=True)
    with queued(x) as call:
        made, name = _core.to(borrow(x, "to: x"), where)
        if call and call.device == where:
            return call.adopt(made, name)
    return (
        adopt(made, name, x) if where == "cpu" and isinstance(x, np.ndarray) else array(made, name)
    )


def synchronize() -> None:
    """Wait for all of the work that Mezzo has queued on GPUs, and let go of its operands."""
    _holds.finish()
