"""The tables of docs/performance.md, each made from the saved reports."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean

from saved import FOLDER, Row, Table, first_cell, grouped, mean_and_worst, number, table

PYG = "PyTorch Geometric's layers"
PYG_FAULTS = f"{PYG}, with the default allocator"
PYG_MEMORY = "The extra memory of those layers"
PYG_BATCHES = "Mini-batches, with a new graph each step"
SOLVERS = "SciPy's solvers in f64"
OVER_F32 = "f16 over the fastest f32 peer"
OVER_ANY = "f16 over the fastest peer of any precision"

FULLER_WORDS = {
    "f16 × f32 over the fastest f32 peer": "An f16 matrix and an f32 B, over the fastest f32 peer",
    "f16 × f64 over MKL's f64": "An f16 matrix and an f64 vector, over MKL's f64",
    "f64 × f64 over MKL's f64": "An f64 matrix and vector, over MKL's f64",
    "f16 over f32, B 16 bytes past a cache line": f"{OVER_F32}, with B 16 bytes past a cache line",
    "f16 over f32, default allocator": f"{OVER_F32}, with the default allocator",
    "Products": "SpMVs",
    "both passes": "forward and backward",
    "Saved MB": "Size on disk, MB",
    "bf16 over PyTorch's": "bf16 over PyTorch's bf16",
    "SciPy's": "SciPy's peak over its result",
}
"""For cells of the reports that are too terse to stand alone."""

WIDTHS = {"1 column": (1,), "4, 8 columns": (4, 8), "16, 64, 128, 512 columns": (16, 64, 128, 512)}


def columns_of(case: Row) -> int:
    """Of a sparse case, whose name is as in "cora, 64"."""
    return int(first_cell(case).rpartition(", ")[2])


def without(rows: Table, *titles: str) -> Table:
    return [{title: cell for title, cell in row.items() if title not in titles} for row in rows]


def software() -> Table:
    """Fails unless every report names the same processor."""
    hosts, versions = set(), {}
    for path in sorted(FOLDER.glob("*.md")):
        for host, packages in re.findall(r"^(.*, \d+ threads), \w+; (.*)", path.read_text(), re.M):
            hosts.add(host)
            versions.update(dict.fromkeys(packages.split(", ")))
    if len(hosts) != 1:
        raise SystemExit(f"the reports come from several hosts: {'; '.join(sorted(hosts))}")
    return [{"Processor": hosts.pop(), "Peers": ", ".join(sorted(versions))}]


def sparse_files() -> Table:
    cases = table("sparse", "Limit")
    shares = {
        title: [number(case["Limit"]) for case in cases if columns_of(case) in widths]
        for title, widths in WIDTHS.items()
    }
    limit = {title: f"{geometric_mean(x):.0f}% ({min(x):.0f}%)" for title, x in shares.items()}
    return [*table("sparse", "Comparison"), {"Comparison": "f16's share of the limit", **limit}]


def sparse_elsewhere() -> Table:
    sets = {
        "Generated": table("sparse-generated", "Comparison", "Generated"),
        "Set aside": table("sparse-generated", "Comparison", "Set aside"),
        "The files, with only AVX2": table("sparse-avx2", "Comparison"),
    }
    return [
        {"Matrices": name, **row}
        for name, rows in sets.items()
        for row in rows
        if row["Comparison"] in (OVER_F32, OVER_ANY)
    ]


def sparse_matrices() -> Table:
    def cell(case: Row) -> str:
        return f"{number(case['Over f32']):.1f}× {case['Layout'][0]}"

    by_matrix = grouped(table("sparse", "Over f32"), lambda row: first_cell(row).split(",")[0])
    return [
        {"Matrix": name, **{str(columns_of(case)): cell(case) for case in cases}}
        for name, cases in by_matrix.items()
    ]


def speeds(rows: Table) -> Iterator[float]:
    """Of `./dev bench programs`, which reports times."""
    for row in rows:
        _, ours, theirs, _ = row.values()
        yield number(theirs) / number(ours)


def solvers() -> Table:
    return [
        {"Program, matrix": row["Case"], "SciPy, ms": f"{number(row['SciPy, µs']) / 1e3:.1f}"}
        | {"Speed": mean_and_worst(speeds([row]))}
        for row in table("programs", "Case", SOLVERS)
    ]


def neighbours() -> Table:
    headings = {
        "After a 256³ NumPy product": "After a NumPy product",
        "Beside two busy processes": "Beside 2 busy processes",
        "Both at once": "After a NumPy product, and beside those",
    }
    return [
        {"Condition": title}
        | {"Speed over one thread": mean_and_worst(speeds(table("programs", "Case", heading)))}
        for title, heading in headings.items()
    ]


def overflow() -> Table:
    cases = table("programs", "Case", "The check for overflow")
    return [
        {"Device": device, "Speed with the check over without": mean_and_worst(speeds(rows))}
        for device, rows in grouped(cases, lambda row: row["Case"].split(",")[0]).items()
    ]


def side_by_side(*parts: tuple[Table, dict[str, str]]) -> Table:
    """Tables with the same rows. Each comes with its columns to take, and their new titles."""
    return [
        {
            new: row[old]
            for row, (_, titles) in zip(rows, parts, strict=True)
            for old, new in titles.items()
        }
        for rows in zip(*(rows for rows, _ in parts), strict=True)
    ]


def pyg_speed() -> Table:
    kept = {name: name for name in ("Layer", "Over edge_index", "Over CSR")}
    kept["Static, over edge_index"] = "With `static=True`, over edge_index"
    return side_by_side(
        (table("pyg", "Over CSR", PYG), kept),
        (
            table("pyg", "Over CSR", PYG_FAULTS),
            {"Over edge_index": "With the default allocator, over edge_index"},
        ),
        (
            table("pyg", "Over CSR", PYG),
            {"Dense part's share": "The dense part's share of the time"},
        ),
    )


def pyg_memory_and_batches() -> Table:
    memory = {
        "Layer": "Layer",
        "Share of edge_index's": "Memory over edge_index's",
        "Share of CSR's": "Memory over CSR's",
    }
    batches = {f"{n} seeds, over edge_index": f"Speed at {n} seeds" for n in (512, 32)}
    return side_by_side(
        (table("pyg", "Share of CSR's", PYG_MEMORY), memory),
        (table("pyg", "32 seeds, over edge_index", PYG_BATCHES), batches),
    )


def pyg_linear_maps() -> Table:
    cases = table("pyg", "dense, ms", PYG)
    gains = (number(row["stock dense, ms"]) / number(row["dense, ms"]) for row in cases)
    dense = {
        "Comparison": "The dense part, with Mezzo's GEMM over MKL's",
        "Speed": mean_and_worst(gains),
    }
    return [dense, *table("pyg", "Comparison")]


def language_model() -> Table:
    decoding, quality = table("models", "ms a token"), table("models", "Perplexity")
    titles = {next(iter(decoding[0])): "Weights", "ms a token": "ms a token", "Speed": "Speed"}
    return side_by_side(
        (decoding, titles), (quality, {name: name for name in ("Saved MB", "Perplexity", "Change")})
    )


def julia() -> Table:
    def row(title: str, found: Row) -> Row:
        return {"Product": title} | {key: found[key] for key in ("Over Float32", "Over Float16")}

    sparse = [row(f"Sparse `{form}`", table("julia", form)[-1]) for form in ("A * B", "X * A'")]
    return sparse + [row(f"Dense, {each['Dense']}", each) for each in table("julia", "Dense")[:-1]]


def reading() -> Table:
    sizes = [
        {"Kind": f"real, {row['Entries']} entries"} | without([row], "Entries")[0]
        for row in table("io", "Entries")
    ]
    return without(table("io", "Kind") + sizes, "SciPy")


def mpi() -> Table:
    rows = table("mpi", "Two ranks")
    return side_by_side((rows, {title: title for title in rows[0]} | {"f32": "Bytes sent, f32"}))


def vectors() -> Table:
    groups = grouped(table("vec", "Loop"), lambda row: f"{row['Type']}|{row['Against']}").values()
    return [
        {"Type": f"`{rows[0]['Type']}`", "Loops": "; ".join(row["Loop"] for row in rows)}
        | {"Against": rows[0]["Against"]}
        | {"Speed": mean_and_worst(number(row["Speed over it"]) for row in rows)}
        for rows in groups
    ]


TABLES: dict[str, Callable[[], Table]] = {
    "software": software,
    "sparse files": sparse_files,
    "sparse elsewhere": sparse_elsewhere,
    "sparse matrices": sparse_matrices,
    "layouts": partial(table, "sparse", "Speed over rows"),
    "training": partial(table, "training", "Comparison"),
    "types": partial(table, "types", "Comparison"),
    "solvers": solvers,
    "scipy": partial(table, "scipy", "Case"),
    "refinement": partial(table, "examples", "Inner solve"),
    "neighbours": neighbours,
    "calls": partial(table, "programs", "Call"),
    "overflow": overflow,
    "autograd": partial(table, "autograd", "Comparison"),
    "embeddings": partial(table, "autograd", "Timed"),
    "pyg speed": pyg_speed,
    "pyg memory and batches": pyg_memory_and_batches,
    "pyg linear maps": pyg_linear_maps,
    "accuracy": partial(table, "examples", "Test accuracy on Cora"),
    "language model": language_model,
    "pruned layer": lambda: without(table("models", "Resident MB"), "Memory"),
    "quantized weights": partial(table, "quantized", "mxfp4"),
    "quantized features": partial(table, "quantized", "Matrix"),
    "dense": partial(table, "dense", "Job"),
    "conversion": lambda: without(table("convert", "Conversion"), "Fastest peer"),
    "building": partial(table, "growth", "Sorted CSR, ns"),
    "growth": partial(table, "growth", "Operation"),
    "reading": reading,
    "reading published": partial(table, "io", "Comparison"),
    "opencl": partial(table, "opencl", "Comparison"),
    "julia": julia,
    "mpi": mpi,
    "mpi projected": lambda: without(table("mpi", "Overlapped"), "All halos, over B"),
    "vectors": vectors,
}
