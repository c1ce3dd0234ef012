"""Times a sparse product's forward and backward passes against PyTorch's own routes in f32, a
tiny call, and an embedding with sparse gradients. `--only bags` leaves out the graphs.
docs/performance.md gives the method.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import matrices
import options
import report
import torch
from sparse_peers import pytorch_peers
from timing import Contender, Result, in_fresh_process, race
from torch import Tensor
from torch.nn.functional import embedding, embedding_bag

import mezzo
import mezzo.torch

LARGEST_GRAPHS = ("musae-github", "soc-Slashdot0902", "tolokers")
EMBEDDING = (1_000_000, 64)
BAGS = ((32, 32), (512, 32), (2048, 128))
Product = Callable[[Tensor], Tensor]


class WithKeptTranspose(torch.autograd.Function):
    """What a careful user writes, since PyTorch would transpose in each backward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, direct: Product, transposed: Product) -> Tensor:
        ctx.transposed = transposed
        return direct(x.detach())

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        return ctx.transposed(grads[0]), None, None


def with_kept_transpose(direct: Product, transposed: Product, x: Tensor) -> Tensor:
    apply: Callable[..., Tensor] = WithKeptTranspose.apply
    return apply(x, direct, transposed)


def routes(a: matrices.Csr) -> Iterator[tuple[str, str, torch.dtype, Product]]:
    for name, dtype in (("f16", torch.float16), ("bf16", torch.bfloat16)):
        yield "Mezzo", name, dtype, partial(mezzo.torch.spmm, mezzo.sparse(a, name))
    for index in (torch.int32, torch.int64):
        both = (pytorch_peers(each, torch.float32, index) for each in (a, a.T.tocsr()))
        for direct, transposed in zip(*both, strict=True):
            if direct.takes_vector:
                continue
            yield direct.name, "own", torch.float32, direct.multiply
            kept = partial(with_kept_transpose, direct.multiply, transposed.multiply)
            yield direct.name, "kept", torch.float32, kept


def both_passes(product: Product, given: tuple[Tensor, Tensor]) -> Tensor:
    x, grad = given
    return torch.autograd.grad(product(x), x, grad)[0]


def measure(source: matrices.Source, arguments: argparse.Namespace) -> dict[str, dict[str, Result]]:
    print(f"timing {source.name}", file=sys.stderr, flush=True)
    warnings.filterwarnings("ignore", "Sparse")
    a = source.load()
    cases = {}
    for columns in arguments.columns:
        x, grad = (
            torch.from_numpy(matrices.random_values((size, columns), size))
            for size in a.shape[::-1]
        )
        exact = torch.from_numpy(a.T @ grad.numpy())
        contenders = []
        for name, group, dtype, product in routes(a):
            inputs = [
                (x.to(dtype, copy=True).requires_grad_(), grad.to(dtype, copy=True))
                for _ in range(2)
            ]
            if torch.equal(both_passes(product, inputs[0]), exact.to(dtype)):
                contenders.append(Contender(name, group, partial(both_passes, product), inputs))
            elif name == "Mezzo":
                raise SystemExit("Mezzo gave a wrong gradient")
            else:  # With 32-bit indices, torch.sparse.mm does on the largest graph.
                print(f"{source.name}: one form of {name} gave a wrong gradient, and is left out\n")
        cases[f"{source.name}, {columns}"] = race(contenders, arguments.rounds)
    return cases


def tiny_call(rounds: int) -> dict[str, Result]:
    warnings.filterwarnings("ignore", "Sparse")
    a = matrices.uniform(8, 8, 16)
    x = torch.ones(8, 4)
    contenders = [
        Contender("Mezzo", "Mezzo", partial(mezzo.matmul, mezzo.sparse(a, "f16")), [x.half()])
    ]
    for peer in pytorch_peers(a, torch.float32, torch.int64):
        if not peer.takes_vector:
            contenders.append(Contender(peer.name, "PyTorch", peer.multiply, [x]))
    return race(contenders, rounds)


def mezzo_bags(table: Tensor, words: Tensor, offsets: Tensor) -> Tensor:
    csr = torch.ones(len(words)), words, offsets
    a = mezzo.sparse(csr, shape=(len(offsets) - 1, len(table)), repeats="keep", layout="rows")
    return mezzo.torch.spmm(a, table, sparse_grad=True)


def pytorch_bags(table: Tensor, words: Tensor, offsets: Tensor) -> Tensor:
    return embedding_bag(words, table, offsets, mode="sum", sparse=True, include_last_offset=True)


