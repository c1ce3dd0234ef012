import gzip
import json
import resource
import signal

import ml_dtypes
import numpy as np
import pytest
import scipy.io
import scipy.sparse

A = np.array([[2.0, 0, 1], [0, 3, 0]])
X = np.arange(12.0).reshape(3, 4)


@pytest.fixture(autouse=True)
def files(mezzo):
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(A))
    np.save("x.npy", X)


def assert_wrote(wanted, dtype):
    np.testing.assert_array_equal(np.load("y.npy"), wanted.astype(dtype), strict=True)


def test_the_text_report(mezzo):
    done = mezzo("matmul", "a.mtx", "x.npy", "--dtype", "half", "-o", "y.npy")
    assert_wrote(A @ X, np.float16)
    for part in ("2x3 f16, 3 entries", "3x4 f16, 24 bytes", "2x4 f16, 16 bytes", "f32 sums", " ms"):
        assert part in done.stdout
    assert done.stderr == ""


def test_the_json_report(mezzo):
    options = ("--dtype", "bf16", "--out-dtype", "f32", "--device", "cpu", "--json")
    report = json.loads(mezzo("matmul", "a.mtx", "x.npy", *options).stdout)
    assert report["result"] == {"file": None, "shape": [2, 4], "dtype": "f32", "bytes": 32}
    assert (report["a"]["nnz"], report["a"]["dtype"], report["b"]["bytes"]) == (3, "bf16", 24)
    assert "bf16 in rows" in report["kernel"]
    assert report["seconds"] > 0
    assert report["warnings"] == []


@pytest.mark.parametrize("name", ['é "{x}" ~.npy', "caf\udce9.npy"])
def test_any_file_name(mezzo, name):
    np.save(name, X)
    assert name.replace("\udce9", "\\xe9") in mezzo("matmul", "a.mtx", name).stdout
    report = json.loads(mezzo("matmul", "a.mtx", name, "--json").stdout)
    assert report["b"]["file"] == name.replace("\udce9", "\ufffd")


@pytest.mark.parametrize(
    ("dense", "arguments", "wanted"),
    [
        (X[:2], ("a.mtx", "x.npy", "--transpose-a"), A.T @ X[:2]),
        (X[:, :2], ("x.npy", "a.mtx"), X[:, :2] @ A),
        (X[:2], ("x.npy", "a.mtx", "--transpose-a"), X[:2].T @ A),
        (X[:, 1], ("a.mtx", "x.npy"), A @ X[:, 1]),
        (X[:2, 1], ("x.npy", "a.mtx"), X[:2, 1] @ A),
        (X[:, :0], ("a.mtx", "x.npy"), A @ X[:, :0]),
        (X[:, :3], ("x.npy", "x.npy"), X[:, :3] @ X[:, :3]),
        (X, ("x.npy", "x.npy", "--transpose-a"), X.T @ X),
        (X[0], ("x.npy", "x.npy"), X[0] @ X[0]),
        (X[:, None], ("x.npy", "x.npy", "--transpose-a"), X[:, :, None] @ X[:, None]),
    ],
)
def test_every_form(mezzo, dense, arguments, wanted):
    np.save("x.npy", dense)
    mezzo("matmul", *arguments, "-o", "y.npy")
    assert_wrote(wanted, np.float64)


def test_it_says_when_it_scaled(mezzo):
    assert "scaled" not in mezzo("matmul", "a.mtx", "x.npy", "--dtype", "f16").stdout
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(A * 2.0**-40))
    arguments = ("matmul", "a.mtx", "x.npy", "--dtype", "f16", "-o", "y.npy")
    assert "2x3 f16, scaled, 3 entries" in mezzo(*arguments).stdout
    assert_wrote(A @ X * 2.0**-40, np.float32)
    assert json.loads(mezzo(*arguments, "--json").stdout)["a"]["scaled"]
    unscaled = mezzo(*arguments, "--scaling", "none", "--allow-underflow")
    assert "5 of its rows and columns lose accuracy" in unscaled.stderr


def test_reproducible_bits_on_any_instruction_set(mezzo, tmp_path):
    scipy.io.mmwrite("a.mtx", scipy.sparse.random_array((9, 200), density=0.7, rng=0))
    np.save("x.npy", np.random.default_rng(0).normal(size=(200, 5)))
    arguments = ("matmul", "a.mtx", "x.npy", "--dtype", "f32", "--reproducible", "-o")
    assert "reproducible" in mezzo(*arguments, "y.npy").stdout
    mezzo(*arguments, "z.npy", env={"MEZZO_ISA": "portable"})
    assert (tmp_path / "y.npy").read_bytes() == (tmp_path / "z.npy").read_bytes()


