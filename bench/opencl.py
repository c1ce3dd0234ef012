"""Times the OpenCL back end in f16: the dense BLAS against CLBlast's f32 on the same device, and
sparse × dense against Mezzo's own CPU kernel. docs/performance.md gives the method.
"""

import argparse
import functools
import itertools
import math
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import matrices
import numpy as np
import options
import report
from clblast import LOWER, ROW_MAJOR, Clblast, transposition
from timing import Contender, Result, in_fresh_process, race

import mezzo

Case = Callable[[str], Iterator[Contender]]

peer_on = functools.cache(Clblast)


def small_integers(*shape: int, seed: int) -> Any:
    """Their products sum exactly in f32, in any order."""
    return np.random.default_rng(seed).integers(-2, 3, shape, np.int8).astype(np.float32)


def both_types(device: str, *given: Any) -> tuple[list[Any], list[Any]]:
    """The arrays on the device, in f16 and in f32."""
    return [mezzo.to(x.astype(np.float16), device) for x in given], [
        mezzo.to(x, device) for x in given
    ]


def waited_for(group: str, device: str, call: Callable[[], Any]) -> Contender:
    def run(_: None) -> None:
        call()
        peer_on(device).finish()

    return Contender(group, group, run, [None])


def checked(group: str, device: str, call: Callable[[], Any], out: Any, exact: Any) -> Contender:
    """The first call must leave `exact` in `out`, rounded once."""
    call()
    got = np.asarray(mezzo.to(out, "cpu"))
    if not np.array_equal(got, exact.astype(got.dtype)):
        raise SystemExit(f"{group} gave a wrong result")
    return (
        Contender(group, group, lambda _: call(), [None])
        if device == "cpu"
        else waited_for(group, device, call)
    )


def product(m: int, n: int, k: int, flips: str, device: str) -> Iterator[Contender]:
    flip_a, flip_b = (flip == "T" for flip in flips)
    a = small_integers(*((k, m) if flip_a else (m, k)), seed=0)
    b = small_integers(*((n, k) if flip_b else (k, n)), seed=1)
    exact = (a.T if flip_a else a) @ (b.T if flip_b else b)
    (x, y, z), (p, q, r) = both_types(device, a, b, np.zeros_like(exact))
    ours = partial(mezzo.matmul, x.T if flip_a else x, y.T if flip_b else y, out=z)
    yield checked("Mezzo", device, ours, z, exact)
    turns = transposition(flip_a), transposition(flip_b)
    rest = (1.0, p, a.shape[1], q, b.shape[1], 0.0, r, n)
    yield checked(
        "CLBlast",
        device,
        peer_on(device).call("Sgemm", ROW_MAJOR, *turns, m, n, k, *rest),
        r,
        exact,
    )
    if m == 1:
        mezzo.scal(0, r)
        turn = transposition(not flip_b)
        gemv = peer_on(device).call(
            "Sgemv", ROW_MAJOR, turn, *b.shape, 1.0, q, b.shape[1], p, 1, 0.0, r, 1
        )
        yield checked("CLBlast", device, gemv, r, exact)


def batch(count: int, n: int, device: str) -> Iterator[Contender]:
    a, b = (small_integers(count, n, n, seed=seed) for seed in (0, 1))
    (x, y, z), (p, q, r) = both_types(device, a, b, np.zeros_like(a))
    yield checked("Mezzo", device, partial(mezzo.matmul, x, y, out=z), z, a @ b)
    plain, steps = transposition(False), (n, n * n)
    rest = (1.0, p, *steps, q, *steps, 0.0, r, *steps, count)
    theirs = peer_on(device).call("SgemmStridedBatched", ROW_MAJOR, plain, plain, n, n, n, *rest)
    yield checked("CLBlast", device, theirs, r, a @ b)


def gram(n: int, device: str) -> Iterator[Contender]:
    a = small_integers(n, n, seed=0)
    exact = np.tril(a @ a.T)
    (x, z), (p, r) = both_types(device, a, np.zeros_like(a))
    yield checked("Mezzo", device, partial(mezzo.syrk, x, out=z), z, exact)
    theirs = peer_on(device).call(
        "Ssyrk", ROW_MAJOR, LOWER, transposition(False), n, n, 1.0, p, n, 0.0, r, n
    )
    yield checked("CLBlast", device, theirs, r, exact)


def update(name: str, n: int, device: str) -> Iterator[Contender]:
    a, b = (small_integers(n, seed=seed) for seed in (0, 1))
    (x, y), (p, q) = both_types(device, a, b)
    ours, theirs, exact = {
        "axpy": (partial(mezzo.axpy, -1, x, y), (-1.0, p, 1, q, 1), b - a),
        "scal": (partial(mezzo.scal, -1, y), (-1.0, q, 1), -b),
        "swap": (partial(mezzo.swap, x, y), (p, 1, q, 1), a),
    }[name]
    yield checked("Mezzo", device, ours, y, exact)
    yield checked("CLBlast", device, peer_on(device).call(f"S{name}", n, *theirs), q, exact)


