"""The tests of mezzo.mpi, which test_mpi_python.py runs on several ranks."""

import pickle
import sys

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
from mpi4py import MPI

import mezzo
import mezzo.mpi

WORLD = MPI.COMM_WORLD
LAST = WORLD.rank == WORLD.size - 1
BLAME = f"^rank {WORLD.size - 1}: " if WORLD.size > 1 else "^"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def whole(rng):
    return scipy.sparse.random_array((60, 41), density=0.2, rng=rng, format="csr") * 1e7


@pytest.fixture
def a(whole):
    rows = mezzo.mpi.split_rows(whole.indptr, WORLD.size)[WORLD.rank]
    return mezzo.mpi.sparse(WORLD, whole[rows], "f16")


def test_it_tells_of_the_whole_and_of_its_own(whole, a):
    alone = mezzo.sparse(whole, "f16")
    assert (a.shape, a.nnz, a.dtype, a.scaled) == (alone.shape, alone.nnz, "f16", True)
    assert np.array_equal(a.scales[0], alone.scales[0][a.own_rows])
    assert (a.T.own_rows, a.T.own_columns) == (a.own_columns, a.own_rows)
    assert repr(a) == f"<mezzo.DistributedSparseMatrix 60x41, {a.nnz} f16 entries, scaled>"
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(a)


@pytest.mark.parametrize("layout", ["auto", *mezzo.sparse_layouts()])
def test_repeats_may_be_kept(layout):
    block = ([1.0, 2, 5], ([0, 0, 0], [0, WORLD.size, 0]))
    a = mezzo.mpi.sparse(WORLD, block, shape=(1, WORLD.size + 1), repeats="keep", layout=layout)
    x = np.ones(WORLD.size + 1)[a.own_columns]
    assert (a.nnz, mezzo.mpi.matmul(a, x, reduce="max").tolist()) == (3 * WORLD.size, [5])


def test_products_have_the_bits_of_one_machine(whole, a, rng):
    alone = mezzo.sparse(whole, "f16")
    x = rng.standard_normal((41, 7)).astype(ml_dtypes.bfloat16)
    y = mezzo.matmul(alone, x, reproducible=True)
    own = mezzo.mpi.matmul(a, x[a.own_columns], reproducible=True)
    assert np.array_equal(own, y[a.own_rows])
    out = np.ones((7, 41), np.float32)
    how = {"alpha": 2, "beta": 3, "reproducible": True, "reduce": "mean"}
    part = out[:, a.own_columns].copy()
    assert mezzo.mpi.matmul(own.T, a, out=part, **how) is part
    assert np.array_equal(part, mezzo.matmul(y.T, alone, out=out, **how)[:, a.own_columns])
    assert (WORLD.allreduce(a.bytes_sent) > 0) == (WORLD.size > 1)


@pytest.mark.parametrize("device", mezzo.devices())
def test_the_operators_work_on_each_device(whole, device):
    pattern = (whole != 0).astype(np.float32)
    entries = pattern if LAST else scipy.sparse.coo_array(whole.shape)
    block, shape = mezzo.mpi.distribute(WORLD, entries)
    a = mezzo.mpi.sparse(WORLD, block, "f16", shape=shape, device=device, own_columns=41 * LAST)
    x = np.arange(41, dtype=np.float32)
    y = a @ mezzo.to(x[a.own_columns], device)
    assert np.array_equal(mezzo.to(y, "cpu"), (pattern @ x)[a.own_rows])
    assert np.array_equal(mezzo.to(y @ a, "cpu"), (pattern @ x @ pattern)[a.own_columns])
    assert mezzo.mpi.dot(WORLD, y, y) == np.sum((pattern @ x) ** 2)


@pytest.mark.skipif("cuda:0" not in mezzo.devices(), reason="there is no GPU")
def test_cupy_gets_its_own_arrays_on_its_own_streams(whole):
    cupy = pytest.importorskip("cupy")
    pattern = (whole != 0).astype(np.float32)
    rows = mezzo.mpi.split_rows(pattern.indptr, WORLD.size)[WORLD.rank]
    a = mezzo.mpi.sparse(WORLD, pattern[rows], device="cuda:0")
    inputs = [np.arange(41, dtype=np.float32) * factor for factor in (1, 2, 3)]
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in inputs]
    results = []
    for x, stream in zip(inputs, streams, strict=True):
        with stream:
            results.append(a @ cupy.asarray(x[a.own_columns]))
    for x, stream, y in zip(inputs, streams, results, strict=True):
        with stream:
            assert np.array_equal(y.get(), (pattern @ x)[rows])


def test_reductions_take_every_part():
    z = np.array([3 + 4j] * WORLD.rank + [12j] * LAST, np.complex64)
    count = WORLD.size * (WORLD.size - 1) // 2
    assert mezzo.mpi.dot(WORLD, z, z) == count * (-7 + 24j) - 144
    assert mezzo.mpi.dotc(WORLD, z, z) == count * 25 + 144
    assert mezzo.mpi.nrm2(WORLD, z) == pytest.approx(np.sqrt(count * 25 + 144), rel=2**-22)


def test_one_ranks_mistake_raises_on_all(whole, a):
    x = np.ones(41, np.float32)[a.own_columns]
    out = np.ones(60, np.float32)[a.own_rows]
    out.flags.writeable = not LAST
    with pytest.raises(TypeError, match=BLAME + "matmul: b must be a dense array"):
        a @ ("x" if LAST else x)
    with pytest.raises(ValueError, match=BLAME + "matmul: out is read-only"):
        mezzo.mpi.matmul(a, x, out=out)
    with pytest.raises(ValueError, match=BLAME + ".*median"):
        mezzo.mpi.matmul(a, x, reduce="median" if LAST else "sum")
    with pytest.raises(TypeError, match=BLAME + "sparse: the matrix must be"):
        mezzo.mpi.sparse(WORLD, None if LAST else whole)
    with pytest.raises(TypeError, match=BLAME + "sparse: scratch_bytes must be an integer"):
        mezzo.mpi.sparse(WORLD, whole, scratch_bytes=1.5 if LAST else 1)
    with pytest.raises(TypeError, match=BLAME + "nrm2: x must be a dense array"):
        mezzo.mpi.nrm2(WORLD, [1] if LAST else x)
    with pytest.raises(OSError, match=BLAME + ".*No such file"), mezzo.mpi.collectively(WORLD):
        np.load("absent.npy") if LAST else None
    with pytest.raises(ValueError, match=BLAME + ".*surrogates"):
        mezzo.mpi.sparse(WORLD, whole, device="\udc80" if LAST else None)
    leaving = pytest.raises(SystemExit if LAST else ValueError, match="gone")
    with leaving, mezzo.mpi.collectively(WORLD):
        sys.exit("gone") if LAST else None
    assert np.array_equal(out, np.ones_like(out))
    assert (a @ x).shape == out.shape
