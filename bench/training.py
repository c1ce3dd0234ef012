"""Times SDDMM against PyTorch, and the cost of scales, of reproducible bits and of new values.

docs/performance.md gives the method.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import matrices
import numpy as np
import options
import report
import torch
from timing import Contender, in_fresh_process, race

import mezzo

TITLES = {
    "sddmm": "f16 SDDMM over the faster f32 peer",
    "scaled": "A scaled product over an unscaled one",
    "reproducible": "A reproducible product over the default",
    "max": '`reduce="max"` over the sum',
    "new values": "`with_values` over `convert` of the same values",
}


def require_equal(got: Any, wanted: Any, who: str) -> None:
    if not torch.equal(got, wanted.to(got.dtype)):
        raise SystemExit(f"{who} gave a wrong result")


def dense(rows: int, columns: int, seed: int) -> torch.Tensor:
    return torch.from_numpy(matrices.random_values((rows, columns), seed))


def samplers(a: matrices.Csr, columns: int) -> Iterator[Contender]:
    """The sums are exact in f32, in any order."""
    planned = mezzo.sparse(a, "f16")
    rows, others = (torch.tensor(indices, dtype=torch.int64) for indices in a.tocoo().coords)
    x, y = dense(a.shape[0], columns, 1), dense(a.shape[1], columns, 2)

    def gather(pair: Any) -> Any:
        return (pair[0].index_select(0, rows) * pair[1].index_select(0, others)).sum(1)

    def sampled(csr: torch.Tensor, pair: Any) -> Any:
        return torch.sparse.sampled_addmm(csr, pair[0], pair[1].T, beta=0).values()

    ways: list[tuple[str, Callable[[Any], Any]]] = [
        ("Mezzo", lambda pair: mezzo.sddmm(planned, *pair)),
        ("gather and sum", gather),
    ]
    for index in (torch.int32, torch.int64):
        offsets, indices = (torch.tensor(part, dtype=index) for part in (a.indptr, a.indices))
        csr = torch.sparse_csr_tensor(
            offsets, indices, torch.tensor(a.data), a.shape, check_invariants=False
        )
        ways.append(("sampled_addmm", partial(sampled, csr)))
    exact = ways[-1][1]((x, y))
    for name, run in ways:
        group, dtype = ("sddmm", torch.float16) if name == "Mezzo" else ("peer", torch.float32)
        inputs = [(x.to(dtype, copy=True), y.to(dtype, copy=True)) for _ in range(2)]
        require_equal(run(inputs[0]), exact, name)
        yield Contender(name, group, run, inputs)


def products(a: matrices.Csr, columns: int) -> Iterator[Contender]:
    x = dense(a.shape[1], columns, 3)
    exact = torch.from_numpy(a @ x.numpy())
    inputs = [x.half() for _ in range(2)]
    plain = mezzo.sparse(a, "f16")
    scales = tuple(np.exp2(np.random.default_rng(0).integers(-3, 4, size)) for size in a.shape)
    scaled = mezzo.sparse(a, "f16", scaling=scales)
    # A scaled matrix gives f32 by default, so all are asked for f16.
    ways = {
        "plain": partial(mezzo.matmul, plain, dtype="f16"),
        "scaled": partial(mezzo.matmul, scaled, dtype="f16"),
        "reproducible": partial(mezzo.matmul, plain, dtype="f16", reproducible=True),
    }
    for group, run in ways.items():
        require_equal(run(inputs[0]), exact, group)
        yield Contender("Mezzo", group, run, inputs)
    largest = partial(mezzo.matmul, plain, dtype="f16", reduce="max")
    require_equal(largest(inputs[0]), torch.sparse.mm(plain.to_torch("f32"), x, "max"), "max")
    yield Contender("Mezzo", "max", largest, inputs)


def replacements(a: matrices.Csr) -> Iterator[Contender]:
    """Normally distributed values, of which a few are subnormal in f16."""
    planned = mezzo.sparse(a, "f16")
    inputs = [np.float32(np.random.default_rng(seed).normal(size=a.nnz)) for seed in range(8)]
    inputs = [values for values in inputs if not planned.with_values(values).scaled]
    if inputs:
        yield Contender("Mezzo", "new values", planned.with_values, inputs)
        yield Contender("Mezzo", "convert", partial(mezzo.convert, dtype="f16"), inputs)


def measure(source: matrices.Source, arguments: argparse.Namespace) -> dict[str, dict[str, float]]:
    print(f"timing {source.name}", file=sys.stderr, flush=True)
    warnings.filterwarnings("ignore", "Sparse")
    a = source.load()
    ratios: dict[str, dict[str, float]] = {group: {} for group in TITLES}

    def compare(contenders: Iterator[Contender], base: str, case: str) -> None:
        results = race(list(contenders), arguments.rounds)
        for group in results.keys() - {base}:
            ratios[group][case] = results[group].speed_over(results[base])

    for columns in arguments.columns:
        compare(samplers(a, columns), "peer", f"{source.name}, {columns}")
        compare(products(a, columns), "plain", f"{source.name}, {columns}")
    compare(replacements(a), "convert", source.name)
    return ratios


def main() -> None:
    arguments = options.for_matrices("training", __doc__).parse_args()
    report.print_host(arguments.threads, "torch")
    everything = list(matrices.in_folder(arguments.folder)) or matrices.GENERATED
    sources = [source for source in everything if arguments.only in source.name]
    if not sources:
        raise SystemExit("there are no such matrices")
    measured = in_fresh_process(partial(measure, arguments=arguments), sources, arguments.threads)
    report.print_means(
        {
            title: {case: ratio for each in measured for case, ratio in each[group].items()}
            for group, title in TITLES.items()
        }
    )
    print(f"Each cell gives {', '.join(map(str, arguments.columns))} columns.\n")
    report.print_table(
        ["Matrix", *TITLES],
        (
            [source.name, *(" ".join(f"{r:.2f}" for r in each[group].values()) for group in TITLES)]
            for source, each in zip(sources, measured, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
