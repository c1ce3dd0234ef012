"""Times reading Matrix Market files against scipy.io.mmread, and measures the peak memory."""

import ctypes
import gzip
import importlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import options
import scipy.io
import scipy.sparse
from report import print_host, print_means, print_table
from timing import Contender, in_fresh_process, race, resident

KINDS = ["real", "6 digits", "integer", "pattern", "complex", "symmetric", "array", "gzipped"]
ENTRIES_IN_A_ROW = 20


class Job(NamedTuple):
    path: Path
    reader: str
    threads: int
    rounds: int
    contender: str = "mezzo"


def generate(kind: str, entries: int, folder: Path) -> Path:
    """Entries are in order of their rows, as in most published files."""
    random = np.random.default_rng(0)
    size = max(entries // ENTRIES_IN_A_ROW, 1)
    path = folder / "generated.mtx"
    values: Any = random.normal(size=entries)
    if kind == "array":
        scipy.io.mmwrite(path, np.resize(values, (size, ENTRIES_IN_A_ROW)), symmetry="general")
        return path
    if kind == "integer":
        values = random.integers(-1000, 1000, entries)
    if kind == "complex":
        values = values + 1j * values[::-1]
    rows = np.sort(random.integers(size, size=entries, dtype=np.int32))
    columns = random.integers(rows + 1 if kind == "symmetric" else size, size=entries)
    scipy.io.mmwrite(
        path,
        scipy.sparse.coo_array((values, (rows, columns)), (size, size)),
        field="pattern" if kind == "pattern" else None,
        precision=6 if kind == "6 digits" else None,
        symmetry="symmetric" if kind == "symmetric" else "general",
    )
    if kind != "gzipped":
        return path
    with open(path, "rb") as plain, gzip.open(folder / "generated.mtx.gz", "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)
    return folder / "generated.mtx.gz"


def readers(job: Job) -> dict[str, Callable[..., Any]]:
    library = ctypes.CDLL(job.reader)
    library.mezzo_read.restype = ctypes.c_int64
    vars(importlib.import_module("scipy.io._fast_matrix_market"))["PARALLELISM"] = job.threads

    def read(path: Path, copy: bytes | None = None) -> int:
        return int(library.mezzo_read(bytes(path), copy))

    return {"mezzo": read, "scipy": lambda path: scipy.io.mmread(path, spmatrix=False)}


def check(job: Job, read: dict[str, Callable[..., Any]]) -> None:
    wanted = read["scipy"](job.path)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / ("copy.npz" if scipy.sparse.issparse(wanted) else "copy.npy")
        assert read["mezzo"](job.path, bytes(copy)) >= 0
        if copy.suffix == ".npy":
            np.testing.assert_array_equal(np.load(copy), wanted)
            return
        difference = abs(scipy.sparse.load_npz(copy) - wanted.tocsr())
        assert difference.max() <= 1e-14 * abs(wanted.data).max()  # Duplicates sum in any order.


def time_both(job: Job) -> tuple[float, float, float]:
    """Mezzo's seconds, SciPy's, and Mezzo's speed over SciPy's."""
    read = readers(job)
    check(job, read)
    results = race([Contender(n, n, run, [job.path]) for n, run in read.items()], job.rounds, True)
    ours, theirs = results["mezzo"], results["scipy"]
    return ours.seconds, theirs.seconds, ours.speed_over(theirs)


def peak_over_result(job: Job) -> float:
    """The growth of the resident memory at its peak, over the size of what the reader returns."""
    read = readers(job)[job.contender]
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = resident("VmRSS")
    result = read(job.path)
    peak = resident("VmHWM") - before
    if scipy.sparse.issparse(result):
        return peak / int(result.data.nbytes + result.row.nbytes + result.col.nbytes)
    return peak / int(getattr(result, "nbytes", result))


def measure(name: str, job: Job, entries: int) -> list[str]:
    ours, theirs, speed = in_fresh_process(time_both, [job], job.threads, False)[0]
    peaks = [
        in_fresh_process(peak_over_result, [job._replace(contender=who)], job.threads, False)[0]
        for who in ("mezzo", "scipy")
    ]
    return [
        name,
        f"{job.path.stat().st_size / 1e6:.0f}",
        *(f"{1e9 * seconds / entries:.1f}" for seconds in (ours, theirs)),
        *(f"{ratio:.2f}×" for ratio in (speed, *peaks)),
    ]


def published(folder: Path, scratch: Path) -> Iterator[tuple[Path, Path]]:
    """Each file as it is, and gunzipped."""
    for path in sorted(folder.glob("*.mtx.gz")):
        plain = scratch / path.stem
        plain.write_bytes(gzip.decompress(path.read_bytes()))
        yield path, plain


def main() -> None:
    parser = options.for_any("io", __doc__)
    parser.add_argument("--reader", required=True, help="./dev supplies this library")
    parser.add_argument(
        "folder",
        type=options.folder,
        nargs="?",
        help="gzipped Matrix Market files to time too (default ../shared/matrices)",
    )
    parser.add_argument("--entries", type=options.count, default=4_000_000, help="of each kind")
    parser.add_argument("--most", type=options.count, default=50_000_000, help="in the last file")
    parser.add_argument("--only", choices=["kinds", "sizes", "files"])
    arguments = parser.parse_args()
    job = Job(Path(), arguments.reader, arguments.threads, arguments.rounds)
    print_host(job.threads, "scipy")
    header = [
        "MB",
        "Mezzo, ns an entry",
        "SciPy",
        "Speed",
        "Mezzo's peak over its result",
        "SciPy's",
    ]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def generated(title: str, kind: str, entries: int, rounds: int) -> list[str]:
            path = generate(kind, entries, scratch)
            return measure(title, job._replace(path=path, rounds=rounds), entries)

        if arguments.only in (None, "kinds"):
            rows = [generated(kind, kind, arguments.entries, job.rounds) for kind in KINDS]
            print_table(["Kind", *header], rows)
        if arguments.only in (None, "sizes"):
            sizes = [max(arguments.most // share, 1) for share in (25, 5, 1)]
            rows = [generated(f"{size:,}", "real", size, min(job.rounds, 3)) for size in sizes]
            print_table(["Entries", *header], rows)
        pairs = list(published(arguments.folder or options.DEFAULT_FOLDER, scratch))
        if arguments.only in (None, "files") and not pairs:
            print("skipped: there are no published matrices to time")
        elif arguments.only in (None, "files"):
            speeds = {}
            for title, paths in zip(("gzipped", "plain"), zip(*pairs, strict=True), strict=True):
                jobs = [job._replace(path=path) for path in paths]
                times = in_fresh_process(time_both, jobs, job.threads, False)
                speeds[f"{len(paths)} published matrices, {title}"] = {
                    path.name: each[2] for path, each in zip(paths, times, strict=True)
                }
            print_means(speeds)


if __name__ == "__main__":
    main()
