"""The programs that `programs.py` times. It runs one part, and prints the seconds as JSON.

PyTorch is imported only by the parts that use it, as a user's program would.
"""

import functools
import importlib
import json
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg as solvers
from matrices import random_values

import mezzo

Step = Callable[[], Any]
Steps = Iterator[tuple[str, Step]]
Cases = Iterator[tuple[str, dict[str, float]]]

PRODUCTS = {
    "cora": (1, 16, 64),
    "pubmed": (1, 16, 64),
    "crystm03": (1, 16),
    "musae-github": (16, 64),
}


@functools.cache
def load(folder: Path, name: str) -> Any:
    matrix = scipy.io.mmread(folder / f"{name}.mtx.gz", spmatrix=False)
    return scipy.sparse.csr_array(matrix, dtype=np.float64)


def narrowed(folder: Path, name: str, dtype: str = "f16") -> mezzo.SparseMatrix:
    """Its rows sum to at most one in size, so a chain of products stays in range."""
    matrix = load(folder, name).sign()
    return mezzo.sparse(matrix / abs(matrix).sum(1).max(), dtype)


def seconds(step: Step) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def against_one_thread(step: Step, before: Step) -> dict[str, float]:
    """Turns alternate. Each has enough calls for the threads to settle into their habits."""
    times: dict[str, list[float]] = {"Mezzo": [], "one thread": []}
    for _ in range(8):
        for (_, taken), threads in zip(times.items(), (0, 1), strict=True):
            mezzo.set_num_threads(threads)
            for _ in range(20):
                before()
                taken.append(seconds(step))
    mezzo.set_num_threads(0)
    return {who: median(taken) for who, taken in times.items()}


def products(folder: Path) -> Steps:
    for name, widths in PRODUCTS.items():
        a = narrowed(folder, name)
        for width in widths:
            x = random_values((a.shape[1], width), 0).astype(np.float16)
            yield f"{name} × {width}", partial(a.__matmul__, x)
    for name in "cora", "pubmed":
        a = narrowed(folder, name, "bf16")
        x = mezzo.convert(random_values((a.shape[1], 64), 0), "bf16")
        yield f"{name} × 64, bf16", partial(a.__matmul__, x)
    for rows, depth, width in (1, 768, 768), (128, 128, 128), (64, 768, 768):
        x, w = (
            random_values(shape, 0).astype(np.float16) for shape in ((rows, depth), (depth, width))
        )
        yield f"dense {rows}×{depth}×{width}", partial(mezzo.matmul, x, w)


def each_against_one_thread(steps: Steps, before: Step = int) -> Cases:
    return ((case, against_one_thread(step, before)) for case, step in steps)


def after_numpy(folder: Path) -> Cases:
    square = random_values((256, 256), 0)
    return each_against_one_thread(products(folder), partial(np.matmul, square, square))


def pagerank(links: Any) -> Any:
    size = links.shape[0]
    rank = np.full(size, 1 / size)
    for _ in range(50):
        passed = 0.85 * (links @ rank)
        passed += (1 - passed.sum()) / size
        rank, change = passed, np.linalg.norm(passed - rank)
    return change


def solving(folder: Path) -> Cases:
    def start(a: Any) -> Any:
        return random_values(a.shape[0], 1).astype(np.float64)

    def operator(a: Any) -> Any:
        return solvers.aslinearoperator(a)

    def transitions(name: str) -> Any:
        links = load(folder, name)
        return scipy.sparse.csr_array(links.T.multiply(1 / np.maximum(links.sum(1), 1)))

    programs: dict[str, Callable[[Any], Any]] = {
        "cg": lambda a: solvers.cg(operator(a), start(a), maxiter=300)[0],
        "gmres": lambda a: solvers.gmres(operator(a), start(a), maxiter=5)[0],
        "eigsh": lambda a: solvers.eigsh(operator(a), 4, v0=start(a), tol=1e-4)[0],
        "svds": lambda a: solvers.svds(operator(a), 4, v0=start(a), tol=1e-4)[1],
        "PageRank": pagerank,
    }
    cases = {
        "cg": ("crystm03", "bcsstk17"),
        "gmres": ("crystm03", "bayer10"),
        "eigsh": ("cora", "musae-github"),
        "svds": ("pubmed", "tolokers"),
        "PageRank": ("cora", "soc-Slashdot0902"),
    }
    for title, program in programs.items():
        for name in cases[title]:
            given = transitions(name) if program is pagerank else load(folder, name)
            steps = {
                "Mezzo": partial(program, mezzo.sparse(given)),
                "SciPy": partial(program, given),
            }
            ours, theirs = (step() for step in steps.values())
            # A solve that has not converged magnifies the differences in rounding.
            if np.linalg.norm(ours - theirs) > 0.1 * np.linalg.norm(theirs) + 1e-12:
                raise RuntimeError(
                    f"{title} on {name} gave another answer than with SciPy's matrix"
                )
            turns = [[seconds(step) for step in steps.values()] for _ in range(9)]
            yield (
                f"{title}, {name}",
                dict(zip(steps, map(median, zip(*turns, strict=True)), strict=True)),
            )


