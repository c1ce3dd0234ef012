"""Times sparse × dense in the complex types against complex64 peers, and in the 8-bit ones
against Mezzo's own f16. docs/performance.md gives the method.
"""

import argparse
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import matrices
import numpy as np
import options
import report
import torch
from timing import Contender, Result, in_fresh_process, race

import mezzo

PEER = "the complex64 peer"
COMPARISONS = [("cf16", PEER), ("cbf16", PEER), ("f8e4m3fn", "f16"), ("f8e5m2", "f16")]


def quarters(shape: int | tuple[int, ...], seed: int, is_complex: bool) -> Any:
    """Values in [-1, 1] that every type holds."""
    real, imag = (np.round(4 * matrices.random_values(shape, 2 * seed + i)) / 4 for i in (0, 1))
    return real + 1j * imag if is_complex else real


def contenders(a: matrices.Csr, x: np.ndarray[Any, Any]) -> Iterator[Contender]:
    """Each has been checked against SciPy. The sums are exact in f32, in any order."""
    exact = a @ x
    for dtype in ("cf16", "cbf16") if np.iscomplexobj(x) else ("f16", "f8e4m3fn", "f8e5m2"):
        result = dtype if np.iscomplexobj(x) else "f16"
        multiply = partial(mezzo.matmul, mezzo.sparse(a, dtype), dtype=result)
        inputs = [mezzo.convert(x, dtype) for _ in range(2)]
        got, wanted = multiply(inputs[0]), mezzo.convert(exact, result)
        if not np.array_equal(mezzo.convert(got, exact.dtype), mezzo.convert(wanted, exact.dtype)):
            raise SystemExit(f"Mezzo gave a wrong result in {dtype}")
        yield Contender("Mezzo", dtype, multiply, inputs)
    if not np.iscomplexobj(x):
        return
    tensors = [torch.tensor(x) for _ in range(2)]
    yield Contender("SciPy", PEER, a.__matmul__, [tensor.numpy() for tensor in tensors])
    for index in (torch.int32, torch.int64):
        offsets, columns = (torch.tensor(part, dtype=index) for part in (a.indptr, a.indices))
        csr = torch.sparse_csr_tensor(
            offsets, columns, torch.tensor(a.data), a.shape, check_invariants=False
        )
        if not np.array_equal(csr @ tensors[0], exact):
            raise SystemExit("PyTorch gave a wrong result")
        yield Contender("torch csr @", PEER, csr.__matmul__, tensors)


def measure(source: matrices.Source, arguments: argparse.Namespace) -> dict[int, dict[str, Result]]:
    print(f"timing {source.name}", file=sys.stderr, flush=True)
    warnings.filterwarnings("ignore", "Sparse")
    a = source.load()
    cases: dict[int, dict[str, Result]] = {columns: {} for columns in arguments.columns}
    for is_complex in (True, False):
        a.data = quarters(a.nnz, 0, is_complex)
        for columns, results in cases.items():
            x = quarters((a.shape[1], columns), columns, is_complex)
            results.update(race(list(contenders(a, x)), arguments.rounds))
    return cases


def main() -> None:
    arguments = options.for_matrices("types", __doc__).parse_args()
    report.print_host(arguments.threads, "torch", "scipy")
    everything = list(matrices.in_folder(arguments.folder, complex_too=True)) or matrices.GENERATED
    sources = [source for source in everything if arguments.only in source.name]
    if not sources:
        raise SystemExit("there are no such matrices")
    measured = in_fresh_process(partial(measure, arguments=arguments), sources, arguments.threads)
    cases = {
        f"{source.name}, {columns}": results
        for source, by_columns in zip(sources, measured, strict=True)
        for columns, results in by_columns.items()
    }
    report.print_means(
        {
            f"{of} over {over}": {case: r[of].speed_over(r[over]) for case, r in cases.items()}
            for of, over in COMPARISONS
        }
    )
    print(f"Fastest peer: {report.tally(results[PEER].name for results in cases.values())}\n")
    report.print_table(
        ["Matrix, columns", "cf16", *(f"{of} over {over}" for of, over in COMPARISONS)],
        (
            [
                case,
                f"{results['cf16'].seconds * 1e3:.3g} ms",
                *(f"{results[of].speed_over(results[over]):.2f}×" for of, over in COMPARISONS),
            ]
            for case, results in cases.items()
        ),
    )


if __name__ == "__main__":
    main()
