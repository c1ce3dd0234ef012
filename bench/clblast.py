"""CLBlast's f32 routines, on the memory and the queue of Mezzo's OpenCL arrays."""

import ctypes
from collections.abc import Callable
from ctypes import c_float, c_int, c_size_t, c_void_p
from typing import Any

import mezzo

ROW_MAJOR, LOWER = c_int(101), c_int(122)


def transposition(flipped: bool) -> c_int:
    return c_int(112 if flipped else 111)


def _as_c(argument: Any) -> list[Any]:
    if isinstance(argument, mezzo.array):
        buffer, offset = mezzo.opencl.locate(argument)
        return [c_void_p(buffer), c_size_t(offset // 4)]
    kinds: dict[type, Any] = {int: c_size_t, float: c_float}
    return [kinds[type(argument)](argument) if type(argument) in kinds else argument]


class Clblast:
    def __init__(self, device: str) -> None:
        self._library = ctypes.CDLL("libclblast.so.1")
        self._queue = c_void_p(mezzo.opencl.current_queue(device))

    def finish(self) -> None:
        if self._library.clFinish(self._queue) != 0:
            raise SystemExit("the device failed")

    def call(self, routine: str, *arguments: Any) -> Callable[[], None]:
        """It adds the queue and the event. An array stands for its buffer and its offset."""
        function = getattr(self._library, f"CLBlast{routine}")
        converted = [part for each in arguments for part in _as_c(each)]

        def run(_alive: object = arguments) -> None:
            if status := function(*converted, ctypes.byref(self._queue), None):
                raise SystemExit(f"CLBlast's {routine} failed with {status}")

        return run
