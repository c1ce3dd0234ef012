"""Measures one matrix: Mezzo and every peer, on the same inputs, in turns."""

import sys
import time
import timeit
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matrices
import mkl
import ml_dtypes
import numpy as np
import threadpoolctl
import torch
from sparse_limits import LIMITS, limits
from sparse_peers import Call, Entrant, peers
from timing import CHEAP_RACE_SECONDS, Contender, Result, race

import mezzo

COPIES_OF_B = 2

PEER_GROUPS = {
    torch.float32: "f32 peer",
    torch.float16: "half peer",
    torch.bfloat16: "half peer",
    torch.float64: "f64 peer",
}


class Settings(NamedTuple):
    columns: Sequence[int]
    threads: int
    rounds: int
    libraries: Path
    """The folder that has Eigen's product and the limits' loops."""
    layout: str
    least_seconds: float = CHEAP_RACE_SECONDS
    offset: int = 0
    """Bytes from a cache line to the start of B."""
    keep_memory: bool = True
    variants: bool = True
    """Whether to time Mezzo in other types and in rows too."""
    limits: bool = True


class Layout(NamedTuple):
    """What the first f16 product of some width builds. The costs are for one entry."""

    name: str
    seconds: float
    nbytes: float


class Case(NamedTuple):
    columns: int
    layout: Layout
    results: dict[str, Result]
    """For Mezzo's groups, the peers' and the limits."""

    def speed(self, of: str, *over: str) -> float | None:
        """Over the fastest of some groups, or None if either side did not run."""
        rivals = [self.results[group] for group in over if group in self.results]
        if of not in self.results or not rivals:
            return None
        return min(map(self.results[of].speed_over, rivals))

    def limit(self) -> Result:
        return max((self.results[name] for name in LIMITS), key=lambda result: result.seconds)

    def share_of_limit(self) -> float:
        return self.results["f16"].speed_over(self.limit())


class Measured(NamedTuple):
    name: str
    entries: int
    nbytes: int
    """Of the f16 matrix before any layout, as is the next."""
    making_seconds: float
    cases: list[Case]


def placed(x: torch.Tensor, dtype: torch.dtype, offset: int) -> torch.Tensor:
    """A copy that starts `offset` bytes past a cache line."""
    memory = torch.empty(x.numel() * dtype.itemsize + offset, dtype=torch.uint8)
    assert memory.data_ptr() % 64 == 0
    return memory[offset:].view(dtype).view(x.shape).copy_(x)


def check(entrant: Entrant, call: Call, c: torch.Tensor, exact: torch.Tensor) -> None:
    """Each must round the exact product once. A half peer may be sloppier, and still counts."""
    if entrant.fills_c:
        c.fill_(torch.nan)
    returned = call()
    result = c if entrant.fills_c else returned
    if isinstance(result, np.ndarray):
        is_bf16 = result.dtype == ml_dtypes.bfloat16
        result = torch.from_numpy(result.view(np.int16) if is_bf16 else result)
        result = result.view(torch.bfloat16) if is_bf16 else result
    result = result.reshape(exact.shape)
    # The values are multiples of 2^-7, so f32 sums below 2^10 are exact in any order.
    right = torch.equal(result, exact.to(result.dtype))
    if not right and entrant.name != "Mezzo" and entrant.dtype.itemsize == 2:
        right = bool(torch.dist(result.float(), exact) <= 0.25 * exact.norm())
    if not right:
        raise SystemExit(f"{entrant.name} gave a wrong result in {entrant.dtype}")


def mezzo_entrant(a: mezzo.SparseMatrix, dtype: torch.dtype) -> Entrant:
    def bind(b: torch.Tensor, _: torch.Tensor) -> Call:
        if dtype == torch.bfloat16:
            return partial(a.__matmul__, b.view(torch.int16).numpy().view(ml_dtypes.bfloat16))
        return partial(a.__matmul__, b.numpy())

    return Entrant("Mezzo", dtype, bind, fills_c=False)


