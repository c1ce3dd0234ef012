"""Checks the numbers and options that go with arrays."""

from typing import Any, Literal, TypeAlias

from mezzo._arrays import is_tensor
from mezzo._dtypes import dtype_name
from mezzo._tracing import check_untracked

Compute: TypeAlias = Literal["exact", "tf32", "half", "fast_fp8"]

Reduce: TypeAlias = Literal["sum", "mean", "max", "min"]

Options: TypeAlias = tuple[str | None, complex, complex, str, bool, str]
"""A product's dtype, alpha, beta, compute, reproducible and reduce."""

DEFAULTS: Options = (None, 1.0, 0.0, "exact", False, "sum")


def scalar(number: Any, operation: str, name: str) -> complex:
    plain = type(number) is int or type(number) is float
    if not plain and is_tensor(number):
        check_untracked(number, f"{operation}: {name}")
        number = number.detach()
    try:
        if plain:
            return float(number)
        if not isinstance(number, (str, bytes)):  # complex() would parse them.
            return complex(number)
    except OverflowError:
        raise ValueError(f"{operation}: {name} is too large for f64") from None
    except (TypeError, ValueError):
        pass
    raise TypeError(f"{operation}: {name} must be a number, not {number!r}")


def real(number: Any, operation: str, name: str) -> float:
    value = scalar(number, operation, name)
    if value.imag != 0:
        raise TypeError(f"{operation}: {name} is {value} but must be real")
    return value.real


def options(
    operation: str,
    dtype: object,
    alpha: Any,
    beta: Any,
    compute: Any,
    reproducible: Any = False,
    reduce: Any = "sum",
) -> Options:
    if not isinstance(compute, str):
        raise TypeError(f"{operation}: compute must be a name such as 'tf32', not {compute!r}")
    if not isinstance(reduce, str):
        raise TypeError(f"{operation}: reduce must be a name such as 'mean', not {reduce!r}")
    return (
        dtype_name(dtype),
        scalar(alpha, operation, "alpha"),
        scalar(beta, operation, "beta"),
        compute,
        bool(reproducible),
        reduce,
    )
