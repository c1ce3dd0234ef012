"""A type that Mezzo chose holds the answer, or the call raises."""

import pickle

import ml_dtypes
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import torch

import mezzo

LARGE = np.full((2, 3), 40000, np.float16)
HOPELESS = scipy.sparse.csr_array([[1e-11, 1e11, 0], [1e-9, 1e-12, 1e-12], [0, 1e6, 10]])


def ones(device="cpu"):
    return mezzo.sparse(scipy.sparse.csr_array(np.ones((2, 2))), "f16", device=device)


PRODUCTS = {
    "sparse": lambda a, x, **named: mezzo.matmul(a, x, **named),
    "dense first": lambda a, x, **named: mezzo.matmul(x.T, a, **named),
    "dense": lambda a, x, **named: mezzo.matmul(x.T, x, **named),
    "list": lambda a, x, **named: mezzo.matmul([x.T], [x], **named)[0],
    "sddmm": lambda a, x, **named: mezzo.sddmm(a, x, x, **named),
    "syrk": lambda a, x, **named: mezzo.syrk(x, **named),
    "herk": lambda a, x, **named: mezzo.herk(x, **named),
}


@pytest.fixture(params=["cpu", "opencl:0"])
def device(request):
    if request.param not in mezzo.devices():
        pytest.skip(f"there is no {request.param}")
    return request.param


def on_host(x):
    return np.asarray(mezzo.to(x, "cpu"))


@pytest.mark.parametrize("name", PRODUCTS)
def test_only_a_default_type_refuses_to_overflow(name, device):
    multiply, a, x = PRODUCTS[name], ones(device), mezzo.to(LARGE, device)
    with pytest.raises(ValueError, match="result overflows f16, its default type; ask for f32"):
        on_host(multiply(a, x))
    assert np.isinf(on_host(multiply(a, x, dtype="f16"))).any()
    assert np.isfinite(on_host(multiply(a, x, dtype="f32"))).all()


def test_the_operator_refuses_and_out_does_not():
    for x in LARGE, torch.from_numpy(LARGE):
        with pytest.raises(ValueError, match="matmul: the 2x3 result overflows f16"):
            ones() @ x
    assert np.isinf(mezzo.matmul(ones(), LARGE, out=np.empty_like(LARGE))).all()
    assert np.isinf(ones() @ np.array([np.inf, 1], np.float16)).all()


def test_sums_that_pass_f32_ask_for_f64():
    x = np.full(2, 3e38, ml_dtypes.bfloat16)
    with pytest.raises(ValueError, match="overflows f32, its default type; ask for f64"):
        ones() @ x
    for reduction in mezzo.asum, mezzo.nrm2, lambda x: mezzo.dot(x, x):
        with pytest.raises(ValueError, match="the sum overflows f32; convert x to f64"):
            reduction(x)
    assert mezzo.asum(np.array([np.inf, 1], np.float32)) == np.inf


def test_a_device_raises_when_it_is_waited_for(device):
    if device == "cpu":
        pytest.skip("the host raises at once")
    a, x = ones(device), mezzo.to(LARGE, device)
    y = a.T @ (a @ x)
    assert (a @ mezzo.to(LARGE / 4, device)).numpy().tolist() == [[20000] * 3] * 2
    with pytest.raises(ValueError, match="matmul: the 2x3 result overflows"):
        mezzo.synchronize()
    mezzo.synchronize()
    with pytest.raises(ValueError, match="matmul: the 2x3 result overflows"):
        y.numpy()


def test_a_real_graph_overflows_on_its_second_hop(real_data):
    given = scipy.io.mmread(real_data / "matrices" / "tolokers.mtx.gz", spmatrix=False)
    a = mezzo.sparse(given, "f16")
    degrees = a @ np.ones((a.shape[1], 64), np.float16)
    with pytest.raises(ValueError, match="ask for f32"):
        a.T @ degrees
    assert np.array_equal(mezzo.matmul(a.T, degrees, "f32"), given.T @ degrees.astype(float))


def test_a_degraded_matrix_is_refused_with_a_type_that_works():
    with pytest.raises(ValueError, match=r"too small for f16; store it as bf16, or .* allow_under"):
        mezzo.sparse(HOPELESS, "f16")
    assert mezzo.sparse(HOPELESS, "bf16").degraded == 0
    with pytest.raises(ValueError, match="store it as cbf16"):
        mezzo.sparse(HOPELESS * 1j, "cf16")
    with pytest.raises(ValueError, match=r"with_values: .* store it as bf16"):
        mezzo.sparse(HOPELESS.sign(), "f16").with_values(HOPELESS.data)

    allowed = mezzo.sparse(HOPELESS, "f16", allow_underflow=True)
    for each in allowed, pickle.loads(pickle.dumps(allowed)):
        assert each.with_values(HOPELESS.data).degraded == allowed.degraded > 0
    with pytest.raises(ValueError, match="store it as bf16"):
        allowed.with_values(HOPELESS.data, allow_underflow=False)


@pytest.mark.parametrize("way_out", ["to_csr", "to_torch"])
def test_values_do_not_leave_in_a_type_that_cannot_hold_them(way_out):
    def leave(diagonal, stored, wanted):
        return getattr(mezzo.sparse(scipy.sparse.diags_array(diagonal), stored), way_out)(wanted)

    for stored in "f16", "f32":
        with pytest.raises(ValueError, match=r"to_csr: the value \S+ is too large for f16"):
            leave([1e9, 1.0], stored, "f16")
    with pytest.raises(ValueError, match="2 rows and columns have values too small for f16"):
        leave([1.0, 1e-12], "f16", "f16")
    assert leave([1e9, 1e-12], "f16", "bf16") is not None
