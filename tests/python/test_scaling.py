"""Matrices that need scales, and what a caller can do with those."""

import copy

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import mezzo

WILD = scipy.sparse.csr_array([[2.0**40, 4], [0, 2.0**-50]])
BOUNDS = {"f16": 2.0**-10, "cf16": 2.0**-10, "f8e4m3fn": 2.0**-3, "f8e5m2": 2.0**-2}


def assert_bound(matrix, dtype):
    a = mezzo.sparse(matrix, dtype)
    result = "cf32" if dtype == "cf16" else "f32"  # It is named, since some rows overflow.
    random = np.random.default_rng(0)
    for exact, stored in ((matrix, a), (matrix.T, a.T)):
        shape = (exact.shape[1], 3)
        x = np.float32(random.uniform(0.5, 2, shape) * random.choice([-1, 1], shape))
        sizes = abs(exact) @ np.float64(abs(x))
        errors = abs(mezzo.matmul(stored, x, result) - exact @ np.float64(x))
        in_range = (sizes > 1e-30) & (sizes < 1e30)
        assert (errors[in_range] <= BOUNDS[dtype] * sizes[in_range]).all(), dtype


def test_every_real_matrix_keeps_the_bound(real_data):
    paths = sorted((real_data / "matrices").glob("*.mtx.gz"))
    assert paths
    for path in paths:
        matrix = scipy.io.mmread(path, spmatrix=False).tocsr()
        for dtype in ["cf16"] if np.iscomplexobj(matrix) else ["f16", "f8e4m3fn", "f8e5m2"]:
            assert_bound(matrix, dtype)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.floats(0, 25), st.sampled_from([0.01, 0.05, 0.5]))
def test_wild_rows_and_columns_keep_the_bound(seed, decades, density):
    random = np.random.default_rng(seed)
    core = scipy.sparse.random_array(
        (120, 90), density=density, rng=random, data_sampler=random.standard_normal
    )
    rows, columns = (10 ** random.uniform(-decades, decades, size) for size in core.shape)
    assert_bound((core * rows[:, None] * columns).tocsr(), "f16")


def test_ordinary_values_stay_unscaled():
    a = mezzo.sparse(scipy.sparse.random_array((300, 300), density=0.2, rng=0), "f16")
    assert not a.scaled
    assert (a @ np.ones(300, np.float16)).dtype == np.float16
    assert all((scales == 1).all() for scales in a.scales)


def test_scales_can_be_read_and_supplied():
    a = mezzo.sparse(WILD, "f16")
    assert a.scaled
    assert repr(a).endswith("3 f16 entries, scaled>")
    assert (a @ np.ones(2, np.float16)).dtype == np.float32
    again = mezzo.sparse(WILD, "f16", scaling=a.scales)
    np.testing.assert_array_equal(again.scales, a.scales)
    np.testing.assert_array_equal(a.T.scales, a.scales[::-1])
    np.testing.assert_array_equal(again.to_scipy().toarray(), WILD.toarray())
    rows_only = mezzo.sparse(WILD, "f16", scaling=([2**25, 2.0**-50], None))
    assert [scales.tolist() for scales in rows_only.scales] == [[2**25, 2.0**-50], [1, 1]]


def test_harmful_underflow_warns():
    with pytest.warns(RuntimeWarning, match="4 rows and columns lose accuracy .* let scaling be"):
        a = mezzo.sparse(scipy.sparse.eye_array(2) * 1e-13, "f16", scaling="none")
    assert (a.underflows, a.degraded) == (2, 4)


def test_without_scaling_a_rare_tiny_value_is_counted_but_does_not_warn():
    a = mezzo.sparse(scipy.sparse.eye_array(100), "f16", scaling="none")
    b = a.with_values([1e-7] + [1] * 99)
    assert (b.scaled, b.degraded, copy.copy(b).degraded) == (False, 2, 2)


@pytest.mark.parametrize(
    ("scaling", "kind", "message"),
    [
        ("none", ValueError, "at row 0, column 0 .* too large for f16.* let scaling be auto"),
        ("always", ValueError, "scaling is 'always'"),
        (True, TypeError, "scaling must be"),
        (([1, 3], None), ValueError, "row scale 1 is 3 but must be a positive power of two"),
        ((None, [1]), ValueError, "2 columns but 1 column scales"),
        (([1, 1], [1, 1]), ValueError, "give larger scales"),
    ],
)
def test_bad_scaling_is_named(scaling, kind, message):
    with pytest.raises(kind, match=message):
        mezzo.sparse(WILD, "f16", scaling=scaling)
