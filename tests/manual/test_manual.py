"""The Python and the commands of the manual and its releases. examples_test.cpp has the C++."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
import scipy.io
import scipy.sparse

ROOT = Path(__file__).resolve().parents[2]
CURRENT = {path.stem: path for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
RELEASED = {
    f"{path.parts[-3]}-{path.stem}": path
    for path in sorted(ROOT.glob("tests/frozen/*/manual/*.md"))
}
# tests/mpi and tests/package run the examples of mpi.md under mpirun.
PAGES = {
    name: path.read_text() for name, path in (RELEASED | CURRENT).items() if path.stem != "mpi"
}


def blocks(page, language):
    return re.findall(f"```(?:{language})\n(.*?)```", PAGES[page], re.S)


def scripts():
    """The arguments of each block's commands, which may read each other's output."""
    found = {
        tuple(re.findall(r"^(?:\$ |build/release/bin/)?mezzo (.*)", block, re.M))
        for page in PAGES
        for block in blocks(page, "sh|console")
    }
    return sorted(filter(None, found))


def pages_with_python():
    """One for each program, which is the current page if a release had the same."""
    programs = {tuple(blocks(page, "python")): page for page in PAGES}
    return sorted(page for program, page in programs.items() if program)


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
    Path("distilgpt2").mkdir()
    safetensors.numpy.save_file({"fc.weight": np.ones((2, 32))}, "distilgpt2/model.safetensors")


@pytest.fixture
def language_model():
    name = "distilbert/distilgpt2"
    try:
        huggingface_hub.hf_hub_download(name, "model.safetensors")
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("page", pages_with_python())
def test_the_python_runs(page, request):
    program = "\n".join(blocks(page, "python"))
    if "torch_geometric" in program:
        request.getfixturevalue("geometric")
    if "distilbert/distilgpt2" in program:
        request.getfixturevalue("language_model")
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("page", [page for page in pages_with_python() if page.endswith("cuda")])
def test_the_python_runs_on_the_cuda_emulator(build, page):
    """Without a GPU, these examples fall back to the CPU in the test above."""
    if not list((build / "emulated" / "mezzo").glob("_core*.so")):
        pytest.skip("the Python module was not built on the CUDA emulator")
    program = "\n".join([*blocks(page, "python"), "assert a.device == 'cuda:0'"])
    variables = os.environ | {"PYTHONPATH": str(build / "emulated")}
    subprocess.run([sys.executable, "-c", program], check=True, env=variables)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("script", scripts(), ids="; ".join)
def test_the_commands_run(build, script):
    for line in script:
        assert subprocess.check_output([build / "bin" / "mezzo", *shlex.split(line, comments=True)])


@pytest.mark.parametrize("page", ["command", "inspect"])
def test_the_commands_print_what_is_shown(build, real_data, tmp_path, page):
    """For the commands on real matrices, except the lines that depend on the machine."""
    for path in (real_data / "matrices").iterdir():
        (tmp_path / path.name).symlink_to(path)
    sessions = re.findall(
        r"^\$ mezzo (.*\.mtx\.gz.*)\n([^$]*)", "".join(blocks(page, "console")), re.M
    )
    assert sessions
    for line, shown in sessions:
        command = [build / "bin" / "mezzo", *shlex.split(line)]
        printed = subprocess.check_output(
            command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True
        )
        for each in shown.splitlines():
            assert each.startswith(("...", "kernel", "time")) or each in printed.splitlines()


def test_an_old_standard_gives_the_error_that_is_shown():
    (shown,) = blocks("cpp", "text")
    command = ["c++", "-std=c++17", "-E", f"-I{ROOT}/include", ROOT / "include/mezzo/dtype.hpp"]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert shown.removeprefix("error: ") in errors


def test_the_sample_files_are_read(build, tmp_path):
    def read(text):
        (tmp_path / "sample").write_text(text)
        command = [build / "bin" / "mezzo", "convert", "sample", "dense.npy"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return np.load(tmp_path / "dense.npy").tolist()

    edges, libsvm = map(read, blocks("files", "text"))
    assert edges == [[0, 0.5, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [2, 0, 0, 0]]
    assert libsvm == [[0.5, 0, 0, 0, 0, 0, 0, 2], [0, 0, 0, 1.25, 0, 0, 0, 0]]


def test_the_sycl_interop_is_quoted_from_its_example():
    """`./dev release sycl` runs the example, and that stage and `hip` build kernels.md's blocks."""
    (quoted,) = blocks("opencl", "sycl")
    assert quoted in (ROOT / "examples" / "from_sycl.cpp").read_text()


def test_each_language_is_on_a_page_where_it_is_run():
    """Python, C++ and the command are found on any page. Other tests name the pages they read."""
    named = {
        "c": {"c", "opencl"},
        "cmake": {"cpp", "mpi"},
        "hip": {"kernels"},
        "julia": {"julia"},
        "sycl": {"kernels", "opencl"},
    }
    for page, path in CURRENT.items():
        for language in re.findall(r"```(.*)\n(?s:.*?)```", path.read_text()):
            if language not in ("python", "cpp", "sh", "console", "text"):
                assert page in named.get(language, ()), f"nothing runs {language!r} in {path.name}"


def test_no_cpp_is_left_out():
    included = re.findall(
        r"(\w+)_cpp_(\d)\.inc", Path(__file__).with_name("examples_test.cpp").read_text()
    )
    assert sorted(included) == sorted(
        (page, str(i + 1))
        for page in PAGES.keys() & CURRENT.keys()
        for i in range(len(blocks(page, "cpp")))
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


def test_the_figures_are_those_of_the_saved_runs():
    subprocess.run([sys.executable, ROOT / "bench" / "publish.py", "--check"], check=True)
