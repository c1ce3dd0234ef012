"""Times 16-bit products on a GPU: sparse ones against cuSPARSE, and dense ones against cuBLAS.

Each case is printed as it ends. A ratio is the peer's time over Mezzo's.
"""

import argparse
import ctypes
import itertools
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import matrices
import numpy as np
import options
from matrices import Source, random_values
from report import mean_and_worst

TYPES = ("f16", "bf16")

# Two results that were each rounded once differ by no more than this, in norm.
TOLERANCE = {"f16": 2**-10, "bf16": 2**-7}

# Below this many entries times columns, a product takes little longer than launching it.
LARGE = 1 << 26

GENERATED = [
    *matrices.GENERATED,
    Source("power-law-1m", partial(matrices.power_law_graph, 1_000_000, 12_000_000)),
    Source("uniform-20k", partial(matrices.uniform, 20_000, 20_000, 2_000_000)),
    Source("uniform-1m", partial(matrices.uniform, 1_000_000, 1_000_000, 16_000_000)),
    Source("pruned-4096", partial(matrices.uniform, 4096, 11_008, 4_500_000)),
]
DENSE = [(size,) * 3 for size in (1024, 2048, 4096, 8192)] + [(16, 8192, 8192), (8192, 256, 4096)]


class Races:
    def __init__(self, library: Path, rounds: int) -> None:
        self._library = ctypes.CDLL(str(library))
        self._rounds = rounds
        self.ratios: defaultdict[str, dict[str, float]] = defaultdict(dict)

    def call(self, name: str, *arguments: Any) -> str:
        def passed(x: Any) -> Any:
            if isinstance(x, np.ndarray):
                return ctypes.c_void_p(x.ctypes.data)
            return x.encode() if isinstance(x, str) else x

        function = getattr(self._library, name)
        function.restype = ctypes.c_char_p
        text: str = function(*map(passed, arguments)).decode()
        if text.startswith("failed\t"):
            raise RuntimeError(f"{name} {text}")
        return text

    def run(self, case: str, dtype: str, name: str, *arguments: Any) -> dict[str, float]:
        """Each contender's seconds. A peer that sums less exactly still counts."""
        seconds, notes, confirmed = {}, [], False
        for line in self.call(name, *arguments, self._rounds).splitlines():
            contender, *figures = line.split("\t")
            if len(figures) == 1:
                notes.append(f"{contender}: {figures[0]}")
                continue
            seconds[contender], error = map(float, figures)
            agrees = error <= TOLERANCE[dtype]
            confirmed |= agrees and not contender.startswith("mezzo")
            doubt = "" if agrees else f" (differs by {error})"
            notes.append(f"{contender} {1e6 * seconds[contender]:.1f} µs{doubt}")
        print(f"- {case}: {'; '.join(notes)}", flush=True)
        if not confirmed:
            raise RuntimeError(f"{case}: no peer gives Mezzo's result")
        return seconds

    def score(self, title: str, case: str, seconds: dict[str, float], peer: str) -> None:
        if times := [time for name, time in seconds.items() if name.startswith(peer)]:
            self.ratios[title][case] = min(times) / seconds["mezzo"]


def race_matrix(races: Races, source: Source, widths: list[int]) -> None:
    a = source.load()
    numbers = random_values(max(a.shape) * max(widths), 1)
    for dtype in TYPES:
        sizes = map(ctypes.c_int64, a.shape)
        planning = races.call("load", *sizes, a.indptr, a.indices, a.data, dtype)
        print(f"\n{source.name} in {dtype}: {a.nnz} entries, planned in {planning} s\n", flush=True)
        for width, transpose in itertools.product(widths, (False, True)):
            case = f"{source.name}{'ᵀ' * transpose}, {dtype}, {width} columns"
            how = (numbers, ctypes.c_int64(width), transpose)
            seconds = races.run(case, dtype, "race_sparse", *how)
            races.score("Default over reproducible", case, seconds, "mezzo reproducible")
            if transpose:
                races.score("Aᵀ·X over cuSPARSE's transposed mode", case, seconds, "cuSPARSE's")
                races.score("Aᵀ·X over cuSPARSE on a stored Aᵀ", case, seconds, "cuSPARSE ALG")
                continue
            races.score("A·X over cuSPARSE", case, seconds, "cuSPARSE ALG")
            if a.nnz * width >= LARGE:
                races.score("A·X over cuSPARSE, large cases", case, seconds, "cuSPARSE ALG")


def race_dense(races: Races, shapes: Sequence[tuple[int, ...]]) -> None:
    print("\nDense products\n")
    for (m, n, k), dtype in itertools.product(shapes, TYPES):
        case = f"{m}×{k} times {k}×{n}, {dtype}"
        operands = (random_values(m * k, 1), random_values(k * n, 2), m, n, k, dtype)
        races.score(
            "Dense over cuBLAS", case, races.run(case, dtype, "race_dense", *operands), "cu"
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev gpu", description=__doc__)
    parser.add_argument("library", type=Path, help="the built cuda_race module")
    parser.add_argument("folder", type=options.folder, nargs="?", help="matrices to time instead")
    parser.add_argument("--rehearse", action="store_true", help="tiny cases, for the emulator")
    given = parser.parse_args()
    races = Races(given.library, 1 if given.rehearse else 7)
    print(races.call("describe_gpu"), "(a rehearsal: the times mean nothing)" * given.rehearse)
    generated = (
        [Source("tiny", partial(matrices.uniform, 30, 200, 900))] if given.rehearse else GENERATED
    )
    sources = matrices.in_folder(given.folder) if given.folder else generated
    widths = [32] if given.rehearse else [32, 64, 128, 256, 512]
    groups = [partial(race_dense, races, [(8, 24, 16)] if given.rehearse else DENSE)]
    groups += [partial(race_matrix, races, source, widths) for source in sources]
    failures = 0
    for group in groups:
        try:
            group()
        except RuntimeError as error:
            print(f"\nFAILED {error}")
            failures += 1
        print("\nSo far:\n")
        for title, ratios in races.ratios.items():
            print(f"- **{title}**: {mean_and_worst(ratios)}", flush=True)
    sys.exit(min(failures, 1))


if __name__ == "__main__":
    main()
