"""The manual's Python and its commands. examples_test.cpp has its C++."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import scipy.io
import scipy.sparse

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.stem: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
del PAGES["mpi"]  # tests/mpi and tests/package run its examples under mpirun.


def blocks(page, language):
    return re.findall(f"```(?:{language})\n(.*?)```", PAGES[page], re.S)


def commands(page):
    return re.findall(
        r"^(?:\$ |build/release/bin/)?mezzo (.*)", "".join(blocks(page, "sh|console")), re.M
    )


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Stand-ins for the reader's own."""
    monkeypatch.chdir(tmp_path)
    graph = scipy.sparse.eye_array(3, format="coo")
    scipy.io.mmwrite("graph.mtx", graph)
    for name in ("graph", "cora", "bayer10"):
        Path(f"{name}.mtx.gz").write_bytes(subprocess.check_output(["gzip", "-c", "graph.mtx"]))
    for name in ("features", "cora_features"):
        np.save(name, np.ones((3, 8)))
    safetensors.numpy.save_file({"weight": np.ones((2, 2))}, "model.safetensors")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "python")))
def test_the_python_runs(page):
    subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], check=True)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("line", sorted(line for page in PAGES for line in commands(page)))
def test_the_command_runs(build, line):
    assert subprocess.check_output([build / "bin" / "mezzo", *shlex.split(line, comments=True)])


def test_no_cpp_is_left_out():
    included = re.findall(
        r"(\w+)_cpp_(\d)\.inc", Path(__file__).with_name("examples_test.cpp").read_text()
    )
    assert sorted(included) == sorted(
        (page, str(i + 1)) for page in PAGES for i in range(len(blocks(page, "cpp")))
    )


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.stem
)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
