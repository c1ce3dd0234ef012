"""The command loses no data, and writes no wrong answer, unless it is told to."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import scipy.io
import scipy.sparse

TINY_ROW = scipy.sparse.coo_array(np.array([[1, 2, 0], [0, 1e-12, 3e-12], [0, 1, 1]]))


@pytest.fixture
def refused(mezzo):
    """Returns the error of a run that must leave every file as it was."""

    def run(arguments, **options):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        done = mezzo(*arguments.split(), status=1, **options)
        assert {path: path.read_bytes() for path in Path().iterdir()} == before
        assert done.stdout == ""
        return done.stderr

    return run


@pytest.fixture
def inputs(mezzo):
    safetensors.numpy.save_file({"w": np.eye(2) / 3, "b": np.ones(2)}, "m.safetensors", {"k": "v"})
    safetensors.numpy.save_file({"w": np.ones(2)}, "one.safetensors")
    safetensors.numpy.save_file({"w": np.ones(2)}, "noted.npz", {"k": "v"})
    np.save("x.npy", [1.0, 2.0])
    np.save("long.npy", np.ones(2, np.longdouble) / 3)
    np.save("ids.npy", [2**53 + 1])
    scipy.io.mmwrite("a.mtx", TINY_ROW)
    mezzo("convert", "a.mtx", "a.safetensors")
    scipy.io.mmwrite("twice.mtx", scipy.sparse.coo_array(([2, 3], ([0, 0], [1, 1]))))
    scipy.io.mmwrite("noted.mtx", TINY_ROW, comment="measured in May")
    Path("noted.tsv").write_text("source\ttarget\tweight\tnote\n0\t1\t2\tprecious\n")
    os.symlink("x.npy", "soft.npy")
    os.link("x.npy", "hard.npy")
    os.symlink("x.npy", "x.svg")
    os.symlink("one.safetensors", "one.npy")


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    ("arguments", "harm"),
    [
        ("matmul m.safetensors:w x.npy -o m.safetensors", "replace it with the product"),
        ("matmul m.safetensors:w x.npy -o ./x.npy", "the same file as the input x.npy"),
        ("matmul m.safetensors:w x.npy -o soft.npy", "replace it with the product"),
        ("matmul hard.npy m.safetensors:w -o x.npy", "replace it with the product"),
        ("inspect x.npy --plot x.svg", "replace it with the plot"),
        ("convert m.safetensors:w m.safetensors", "lose the others"),
        ("convert m.safetensors m.safetensors --dtype f32", "(counted from 0) of m.safetensors:w"),
        ("convert a.mtx a.mtx --dtype f32", "at row 1, column 1"),
        ("convert a.safetensors a.safetensors --dtype f16", "at row 1, column 1"),
        ("convert x.npy soft.npy --dtype bool", "change 2 to 1"),
        ("convert ids.npy ids.npy --dtype f64 --round-integers", "9007199254740993 to"),
        ("convert ids.npy ids.npy --dtype i8 --saturate", "to 127"),
        ("convert long.npy long.npy", "round its long doubles"),
        ("convert twice.mtx twice.mtx --dtype f32", "merge repeated entries"),
        ("convert noted.tsv noted.tsv", "lose "),
        ("convert noted.mtx noted.mtx", "lose its comments"),
        ("convert noted.npz noted.npz", "lose its metadata"),
        ("convert one.safetensors one.npy", "lose the tensor's name"),
    ],
)
def test_replacing_an_input_with_less_needs_force(mezzo, refused, arguments, harm):
    said = refused(arguments)
    assert harm in said
    assert "add --force" in said
    mezzo(*arguments.split(), "--force")


def test_an_input_is_known_through_standard_input(mezzo, refused):
    np.save("x.npy", [0.1])
    with open("x.npy") as file:
        assert "--force" in refused("convert /dev/stdin x.npy --dtype f16", stdin=file)


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    "arguments",
    [
        "x.npy x.npy --dtype f16",
        "x.npy soft.npy --dtype i8",
        "ids.npy ids.npy --dtype u64",
        "a.mtx a.mtx --dtype f64",
        "twice.mtx twice.mtx",
        "m.safetensors m.safetensors --dtype bf16 --skip w",
        "one.safetensors:w one.safetensors",
    ],
)
def test_a_lossless_conversion_in_place_needs_no_flag(mezzo, arguments):
    assert mezzo("convert", *arguments.split()).stderr == ""


@pytest.mark.parametrize(
    ("arguments", "what"),
    [
        ("convert m.npz y.npz --dtype f16", "m.npz:tiny: all of its values would"),
        ("convert m.npz:tiny y.npy --dtype i8", "m.npz:tiny: all of its values would"),
        ("convert m.npz:tiny y.npy --dtype f16 --saturate", "m.npz:tiny: all of its values would"),
        ("convert a.mtx y.mtx --dtype f16", "a.mtx: all of its values in row 1 "),
        ("convert a.mtx y.safetensors --dtype f16 --scaling none", "values in row 1 "),
        ("convert a.mtx y.safetensors --dtype f8e5m2 --saturate", "values in row 1 "),
        ("convert a.mtx y.mtx --dtype cf16 --rounding toward_zero", "values in row 1 "),
        ("matmul a.mtx m.npz:tiny --dtype f16 -o y.npy", "m.npz:tiny: all of its values would"),
        ("matmul a.mtx m.npz:ones --dtype f16 --scaling none -o y.npy", "values in row 1 "),
        ("matmul m.npz:ones t.mtx --dtype f16 --scaling none -o y.npy", "values in column 1 "),
        ("matmul t.mtx m.npz:ones --dtype f16 --scaling none --transpose-a", "in column 1 "),
    ],
)
def test_a_tensor_or_a_row_may_not_vanish_whole(mezzo, refused, arguments, what):
    np.savez("m.npz", ones=np.ones(3), zeros=np.zeros(3), tiny=[1e-9, 0, -1e-10])
    scipy.io.mmwrite("a.mtx", TINY_ROW)
    scipy.io.mmwrite("t.mtx", TINY_ROW.T)
    assert what in refused(arguments)
    assert "too small for" in mezzo(*arguments.split(), "--allow-underflow").stderr


@pytest.mark.parametrize(
    "arguments", ["convert a.mtx y.safetensors", "matmul a.mtx x.npy -o y.npy"]
)
def test_a_matrix_that_scales_cannot_save_is_refused(mezzo, refused, arguments):
    a = [[1e-11, 1e11, 0], [1e-9, 1e-12, 1e-12], [0, 1e6, 10]]
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(a))
    np.save("x.npy", np.ones(3))
    said = refused(f"{arguments} --dtype f16")
    assert "as bf16" in said
    assert "--allow-underflow" in said
    assert "lose accuracy" in mezzo(*arguments.split(), "--dtype=f16", "--allow-underflow").stderr


def test_a_row_that_was_zero_or_keeps_a_value_has_not_vanished(mezzo):
    Path("a.edges").write_text("0 0 1\n0 1 1e-12\n1 1 1e-12\n1 1 -1e-12\n2 0 0\n")
    np.save("x.npy", np.ones(3))
    assert "1 of its values" in mezzo("convert", "a.edges", "y.mtx", "--dtype", "f16").stderr
    mezzo("matmul", "a.edges", "x.npy", "--dtype", "f16", "--scaling", "none", "-o", "y.npy")
    assert np.load("y.npy").tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("values", "dtype", "change"),
    [
        ([256, 5000, 5001], "bf16", "5000 to 4992 at row 1"),
        (np.uint8([16, 17]), "f8e4m3fn", "17 to 16"),
        ([2**24 + 1], "cf32", "16777217 to 16777216"),
        ([2**63 - 1], "f64", "9223372036854775807 to 9223372036854775808"),
        (np.uint64([2**64 - 1]), "f64", "18446744073709551615 to"),
        ([0, 1, 2], "bool", "2 to 1"),
        (scipy.sparse.coo_array([[0, 2049]]), "f16", "2049 to 2048 at row 0, column 1"),
        (scipy.sparse.coo_array([[10**9 + 1]]), "f16", "1000000001 to"),
    ],
)
def test_integers_do_not_change_unasked(mezzo, refused, values, dtype, change):
    if scipy.sparse.issparse(values):
        scipy.sparse.save_npz("x.npz", values)
    else:
        np.savez("x.npz", ids=values)
    arguments = f"convert x.npz y.safetensors --dtype {dtype}"
    said = refused(arguments)
    assert change in said
    assert scipy.sparse.issparse(values) or "x.npz:ids: " in said
    mezzo(*arguments.split(), "--round-integers")


def test_saturation_clamps_integers_but_does_not_round_them(refused):
    np.save("x.npy", [70000, 5001])
    assert "5001 to 5000" in refused("convert x.npy y.npy --dtype f16 --saturate")


def test_integers_that_fit_are_converted(mezzo):
    np.save("x.npy", np.asfortranarray(np.arange(12000).reshape(3, -1)))
    mezzo("convert", "x.npy", "y.npy", "--dtype", "f32")
    np.testing.assert_array_equal(np.load("y.npy"), np.load("x.npy").astype("f4"), strict=True)


@pytest.mark.parametrize(
    ("value", "options", "fault", "wider"),
    [
        (300, "--dtype f16", "overflows f16", "f32"),
        (300j, "--dtype cf16", "overflows cf16", "cf32"),
        (2.0**100, "--dtype bf16", "overflows bf16", "f64"),
        (2.0**100, "--dtype f32", "overflows f32", "f64"),
        (2.0**-17, "--dtype f16", "too small for f16", "f32"),
        (2.0**-100, "--dtype bf16", "too small for bf16", "f64"),
        (2.0**-100, "--dtype f32", "too small for f32", "f64"),
    ],
)
@pytest.mark.parametrize("a", ["x.npy", "a.mtx"])
def test_a_default_type_must_hold_the_result(mezzo, refused, a, value, options, fault, wider):
    x = np.full((2, 2), value)
    np.save("x.npy", x)
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(x))
    arguments = f"matmul {a} x.npy {options} --scaling none -o y.mtx"
    said = refused(arguments)
    assert fault in said
    assert f"add --out-dtype {wider}" in said
    mezzo(*arguments.split(), "--out-dtype", wider)
    np.testing.assert_array_equal(scipy.io.mmread("y.mtx"), x @ x)
    mezzo(*arguments.split(), "--out-dtype", options.split()[1])


def test_an_infinite_operand_does_not_hide_an_overflow(refused):
    np.save("x.npy", [[np.inf, 0], [0, 300]])
    scipy.io.mmwrite("a.mtx", scipy.sparse.diags_array([1.0, 300]))
    assert "add --out-dtype f32" in refused("matmul a.mtx x.npy --dtype f16 -o y.npy")


@pytest.mark.parametrize("value", [1e200, 1e-200])
def test_f64_has_limits_too(refused, value):
    np.save("x.npy", [value])
    assert "scale the data" in refused("matmul x.npy x.npy -o y.npy")


@pytest.mark.parametrize(
    ("a", "b", "dtype", "wanted"),
    [
        ([1e-5, 1e-5], [1e-5, -1e-5], "f16", 0),
        ([1e-5, 0], [0, 1e-5], "f16", 0),
        ([0, 0], [1, 1], "f32", 0),
        ([1 + 2**-12, -1], [1 + 2**-12, 1 + 2**-11], "f32", pytest.approx(0, abs=2**-24)),
        ([np.inf, 1], [1, 1], "f16", np.inf),
    ],
)
def test_a_true_zero_or_infinity_is_written(mezzo, a, b, dtype, wanted):
    np.savez("m.npz", a=a, b=b)
    done = mezzo("matmul", "m.npz:a", "m.npz:b", "--dtype", dtype, "-o", "y.npy", "--json")
    assert np.load("y.npy") == wanted
    assert len(json.loads(done.stdout)["warnings"]) == (wanted == np.inf)


@pytest.mark.parametrize("operands", ["i.mtx x.npy", "x.npy i.mtx", "i.npy x.npy", "x.npy i.npy"])
def test_a_product_rounds_integers_only_on_request(mezzo, refused, operands):
    np.save("i.npy", np.diag([5001, 5003]))
    scipy.io.mmwrite("i.mtx", scipy.sparse.coo_array(np.load("i.npy")))
    np.save("x.npy", np.ones(2, np.int64))
    command = f"matmul {operands} --out-dtype f32 -o o.npy --dtype"
    assert "bf16 would change 5001 to 4992 at row 0, column 0" in refused(f"{command} bf16")
    for options, wanted in (("bf16 --round-integers", [4992, 4992]), ("f32", [5001, 5003])):
        mezzo(*f"{command} {options}".split())
        assert np.load("o.npy").tolist() == wanted


def test_a_product_judges_integers_as_they_are_stored(mezzo, refused):
    np.save("x.npy", np.ones(2))
    banner = "%%MatrixMarket matrix coordinate integer general\n2 2 2\n"
    Path("sum.mtx").write_text(banner + "2 1 200\n2 1 57\n")
    assert "257 to 256 at row 1, column 0" in refused("matmul sum.mtx x.npy --dtype bf16")
    Path("scaled.mtx").write_text(banner + f"1 1 {3 << 40}\n2 2 7\n")
    mezzo("matmul", "scaled.mtx", "x.npy", "--dtype", "f16", "-o", "o.npy")
    assert np.load("o.npy").tolist() == [3 << 40, 7]
    Path("scaled.mtx").write_text(banner + f"1 1 {3 << 40}\n2 2 2049\n")
    assert "2049 to 2048 at row 1" in refused("matmul scaled.mtx x.npy --dtype f16")
    np.save("huge.npy", [2**53 + 1, 0])
    assert "f64 would change 9007199254740993" in refused("matmul huge.npy x.npy")
