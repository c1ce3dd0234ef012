import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy
import safetensors.torch
import scipy.io
import scipy.sparse
import torch

import mezzo as library

WIDE = scipy.sparse.coo_array(np.array([[1.1e9, 0, -3.3e8], [0, 1.7e-12, 0]]))


def load_layout(path):
    """Follows docs/files.md."""
    with safetensors.safe_open(path, "pt") as file:
        about = file.metadata()
    assert about["mezzo.sparse.version"] == "1"
    shape = int(about["mezzo.sparse.rows"]), int(about["mezzo.sparse.columns"])
    parts = safetensors.torch.load_file(path)
    values = parts["values"].double().numpy()
    if values.ndim == 2:
        values = values @ [1, 1j]
    indices = parts["column_indices"].numpy(), parts["row_offsets"].numpy()
    dense = scipy.sparse.csr_array((values, *indices), shape).toarray()
    if "row_exponents" not in parts:
        return dense
    exponents = np.add.outer(parts["row_exponents"].numpy(), parts["column_exponents"].numpy())
    return dense * 2.0 ** exponents.astype(float)


def test_a_model_keeps_its_names_metadata_and_integers(mezzo):
    model = {
        'a "\\\n\x1b層': torch.linspace(-3, 3, 7),
        "ids": torch.tensor([2**62 + 1]),
        "mask": torch.tensor([True, False, True]),
        "phase": torch.tensor([0.1j]),
        "scalar": torch.tensor(0.1, dtype=torch.float16),
        "": torch.ones(0, 2),
    }
    about = {"format": "pt", 'k"': "é\0"}
    safetensors.torch.save_file(model, "m.safetensors", about)
    done = mezzo("convert", "m.safetensors", "m.safetensors", "--dtype", "bf16", "--force")
    assert (done.stdout, done.stderr) == ("m.safetensors: 6 tensors, 3 of them as bf16\n", "")
    wanted = {k: v.bfloat16() if v.is_floating_point() else v for k, v in model.items()}
    torch.testing.assert_close(safetensors.torch.load_file("m.safetensors"), wanted, rtol=0, atol=0)
    with safetensors.safe_open("m.safetensors", "pt") as file:
        assert file.metadata() == about
    assert "metadata" in mezzo("convert", "m.safetensors", "m.npz", "--dtype", "f32").stderr
    with np.load("m.npz") as archive:
        assert sorted(archive) == sorted(model)


@pytest.mark.parametrize(
    "rounding", ["nearest_even", "nearest_away", "toward_zero", "up", "down", "stochastic"]
)
def test_each_rounding_gives_the_library_s_bits(mezzo, rounding):
    x = np.asfortranarray(np.random.default_rng(0).normal(size=(200, 99)))
    np.save("x.npy", x)
    seed = ("--seed", str(2**64 - 1)) if rounding == "stochastic" else ()
    mezzo("convert", "x.npy", "y.npy", "--dtype", "f16", "--rounding", rounding, *seed)
    assert (
        np.load("y.npy").tobytes() == library.convert(x, "f16", rounding, seed=2**64 - 1).tobytes()
    )


def test_a_fresh_seed_is_shown_and_repeats_the_run(mezzo):
    np.save("x.npy", np.full(999, 1 / 3))
    options = ("--dtype", "f16", "--rounding", "stochastic")
    seed = re.findall(r"seed (\d+)", mezzo("convert", "x.npy", "a.npy", *options).stdout)[0]
    mezzo("convert", "x.npy", "b.npy", *options, "--seed", seed)
    mezzo("convert", "x.npy", "c.npy", *options)
    assert Path("a.npy").read_bytes() == Path("b.npy").read_bytes() != Path("c.npy").read_bytes()


