"""Public matrices, and files from other libraries' test suites."""

import csv

import numpy as np
import pytest
import scipy.io
import scipy.sparse


def test_cora_equals_scipy_exactly(mezzo, real_data, tmp_path):
    graph = real_data / "matrices" / "cora.mtx.gz"
    features = real_data / "matrices" / "cora_features.npy"
    mezzo("matmul", graph, features, "--dtype", "f16", "-o", "out.npy")
    result = np.load(tmp_path / "out.npy")
    assert result.dtype == np.float16
    np.testing.assert_array_equal(
        result, scipy.io.mmread(graph, spmatrix=False) @ np.load(features)
    )


def test_every_real_matrix_matches_scipy(mezzo, real_data, tmp_path):
    paths = sorted((real_data / "matrices").glob("*.mtx.gz"))
    assert paths
    for path in paths:
        a = scipy.io.mmread(path, spmatrix=False)
        x = np.random.default_rng(0).normal(size=(a.shape[0], 3))
        np.save(tmp_path / "x.npy", x)
        mezzo("matmul", path, "x.npy", "--transpose-a", "-o", "y.npy")
        bound = a.shape[0] * 2.0**-52 * (abs(a.T) @ abs(x))
        assert (abs(np.load(tmp_path / "y.npy") - a.T @ x) <= bound).all(), path.name


# What the files that SciPy refuses plainly mean.
MEANINGS = {
    "fmm_windows_newlines.mtx": np.eye(3),
    "fmm_vector_coordinate.mtx": [[101], [202], [0], [404]],
}


def test_every_sample_file_gives_the_recorded_values(mezzo, real_data, tmp_path):
    with open(real_data / "formats" / "SOURCES.tsv") as table:
        samples = list(csv.DictReader(table, delimiter="\t"))
    assert len(samples) >= 30
    for sample in samples:
        path = real_data / "formats" / sample["file"]
        mezzo("convert", path, "y.npy")
        read = np.load(tmp_path / "y.npy")
        if sample["result"] != "reads":
            np.testing.assert_array_equal(read, MEANINGS[path.name])
            continue
        assert ("x".join(map(str, read.shape)) or "scalar") == sample["shape"], path.name
        assert np.count_nonzero(read) == int(sample["nnz"]), path.name
        values = read.ravel().astype(complex if np.iscomplexobj(read) else float)
        with np.errstate(invalid="ignore"):
            sums = [values.sum(), values @ np.arange(1, values.size + 1)]
        number = complex if "j" in sample["sum"] else float
        wanted = [number(sample["sum"]), number(sample["weighted_sum"])]
        assert sums == pytest.approx(wanted, rel=1e-12, nan_ok=True), path.name