def reduction(name: str, n: int, device: str) -> Iterator[Contender]:
    a = small_integers(n, seed=0)
    a[n // 3] = 3
    (x, y), (p, q) = both_types(device, a, a)
    squares = np.square(a).sum(dtype=float)
    exact = {
        "dot": squares,
        "nrm2": math.sqrt(squares),
        "asum": abs(a).sum(dtype=float),
        "iamax": n // 3,
    }[name]
    operands = (x, y) if name == "dot" else (x,)
    ours = partial(getattr(mezzo, name), *operands)
    # Its result stays on the device, so it is spared the copy that Mezzo's call makes.
    out = mezzo.to(np.zeros(1, np.uint32 if name == "iamax" else np.float32), device)
    routine = "iSamax" if name == "iamax" else f"S{name}"
    theirs = peer_on(device).call(routine, n, out, p, 1, *((q, 1) if name == "dot" else ()))
    theirs()
    for group, call, got in (("Mezzo", ours, ours()), ("CLBlast", theirs, out.numpy()[0])):
        # A sum over a whole vector is too large to be exact.
        if not math.isclose(got, exact, rel_tol=0 if name == "iamax" else 1e-5):
            raise SystemExit(f"{group} gave a wrong result")
        yield waited_for(group, device, call)


def dense_cases() -> Iterator[tuple[str, str, Case]]:
    for n, flips in itertools.product((256, 1024), ("NN", "NT", "TN", "TT")):
        yield "Square products", f"{n}³, {flips}", partial(product, n, n, n, flips)
    for m, flips in itertools.product((1, 8, 32), ("NT", "NN")):
        yield "Layers", f"{m} × 4096 × 4096, {flips}", partial(product, m, 4096, 4096, flips)
    yield "Other products", "1,000 of 32³", partial(batch, 1000, 32)
    yield "Other products", "syrk, 1024", partial(gram, 1024)
    for power in (16, 20, 24):
        for name in ("axpy", "scal", "swap"):
            yield "Level 1 updates", f"{name}, 2^{power}", partial(update, name, 2**power)
        for name in ("dot", "nrm2", "asum", "iamax"):
            yield "Level 1 reductions", f"{name}, 2^{power}", partial(reduction, name, 2**power)


_loaded: dict[str, matrices.Csr] = {}


def sparse(source: matrices.Source, columns: int, device: str) -> Iterator[Contender]:
    if source.name not in _loaded:
        _loaded[source.name] = source.load()
    a = _loaded[source.name]
    b = matrices.random_values((a.shape[1], columns), seed=columns)
    exact = a @ b
    for group, where in (("Mezzo", device), ("the CPU back end", "cpu")):
        x, out = (mezzo.to(each.astype(np.float16), where) for each in (b, np.zeros_like(exact)))
        multiply = partial(mezzo.matmul, mezzo.sparse(a, "f16", device=where), x, out=out)
        yield checked(group, where, multiply, out, exact)


def measure(job: tuple[str, str, Case], arguments: argparse.Namespace) -> tuple[Result, Result]:
    print(f"timing {job[1]}", file=sys.stderr, flush=True)
    results = race(list(job[2](arguments.device)), arguments.rounds, own_pools=True)
    ours = results.pop("Mezzo")
    return ours, results.popitem()[1]


def main() -> None:
    parser = options.for_matrices("opencl", __doc__)
    parser.add_argument("--device", default="opencl:0")
    parser.set_defaults(columns=[64, 128, 512])
    arguments = parser.parse_args()
    os.environ["POCL_MAX_PTHREAD_COUNT"] = str(arguments.threads)
    report.print_host(arguments.threads, "numpy")
    jobs = list(dense_cases())
    for source in [*matrices.in_folder(arguments.folder), *matrices.GENERATED]:
        for columns in arguments.columns:
            jobs.append(
                (
                    "Sparse × dense",
                    f"{source.name}, {columns}",
                    partial(sparse, source, columns),
                )
            )
    jobs = [job for job in jobs if arguments.only in f"{job[0]}: {job[1]}"]
    if not jobs:
        raise SystemExit("there are no such cases")
    measured = in_fresh_process(partial(measure, arguments=arguments), jobs, arguments.threads)
    ratios: dict[str, dict[str, float]] = {}
    for (kind, name, _), (ours, theirs) in zip(jobs, measured, strict=True):
        ratios.setdefault(f"{kind} over {theirs.name}", {})[name] = ours.speed_over(theirs)
    report.print_means(ratios)
    report.print_table(
        ["Case", "Mezzo on OpenCL", "Peer", "Speed over it"],
        (
            [name, f"{ours.seconds * 1e3:.3g} ms", theirs.name, f"{ours.speed_over(theirs):.2f}×"]
            for (_, name, _), (ours, theirs) in zip(jobs, measured, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