@pytest.mark.parametrize(
    ("options", "fits", "too_large", "largest"),
    [
        ("f16", 65519, 65520, 65504),
        ("f16 --rounding toward_zero", 65535, 65536, 65504),
        ("f16 --rounding up", 65504, 65505, 65504),
        ("f32", 3.4028235e38, 3.5e38, np.finfo("f4").max),
        ("f8e4m3fn", 464, 465, 448),
        ("f8e4m3fn", np.nan, -np.inf, -448),
        ("f4e2m1fn", 6.9, 7, 6),
        ("f4e2m1fn", 1, np.nan, 0),
        ("i8", 127, 128, 127),
        ("u8", 0, -1, 0),
        ("cf16", 1j, 1e5j, 65504j),
    ],
)
def test_overflow_is_an_error_unless_it_is_clamped(mezzo, options, fits, too_large, largest):
    arguments = ("convert", "x.npy", "y.mtx", "--dtype", *options.split())
    np.save("x.npy", [[1.0, fits]])
    assert mezzo(*arguments).stderr == ""
    before = Path("y.mtx").read_bytes()
    np.save("x.npy", [[1, too_large]])
    refusal = mezzo(*arguments, status=1).stderr
    assert "at row 0, column 1" in refusal
    assert "--saturate" in refusal
    assert Path("y.mtx").read_bytes() == before
    assert "1 of its values did not fit" in mezzo(*arguments, "--saturate").stderr
    assert scipy.io.mmread("y.mtx").tolist() == [[1, largest]]


def test_values_that_vanish_are_counted_for_each_tensor(mezzo):
    np.savez("m.npz", a=[1e-9, 0, np.inf], b=[-1e-30, 1e-7, np.nan])
    done = mezzo("convert", "m.npz", "n.npz", "--dtype", "f16")
    assert done.stderr == (
        "mezzo: warning: m.npz:a: 1 of its values became zero, being too small for f16\n"
        "mezzo: warning: m.npz:b: 1 of its values became zero, being too small for f16\n"
    )
    np.savez("m.npz", a=[1.0], b=[1e9])
    done = mezzo("convert", "m.npz", "n.npz", "--dtype", "f16", "--saturate")
    assert "m.npz:b: 1 of its values did not fit" in done.stderr


@pytest.mark.parametrize(("dtype", "factor"), [("f16", 1), ("f8e4m3fn", 1), ("cf16", 1 - 2j)])
def test_a_sparse_matrix_is_saved_with_the_library_s_scales(mezzo, dtype, factor):
    scipy.io.mmwrite("a.mtx", WIDE * factor)
    assert "scaled" in mezzo("convert", "a.mtx", "a.safetensors", "--dtype", dtype).stdout
    wanted = library.sparse(WIDE * factor, dtype).to_scipy().toarray()
    np.testing.assert_array_equal(load_layout("a.safetensors"), wanted)
    mezzo("convert", "a.safetensors", "b.safetensors")
    assert Path("a.safetensors").read_bytes() == Path("b.safetensors").read_bytes()
    mezzo("convert", "a.safetensors", "b.npz")
    np.testing.assert_array_equal(scipy.sparse.load_npz("b.npz").toarray(), wanted)


def test_a_scaled_matrix_takes_any_rounding(mezzo):
    scipy.io.mmwrite("a.mtx", WIDE)
    for rounding, sign in [("up", 1), ("down", -1)]:
        mezzo("convert", "a.mtx", "a.safetensors", "--dtype", "f16", "--rounding", rounding)
        change = (load_layout("a.safetensors") - WIDE.toarray())[WIDE.coords] / abs(WIDE.data)
        assert ((sign * change > 0) & (sign * change < 2**-10)).all()


