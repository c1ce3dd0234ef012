"""Lets an array stand for a sparse matrix, where only arrays can go.

A ticket holds a number that finds the matrix. The matrix lives as long as the ticket's memory, and
so as long as any tensor that shares that.
"""

import itertools
import os
import sys
import weakref
from typing import Any

import numpy as np

from mezzo import _core


class Holder(bytearray):
    """The memory of a ticket."""

    matrix: _core.Matrix
    memo: dict[object, Any]
    """For what its users have worked out about the matrix."""


_holders: weakref.WeakValueDictionary[int, Holder] = weakref.WeakValueDictionary()
# A number that reaches another process, as in an exported program, must find nothing there.
_numbers = itertools.count(int.from_bytes(os.urandom(7), "little"))


def ticket_for(matrix: _core.Matrix) -> np.ndarray[Any, Any]:
    number = next(_numbers)
    holder = _holders[number] = Holder(number.to_bytes(8, sys.byteorder))
    holder.matrix, holder.memo = matrix, {}
    return np.frombuffer(holder, np.int64)


def holder_of(number: int) -> Holder:
    try:
        return _holders[number]
    except KeyError:
        raise ValueError("the sparse matrix is gone, or belongs to another process") from None
