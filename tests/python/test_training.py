"""Reductions, SDDMM, new values and reproducible bits."""

import numpy as np
import pytest
import scipy.sparse
import torch

import mezzo

PATTERN = scipy.sparse.random_array((40, 30), density=0.08, format="csr", rng=0)


def integers(*shape):
    return np.float32(np.random.default_rng(shape).integers(-9, 10, shape))


def with_data(data):
    return scipy.sparse.csr_array((data, PATTERN.indices, PATTERN.indptr), PATTERN.shape)


MATRIX = with_data(integers(PATTERN.nnz))


@pytest.mark.parametrize("reduce", ["sum", "mean", "max", "min"])
def test_reductions_match_pytorch(reduce):
    a, x = mezzo.sparse(MATRIX, "f32"), torch.tensor(integers(30, 19))
    wanted = torch.sparse.mm(a.to_torch(), x, reduce)
    assert (np.diff(MATRIX.indptr) == 0).any()
    assert torch.equal(mezzo.matmul(a, x, reduce=reduce), wanted)
    assert torch.equal(mezzo.matmul(x.T, a.T, reduce=reduce), wanted.T)


@pytest.mark.parametrize("library", [np.array, torch.tensor])
def test_winners(library):
    a = mezzo.sparse(([1, 1, 1, 2, 1], [0, 1, 2, 0, 2], [0, 3, 3, 5]), "f16", shape=(3, 3))
    x = library([[5.0, 1], [5, np.nan], [4, np.nan]])
    y, winners = mezzo.matmul(a, x, reduce="max", return_winners=True)
    assert type(winners) is type(x)
    np.testing.assert_array_equal(y.tolist(), [[5, np.nan], [0, 0], [10, np.nan]])
    assert winners.tolist() == [[0, 1], [-1, -1], [3, 4]]
    assert mezzo.matmul(a, x[:, 0], reduce="min", return_winners=True)[1].tolist() == [2, -1, 4]


@pytest.mark.parametrize("library", [np.asarray, torch.tensor])
def test_sddmm(library):
    a = mezzo.sparse(MATRIX, "f16")
    x, y = np.float16(integers(40, 21)), np.float16(integers(30, 21))
    whole = np.float32(x) @ np.float32(y).T
    got = mezzo.sddmm(a, library(x), library(y))
    assert got.dtype == library(x).dtype
    assert got.tolist() == whole[PATTERN.nonzero()].tolist()
    out = library(np.empty(a.nnz, np.float32))
    assert mezzo.sddmm(a.T, library(y), library(x), out=out) is out
    assert out.tolist() == whole[PATTERN.nonzero()].tolist()


def test_real_samples_have_no_imaginary_parts():
    a = mezzo.sparse(scipy.sparse.eye_array(1))
    assert mezzo.sddmm(a, np.array([[np.inf]]), np.ones((1, 1)), "cf32").tolist() == [np.inf]


def test_new_values_leave_the_matrix_alone():
    a, x = mezzo.sparse(MATRIX, "bf16"), integers(40, 3)
    for step in (1, 2):
        values = MATRIX.data + step
        b = a.with_values(torch.tensor(values))
        assert b.dtype == "bf16"
        np.testing.assert_array_equal(b.T @ x, with_data(values).T @ x)
    np.testing.assert_array_equal(a.T @ x, MATRIX.T @ x)
    assert a.with_values([1e9] * a.nnz, "f16").scaled


def test_reproducible_bits_do_not_depend_on_the_processor_or_the_neighbours():
    source = scipy.sparse.random_array((50, 3000), density=0.8, format="csr", rng=0)
    a, x = mezzo.sparse(source, "f32"), np.random.default_rng(0).normal(size=(3000, 20))
    x = np.float32(x)
    wanted = mezzo.matmul(a, x, reproducible=True)
    usual = mezzo.instruction_set()
    try:
        for name in mezzo.instruction_sets():
            mezzo.set_instruction_set(name)
            part = mezzo.matmul(mezzo.sparse(source[7:9], "f32"), x[:, 3], reproducible=True)
            assert part.tobytes() == wanted[7:9, 3].tobytes()
            assert mezzo.matmul(a, x, reproducible=True).tobytes() == wanted.tobytes()
    finally:
        mezzo.set_instruction_set(usual)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda a, x: mezzo.matmul(a, x, reduce="amax"), ValueError, "sum, mean, max or min"),
        (lambda a, x: mezzo.matmul(a, x, reduce=max), TypeError, "reduce must be a name"),
        (lambda a, x: mezzo.matmul(a, x * 1j, reduce="max"), TypeError, "no order"),
        (lambda a, x: mezzo.matmul(a, x, return_winners=True), ValueError, "only max and min"),
        (lambda a, x: mezzo.matmul(x.T, a.T, return_winners=True), TypeError, "on the left"),
        (lambda a, x: mezzo.matmul(x.T, x, reproducible=True), ValueError, "sparse matrix"),
        (lambda a, x: mezzo.matmul([x.T], [x], reduce="mean"), ValueError, "sparse matrix"),
        (lambda a, x: mezzo.sddmm(MATRIX, x, x), TypeError, "must come from mezzo.sparse"),
        (lambda a, x: mezzo.sddmm(a, x, x), ValueError, "x must be a matrix of 40 rows"),
        (lambda a, x: a.with_values(x), ValueError, "must be a vector"),
    ],
)
def test_bad_calls_are_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call(mezzo.sparse(MATRIX, "f16"), integers(30, 2))