def test_scales_are_those_of_the_file_as_it_stands(mezzo):
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array([[2.0**40, 1.3 * 2**5], [1, 2.0**60]]))
    np.save("x.npy", np.eye(2))
    mezzo("matmul", "a.mtx", "x.npy", "--dtype", "f16", "-o", "z.npy")
    mezzo("matmul", "x.npy", "a.mtx", "--dtype", "f16", "-o", "y.npy")
    assert_wrote(np.load("z.npy"), np.float32)


def test_reduce(mezzo):
    mezzo("matmul", "a.mtx", "x.npy", "--reduce", "mean", "-o", "y.npy")
    assert_wrote(A @ X / [[2], [1]], np.float64)


def test_two_dense_files_of_integers(mezzo):
    np.save("n.npy", X.astype(int))
    done = mezzo("matmul", "n.npy", "n.npy", "--transpose-a", "--dtype", "i8", "-o", "y.npy")
    assert_wrote(X.T @ X, np.int32)
    assert "i32 sums" in done.stdout
    assert "planning" not in done.stdout


def test_complex_files_and_the_adjoint(mezzo):
    a, x = A + 1j * A[::-1], X[:2] - 2j
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(a))
    np.save("x.npy", x)
    options = ("--adjoint-a", "--dtype", "cf16", "--out-dtype", "cf32", "-o", "y.npy")
    assert "conjugate-transposed" in mezzo("matmul", "a.mtx", "x.npy", *options).stdout
    assert_wrote(a.conj().T @ x, np.complex64)
    mezzo("matmul", "x.npy", "a.mtx", *options)
    assert_wrote(x.conj().T @ a, np.complex64)
    assert "imaginary" in mezzo("matmul", "a.mtx", "x.npy", *options[:2], "f16", status=1).stderr
    assert (
        "--out-dtype cf32"
        in mezzo("matmul", "a.mtx", "x.npy", *options[:3], "-o", "y.npy", status=1).stderr
    )


def test_eight_bit_floats_give_f32_and_never_overflow_silently(mezzo):
    mezzo("matmul", "a.mtx", "x.npy", "--dtype", "f8e4m3fn", "-o", "y.npy")
    assert_wrote(A @ X, np.float32)
    np.save("x.npy", X * 50)
    assert (
        "500 at row 2" in mezzo("matmul", "a.mtx", "x.npy", "--dtype", "f8e4m3fn", status=1).stderr
    )


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "i1", "<u2", ">i4", "<u8", "<f2", ">f2", ">f4", "<f8"])
def test_every_npy_that_numpy_writes(mezzo, dtype, order, version):
    x = X.astype(dtype, order=order)
    with gzip.open("x.npy.gz", "wb") as file:
        np.lib.format.write_array(file, x, version)
    mezzo("matmul", "a.mtx", "x.npy.gz", "--dtype", "f16", "-o", "y.npy")
    assert_wrote(A @ x, np.float16)


def test_a_dense_matrix_market_file_from_a_pipe(mezzo, tmp_path):
    scipy.io.mmwrite("x.mtx", X)
    mezzo("matmul", "a.mtx", "/dev/stdin", "-o", "y.npy", input=(tmp_path / "x.mtx").read_text())
    assert_wrote(A @ X, np.float64)


