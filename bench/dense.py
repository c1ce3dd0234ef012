"""Times the dense BLAS in f16 and bf16 against ggml, f32 OpenBLAS and PyTorch.

docs/performance.md gives the method.
"""

import argparse
import functools
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import options
import report
import threadpoolctl
import torch
from ggml import Array, Ggml
from scipy.linalg import blas
from timing import Contender, Result, in_fresh_process, race

import mezzo

HALVES = ("f16", "bf16")
BEYOND_CACHE = 2**28
"""Weights come in so many copies that they take this many bytes, as a model's layers would."""


def eighths(*shape: int, seed: int) -> Any:
    """Values in [-1, 1] that every type holds, and whose products sum exactly in f32."""
    return np.random.default_rng(seed).integers(-8, 9, shape, np.int8) * np.float32(0.125)


def stored(x: Array, dtype: str) -> Any:
    """A copy that starts on a cache line."""
    return mezzo.convert(x, out=mezzo.empty(x.shape, dtype))


def as_tensor(x: Array) -> torch.Tensor:
    if x.dtype.name == "bfloat16":
        return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(x)


def checked(group: str, calls: list[Callable[[], Any]], exact: Any, name: str = "") -> Contender:
    """One contender, which takes the calls in rotation. Its result may be rounded once."""
    got = calls[0]()
    got = as_tensor(got) if isinstance(got, np.ndarray) else got
    if not torch.equal(got, torch.as_tensor(exact).to(got.dtype)):
        raise SystemExit(f"{group} gave a wrong result")
    return Contender(name or group, group, lambda call: call(), calls)


@functools.cache
def load_ggml(folder: Path, threads: int) -> Ggml:
    return Ggml(folder, threads)


