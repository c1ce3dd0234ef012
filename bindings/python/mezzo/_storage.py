"""The options that say how a sparse matrix stores its values."""

import warnings
from typing import Any, Literal, TypeAlias

from mezzo import _core
from mezzo._arrays import Typed, as_array, borrow
from mezzo._dtypes import dtype_name

Scaling: TypeAlias = Literal["auto", "none"] | tuple[Any, Any]
"""A rule, or the row scales and the column scales, either of which may be None."""

Storage: TypeAlias = tuple[
    str | None, str | None, bool | None, Typed | None, Typed | None, bool | None
]
"""The dtype, the device, whether to scale automatically, the row and column scales, and whether to
allow underflow."""


def storage(
    operation: str,
    dtype: object,
    device: object,
    scaling: Scaling | None,
    allow_underflow: bool | None = None,
) -> Storage:
    allow = None if allow_underflow is None else bool(allow_underflow)
    where = None if device is None else str(device)
    if scaling is None or isinstance(scaling, str):
        if scaling not in (None, "auto", "none"):
            raise ValueError(
                f"{operation}: scaling is {scaling!r} but must be 'auto', 'none' or two arrays"
            )
        return (
            dtype_name(dtype),
            where,
            None if scaling is None else scaling == "auto",
            None,
            None,
            allow,
        )
    if not isinstance(scaling, (tuple, list)) or len(scaling) != 2:
        raise TypeError(
            f"{operation}: scaling must be 'auto', 'none' or (row scales, column scales)"
        )
    rows, columns = (
        None if scales is None else borrow(as_array(scales), f"{operation}: the {axis} scales")
        for axis, scales in zip(("row", "column"), scaling, strict=True)
    )
    return dtype_name(dtype), where, False, rows, columns, allow


def scales_in(scaling: Scaling | None) -> tuple[Any, ...]:
    return tuple(scaling) if isinstance(scaling, (tuple, list)) else ()


def warn_of_underflow(operation: str, matrix: "_core.AnyMatrix") -> None:
    """For a caller who chose the scales, or none. Automatic scaling refuses such a matrix."""
    # A caller who turned scaling off has accepted the odd tiny value that is alone in its row.
    tolerated = 0 if matrix.scaled else sum(matrix.shape) // 100
    if matrix.may_scale or matrix.degraded <= tolerated:
        return
    warnings.warn(
        f"{operation}: {matrix.degraded} rows and columns lose accuracy to values that are too "
        f"small for {matrix.dtype}; let scaling be 'auto', or store the matrix in a type with more "
        "range",
        RuntimeWarning,
        stacklevel=4,
    )
