"""Sparse matrices on their way to other libraries, and to other processes."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
import torch

import mezzo

DENSE = np.array([[2.0, 0, 1], [0, 3, 0]])
TYPES = ["f16", "bf16", "f32", "f64", "f8e4m3fn", "f8e5m2", "cf16", "cbf16", "cf32", "cf64"]


def build(dtype, size=1.0, **options):
    dense = DENSE * size * (1 + 0.5j if dtype[0] == "c" else 1)
    return dense, mezzo.sparse(scipy.sparse.csr_array(dense), dtype, **options)


@pytest.mark.filterwarnings("ignore:ComplexHalf", "ignore:BComplex")
@pytest.mark.parametrize("size", [1.0, 2.0**200])
@pytest.mark.parametrize("dtype", TYPES)
def test_every_way_out_is_exact(dtype, size):
    dense, a = build(dtype, size)
    for wanted, matrix in ((dense, a), (dense.conj().T, a.H)):
        for copy in (
            matrix,
            mezzo.sparse(matrix.coalesce().to_csr(), shape=matrix.shape),
            mezzo.sparse(matrix.to_coo(), shape=matrix.shape),
            mezzo.sparse(matrix.to_torch()),
            pickle.loads(pickle.dumps(matrix)),
        ):
            np.testing.assert_array_equal(copy.to_scipy().toarray(), wanted)


def test_types_on_the_way_out():
    _, a = build("f16")
    assert [part.dtype for part in a.to_csr()] == [np.float16, np.int32, np.int32]
    assert (a.to_scipy().dtype, a.to_scipy("f64").dtype) == (np.float32, np.float64)
    assert (a.to_torch().dtype, a.to_torch(torch.float32).dtype) == (torch.float16, torch.float32)
    assert build("f16", 1e9)[1].to_scipy().dtype == np.float64


def test_a_pickle_keeps_the_scales_and_the_rule():
    _, scaled = build("f16", 1e9)
    copy = pickle.loads(pickle.dumps(scaled))
    assert (copy.dtype, copy.scaled) == ("f16", True)
    assert all(map(np.array_equal, copy.scales, scaled.scales))
    assert not copy.with_values([1, 2, 3]).scaled
    plain = pickle.loads(pickle.dumps(build("f16", scaling="none")[1]))
    with pytest.raises(ValueError, match="too large"):
        plain.with_values([1e9, 1, 1])


def test_pickles_in_format_1_still_load():
    plain, scaled = pickle.loads((Path(__file__).parent / "format_1.pickle").read_bytes())
    assert (plain.dtype, plain.scaled, scaled.dtype, scaled.scaled) == ("bf16", False, "f16", True)
    np.testing.assert_array_equal(plain.to_scipy().toarray(), DENSE)
    np.testing.assert_array_equal(scaled.to_scipy().toarray(), DENSE * 2.0**40)


def test_a_pickle_from_a_later_version_says_so():
    load, (_, state) = build("f16")[1].__reduce__()
    with pytest.raises(ValueError, match="by a later Mezzo"):
        load(3, state)


def test_the_dtype_is_a_name_that_numpy_understands():
    dtype = build("f16")[1].dtype
    assert (dtype, f"{dtype:>4}", {"f16": 1}[dtype]) == ("f16", " f16", 1)
    assert np.dtype(dtype) == np.float16
    assert mezzo.convert([1.0], dtype).dtype == np.float16
    assert mezzo.empty(1, dtype).dtype == np.float16


@pytest.mark.parametrize("solver", ["cg", "gmres", "bicgstab", "qmr", "lsqr"])
@pytest.mark.parametrize("dtype", ["f16", "bf16", "f8e4m3fn", "f64", "cf16"])
def test_scipy_solvers(solver, dtype):
    off = -1 + 0.5j if dtype[0] == "c" else -1.0
    exact = scipy.sparse.diags_array([off, 4, np.conj(off)], offsets=[-1, 0, 1], shape=(50, 50))
    operator = scipy.sparse.linalg.aslinearoperator(mezzo.sparse(exact * 2.0**20, dtype))
    b = np.arange(50.0)
    x = getattr(scipy.sparse.linalg, solver)(operator, b)[0]
    assert np.linalg.norm(2.0**20 * exact @ x - b) <= 1e-4 * np.linalg.norm(b)


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32"])
def test_scipy_eigenvalues(dtype):
    a = mezzo.sparse(scipy.sparse.diags_array(np.arange(1.0, 41)), dtype)
    operator = scipy.sparse.linalg.aslinearoperator(a)
    found = scipy.sparse.linalg.eigsh(operator, 2, v0=np.ones(40), return_eigenvectors=False)
    assert sorted(found) == pytest.approx([39, 40], rel=1e-5)
    assert (operator @ np.ones((40, 2), int)).tolist() == [[i, i] for i in range(1, 41)]