def entrants(a: matrices.Csr, columns: int, settings: Settings) -> Iterator[tuple[str, Entrant]]:
    """Each with its group."""
    stored = partial(mezzo.sparse, a, layout=settings.layout)
    half = stored("f16")
    yield "f16", mezzo_entrant(half, torch.float16)
    if settings.variants:
        yield "bf16", mezzo_entrant(stored("bf16"), torch.bfloat16)
        yield "f16 × f32", mezzo_entrant(half, torch.float32)
        if half.layout_for(columns) != "rows":
            yield "rows", mezzo_entrant(stored("f16", layout="rows"), torch.float16)
        if columns == 1:
            yield "f16 × f64", mezzo_entrant(half, torch.float64)
            yield "f64 × f64", mezzo_entrant(stored("f64"), torch.float64)
    for peer in peers(a, columns, settings.libraries / "libeigen_peer.so"):
        yield PEER_GROUPS[peer.dtype], peer


def measure_layout(a: matrices.Csr, columns: int, named: str) -> Layout:
    """The time is the least of three, and includes the planner's."""

    def build() -> Layout:
        fresh = mezzo.sparse(a, "f16", layout=named)
        held, start = fresh.nbytes, time.perf_counter()
        built = fresh if named == "rows" else fresh.optimize(columns)
        seconds, entries = time.perf_counter() - start, max(a.nnz, 1)
        return Layout(built.layout_for(columns), seconds / entries, (built.nbytes - held) / entries)

    return min(build() for _ in range(3))


def measure_case(a: matrices.Csr, columns: int, settings: Settings) -> Case:
    x = torch.from_numpy(matrices.random_values((a.shape[1], columns), seed=columns))
    exact = torch.from_numpy(a @ x.numpy())
    everyone = list(entrants(a, columns, settings))
    dtypes = {entrant.dtype for _, entrant in everyone}
    inputs = {t: [placed(x, t, settings.offset) for _ in range(COPIES_OF_B)] for t in dtypes}
    outputs = {t: torch.empty(exact.shape, dtype=t) for t in dtypes}
    contenders = []
    for group, entrant in everyone:
        c = outputs[entrant.dtype]
        calls = [entrant.bind(b, c) for b in inputs[entrant.dtype]]
        check(entrant, calls[-1], c, exact)
        contenders.append(Contender(entrant.name, group, lambda call: call(), calls))
    if settings.limits:
        contenders += limits(a, inputs[torch.float16], settings.libraries / "liblimits.so")
    results = race(contenders, settings.rounds, least_seconds=settings.least_seconds)
    return Case(columns, measure_layout(a, columns, settings.layout), results)


def share_threads(count: int) -> None:
    """Puts everyone on one OpenMP team, so that none is timed beside spinning threads."""
    torch.set_num_threads(count)
    mezzo.set_num_threads(count)
    mezzo.sparse(matrices.grid(2)) @ torch.ones(4)  # Mezzo joins once it has met a tensor.
    if mkl.is_installed():
        mkl.set_num_threads(count)
    runtimes = [each for each in threadpoolctl.threadpool_info() if each["user_api"] == "openmp"]
    if len(runtimes) > 1:
        paths = ", ".join(each["filepath"] for each in runtimes)
        raise SystemExit(f"several OpenMP runtimes would compete for the cores: {paths}")


def measure(source: matrices.Source, settings: Settings) -> Measured:
    print(f"timing {source.name}", file=sys.stderr, flush=True)
    warnings.filterwarnings("ignore", "Sparse")
    share_threads(settings.threads)
    a = source.load()
    make = partial(mezzo.sparse, a, "f16")
    seconds = min(timeit.repeat(make, number=1, repeat=3))
    cases = [measure_case(a, columns, settings) for columns in settings.columns]
    return Measured(source.name, a.nnz, make().nbytes, seconds, cases)
