"""Draws every case of the main benchmarks as a dot at its speed over the fastest peer, in SVG."""

import math
from collections.abc import Iterator
from html import escape
from statistics import geometric_mean

import tables
from saved import Row, first_cell, number, table

LEFT, SPAN, TOP, STEP = 330, 420, 34, 36
TICKS = (0.25, 0.5, 1, 2, 4, 8, 16)
WIN, LOSS = "#0072b2", "#d55e00"

Job = tuple[str, str, list[float]]
"""Its name, its peer, and each case's speed."""


def _numbers(cell: str) -> list[float]:
    return [number(each) for each in cell.split(", ") if each]


def _sparse() -> Iterator[Job]:
    cases = table("sparse", "Over f32")
    names = ("SpMV in f16", "SpMM in f16, 4 and 8 columns", "SpMM in f16, 16 to 512 columns")
    for name, widths in zip(names, tables.WIDTHS.values(), strict=True):
        speeds = [
            min(number(case["Over f32"]), number(case["Over half"]))
            for case in cases
            if tables.columns_of(case) in widths
        ]
        yield name, "MKL, PyTorch or Eigen, in f32, f16 or bf16", speeds


def _over_stock(case: Row) -> float:
    stock = (number(case[key]) for key in ("edge_index, ms", "CSR, ms") if case.get(key))
    return min(stock) / number(case["Mezzo, ms"])


def _programs() -> Iterator[Job]:
    solvers = table("programs", "Case", tables.SOLVERS)
    yield "SciPy's solvers in f64", "SciPy's own matrix", list(tables.speeds(solvers))
    for name, heading, route in (
        ("whole graphs", tables.PYG, "edge_index or CSR"),
        ("mini-batches", tables.PYG_BATCHES, "edge_index"),
    ):
        speeds = [_over_stock(case) for case in table("pyg", "Graph", heading)]
        yield f"Graph layers in f32, on {name}", f"PyTorch Geometric on {route}", speeds
    decoding = {first_cell(row): number(row["Speed"]) for row in table("models", "ms a token")}
    peer = max(decoding["PyTorch f32"], decoding["PyTorch bf16"])
    speeds = [speed / peer for name, speed in decoding.items() if not name.startswith("PyTorch")]
    yield "Decoding distilgpt2, in each format", "PyTorch in f32 or bf16", speeds


def _dense() -> Iterator[Job]:
    peers = ("Over OpenBLAS", "Over PyTorch's f32", "Over ggml")
    speeds = []
    for job in table("dense", "Job"):
        f16, bf16 = zip(*(_numbers(job[peer]) for peer in peers if job[peer]), strict=True)
        speeds += [min(f16), min([*bf16, *_numbers(job["bf16 over PyTorch's"])])]
    yield "Dense BLAS in f16 and bf16", "ggml, OpenBLAS or PyTorch", speeds
    cells = (cell for row in table("quantized", "mxfp4") for cell in row.values() if ", " in cell)
    yield "Products with 8- and 4-bit weights", "ggml", [_numbers(cell)[1] for cell in cells]


def _x(speed: float) -> float:
    return LEFT + SPAN * math.log(speed / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])


def _text(x: float, y: float, words: str, anchor: str = "end", colour: str = "black") -> str:
    place = f'x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words, quote=False)}</text>'


def _marks(jobs: list[Job], bottom: int) -> Iterator[str]:
    yield _text(_x(2), 12, "Speed over the fastest peer: one dot for each case", "middle")
    yield _text(LEFT + SPAN + 60, 12, "Mean")
    for tick in TICKS:
        colour = "black" if tick == 1 else "#ddd"
        yield f'<path d="M{_x(tick):.0f} {TOP - 8}V{bottom}" stroke="{colour}"/>'
        yield _text(_x(tick), bottom + 12, f"{tick}×", "middle")
    for row, (name, peer, speeds) in enumerate(jobs):
        y = TOP + STEP * row + STEP // 3
        yield _text(LEFT - 16, y - 7, name)
        yield _text(LEFT - 16, y + 7, f"over {peer}", colour="#666")
        yield _text(LEFT + SPAN + 60, y, f"{geometric_mean(speeds):.1f}×")
        for i, speed in enumerate(speeds):
            place = f'cx="{_x(speed):.0f}" cy="{y + 4 * (i % 5 - 2)}"'
            yield f'<circle {place} r="3.5" fill="{LOSS if speed < 1 else WIN}" opacity="0.7"/>'


def plot() -> str:
    jobs = [*_sparse(), *_programs(), *_dense()]
    bottom = TOP + STEP * len(jobs)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + SPAN + 70}" '
            f'height="{bottom + 28}" font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *_marks(jobs, bottom),
            "</svg>\n",
        ]
    )
