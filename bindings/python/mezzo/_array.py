"""The array that holds a result whose type or device the caller's own library lacks."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mezzo import _core
from mezzo._dtypes import NUMPY_TYPES, DtypeName

# DLPack's numbers for the kinds of device, and for CUDA's default stream.
_KINDS = {"cpu": 1, "cuda": 2, "opencl": 4}
LEGACY_STREAM = 1


@dataclass
class LastUse:
    """Views of one memory share it. On CUDA each use follows the last, on any streams."""

    event: _core.Event = field(default_factory=_core.Event)
    consumer_holds: bool = False
    """Whether the library that it is lent to keeps it until its own work has run."""


class array:
    """A dense array of any of Mezzo's types, on any device. Every function takes it."""

    __slots__ = ("__weakref__", "_bits", "_device", "_dtype", "_last_use")

    def __init__(self, bits: Any, dtype: str, last_use: LastUse | None = None) -> None:
        """Arrays come from `mezzo.to`, `mezzo.convert`, `mezzo.matmul` and `mezzo.empty`."""
        self._bits = bits
        self._dtype = dtype
        self._device = "cpu" if isinstance(bits, np.ndarray) else str(bits.device)
        self._last_use = last_use or LastUse()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._bits.shape)

    @property
    def dtype(self) -> DtypeName:
        return DtypeName(self._dtype)

    @property
    def device(self) -> str:
        return self._device

    @property
    def nbytes(self) -> int:
        return int(self._bits.nbytes)

    @property
    def T(self) -> "array":
        return array(self._bits.T, self._dtype, self._last_use)

    @property
    def mT(self) -> "array":
        """Each matrix of a batch, transposed."""
        bits = self._bits.swapaxes(-1, -2) if self.device == "cpu" else self._bits.mT
        return array(bits, self._dtype, self._last_use)

    def numpy(self) -> np.ndarray[Any, Any]:
        """The same memory if it is on the host, and otherwise a copy, once its work is done.

        A complex type that ml_dtypes lacks gives an exact complex64 copy.
        """
        bits: np.ndarray[Any, Any] = self._bits
        if self.device != "cpu":
            self._last_use.event.synchronize()
            bits = _core.to((bits, self._dtype, False), "cpu")[0]
        if self._dtype in NUMPY_TYPES:
            return bits.view(NUMPY_TYPES[self._dtype])
        lent = (bits, self._dtype, False)
        return np.asarray(_core.convert(lent, "cf32", "nearest_even", False, 0, True)[0])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if self.device != "cpu":
            raise TypeError(f"the array is on {self.device}; call .numpy() to copy it to the host")
        values = self.numpy()
        return values.astype(values.dtype if dtype is None else dtype, copy=bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, _, index = self.device.partition(":")
        return _KINDS[kind], int(index or 0)

    def __dlpack__(self, *, stream: int | None = None, **wishes: Any) -> object:
        """Lends the memory, with its work ordered before that of the consumer's `stream`."""
        if self.device == "cpu":
            return self.numpy().__dlpack__(stream=stream, **wishes)
        if self.device.startswith("opencl"):
            raise BufferError("an OpenCL array is lent by mezzo.opencl.locate, not through DLPack")
        if wishes.get("copy") or wishes.get("dl_device") not in (None, self.__dlpack_device__()):
            raise BufferError("a mezzo.array is lent only as it is; copy it with mezzo.to")
        if stream == 0:
            raise ValueError("DLPack forbids the stream 0; the default stream is 1")
        on_default = stream in (None, LEGACY_STREAM)
        if on_default:
            _core.Stream.default(self.device).wait(self._last_use.event)
        elif stream is not None and stream != -1:
            _core.Stream.borrow(self.device, stream).wait(self._last_use.event)
        return self._bits.to_capsule(not on_default and not self._last_use.consumer_holds)

    def __repr__(self) -> str:
        where = "" if self.device == "cpu" else f", on {self.device}"
        return f"<mezzo.array of shape {self.shape}, {self._dtype}{where}>"
