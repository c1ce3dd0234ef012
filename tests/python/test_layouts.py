"""The options that choose a sparse matrix's layout."""

import pickle

import numpy as np
import pytest
import scipy.sparse

import mezzo

SOURCE = scipy.sparse.diags_array([1.0, -2, 3], offsets=[-1, 0, 1], shape=(90, 90)).tocsr()
X = (np.arange(90 * 16).reshape(90, 16) % 5).astype(np.float16)


@pytest.mark.parametrize("layout", ["auto", *mezzo.sparse_layouts()])
def test_a_layout_is_kept_and_gives_the_product(layout):
    a = mezzo.sparse(SOURCE, "f16", layout=layout)
    named = mezzo.sparse(SOURCE, "f16").with_values(SOURCE.data, layout=layout)
    for each in (a, named, a.with_values(SOURCE.data), pickle.loads(pickle.dumps(a))):
        assert each.layout == layout
        assert np.array_equal(each @ X, SOURCE @ X)
    possible = mezzo.sparse_layouts() if layout == "auto" else (layout, "rows")
    assert a.layout_for(16) in possible
    assert a.layout_for(1, np.float64) in possible


def test_optimize_builds_ahead():
    a = mezzo.sparse(SOURCE, "f16", layout="rows").optimize(columns=16)
    held = a.nbytes
    assert np.array_equal(a @ X, SOURCE @ X)
    assert (a.layout, a.nbytes) == ("auto", held)


def test_measuring_names_a_layout():
    a = mezzo.sparse(SOURCE, "f16").optimize(16, "f32", measure=True)
    assert a.layout in mezzo.sparse_layouts()
    assert np.array_equal(a @ X, SOURCE @ X)


def test_a_pickle_does_without_a_layout_that_this_release_lacks():
    load, (version, state) = mezzo.sparse(SOURCE).__reduce__()
    assert load(version, state | {"layout": "spiral"}).layout == "auto"


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match=r"'spiral'.*rows"):
        mezzo.sparse(SOURCE, layout="spiral")
    with pytest.raises(TypeError, match="layout is 3"):
        mezzo.sparse(SOURCE, layout=3)
    with pytest.raises(ValueError, match="columns"):
        mezzo.sparse(SOURCE).optimize(-1)
    with pytest.raises(TypeError, match="integer"):
        mezzo.sparse(SOURCE).layout_for(1.5)
