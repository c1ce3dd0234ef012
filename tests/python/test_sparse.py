"""Making sparse matrices."""

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse

import mezzo

DENSE = np.array([[2.0, 0, 1], [0, 3, 0]])


def to_dense(a):
    return (a @ np.eye(a.shape[1])).tolist()


@pytest.mark.parametrize("container", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_every_scipy_format_and_dtype(form, container):
    for code in "?bBhHiIlLqQfdgFDG":
        dense = (DENSE * (1 + 2j) if code in "FDG" else DENSE).astype(code)
        source = getattr(scipy.sparse, f"{form}_{container}")(dense)
        assert to_dense(mezzo.sparse(source)) == dense.tolist(), code


@pytest.mark.parametrize("dtype", ["<f2", ">f2", ">f8", ">i2", ">c8", ">g", ml_dtypes.bfloat16])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia"])
def test_values_that_scipy_holds_but_would_not_make(form, dtype):
    source = scipy.sparse.coo_array(DENSE).asformat(form)
    values = source.data = source.data.astype(dtype)
    assert to_dense(mezzo.sparse(source)) == DENSE.tolist()
    assert source.data is values


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
def test_spare_capacity_is_passed_over(form):
    source = scipy.sparse.coo_array(DENSE).asformat(form)
    source.data = np.concatenate([source.data, source.data])
    source.indices = np.concatenate([source.indices, source.indices])
    assert to_dense(mezzo.sparse(source)) == DENSE.tolist()
    assert len(source.data) == 6


@pytest.mark.skipif(
    np.lib.NumpyVersion(scipy.__version__) < "1.14.0", reason="this SciPy has only matrices"
)
@pytest.mark.parametrize("form", ["csr", "coo", "dok"])
def test_a_vector_becomes_a_row(form):
    source = scipy.sparse.coo_array(DENSE[0]).asformat(form)
    assert to_dense(mezzo.sparse(source)) == DENSE[:1].tolist()
    assert mezzo.sparse(source, shape=source.shape).shape == (1, 3)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="a long double is a double here")
@pytest.mark.parametrize("unit", [1, 1j])
def test_long_doubles_are_rounded_once_and_never_lost(unit):
    def row(*values):
        return scipy.sparse.csr_array(np.array([values]) * unit)

    tiny = np.longdouble(2) ** -60
    # Rounded to f64, both would be ties, and would then go to the even neighbour.
    source = row(1 + 2.0**-11 + tiny, 1 + 3 * 2.0**-11 - tiny)
    a = mezzo.sparse(source, "f16" if unit == 1 else "cf16")
    assert to_dense(a) == to_dense(a.with_values(source.data)) == [[(1 + 2**-10) * unit] * 2]
    assert to_dense(mezzo.sparse(row(1 + tiny))) == [[unit]]
    for text in ("1e+400", "1e-400"):
        with pytest.raises(ValueError, match="outside the range of f64"):
            mezzo.sparse(row(np.longdouble(text)))


@pytest.mark.parametrize(("library", "version"), [("scipy", "1.8.1"), ("torch", "2.3.1+cpu")])
def test_a_library_that_is_too_old_is_named(library, version, monkeypatch):
    a = mezzo.sparse(scipy.sparse.csr_array(DENSE))
    monkeypatch.setattr(pytest.importorskip(library), "__version__", version)
    mezzo._versions.require.cache_clear()
    with pytest.raises(ImportError, match=f"or later, not {version[:5]}"):
        getattr(a, f"to_{library}")()


@pytest.mark.parametrize("index", [np.int32, np.int64, np.uint16])
def test_tuples(index):
    values = np.array([1, 2, 3], np.float16)
    rows, columns, offsets = np.array([[0, 0, 1], [2, 0, 1], [0, 2, 3]], index)
    assert to_dense(mezzo.sparse((values, columns, offsets), shape=(2, 3))) == DENSE.tolist()
    assert to_dense(mezzo.sparse((values, (rows, columns)), shape=(2, 3))) == DENSE.tolist()


def test_empty_lists():
    assert to_dense(mezzo.sparse(([], ([], [])), shape=(1, 2))) == [[0, 0]]


def test_duplicates_are_summed_wide_and_the_source_is_untouched():
    source = scipy.sparse.coo_array((np.full(3, 100, np.int8), ([0, 0, 0], [0, 0, 0])))
    a = mezzo.sparse(source, "f16")
    assert (to_dense(a), a.nnz, source.nnz) == ([[300]], 1, 3)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("half", "f16"),
        ("float16", "f16"),
        (np.float16, "f16"),
        (np.dtype("float32"), "f32"),
        (ml_dtypes.bfloat16, "bf16"),
        (float, "f64"),
        (None, "f64"),
    ],
)
def test_dtype_spellings(spelling, name):
    assert mezzo.sparse(scipy.sparse.csr_array(DENSE), spelling).dtype == name


def test_attributes():
    a = mezzo.sparse(scipy.sparse.csr_array(DENSE), "f16")
    assert (a.shape, a.T.shape, a.nnz, a.device, a.underflows) == ((2, 3), (3, 2), 3, "cpu", 0)
    assert repr(a) == "<mezzo.SparseMatrix 2x3, 3 f16 entries>"


@pytest.mark.parametrize(
    ("source", "options", "kind", "message"),
    [
        (([1, 1], [0, 3], [0, 1, 2]), {"shape": (3, 4)}, ValueError, "need 4 entries but have 3"),
        (([1], ([0], [-1])), {"shape": (1, 1)}, ValueError, "column index -1"),
        (([1], ([0.5], [0])), {"shape": (1, 1)}, TypeError, "must be integers"),
        (([1j], ([0], [0])), {"shape": (1, 1), "dtype": "f16"}, TypeError, "imaginary"),
        (([7e4j], ([0], [0])), {"shape": (1, 1), "dtype": "cf16"}, ValueError, "too large"),
        (([470], ([0], [0])), {"shape": (1, 1), "dtype": "f8e4m3fn"}, ValueError, "too large"),
        (([np.inf], ([0], [0])), {"shape": (1, 1), "dtype": "f8e4m3fn"}, ValueError, "inf"),
        (([1], ([0], [0])), {}, TypeError, "needs shape"),
        (([1], ([0], [0])), {"shape": (1, 2**70)}, ValueError, "too large"),
        (([1],), {"shape": (1, 1)}, TypeError, "a tuple must be"),
        (DENSE, {}, TypeError, "not ndarray"),
        (([1], ([0], [0])), {"shape": (1, 1, 1)}, ValueError, "two dimensions"),
        (scipy.sparse.eye_array(2), {"shape": (3, 3)}, ValueError, "but the matrix is"),
        (scipy.sparse.eye_array(2) * 7e4, {"dtype": "f16"}, ValueError, "70000 at row 0, column 0"),
        (scipy.sparse.eye_array(2), {"device": "cuda:7"}, ValueError, "no device 'cuda:7'"),
    ],
)
def test_bad_input_is_named(source, options, kind, message):
    with pytest.raises(kind, match=message):
        mezzo.sparse(source, scaling="none", **options)
