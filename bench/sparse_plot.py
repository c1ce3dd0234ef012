"""Draws each case's share of the machine's limit, as SVG."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import cycle

from sparse_cases import Measured

LEFT, SPAN, TOP, STEP = 250, 480, 56, 22
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000")


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.0f}" cy="{y}" r="5" fill="{colour}" fill-opacity="0.85"/>'


def _marks(results: Sequence[Measured], bottom: int) -> Iterator[str]:
    for percent in range(0, 101, 20):
        x = LEFT + SPAN * percent / 100
        yield f'<path d="M{x:.0f} {TOP - STEP / 2:.0f}V{bottom}" stroke="#ddd"/>'
        yield _text(x, bottom + 12, f"{percent}%", "middle")
    yield _text(LEFT - 12, 20, "Share of the limit, at columns:", "end")
    for i, (case, colour) in enumerate(zip(results[0].cases, cycle(COLOURS))):
        yield _dot(LEFT + 8 + 70 * i, 20, colour)
        yield _text(LEFT + 18 + 70 * i, 20, str(case.columns), "start")
    for row, result in enumerate(results):
        y = TOP + STEP * row
        yield _text(LEFT - 12, y, result.name, "end")
        for case, colour in zip(result.cases, cycle(COLOURS)):
            yield _dot(LEFT + SPAN * min(case.share_of_limit(), 1), y, colour)


def plot(results: Sequence[Measured]) -> str:
    bottom = TOP + STEP * len(results) - STEP // 2
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + SPAN + 30}" '
            f'height="{bottom + 30}" font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *_marks(results, bottom),
            "</svg>\n",
        ]
    )
