"""Reports PyTorch Geometric's layers with and without `accelerate`, for `./dev bench programs`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any
from unittest import mock

import geometric_cases as cases
import matrices
import report
import timing
from geometric_cases import LAYERS, Case

GRAPHS = ("tolokers", "soc-Slashdot0902", "musae-github")

Row = dict[str, Any]


def _means(
    jobs: Sequence[Case], rows: Sequence[Row], ratio: Callable[[Row], float], *key: Any
) -> str:
    found = [
        ratio(row) for job, row in zip(jobs, rows, strict=True) if (job.layer, job.seeds) == key
    ]
    return f"{geometric_mean(found):.2f}×"


def _over(peer: str, ours: str = "Mezzo") -> Callable[[Row], float]:
    return lambda row: float(row[ours].speed_over(row[peer]))


def _print_cases(
    jobs: Sequence[Case], rows: Sequence[Row], unit: str, show: Callable[[Any], str]
) -> None:
    routes = list(dict.fromkeys(route for row in rows for route in sorted(row)))
    report.print_table(
        ["Layer", "Graph", *(f"{route}, {unit}" for route in routes)],
        (
            [job.layer, job.graph.name + (f", {job.seeds} seeds" if job.seeds else "")]
            + [show(row[route]) if route in row else "" for route in routes]
            for job, row in zip(jobs, rows, strict=True)
        ),
    )


def _timed(
    measure: Callable[[Case], Row], jobs: list[Case], threads: int, keep_memory: bool = True
) -> list[Row]:
    rows = timing.in_fresh_process(measure, jobs, threads, keep_memory)
    _print_cases(jobs, rows, "ms", lambda result: f"{1e3 * result.seconds:.2f}")
    return rows


def _whole_graphs(graphs: list[matrices.Source], threads: int, keep_memory: bool) -> None:
    print(f"## PyTorch Geometric's layers{'' if keep_memory else ', with the default allocator'}\n")
    jobs = [Case(layer, graph) for layer in LAYERS for graph in graphs]
    rows = _timed(cases.time_routes, jobs, threads, keep_memory)
    ratios = {
        "Over edge_index": _over("edge_index"),
        "Over CSR": _over("CSR"),
        "Static, over edge_index": _over("edge_index", "static"),
        "Static, over CSR": _over("CSR", "static"),
        "Dense part's share": _over("dense"),
    }
    report.print_table(
        ["Layer", *ratios],
        (
            [layer]
            + [
                ""
                if "CSR" in title and layer in cases.ATTENDING
                else _means(jobs, rows, ratio, layer, 0)
                for title, ratio in ratios.items()
            ]
            for layer in LAYERS
        ),
    )


def _memory(graphs: list[matrices.Source], threads: int) -> None:
    print("## The extra memory of those layers\n")
    jobs = [Case(layer, graph) for layer in LAYERS for graph in graphs]
    with mock.patch.dict(os.environ, MALLOC_MMAP_THRESHOLD_="65536"):
        rows = timing.in_fresh_process(cases.extra_memory, jobs, threads, keep_memory=False)
    _print_cases(jobs, rows, "MB", lambda size: f"{size / 1e6:.0f}")

    def share(layer: str, peer: str) -> str:
        return _means(jobs, rows, lambda row: row["Mezzo"] / row[peer], layer, 0)

    report.print_table(
        ["Layer", "Share of edge_index's", "Share of CSR's"],
        (
            [
                layer,
                share(layer, "edge_index"),
                "" if layer in cases.ATTENDING else share(layer, "CSR"),
            ]
            for layer in LAYERS
        ),
    )


def _mini_batches(graphs: list[matrices.Source], threads: int) -> None:
    print("## Mini-batches, with a new graph each step\n")
    sizes = (512, 32)
    jobs = [Case(layer, graph, seeds) for seeds in sizes for layer in LAYERS for graph in graphs]
    rows = _timed(cases.time_routes, jobs, threads)
    ratios = {"over edge_index": _over("edge_index"), "dense part's share": _over("dense")}
    report.print_table(
        ["Layer", *(f"{seeds} seeds, {title}" for seeds in sizes for title in ratios)],
        (
            [
                layer,
                *(_means(jobs, rows, each, layer, n) for n in sizes for each in ratios.values()),
            ]
            for layer in LAYERS
        ),
    )


def _narrow_messages(threads: int) -> None:
    print("## bf16 messages on large graphs\n")
    graphs = [each for each in matrices.GENERATED if each.name.startswith("power-law")]
    jobs = [Case(layer, graph) for layer in LAYERS for graph in graphs]
    rows = _timed(cases.time_types, jobs, threads)
    ratios = {
        f"{j.layer}, {j.graph.name}": _over("f32", "bf16")(r)
        for j, r in zip(jobs, rows, strict=True)
    }
    report.print_means({"bf16 messages over f32": ratios})


def print_report(parts: Sequence[str], folder: Path, threads: int) -> None:
    graphs = [each for each in matrices.in_folder(folder) if each.name in GRAPHS]
    if len(graphs) < len(GRAPHS):
        raise SystemExit(f"{folder} must have the graphs {', '.join(GRAPHS)}")
    if "pyg" in parts:
        _whole_graphs(graphs, threads, keep_memory=True)
    if "pyg-faults" in parts:
        _whole_graphs(graphs, threads, keep_memory=False)
    if "pyg-memory" in parts:
        _memory(graphs, threads)
    if "pyg-batches" in parts:
        _mini_batches(graphs, threads)
    if "pyg-bf16" in parts:
        _narrow_messages(threads)
