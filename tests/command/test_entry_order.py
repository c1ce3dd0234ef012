"""The command on files that keep their entries' order, and their repeats."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import scipy.io

STORED = Path(__file__).resolve().parents[1] / "io"


@pytest.fixture(autouse=True)
def files(mezzo):
    """Each is [[0, 0, 6], [2, 0, 0]], where the 6 is given as 1 and 5. One is 2**40 times that."""
    for name in ("kept", "summed"):
        shutil.copy(STORED / f"sparse_version_2_{name}.safetensors", f"{name}.safetensors")
    np.save("x.npy", np.ones(3, np.float16))


def version(path):
    with safetensors.safe_open(path, "np") as file:
        return file.metadata()["mezzo.sparse.version"]


@pytest.mark.parametrize("options", [(), ("--dtype", "bf16")])
def test_a_product_obeys_the_rule_for_repeats(mezzo, options):
    for name, wanted in (("kept", [5, 2]), ("summed", [6 * 2**40, 2 * 2**40])):
        how = ("--reduce", "max", "--out-dtype", "f32", *options)
        mezzo("matmul", f"{name}.safetensors", "x.npy", "-o", "y.npy", *how)
        assert np.load("y.npy").tolist() == wanted


@pytest.mark.parametrize("name", ["kept.safetensors", "summed.safetensors"])
def test_a_copy_keeps_the_entries(mezzo, name):
    mezzo("convert", name, "copy.safetensors")
    assert Path("copy.safetensors").read_bytes() == Path(name).read_bytes()
    assert json.loads(mezzo("inspect", name, "--json").stdout)["tensors"][0]["sparse"]["nnz"] == 2


def test_other_conversions_coalesce(mezzo):
    mezzo("convert", "summed.safetensors", "a.mtx")
    assert scipy.io.mmread("a.mtx", spmatrix=False).data.tolist() == [6 * 2**40, 2 * 2**40]
    mezzo("convert", "summed.safetensors", "a.safetensors", "--dtype", "f16")
    assert version("a.safetensors") == "1"
    in_place = ("summed.safetensors", "summed.safetensors", "--dtype", "f64")
    assert "lose the order of the entries" in mezzo("convert", *in_place, status=1).stderr


@pytest.mark.parametrize("output", [("a.mtx",), ("a.npz",), ("a.safetensors", "--dtype", "f32")])
def test_they_refuse_kept_repeats(mezzo, output):
    assert "repeated entries" in mezzo("convert", "kept.safetensors", *output, status=1).stderr
    assert not Path(output[0]).exists()