@pytest.mark.parametrize(
    ("value", "warning"),
    [
        (1e-9, "x.npy: 2 of its values became zero"),
        (4e4, "2 of its 2 elements, since it overflows"),
    ],
)
def test_lost_values_are_reported(mezzo, value, warning):
    np.save("x.npy", [value, value, 1])
    done = mezzo("matmul", "a.mtx", "x.npy", "--dtype", "f16", "--out-dtype", "f16", "--json")
    assert warning in done.stderr
    assert warning in json.loads(done.stdout)["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.mtx absent.npy", "absent.npy: cannot read it: No such file"),
        ("a.mtx x.npy --transpose-a", "the transpose of a.mtx is 3x2 but x.npy is 3x4"),
        ("a.mtx a.mtx", "both sparse"),
        ("x.npy x.npy", "x.npy is 3x4 but x.npy is 3x4"),
        ("x.npy x.npy --transpose-a --dtype i8", "takes only integers"),
        ("large.npy large.npy --dtype i8", "is outside the range of i8; scale the data"),
        ("a.mtx x.npy --dtype i8", "only a product of two dense arrays"),
        ("a.mtx cube.npy", "cube.npy: its shape is 3x1x1"),
        ("a.mtx raw.npy", "--raw-dtype bf16"),
        ("a.mtx large.npy --dtype f16", "large.npy: the value 70000 at row 1, column 0"),
        ("large.mtx x.npy --dtype f16 --scaling none", "large.mtx: sparse_matrix: the value 2e+05"),
        ("x.npy x.npy --transpose-a --reproducible", "only to a product with a sparse matrix"),
        ("a.mtx x.npy --dtype f8", "--dtype: unknown dtype 'f8'"),
        ("a.mtx x.npy --out-dtype int8", "--out-dtype is int8 but must be"),
        ("absent.mtx x.npy --dtype bf16", "cannot hold bf16; add --out-dtype f32"),
        ("raw.npy raw.npy --raw-dtype bf16 --transpose-a", "cannot hold bf16; add --out-dtype f32"),
        ("a.mtx x.npy --device cuda:7", "no device 'cuda:7'"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(mezzo, tmp_path, arguments, message):
    np.save("cube.npy", np.ones((3, 1, 1)))
    np.save("raw.npy", X.astype(ml_dtypes.bfloat16))
    np.save("large.npy", [1, 70000, 1])
    scipy.io.mmwrite("large.mtx", scipy.sparse.coo_array(A * 1e5))
    (tmp_path / "y.npy").write_text("precious")
    done = mezzo("matmul", *arguments.split(), "-o", "y.npy", status=1)
    assert message in done.stderr
    assert done.stdout == ""
    assert (tmp_path / "y.npy").read_text() == "precious"


@pytest.mark.parametrize("a", ["a.npz", "a.safetensors", "a.mtx.gz"])
def test_every_format_goes_in_and_comes_out(mezzo, a):
    mezzo("convert", "a.mtx", a)
    np.savez("many.npz", x=X, other=A)
    mezzo("matmul", a, "many.npz:x", "--dtype", "bf16", "-o", "y.safetensors")
    mezzo("convert", "y.safetensors", "y.npy", "--dtype", "f32")
    assert_wrote(A @ X, np.float32)
    assert "as in many.npz:x" in mezzo("matmul", a, "many.npz", status=1).stderr
    assert "names no format" in mezzo("matmul", a, "absent", "-o", "y.png", status=1).stderr


@pytest.mark.parametrize("options", [(), ("--dtype", "f16")])
def test_a_saved_matrix_gives_the_bits_of_its_source(mezzo, options):
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(A * [[1.1e9], [1.3e-12]]))
    np.save("x.npy", X[:2].astype(np.float16))
    mezzo("convert", "a.mtx", "a.safetensors", "--dtype", "f16")
    mezzo("matmul", "a.mtx", "x.npy", "--transpose-a", "--dtype", "f16", "-o", "z.npy")
    done = mezzo("matmul", "a.safetensors", "x.npy", "--transpose-a", *options, "-o", "y.npy")
    assert "f16, scaled" in done.stdout
    assert_wrote(np.load("z.npy"), np.float32)


def test_a_failed_write_leaves_the_old_file(mezzo, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = mezzo(
        "matmul", "a.mtx", "x.npy", "-o", "x.npy", "--force", status=1, preexec_fn=limit_file_size
    )
    assert "x.npy: cannot write it: File too large" in done.stderr
    assert (np.load("x.npy") == X).all()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mtx", "x.npy"]


@pytest.mark.parametrize("arguments", ["", "multiply", "matmul a.mtx", "info --fast"])
def test_bad_usage(mezzo, arguments):
    assert "--help" in mezzo(*arguments.split(), status=2).stderr


def test_info(mezzo):
    environment = {"MEZZO_ISA": "portable", "OMP_NUM_THREADS": "3"}
    info = json.loads(mezzo("info", "--json", env=environment).stdout)
    assert (info["devices"][0], info["instruction_set"], info["threads"]) == ("cpu", "portable", 3)
    assert info["version"] == mezzo("--version").stdout.strip()
    assert ", ".join(info["instruction_sets"]) in mezzo("info").stdout


def test_every_command_picks_columns_and_says_how_it_read_an_edge_list(mezzo, tmp_path):
    (tmp_path / "g.csv").write_text("user,item,time,stars\n0,2,1700000000,5\n")
    picks = ("--columns", "item,1,stars")
    how = "an edge list from 'item' to 'user', weighted by 'stars'"
    assert f"g.csv: read as {how}" in mezzo("convert", *picks, "g.csv", "y.npy").stdout
    assert np.load("y.npy").tolist() == [[0, 0, 0], [0, 0, 0], [5, 0, 0]]
    assert how in mezzo("convert", *picks, "g.csv", "/dev/null").stderr
    assert how in mezzo("inspect", *picks, "g.csv").stdout
    assert how in json.loads(mezzo("inspect", *picks, "g.csv", "--json").stdout)["reading"]
    product = ("matmul", *picks, "g.csv", "x.npy")
    assert how in mezzo(*product).stdout
    assert how in json.loads(mezzo(*product, "--json").stdout)["a"]["reading"]
    assert json.loads(mezzo("inspect", "a.mtx", "--json").stdout)["reading"] is None
    assert "not an edge list" in mezzo("inspect", *picks, "a.mtx", status=1).stderr
