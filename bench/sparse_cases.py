"""Measures one matrix: Mezzo and every peer, on the same inputs, in turns."""

import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import matrices
import torch
from sparse_limits import LIMITS, limits
from sparse_peers import Peer, peers
from timing import Contender, Result, race

import mezzo

COPIES_OF_B = 2


class Settings(NamedTuple):
    columns: Sequence[int]
    threads: int
    rounds: int
    libraries: Path
    """The folder that has Eigen's product and the limits' loops."""
    offset: int = 0
    """Bytes from a cache line to the start of B."""
    keep_memory: bool = True
    variants: bool = True
    """Whether to time bf16, the transpose and the limits too."""


class Case(NamedTuple):
    columns: int
    results: dict[str, Result]
    """For the groups "f32 peer" and "half peer", Mezzo's "f16", "bf16" and "transposed", and the
    limits."""

    def limit(self) -> Result:
        return max((self.results[name] for name in LIMITS), key=lambda result: result.seconds)

    def share_of_limit(self) -> float:
        return self.results["f16"].speed_over(self.limit())


class Measured(NamedTuple):
    name: str
    shape: tuple[int, int]
    entries: int
    nbytes: int
    planning_seconds: float
    transposing_seconds: float
    cases: list[Case]


def placed(x: torch.Tensor, dtype: torch.dtype, offset: int) -> torch.Tensor:
    """A copy that starts `offset` bytes past a cache line."""
    memory = torch.empty(x.numel() * dtype.itemsize + offset, dtype=torch.uint8)
    assert memory.data_ptr() % 64 == 0
    return memory[offset:].view(dtype).view(x.shape).copy_(x)


def check(contender: Contender, exact: torch.Tensor, dtype: torch.dtype) -> None:
    """Mezzo must round the exact product once. A peer may be sloppier, and still counts."""
    result = torch.as_tensor(contender.run(contender.inputs[0])).reshape(exact.shape)
    # The values are multiples of 2^-7, so f32 sums below 2^10 are exact in any order.
    if contender.name == "Mezzo":
        right = torch.equal(result, exact.to(dtype))
    else:
        right = bool(torch.dist(result.float(), exact) <= 0.25 * exact.norm())
    if not right:
        raise SystemExit(f"{contender.name} ({contender.group}) gave a wrong result")


def measure_case(
    a: matrices.Csr, entrants: Sequence[tuple[str, Peer]], columns: int, settings: Settings
) -> Case:
    x = torch.from_numpy(matrices.random_values((a.shape[1], columns), seed=columns))
    exact = torch.from_numpy(a @ x.numpy())
    inputs = {
        dtype: [placed(x, dtype, settings.offset) for _ in range(COPIES_OF_B)]
        for dtype in {peer.dtype for _, peer in entrants}
    }
    contenders = []
    for group, peer in entrants:
        if peer.takes_vector and columns > 1:
            continue
        given = [b[:, 0] if peer.takes_vector else b for b in inputs[peer.dtype]]
        contenders.append(Contender(peer.name, group, peer.multiply, given))
        check(contenders[-1], exact, peer.dtype)
    if settings.variants:
        contenders += limits(a, inputs[torch.float16], settings.libraries / "liblimits.so")
    return Case(columns, race(contenders, settings.rounds))


def measure(source: matrices.Source, settings: Settings) -> Measured:
    print(f"timing {source.name}", file=sys.stderr, flush=True)
    warnings.filterwarnings("ignore", "Sparse")
    torch.set_num_threads(settings.threads)
    mezzo.set_num_threads(settings.threads)
    a = source.load()

    start = time.perf_counter()
    direct = mezzo.sparse(a, "f16")
    planning = time.perf_counter() - start
    # The same matrix again, reached as the transpose of its transpose.
    flipped = mezzo.sparse(a.T, "f16").T
    start = time.perf_counter()
    flipped @ torch.empty(a.shape[1], 0)
    transposing = time.perf_counter() - start

    def entrants() -> Iterator[tuple[str, Peer]]:
        yield "f16", Peer("Mezzo", torch.float16, direct.__matmul__)
        if settings.variants:
            yield "bf16", Peer("Mezzo", torch.bfloat16, mezzo.sparse(a, "bf16").__matmul__)
            yield "transposed", Peer("Mezzo", torch.float16, flipped.__matmul__)
        for peer in peers(a, settings.libraries / "libeigen_peer.so"):
            yield "f32 peer" if peer.dtype == torch.float32 else "half peer", peer

    everyone = list(entrants())
    cases = [measure_case(a, everyone, columns, settings) for columns in settings.columns]
    return Measured(source.name, a.shape, a.nnz, direct.nbytes, planning, transposing, cases)
