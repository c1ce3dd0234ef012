"""The BLAS's level 1.

Operands are dense arrays on one device, of any product types and strides. Arithmetic runs in
f32, or in f64 if an operand has f64s. Reductions take vectors; the rest take any one shape.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mezzo import _core
from mezzo._arrays import borrow, mark_written
from mezzo._scalars import real, scalar
from mezzo._streams import queued
from mezzo._tracing import uncompiled

Dense = TypeVar("Dense")


@uncompiled
def dot(x: Any, y: Any) -> Any:
    """The sum of `x[i] * y[i]`: a float, or a complex if either vector is."""
    return _dot("dot", x, y)


@uncompiled
def dotc(x: Any, y: Any) -> Any:
    """The sum of `conj(x[i]) * y[i]`: a float, or a complex if either vector is."""
    return _dot("dotc", x, y)


def _dot(operation: str, x: Any, y: Any) -> complex:
    with queued(x, y):
        first, second = borrow(x, f"{operation}: x"), borrow(y, f"{operation}: y")
        total = _core.dot(first, second, operation == "dotc")
    return total if "c" in (first[1][0], second[1][0]) else total.real


@uncompiled
def nrm2(x: Any) -> float:
    """The Euclidean norm. It neither overflows nor underflows if the result fits."""
    with queued(x):
        return _core.nrm2(borrow(x, "nrm2: x"))


@uncompiled
def asum(x: Any) -> float:
    """The sum of the magnitudes. That of a complex number is `abs(real) + abs(imag)`."""
    with queued(x):
        return _core.asum(borrow(x, "asum: x"))


@uncompiled
def iamax(x: Any) -> int:
    """The first index of the largest magnitude, as `asum` takes it; -1 if `x` is empty.

    As in the reference BLAS, a NaN is passed over unless it comes first.
    """
    with queued(x):
        return _core.iamax(borrow(x, "iamax: x"))


@uncompiled
def iamin(x: Any) -> int:
    """As `iamax`, for the smallest magnitude."""
    with queued(x):
        return _core.iamin(borrow(x, "iamin: x"))


@uncompiled
def axpy(alpha: complex, x: Any, y: Dense) -> Dense:
    """Add `alpha * x` to `y` in place, and return `y`. With `alpha` zero, `x` is not read."""
    with queued(x, y):
        _core.axpy(
            scalar(alpha, "axpy", "alpha"),
            borrow(x, "axpy: x"),
            borrow(y, "axpy: y", writable=True),
        )
    mark_written(y)
    return y


@uncompiled
def scal(alpha: complex, x: Dense) -> Dense:
    """Multiply `x` by `alpha` in place, and return it."""
    with queued(x):
        _core.scal(scalar(alpha, "scal", "alpha"), borrow(x, "scal: x", writable=True))
    mark_written(x)
    return x


def _write_both(name: str, run: Callable[..., None], x: Any, y: Any, *more: object) -> None:
    with queued(x, y):
        run(borrow(x, f"{name}: x", writable=True), borrow(y, f"{name}: y", writable=True), *more)
    mark_written(x)
    mark_written(y)


@uncompiled
def swap(x: Any, y: Any) -> None:
    """Exchange the elements of `x` and `y`, rounding them if the types differ."""
    _write_both("swap", _core.swap, x, y)


@uncompiled
def rot(x: Any, y: Any, c: float, s: complex) -> None:
    """Set `x, y = c * x + s * y, c * y - conj(s) * x`, in place."""
    _write_both("rot", _core.rot, x, y, real(c, "rot", "c"), scalar(s, "rot", "s"))


@uncompiled
def rotm(x: Any, y: Any, h: Iterable[float]) -> None:
    """Set `x, y = h11 * x + h12 * y, h21 * x + h22 * y`, in place.

    `h` holds the flag, h11, h21, h12 and h22. The flag is -1 if all four count, 0 if h11 and h22
    are one, 1 if h12 is one and h21 minus one, and -2 for the identity.
    """
    if not np.iterable(h):
        raise TypeError(f"rotm: h must hold five numbers, not be {h!r}")
    numbers = [real(number, "rotm", "h") for number in h]
    if len(numbers) != 5:
        raise ValueError(f"rotm: h has {len(numbers)} numbers but needs a flag and four more")
    _write_both("rotm", _core.rotm, x, y, numbers)


class Rotation(NamedTuple):
    c: float
    s: complex
    r: complex
    z: float | None
    """c and s in one number, as the reference BLAS leaves them in b; None if they are complex."""


@uncompiled
def rotg(a: complex, b: complex) -> Rotation:
    """The rotation with which `rot` takes `(a, b)` to `(r, 0)`, in f64.

    It is complex if the type of `a` or `b` is, and then follows the BLAS's other choice of signs.
    """
    first, second = scalar(a, "rotg", "a"), scalar(b, "rotg", "b")
    if np.iscomplexobj(a) or np.iscomplexobj(b):
        return Rotation(*_core.complex_rotg(first, second), None)
    return Rotation(*_core.rotg(first.real, second.real))


class ModifiedRotation(NamedTuple):
    d1: float
    d2: float
    x1: float
    h: tuple[float, ...]


@uncompiled
def rotmg(d1: float, d2: float, x1: float, y1: float) -> ModifiedRotation:
    """The `h` with which `rotm` zeroes the second of `(sqrt(d1) * x1, sqrt(d2) * y1)`, in f64.

    The new weights and the new `x1` come with it. If there is no such rotation, as when `d1` is
    negative, all but the flag are zero.
    """
    given = {"d1": d1, "d2": d2, "x1": x1, "y1": y1}
    d1, d2, x1, h = _core.rotmg(*(real(value, "rotmg", name) for name, value in given.items()))
    return ModifiedRotation(d1, d2, x1, tuple(h))
