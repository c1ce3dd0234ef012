"""The time and memory of selecting, attention and quantising, for `./dev bench growth`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import matrices
import numpy as np
import report
from timing import in_fresh_process, median_seconds, peak_bytes

import mezzo

HEADS, WIDTH = 4, 16
SLACK_BYTES = 0.1
"""Huge pages round a small peak up or down by about this much, for each entry."""

Operations = Iterator[tuple[str, int, Callable[[], object]]]
"""Each one's name, the entries of its input, and a call."""


class Cost(NamedTuple):
    entries: int
    nanoseconds: float
    peak: float
    """In bytes. Like the time, it is for one entry."""


def on_a_graph(size: int) -> Operations:
    import torch  # Building's processes import this module, and must not hold PyTorch.

    from mezzo.torch import attention

    a = mezzo.sparse(matrices.power_law_graph(170_000 * size, 2_300_000 * size), "f16")
    nodes, rng = a.shape[0], np.random.default_rng(0)
    chosen, mask = rng.permutation(nodes)[: nodes // 10], rng.random(nodes) < 0.5
    yield "A tenth of the rows, by index", a.nnz, lambda: a[chosen]
    yield "A tenth of the columns, by index", a.nnz, lambda: a[:, chosen]
    yield "Half of the rows and columns, by mask", a.nnz, lambda: a[mask][:, mask]

    q, k, v, gradient = (
        torch.from_numpy(matrices.random_values((nodes, HEADS, WIDTH), seed)).half()
        for seed in range(4)
    )
    inputs = [each.clone().requires_grad_() for each in (q, k, v)]
    yield "Attention", a.nnz, partial(attention, a, q, k, v)
    yield (
        "Attention, forward and backward",
        a.nnz,
        lambda: torch.autograd.grad(attention(a, *inputs), inputs, gradient),
    )


def on_weights(size: int) -> Operations:
    w = np.random.default_rng(0).standard_normal((4096 * size, 4096), np.float32)
    yield "Quantising to `fp8_scaled`", w.size, partial(mezzo.quantize, w, "fp8_scaled")
    yield "Quantising to `int8_scaled`", w.size, partial(mezzo.quantize, w, "int8_scaled")
    yield "Quantising to `mxfp4`", w.size, partial(mezzo.quantize, w, "mxfp4")
    yield "Quantising to `nvfp4`", w.size, partial(mezzo.quantize, w, "nvfp4")


def cost(entries: int, work: Callable[[], object]) -> Cost:
    """The peak is measured last, so it leaves out code, threads and any cached transpose."""
    seconds = median_seconds(lambda: work)
    return Cost(entries, 1e9 * seconds / entries, peak_bytes(work) / entries)


def measure(size: int) -> dict[str, Cost]:
    return {
        name: cost(entries, work)
        for operations in (on_a_graph, on_weights)
        for name, entries, work in operations(size)
    }


def print_report(sizes: Sequence[int]) -> None:
    found = [in_fresh_process(measure, [size], 2, keep_memory=False)[0] for size in sizes]
    costs = {name: [each[name] for each in found] for name in found[0]}
    report.print_table(
        ["Operation", "Million entries", "ns per entry", "Peak bytes per entry"],
        (
            [
                name,
                "; ".join(f"{each.entries / 1e6:.1f}" for each in by_size),
                "; ".join(f"{each.nanoseconds:.2f}" for each in by_size),
                "; ".join(f"{each.peak:.2f}" for each in by_size),
            ]
            for name, by_size in costs.items()
        ),
    )
    for name, by_size in costs.items():
        if max(each.peak for each in by_size) > 1.25 * by_size[0].peak + SLACK_BYTES:
            raise SystemExit(f"{name}: the peak for each entry grows with the size")
