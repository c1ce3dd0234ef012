"""Conversion between dtypes, with a choice of rounding."""

import operator
import os
from typing import Any, Literal, TypeAlias

import numpy as np

from mezzo import _core
from mezzo._arrays import adopt, as_array, borrow, is_tensor, mark_written
from mezzo._dtypes import dtype_name
from mezzo._libraries import library_of
from mezzo._streams import queued
from mezzo._tracing import uncompiled

Rounding: TypeAlias = Literal[
    "nearest_even", "nearest_away", "toward_zero", "up", "down", "stochastic"
]


@uncompiled
def convert(
    x: Any,
    dtype: object = None,
    rounding: Rounding = "nearest_even",
    saturate: bool = False,
    seed: int | None = None,
    *,
    out: Any = None,
) -> Any:
    """Convert `x` to `dtype`, or into `out`, rounding each number once.

    `x` is a dense array of any layout, or what np.asarray takes. A new result is
    row-major, and comes from the same library if that has the type. Otherwise it is a mezzo.array.

    With `saturate`, a value beyond the largest finite one becomes that one. Without it, such a
    value becomes infinity, or NaN if the type has no infinity. The 6- and 4-bit floats have neither
    and always clamp. A NaN for one of those, or a value outside an integer type, raises ValueError
    unless `saturate` is set.

    Stochastic rounding depends only on `seed` and on each element's position in row-major order.
    Without a seed, each call draws a fresh one.
    """
    if not isinstance(x, np.ndarray) and not library_of(x):
        result = convert(as_array(x), dtype, rounding, saturate, seed, out=out)
        return result[()] if out is None and isinstance(result, np.ndarray) else result
    name = dtype_name(dtype)
    if not isinstance(rounding, str):
        raise TypeError(f"convert: rounding must be a name such as 'up', not {rounding!r}")
    if seed is None:
        seed = int.from_bytes(os.urandom(8), "little") if rounding == "stochastic" else 0
    elif not hasattr(seed, "__index__"):
        raise TypeError(f"convert: seed must be a whole number, not {seed!r}")
    elif not 0 <= (seed := operator.index(seed)) < 2**64:
        raise ValueError(f"convert: seed is {seed} but must be from 0 to 2**64 - 1")
    if name is None and out is None:
        raise TypeError("convert: give a dtype, or an array to fill as out")
    how = (rounding, bool(saturate), seed)
    with queued(x, out):
        lent = borrow(x, "convert: x")
        if out is None:
            return adopt(*_core.convert(lent, str(name), *how, not is_tensor(x)), x)
        _core.convert_into(lent, name, *how, borrow(out, "convert: out", writable=True))
    mark_written(out)
    return out
