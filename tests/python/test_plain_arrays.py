"""The compiled route for plain arrays gives what the general route does."""

import gc

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
import torch

import mezzo

GIVEN = np.array([[1, 0, 2], [0, 3, 0]])
X = np.arange(12).reshape(3, 4) - 5


class Subclass(torch.Tensor):
    pass


def matrix(dtype="f16", values=GIVEN):
    return mezzo.sparse(scipy.sparse.csr_array(values), dtype)


@pytest.fixture
def only_compiled(monkeypatch):
    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        pytest.skip("this PyTorch lacks DLPack's C exchange interface")
    matrix() @ torch.ones(3)  # The first tensor takes the general route.
    monkeypatch.delattr(mezzo._sparse, "multiply_sparse")
    monkeypatch.delattr(mezzo._products, "multiply_sparse")


@pytest.mark.usefixtures("only_compiled")
@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("library", [np, torch])
def test_plain_arrays_run_no_python(library, name):
    a = matrix("bf16" if name == "bfloat16" else "f16")
    if library is torch:
        x = torch.tensor(X.T, dtype=getattr(torch, name)).T
    else:
        x = X.astype(getattr(ml_dtypes, name, name))[:, ::-1][:, ::-1]
    results = a @ x, (x.T @ a.T).T, a.matmat(x), a.T.rmatmat(x), mezzo.matmul(a, x, x.dtype)
    del a
    gc.collect()
    for y in results:
        assert (type(y), y.dtype, y.tolist()) == (type(x), x.dtype, (GIVEN @ X).tolist())


def test_lazy_views_of_a_tensor_keep_their_meaning():
    a, z = matrix("cf32", GIVEN * 1j), torch.tensor(X * (1 + 2j))
    for x in z.conj(), z.conj().imag, z.real.as_subclass(Subclass), z.real.expand(3, 4):
        wanted = torch.tensor(GIVEN * 1j) @ x.to(z.dtype)
        assert (a @ x).tolist() == wanted.tolist()
    assert a.rmatvec(np.ones(2)).tolist() == [-1j, -3j, -2j]


def test_what_is_not_plain_takes_the_general_route():
    a = matrix()
    assert a.matvec(X[:, 0]).dtype == np.float64
    assert (matrix("cf16") @ X.astype(np.float16)).shape == (2, 4)
    assert (a @ X.astype(">f4")).tolist() == (GIVEN @ X).tolist()
    assert (a @ torch.empty(3, 0)).shape == (2, 0)
    for x, message in (torch.eye(3).to_sparse(), "must be dense"), (None, "not NoneType"):
        with pytest.raises(TypeError, match=message):
            a @ x
    with pytest.raises(ValueError, match="is on meta"):
        a @ torch.empty(3, device="meta")