def forward_passes(folder: Path) -> Steps:
    torch = importlib.import_module("torch")
    torch.set_grad_enabled(False)

    def forward(a: mezzo.SparseMatrix, x: Any, dense: list[Any]) -> None:
        for layer in dense:
            x = torch.relu(a @ layer(x))

    for name in "cora", "pubmed", "musae-github", "tolokers":
        a = narrowed(folder, name)
        for width in 16, 64:
            x = torch.from_numpy(random_values((a.shape[1], width), 0))
            dense = [torch.nn.Linear(width, width) for _ in range(3)]
            yield f"{name} × {width}", partial(forward, a, x, dense)


def serve(steps: Steps) -> None:
    """Names each case, and then takes one turn at it for each line "turn" that it reads."""
    for case, step in steps:
        print(case, flush=True)
        while input() == "turn":
            end = time.perf_counter() + 0.03
            times = [seconds(step)]
            while len(times) < 3 or time.perf_counter() < end:
                times.append(seconds(step))
            time.sleep(0.02)  # Its threads must be asleep before the other build's turn.
            print(median(times), flush=True)


def overflow_checks(folder: Path) -> Cases:
    """A product whose type is named has no check, and is otherwise the same."""

    def race(device: str, product: Callable[..., Any], *operands: Any) -> dict[str, float]:
        given = [mezzo.to(each, device) for each in operands]

        def run(dtype: str | None) -> None:
            result = product(*given, dtype)
            mezzo.synchronize(device)
            del result

        steps = {"checked": partial(run, None), "unchecked": partial(run, "f16")}
        end = time.perf_counter() + 1
        turns: list[list[float]] = []
        while len(turns) < 100 or time.perf_counter() < end:
            turns.append([seconds(step) for step in steps.values()])
        return dict(zip(steps, map(median, zip(*turns, strict=True)), strict=True))

    def dense(*shape: int) -> Any:
        return random_values(shape, 0).astype(np.float16)

    for device in mezzo.devices():
        for name in "cora", "pubmed", "musae-github":
            a = narrowed(folder, name)
            x = dense(a.shape[1], 64)
            yield f"{device}, {name} × 64", race(device, mezzo.matmul, a, x)
            yield f"{device}, SDDMM on {name}", race(device, mezzo.sddmm, a, x, x)
        for rows in 1, 256:
            times = race(device, mezzo.matmul, dense(rows, 768), dense(768, 768))
            yield f"{device}, dense {rows}×768×768", times


def calls(_: Path) -> Cases:
    torch = importlib.import_module("torch")
    x = np.ones((4, 4), np.float16)
    names = {
        "a": mezzo.sparse(scipy.sparse.eye_array(4), "f16"),
        "array": x,
        "tensor": torch.from_numpy(x),
        "parameter": torch.nn.Parameter(torch.from_numpy(x)),
        "mezzo": mezzo,
    }
    for call in (
        "a @ array",
        "a @ tensor",
        "a.T @ array",
        "mezzo.matmul(a, array, 'f32')",
        "mezzo.torch.spmm(a, tensor)",
        "mezzo.torch.spmm(a, parameter)",
    ):
        timer = timeit.Timer(call, globals=names)
        timer.timeit(10)
        yield f"`{call}`", {"Mezzo": median(timer.repeat(25, 1000)) / 1000}


PARTS: dict[str, Callable[[Path], Cases]] = {
    "calls": calls,
    "products": lambda folder: each_against_one_thread(products(folder)),
    "after NumPy": after_numpy,
    "solvers": solving,
    "cg on crystm03": lambda folder: islice(solving(folder), 1),
    "overflow": overflow_checks,
    "layers": lambda folder: each_against_one_thread(forward_passes(folder)),
}

if __name__ == "__main__":
    part, matrices = sys.argv[1], Path(sys.argv[2])
    if sys.argv[3:] == ["--serve"]:
        serve((forward_passes if part == "layers" else products)(matrices))
    else:
        print(json.dumps(dict(PARTS[part](matrices))))
