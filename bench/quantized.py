"""Times products with quantised weights against Mezzo's f16 and ggml, and sparse × an 8-bit B
against Mezzo's f16 and PyTorch's row-wise embedding_bag.

docs/performance.md gives the method.
"""

import argparse
import contextlib
import copy
import itertools
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import matrices
import numpy as np
import options
import report
import torch
from dense import BEYOND_CACHE, load_ggml, stored
from timing import Contender, Result, in_fresh_process, race

import mezzo

SIZE = 4096
ROWS = (1, 2, 8, 32, 128, 512)
PEERS = {
    "mxfp4": "mxfp4",
    "nvfp4": "mxfp4",
    "mxfp6": None,
    "mxfp8": "q8_0",
    "fp8_scaled": "q8_0",
    "int8_scaled": "q8_0",
}
"""Each scheme, and ggml's nearest."""

ROW_SCHEMES = ("fp8_scaled", "int8_scaled")


def checked(group: str, calls: list[Callable[[], Any]], wanted: Any, error: float) -> Contender:
    """One contender, which takes the calls in rotation."""
    if not np.linalg.norm(np.asarray(calls[0]()) - wanted) <= error * np.linalg.norm(wanted):
        raise SystemExit(f"{group} gave a wrong result")
    return Contender(group, group, lambda call: call(), calls)


def copies(original: Any, duplicate: Callable[[Any], Any]) -> list[Any]:
    return [duplicate(original) for _ in range(-(-BEYOND_CACHE // original.nbytes))]


def layer(rows: int, arguments: argparse.Namespace) -> Iterator[Contender]:
    rng = np.random.default_rng(0)
    x, w = (rng.standard_normal((n, SIZE)).astype("f2").astype("f4") for n in (rows, SIZE))
    x, exact, out = stored(x, "f32"), x @ w.T, mezzo.empty((rows, SIZE), "f32")

    def products(weights: list[Any]) -> list[Callable[[], Any]]:
        return [partial(mezzo.matmul, x, each.T, out=out) for each in weights]

    yield checked(
        "f16", products(copies(stored(w, "f16"), partial(stored, dtype="f16"))), exact, 1e-5
    )
    for scheme in PEERS:
        q = mezzo.quantize(w, scheme)  # type: ignore[arg-type]
        moved = copies(q, lambda each: mezzo.to(each, "cpu"))
        yield checked(scheme, products(moved), x @ q.dequantize().T, 1e-5)
    ggml = load_ggml(arguments.ggml, arguments.threads)
    for scheme, error in (("mxfp4", 0.15), ("q8_0", 0.01)):
        packed = copies(ggml.quantize(w, scheme), partial(stored, dtype="u8"))
        for repacker in (None, *ggml.repackers):
            with contextlib.suppress(LookupError):
                calls = [ggml.product(x, each, scheme, repacker) for each in packed]
                yield checked(f"ggml {scheme}", calls, exact, error)


def gather(source: matrices.Source, columns: int) -> Iterator[Contender]:
    given = source.load()
    a, b = mezzo.sparse(given, "f16"), matrices.random_values((given.shape[1], columns), 1)
    exact = given @ b
    narrow, wide = (mezzo.empty(exact.shape, dtype) for dtype in ("f16", "f32"))
    halves = copies(stored(b, "f16"), partial(stored, dtype="f16"))
    yield checked("f16", [partial(mezzo.matmul, a, h, out=narrow) for h in halves], exact, 1e-3)
    for scheme in ROW_SCHEMES:
        q = mezzo.quantize(b, scheme)  # type: ignore[arg-type]
        moved, wanted = copies(q, lambda each: mezzo.to(each, "cpu")), given @ q.dequantize()
        for group, out in ((scheme, narrow), (f"{scheme} to f32", wide)):
            yield checked(
                group, [partial(mezzo.matmul, a, m, out=out) for m in moved], wanted, 1e-3
            )
    tables = copies(
        torch.ops.quantized.embedding_bag_byte_prepack(torch.from_numpy(b)), copy.deepcopy
    )
    for index in (torch.int32, torch.int64):
        entries = [torch.from_numpy(each).to(index) for each in (given.indices, given.indptr)]
        rest = (*entries, False, 0, False, torch.from_numpy(given.data), None, True)
        bag = torch.ops.quantized.embedding_bag_byte_rowwise_offsets.default
        yield checked("peer", [partial(bag, table, *rest) for table in tables], exact, 0.01)


def measure(job: Callable[[], Iterator[Contender]], rounds: int) -> dict[str, Result]:
    print(".", end="", file=sys.stderr, flush=True)
    return race(list(job()), rounds, own_pools=True)


def over(results: dict[str, Result], own: str, *peers: str | None) -> str:
    return ", ".join(f"{results[own].speed_over(results[p]):.2f}×" for p in peers if p)


def main() -> None:
    parser = options.for_any("quantized", __doc__)
    parser.add_argument("--ggml", type=options.folder, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rows", type=options.count, nargs="*", default=ROWS)
    parser.add_argument("--columns", type=options.count, nargs="*", default=(64, 128, 512))
    arguments = parser.parse_args()
    graphs = list(itertools.product(matrices.GENERATED, arguments.columns))
    jobs = [partial(layer, rows, arguments) for rows in arguments.rows]
    jobs += [partial(gather, *each) for each in graphs]
    measured = iter(
        in_fresh_process(partial(measure, rounds=arguments.rounds), jobs, arguments.threads)
    )
    print(file=sys.stderr)
    report.print_host(arguments.threads, "torch")
    version = load_ggml(arguments.ggml, arguments.threads).version
    print(f"X·Wᵀ with {SIZE} × {SIZE} weights: over Mezzo's f16, and over ggml {version}\n")
    report.print_table(
        ["Rows", "f16 in ms", *PEERS],
        (
            [str(rows), f"{times['f16'].seconds * 1e3:.3g}"]
            + [over(times, own, "f16", peer and f"ggml {peer}") for own, peer in PEERS.items()]
            for rows, times in zip(arguments.rows, measured, strict=False)
        ),
    )
    print("Sparse × B: over Mezzo's f16 with f16 results, and over the peer with f32 results\n")
    report.print_table(
        ["Matrix", "Columns", "f16 in ms", *ROW_SCHEMES],
        (
            [source.name, str(columns), f"{times['f16'].seconds * 1e3:.3g}"]
            + [
                f"{over(times, own, 'f16')}, {over(times, f'{own} to f32', 'peer')}"
                for own in ROW_SCHEMES
            ]
            for (source, columns), times in zip(graphs, measured, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
