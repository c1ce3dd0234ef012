"""What was written against each release still works. Nothing in a release's folder may change.

The programs in a release's `manual` folder run beside the current manual's, in the same tests.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent

pytestmark = pytest.mark.parametrize(
    "release", sorted(HERE.glob("[0-9]*")), ids=lambda path: path.name
)


def printed(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.mark.parametrize(
    ("compiler", "source", "libraries"),
    [("c++ -std=c++20", "program.cpp", ["io", "core"]), ("cc -std=c99", "program.c", ["c"])],
)
def test_the_compiled_program_runs(release, prefix, tmp_path, compiler, source, libraries):
    [folder] = {path.parent for path in prefix.glob("**/libmezzo_c.so")}
    links = [f"-L{folder}", f"-Wl,-rpath,{folder}", *(f"-lmezzo_{name}" for name in libraries)]
    printed(*compiler.split(), release / source, f"-I{prefix}/include", *links, cwd=tmp_path)
    assert printed(tmp_path / "a.out", cwd=tmp_path) == "passed\n"


def test_the_python_program_runs(release):
    assert printed(sys.executable, release / "program.py") == "passed\n"


@pytest.mark.usefixtures("geometric")
def test_any_pyg_program_runs(release):
    for program in release.glob("program_pyg.py"):
        assert printed(sys.executable, program) == "passed\n"


def test_the_shell_program_runs(release, prefix, tmp_path):
    variables = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    assert printed("sh", release / "program.sh", cwd=tmp_path, env=variables) == "passed\n"
