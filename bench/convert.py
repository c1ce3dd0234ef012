"""Times the conversion of arrays that fit in the cache against the fastest peer.

docs/performance.md gives the method.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import ml_dtypes
import numkong
import numpy as np
import options
import report
import torch
from timing import Contender, Result, in_fresh_process, race

import mezzo


class Type(NamedTuple):
    name: str
    numpy: Any
    torch: torch.dtype
    numkong: Any


F32 = Type("f32", np.float32, torch.float32, "float32")
F16 = Type("f16", np.float16, torch.float16, "float16")
BF16 = Type("bf16", ml_dtypes.bfloat16, torch.bfloat16, "bfloat16")
E4M3 = Type("f8e4m3fn", ml_dtypes.float8_e4m3fn, torch.float8_e4m3fn, "float8_e4m3")
PAIRS = [(F32, F16), (F32, BF16), (F32, E4M3), (E4M3, F32), (F16, F32), (BF16, F32)]


class Case(NamedTuple):
    source: Type
    target: Type
    size: int
    allocating: bool


def on_a_cache_line(size: int, kind: Type) -> tuple[torch.Tensor, np.ndarray[Any, Any]]:
    """One piece of memory, as each library sees it."""
    tensor = torch.zeros(size, dtype=kind.torch)
    return tensor, tensor.view(torch.uint8).numpy().view(kind.numpy)


def as_bytes(x: Any) -> bytes:
    if isinstance(x, torch.Tensor):
        return x.view(torch.uint8).numpy().tobytes()
    return x.tobytes() if isinstance(x, np.ndarray) else bytes(memoryview(x))


def ways(case: Case) -> Iterator[tuple[str, Callable[[Any], Any], Any]]:
    """Each library's name, its function and its input. Each returns its result."""
    target = case.target
    tensor, array = on_a_cache_line(case.size, case.source)
    array[:] = np.random.default_rng(0).normal(size=case.size)
    out_tensor, out = on_a_cache_line(case.size, target)

    def numpy_into(x: Any) -> Any:
        np.copyto(out, x, "unsafe")
        return out

    def numkong_into(x: Any) -> Any:
        numkong.astype(x, target.numkong, out=out)
        return out

    if case.allocating:
        yield "Mezzo", lambda x: mezzo.convert(x, target.name), array
        yield "PyTorch", lambda x: x.to(target.torch), tensor
        yield "NumPy", lambda x: x.astype(target.numpy), array
        yield "NumKong", lambda x: numkong.astype(x, target.numkong), array
    else:
        yield "Mezzo", lambda x: mezzo.convert(x, out=out), array
        yield "PyTorch", lambda x: out_tensor.copy_(x), tensor
        yield "NumPy", numpy_into, array
        yield "NumKong", numkong_into, array


def measure(case: Case, rounds: int) -> dict[str, Result]:
    contenders = [
        Contender(name, "Mezzo" if name == "Mezzo" else "peer", run, [x])
        for name, run, x in ways(case)
    ]
    wanted = contenders[0].inputs[0].astype(case.target.numpy).tobytes()
    for each in contenders:
        if as_bytes(each.run(each.inputs[0])) != wanted:
            # A peer may round otherwise, and still counts.
            if each.name == "Mezzo":
                raise SystemExit(f"Mezzo gave a wrong result for {case}")
            print(f"{each.name} rounds {case.source.name} to {case.target.name} otherwise\n")
    return race(contenders, rounds, own_pools=True)


def main() -> None:
    parser = options.for_any("convert", __doc__)
    parser.add_argument("--sizes", type=options.count, nargs="+", default=[2**16, 2**18, 2**20])
    arguments = parser.parse_args()
    report.print_host(arguments.threads, "torch", "numpy", "ml_dtypes", "numkong")
    cases = [
        Case(source, target, size, allocating)
        for source, target in PAIRS
        for size in arguments.sizes
        for allocating in (True, False)
    ]
    measured = in_fresh_process(partial(measure, rounds=arguments.rounds), cases, arguments.threads)
    rows = []
    for source, target in PAIRS:
        mine = [(c, r) for c, r in zip(cases, measured, strict=True) if c[:2] == (source, target)]
        ratios = {
            f"{case.size}, {'new' if case.allocating else 'out'}": r["Mezzo"].speed_over(r["peer"])
            for case, r in mine
        }
        rates = [case.size / r["Mezzo"].seconds / 1e9 for case, r in mine]
        rows.append(
            [
                f"{source.name} to {target.name}",
                f"{min(rates):.1f} to {max(rates):.1f}",
                report.mean_and_worst(ratios),
                report.tally(r["peer"].name for _, r in mine),
            ]
        )
    report.print_table(
        ["Conversion", "G elements/s", "Over the fastest peer", "Fastest peer"], rows
    )


if __name__ == "__main__":
    main()