def layer(rows: int, arguments: argparse.Namespace) -> Iterator[Contender]:
    ggml = load_ggml(arguments.ggml, arguments.threads)
    x, w = eighths(rows, 4096, seed=0), eighths(4096, 4096, seed=1)
    exact = x @ w.T
    out = mezzo.empty(exact.shape, "f32")

    def copies(dtype: str) -> list[Array]:
        return [stored(w, dtype) for _ in range(BEYOND_CACHE // stored(w, dtype).nbytes)]

    yield checked("OpenBLAS", [partial(np.matmul, x, c.T, out=out) for c in copies("f32")], exact)
    for dtype in (*HALVES, "f8e4m3fn"):
        weights = copies(dtype)
        narrow = stored(x, dtype if dtype in HALVES else "f16")
        yield checked(dtype, [partial(mezzo.matmul, narrow, c.T, out=out) for c in weights], exact)
        if dtype in HALVES:
            for given in (narrow, stored(x, "f32")):
                yield checked(f"ggml {dtype}", [ggml.product(given, c) for c in weights], exact)
        if dtype == "bf16":
            linear = partial(torch.nn.functional.linear, as_tensor(narrow))
            yield checked("PyTorch bf16", [partial(linear, as_tensor(c)) for c in weights], exact)


def square(size: int, flips: str, _: argparse.Namespace) -> Iterator[Contender]:
    def operands(dtype: str) -> list[Any]:
        both = (stored(eighths(size, size, seed=seed), dtype) for seed in (0, 1))
        turned = [x.T if flip == "T" else x for x, flip in zip(both, flips, strict=True)]
        return [*turned, mezzo.empty((size, size), dtype)]

    a, b, out = operands("f32")
    exact = a @ b
    yield checked("OpenBLAS", [partial(np.matmul, a, b, out=out)], exact)
    for dtype in HALVES:
        a, b, out = operands(dtype)
        yield checked(dtype, [partial(mezzo.matmul, a, b, out=out)], exact)
    a, b, out = map(as_tensor, operands("bf16"))
    yield checked("PyTorch bf16", [partial(torch.mm, a, b, out=out)], exact)


def batch(_: argparse.Namespace) -> Iterator[Contender]:
    given = [eighths(1000, 32, 32, seed=seed) for seed in (0, 1)]
    exact = given[0] @ given[1]
    for dtype in ("f32", *HALVES):
        a, b, out = (stored(x, dtype) for x in (*given, given[0]))
        if dtype in HALVES:
            yield checked(dtype, [partial(mezzo.matmul, a, b, out=out)], exact)
        if dtype != "f16":
            bmm = partial(torch.bmm, as_tensor(a), as_tensor(b), out=as_tensor(out))
            yield checked(f"PyTorch {dtype}", [bmm], exact)


def level_1(operation: str) -> Iterator[tuple[str, str, Callable[..., Any]]]:
    """Each route's group, type and function. SciPy and NumPy each bring an OpenBLAS."""
    routes: dict[str, tuple[Any, ...]] = {
        "dot": (blas.sdot, np.dot, torch.dot),
        "nrm2": (blas.snrm2, np.linalg.norm, torch.linalg.vector_norm),
        "axpy": (lambda a, x, y: blas.saxpy(x, y, a=a), None, lambda a, x, y: y.add_(x, alpha=a)),
    }
    groups = ("OpenBLAS", "OpenBLAS", "PyTorch f32")
    for group, run in zip(groups, routes[operation], strict=True):
        if run is not None:
            yield group, "f32", run
    for dtype in HALVES:
        yield dtype, dtype, getattr(mezzo, operation)


def vectors(operation: str, _: argparse.Namespace) -> Iterator[Contender]:
    x, y = (eighths(32_000_000, seed=seed) for seed in (0, 1))
    exact = x.astype(float) @ y if operation == "dot" else np.linalg.norm(x.astype(float))
    for group, dtype, run in level_1(operation):
        given = (x,) if operation == "nrm2" else (x, y)
        wrap: Any = as_tensor if group == "PyTorch f32" else np.asarray
        copies = [[wrap(stored(each, dtype)) for each in given] for _ in range(4)]
        if operation == "axpy":  # Each call undoes the last one on its copy.
            calls = [partial(run, alpha, *copy) for alpha in (2, -2) for copy in copies]
            yield checked(group, [*calls], 2 * x + y)
            run(-2, *copies[0])
            continue
        calls = [partial(run, *copy) for copy in copies]
        if abs(float(calls[0]()) - exact) > abs(exact) * (2**-4 if dtype == "f32" else 2**-23):
            raise SystemExit(f"{group} gave a wrong result")
        yield Contender(group, group, lambda call: call(), calls)


class Job(NamedTuple):
    name: str
    contenders: Callable[[argparse.Namespace], Iterator[Contender]]


JOBS = [
    *(Job(f"X·Wᵀ, {rows}×4096×4096", partial(layer, rows)) for rows in (1, 8, 32)),
    *(
        Job(f"{size}³ {a}{b}", partial(square, size, a + b))
        for size, a, b in itertools.product((1024, 2048), "NT", "NT")
    ),
    Job("1000 of 32³", batch),
    *(Job(f"{name}, 32 million", partial(vectors, name)) for name in ("dot", "axpy", "nrm2")),
]


def measure(job: Job, arguments: argparse.Namespace) -> dict[str, Result]:
    print(f"timing {job.name}", file=sys.stderr, flush=True)
    return race(list(job.contenders(arguments)), arguments.rounds, own_pools=True)


def row(name: str, results: dict[str, Result]) -> list[str]:
    def over(peer: str, *dtypes: str) -> str:
        pairs = [(dtype, peer.format(dtype)) for dtype in dtypes]
        known = [pair for pair in pairs if set(pair) <= set(results)]
        return ", ".join(f"{results[own].speed_over(results[other]):.2f}×" for own, other in known)

    return [
        name,
        ", ".join(f"{results[dtype].seconds * 1e3:.3g}" for dtype in HALVES),
        over("OpenBLAS", *HALVES),
        over("PyTorch f32", *HALVES),
        over("ggml {}", *HALVES),
        over("PyTorch bf16", "bf16"),
        over("f16", "f8e4m3fn"),
    ]


def main() -> None:
    parser = options.for_any("dense", __doc__)
    parser.add_argument("--ggml", type=options.folder, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--only", default="", help="just the jobs whose names contain this")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(arguments.threads)
    jobs = [job for job in JOBS if arguments.only in job.name]
    measured = in_fresh_process(partial(measure, arguments=arguments), jobs, arguments.threads)
    report.print_host(arguments.threads, "torch", "numpy", "scipy")
    [pools] = in_fresh_process(openblas_kernels, [None], arguments.threads)
    print(f"{pools}, ggml {load_ggml(arguments.ggml, arguments.threads).version}\n")
    report.print_table(
        [
            "Job",
            "f16, bf16 in ms",
            "Over OpenBLAS",
            "Over PyTorch's f32",
            "Over ggml",
            "bf16 over PyTorch's",
            "f8e4m3fn over f16",
        ],
        (row(job.name, results) for job, results in zip(jobs, measured, strict=True)),
    )


def openblas_kernels(_: None) -> str:
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["internal_api"] == "openblas"]
    return ", ".join(f"OpenBLAS {pool['version']} ({pool['architecture']})" for pool in pools)


if __name__ == "__main__":
    main()
