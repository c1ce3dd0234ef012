"""Times two ranks against one process with two threads, and projects the traffic of more."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import matrices
import options
import report
import scipy.sparse

LAUNCHER = Path(__file__).resolve().parents[1] / "scripts" / "ranks.sh"
CHOSEN = ("stencil-64", "power-law-170k")


def ticks() -> tuple[int, int]:
    """The processors' time that a virtual machine's host has taken from it, and all their time."""
    counts = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return counts[7], sum(counts)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench mpi", description=__doc__)
    parser.add_argument("--program", required=True, help="./dev supplies this")
    parser.add_argument("--columns", type=options.count, default=64)
    parser.add_argument("files", nargs="*", type=Path, help="matrices besides the generated two")
    arguments = parser.parse_args()
    report.print_host(2, "scipy")
    with tempfile.TemporaryDirectory() as folder:
        sources = {source.name: source for source in matrices.GENERATED}
        files = [Path(folder, f"{name}.npz") for name in CHOSEN]
        for path in files:
            scipy.sparse.save_npz(path, sources[path.stem].load(), compressed=False)
        command = [str(LAUNCHER), "2", arguments.program, str(arguments.columns)]
        before = ticks()
        status = subprocess.call([*command, *files, *arguments.files])
    # Threads share out the work of one that is held up, and ranks cannot.
    stolen, passed = (late - early for late, early in zip(ticks(), before, strict=True))
    print(f"\nThe host took {stolen / passed:.0%} of the processors' time.")
    raise SystemExit(status)


if __name__ == "__main__":
    main()