def deduplicated_bags(table: Tensor, words: Tensor, offsets: Tensor) -> Tensor:
    """What a careful user writes, so that the gradient has each row once."""
    used, places = torch.unique(words, return_inverse=True)
    rows = embedding(used, table, sparse=True)
    return embedding_bag(places, rows, offsets, mode="sum", include_last_offset=True)


def embedding_step(sizes: tuple[int, int], rounds: int) -> list[dict[str, Result]]:
    """Both passes up to a coalesced gradient, and then the same with SparseAdam's step.

    Each batch is a new matrix, whose making is timed. Words follow Zipf's law.
    """
    bags, length = sizes
    torch.manual_seed(0)
    table = torch.nn.Parameter(torch.randint(-3, 4, EMBEDDING).float())
    optimiser: torch.optim.Optimizer = torch.optim.SparseAdam([table])
    grad = torch.randint(-3, 4, (bags, table.shape[1])).float()
    offsets = torch.arange(bags + 1) * length
    ranks = (len(table) ** torch.rand(8, bags * length, dtype=torch.float64)).long() - 1
    batches = list(torch.randperm(len(table))[ranks])

    def gradient(route: Callable[..., Tensor], words: Tensor) -> Tensor:
        return torch.autograd.grad(route(table, words, offsets), table, grad)[0].coalesce()

    def step(route: Callable[..., Tensor], words: Tensor) -> None:
        optimiser.zero_grad()
        torch.autograd.backward(route(table, words, offsets), grad)
        optimiser.step()

    ours, theirs = (gradient(route, batches[0]).values() for route in (mezzo_bags, pytorch_bags))
    if not torch.equal(ours, theirs):
        raise SystemExit("Mezzo gave a wrong gradient")
    ways = [
        ("spmm", "Mezzo", mezzo_bags),
        ("embedding_bag", "PyTorch", pytorch_bags),
        ("unique, then embedding_bag", "PyTorch", deduplicated_bags),
    ]
    return [
        race(
            [Contender(name, group, partial(work, way), batches) for name, group, way in ways],
            rounds,
        )
        for work in (gradient, step)
    ]


def print_embeddings(arguments: argparse.Namespace) -> None:
    measure = partial(embedding_step, rounds=arguments.rounds)
    measured = in_fresh_process(measure, BAGS, arguments.threads)
    print(f"Sparse gradients of an f32 embedding with {EMBEDDING[0]:,} rows of {EMBEDDING[1]}:\n")
    report.print_table(
        ["Bags, words in each", "Timed", "Mezzo", "The fastest route in PyTorch", "Speed"],
        (
            [
                f"{bags}, {length}",
                work,
                *(f"{r[g].seconds * 1e3:.3g} ms, {r[g].name}" for g in ("Mezzo", "PyTorch")),
                f"{r['Mezzo'].speed_over(r['PyTorch']):.2f}×",
            ]
            for (bags, length), both in zip(BAGS, measured, strict=True)
            for work, r in zip(("both passes", "with SparseAdam"), both, strict=True)
        ),
    )


def main() -> None:
    parser = options.for_matrices("autograd", __doc__)
    parser.set_defaults(columns=[64, 128])
    arguments = parser.parse_args()
    report.print_host(arguments.threads, "torch")
    [tiny] = in_fresh_process(tiny_call, [arguments.rounds], arguments.threads)
    print(
        "A tiny call:",
        "; ".join(f"{each.name} {each.seconds * 1e6:.1f} µs" for each in tiny.values()),
        end="\n\n",
    )
    if arguments.only in ("", "bags"):
        print_embeddings(arguments)
    if arguments.only == "bags":
        return
    sources = [
        source
        for source in matrices.in_folder(arguments.folder)
        if (arguments.only in source.name if arguments.only else source.name in LARGEST_GRAPHS)
    ]
    if not sources:
        raise SystemExit("there are no such matrices; name some with --only")
    measured = in_fresh_process(partial(measure, arguments=arguments), sources, arguments.threads)
    cases = {case: results for each in measured for case, results in each.items()}
    peers = {"the fastest route": ("own", "kept"), "PyTorch's own gradients": ("own",)}
    report.print_means(
        {
            f"{ours} over {title}": {
                case: min(r[ours].speed_over(r[g]) for g in groups) for case, r in cases.items()
            }
            for title, groups in peers.items()
            for ours in ("f16", "bf16")
        }
    )
    report.print_table(
        ["Matrix, columns", "f16", "bf16", "PyTorch's own gradients", "With a kept transpose"],
        (
            [
                case,
                *(
                    f"{r[g].seconds * 1e3:.3g} ms, {r[g].name}"
                    for g in ("f16", "bf16", "own", "kept")
                ),
            ]
            for case, r in cases.items()
        ),
    )


if __name__ == "__main__":
    main()