def test_duplicates_are_summed_before_they_are_rounded(mezzo):
    Path("a.edges").write_text("1 0 257\n1 0 1\n0 0 7e4\n0 0 -7e4\n")
    mezzo("convert", "a.edges", "a.safetensors", "--dtype", "bf16")
    assert load_layout("a.safetensors").tolist() == [[0, 0], [258, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "absent.npy y.npy --dtype bf16",
            "cannot hold bf16; convert it to f32, which is exact, or",
        ),
        ("absent.npy y.npz --dtype f8e5m2", "or write .safetensors"),
        ("absent.npy y.safetensors --dtype f4e2m1fn", "or write .mtx"),
        ("absent.npy y.csv", "use .safetensors, .npy, .npz, .mtx"),
        ("half.safetensors y.npy", "cannot hold bf16"),
        ("a.mtx y.npz --dtype f16", "SciPy's sparse .npz cannot hold f16"),
        ("a.mtx y.mtx --dtype f16", "1100000000 at row 0, column 0"),
        ("a.mtx y.mtx --dtype f16", "write .safetensors, which holds scales"),
        ("a.mtx y.safetensors --dtype f16 --scaling none", "too large for f16"),
        ("a.mtx y.edges", "holds a square matrix, not 2x3"),
        ("m.npz y.npy", "it holds 2 tensors; pick one, as in m.npz:cube"),
        ("m.npz y.npz --dtype f16", "m.npz:cube: the value 100000 at index (0, 1, 0)"),
        ("m.npz y.safetensors", "cannot hold cf64; convert it to cf32, or write .npz"),
        ("m.npz:cube ./m.npz", "lose the others"),
        ("m.npz:cube y.mtx", "not 3 axes"),
        ("m.npz:z y.edges", "holds a sparse matrix, not a dense array"),
        ("m.npz:z y.npy --dtype f32", "would lose its imaginary parts"),
        ("a.mtx y.mtx --dtype f32 --seed 1", "--seed needs --rounding stochastic"),
        ("a.mtx y.mtx --dtype f32 --rounding stochastic --seed=-1", "--seed is -1"),
        ("a.mtx y.mtx --dtype f32 --rounding sideways", "rounding is 'sideways' but must"),
    ],
)
def test_a_refusal_gives_the_cause_and_writes_nothing(mezzo, arguments, message):
    scipy.io.mmwrite("a.mtx", WIDE)
    np.savez("m.npz", cube=[[[1], [1e5]]], z=[1j])
    safetensors.numpy.save_file({"h": np.ones(2, ml_dtypes.bfloat16)}, "half.safetensors")
    assert message in mezzo("convert", *arguments.split(), status=1).stderr
    assert len(list(Path().iterdir())) == 3


def test_a_rounding_needs_a_type(mezzo):
    assert "requires --dtype" in mezzo("convert", "a", "b", "--rounding", "up", status=2).stderr


def test_what_lies_beside_a_sparse_matrix_is_never_lost_in_silence(mezzo):
    scipy.sparse.save_npz("a.npz", WIDE.tocsr())
    np.savez("a.npz", **dict(np.load("a.npz")), labels=[1, 2])
    assert "would lose 'labels'" in mezzo("convert", "a.npz", "a.npz", status=1).stderr
    assert "not 'labels'" in mezzo("convert", "a.npz", "a.safetensors").stderr
    assert mezzo("convert", "a.safetensors", "a.safetensors").stderr == ""
    with safetensors.safe_open("a.safetensors", "np") as file:
        about = file.metadata() | {"author": "x"}
    parts = safetensors.numpy.load_file("a.safetensors") | {"bias": np.ones(2)}
    safetensors.numpy.save_file(parts, "b.safetensors", about)
    said = mezzo("convert", "b.safetensors", "b.safetensors", status=1).stderr
    assert "would lose 'bias' and 1 more" in said


def test_it_reports_what_it_wrote_after_summing_duplicates(mezzo):
    twice = scipy.sparse.coo_array((np.int8([100, 100]), ([0, 0], [0, 0])), (2, 2))
    scipy.sparse.save_npz("a.npz", twice)
    assert mezzo("convert", "a.npz", "b.npz").stdout == "b.npz: 2x2 i64, 1 entries\n"
    assert scipy.sparse.load_npz("b.npz").data.tolist() == [200]
