"""Entries keep the caller's order, from every source and on every way out."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import torch

import mezzo

RULES = ["sum", "keep"]
VALUES, ROWS, COLUMNS = [1, 2, 5], [0, 1, 0], [2, 0, 2]


def example(repeats, dtype="f16", unit=1.0, **options):
    """[[0, 0, 6], [2, 0, 0]], where the 6 is given as 1 and 5."""
    triples = (np.multiply(VALUES, unit), (ROWS, COLUMNS))
    return mezzo.sparse(triples, dtype, shape=(2, 3), repeats=repeats, **options)


def listed(a):
    values, (rows, columns) = a.to_coo("f64")
    return values.tolist(), rows.tolist(), columns.tolist()


def test_a_product_of_scipy_takes_its_own_values_back():
    square = scipy.sparse.csr_array([[1.0, 2], [3, 4]])
    q = square @ square
    assert not q.has_sorted_indices
    assert (mezzo.sparse(q).with_values(q.data) @ np.eye(2)).tolist() == [[7, 10], [15, 22]]


def untidy(kind):
    """It has unsorted indices and a repeat, and distinct values."""
    values, minor, offsets = np.arange(1.0, 7), np.array([2, 0, 2, 3, 1, 0]), np.array([0, 3, 3, 6])
    major = np.repeat(np.arange(3), np.diff(offsets))
    compressed = [torch.from_numpy(each) for each in (offsets, minor, values)]
    match kind:
        case "scipy csr":
            return scipy.sparse.csr_array((values, minor, offsets), (3, 4)), major, minor
        case "scipy csc":
            return scipy.sparse.csc_matrix((values, minor, offsets), (4, 3)), minor, major
        case "scipy coo":
            return scipy.sparse.coo_array((values, (minor, major)), (4, 3)), minor, major
        case "torch csr":
            return (
                torch.sparse_csr_tensor(*compressed, (3, 4), check_invariants=False),
                major,
                minor,
            )
        case "torch csc":
            return (
                torch.sparse_csc_tensor(*compressed, (4, 3), check_invariants=False),
                minor,
                major,
            )
    indices = torch.from_numpy(np.stack([minor, major]))
    return torch.sparse_coo_tensor(indices, values, (4, 3), check_invariants=False), minor, major


@pytest.mark.parametrize("library", ["scipy", "torch"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_the_order_is_that_of_the_stored_values(library, form):
    source, rows, columns = untidy(f"{library} {form}")
    wanted = ([1, 2, 3, 4, 5, 6], rows.tolist(), columns.tolist())
    assert listed(mezzo.sparse(source, repeats="keep")) == wanted
    summed = mezzo.sparse(source)
    assert (summed.nnz, summed.num_entries) == (5, 6)
    assert listed(summed) == ([4, 2, 0, 4, 5, 6], *wanted[1:])
    assert [each.tolist() for each in summed.T.entry_indices()] == [wanted[2], wanted[1]]


@pytest.mark.parametrize("form", ["bsr", "dia", "dok", "lil"])
def test_other_formats_have_the_order_of_tocoo(form):
    dense = scipy.sparse.coo_array(np.arange(16.0).reshape(4, 4) % 7)
    source = dense.tobsr((2, 2)) if form == "bsr" else dense.T.asformat(form)
    triples = source.tocoo()
    wanted = tuple(each.tolist() for each in (triples.data, triples.row, triples.col))
    assert listed(mezzo.sparse(source)) == wanted


@pytest.mark.parametrize("device", mezzo.devices())
@pytest.mark.parametrize("repeats", RULES)
def test_values_samples_and_winners(repeats, device):
    def there(numbers):
        return mezzo.to(np.array(numbers, np.float16), device)

    def back(x):
        return np.asarray(mezzo.to(x, "cpu")).tolist()

    a = example(repeats, device=device)
    assert (a.repeats, a.num_entries, a.nnz) == (repeats, 3, 3 if repeats == "keep" else 2)
    b = a.with_values(there([3, 10, 4]))
    assert back(b @ there([1, 1, 2])) == [14, 10]
    assert back(a.T.with_values(there([3, 10, 4])) @ there([1, 2])) == [20, 0, 7]
    left, right = there([[1], [2]]), there([[10], [20], [30]])
    assert back(mezzo.sddmm(a, left, right)) == back(mezzo.sddmm(a.T, right, left)) == [30, 20, 30]
    top, winners = mezzo.matmul(b.T, there([1, 2]), reduce="max", return_winners=True)
    wanted = ([20, 0, 4], [1, -1, 2]) if repeats == "keep" else ([20, 0, 7], [1, -1, 0])
    assert (back(top), back(winners)) == wanted


@pytest.mark.parametrize("repeats", RULES)
def test_programs_that_count_on_csr_order_fail(repeats):
    a = example(repeats)
    tidy = a.coalesce()
    assert (a.is_coalesced, tidy.is_coalesced, tidy.T.is_coalesced) == (False, True, False)
    for each in (a, tidy.T):
        with pytest.raises(ValueError, match=r"coalesce\(\)"):
            each.to_csr()
    with pytest.raises(ValueError, match="2 values but the matrix has 3 entries"):
        a.with_values([1, 2])
    assert [each.tolist() for each in tidy.to_csr()] == [[6, 2], [2, 0], [0, 1, 2]]
    assert (tidy.to_scipy().format, tidy.to_torch().layout) == ("csr", torch.sparse_csr)
    assert tidy.coalesce() is tidy


@pytest.mark.parametrize(
    ("a", "wanted"),
    [
        (lambda: example("keep"), (VALUES, ROWS, COLUMNS)),
        (lambda: example("sum"), ([6, 2], [0, 1], [2, 0])),
        (lambda: example("sum").coalesce().T, ([6, 2], [2, 0], [0, 1])),
    ],
)
def test_other_libraries_get_triples(a, wanted):
    array, tensor = a().to_scipy(), a().to_torch()
    assert (array.data.tolist(), array.row.tolist(), array.col.tolist()) == wanted
    assert (tensor._values().tolist(), *tensor._indices().tolist()) == wanted
    assert tensor.to_dense().tolist() == array.toarray().tolist()


@pytest.mark.parametrize("unit", [1.1, 1e50])
@pytest.mark.parametrize("dtype", ["f16", "f8e4m3fn", "f64", "cbf16"])
@pytest.mark.parametrize("repeats", RULES)
def test_a_pickle_keeps_order_and_repeats(repeats, dtype, unit):
    a = example(repeats, dtype, unit)
    assert [each.__reduce__()[1][0] for each in (a, a.coalesce())] == [2, 1]
    for saved in (a, a.H, a.coalesce()):
        copy = pickle.loads(pickle.dumps(saved))
        for name in ("shape", "dtype", "repeats", "nnz", "num_entries", "scaled"):
            assert getattr(copy, name) == getattr(saved, name)
        np.testing.assert_equal((copy.to_coo(), copy.scales), (saved.to_coo(), saved.scales))


def test_pickles_in_format_2_still_load():
    kept, summed = pickle.loads((Path(__file__).parent / "format_2.pickle").read_bytes())
    assert (kept.repeats, kept.nnz, listed(kept)) == ("keep", 3, (VALUES, ROWS, COLUMNS))
    assert (summed.repeats, summed.nnz, summed.scaled) == ("sum", 2, True)
    assert listed(summed) == ([6 * 2**40, 2 * 2**40, 0], ROWS, COLUMNS)


def test_inspect_sums_repeats():
    assert {mezzo.inspect(example(repeats).T).sparse.nnz for repeats in RULES} == {2}


def test_a_bad_rule_is_refused():
    with pytest.raises(ValueError, match="repeats is 'drop' but must be 'sum' or 'keep'"):
        example("drop")
