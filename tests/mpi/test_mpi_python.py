"""The wheel has no MPI, so these use the modules in the build folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mezzo

HERE = Path(__file__).resolve().parent


def module_folder(build, name):
    if not list((build / name / "mezzo").glob("_core*.so")):
        pytest.skip(f"there is no Python module in {build / name}")
    return str(build / name)


@pytest.mark.parametrize(("ranks", "name"), [(1, "python"), (4, "python"), (2, "emulated")])
def test_the_module_works_on_each_rank(build, launch, ranks, name):
    options = ("-q", "--noconftest", "-p", "no:cacheprovider", HERE / "on_each_rank.py")
    path = module_folder(build, name)
    if name == "emulated":
        path += os.pathsep + str(HERE.parent / "cuda" / "doubles")
    done = launch(ranks, sys.executable, "-m", "pytest", *options, PYTHONPATH=path)
    assert done.stdout.count(" passed") == ranks


def test_misuse_raises_and_never_aborts(build, launch):
    variables = {"PYTHONPATH": module_folder(build, "python"), "MPI4PY_RC_INITIALIZE": "false"}
    launch(2, sys.executable, HERE / "misuse.py", **variables)


def test_the_documented_python_runs(build, launch, mpi_page):
    blocks = re.findall(r"```python\n(.*?)```", mpi_page, re.S)
    assert blocks
    launch(3, sys.executable, "-c", "\n".join(blocks), PYTHONPATH=module_folder(build, "python"))


def test_the_wheel_needs_no_mpi():
    if "site-packages" not in mezzo.__file__:
        pytest.skip("this is not an installed package; ./dev release tests the wheel")
    assert "libmpi" not in subprocess.check_output(["ldd", mezzo._core.__file__], text=True)
    with pytest.raises(ImportError, match="MEZZO_MPI=ON"):
        __import__("mezzo.mpi")
