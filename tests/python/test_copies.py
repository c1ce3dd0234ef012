"""A mezzo.array obeys the `copy` of NumPy and of DLPack."""

import numpy as np
import pytest

import mezzo

pytestmark = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="this NumPy never asks for no copy"
)

OTHER_DEVICES = [device for device in mezzo.devices() if device != "cpu"]


def on_host(values):
    return mezzo.array(np.array(values, np.float32), "f32")


@pytest.mark.parametrize("take", [np.asarray, np.from_dlpack])
@pytest.mark.parametrize(("copy", "shared"), [(None, True), (False, True), (True, False)])
def test_memory_is_shared_unless_a_copy_is_asked_for(take, copy, shared):
    x = on_host([[1, 2]])
    taken = take(x.T, copy=copy)
    assert taken.tolist() == [[1], [2]]
    assert np.shares_memory(taken, x.numpy()) == shared


def test_another_dtype_needs_a_copy():
    x = on_host([1, 2])
    assert np.asarray(x, np.float64).dtype == np.float64
    assert np.shares_memory(np.asarray(x, np.float32, copy=False), x.numpy())
    with pytest.raises(ValueError, match="only a copy can be float64"):
        np.asarray(x, np.float64, copy=False)


@pytest.mark.parametrize(
    ("take", "error"), [(np.asarray, ValueError), (np.from_dlpack, BufferError)]
)
@pytest.mark.parametrize("dtype", ["cf16", "cbf16"])
def test_complex_halves_need_a_copy_if_ml_dtypes_lacks_them(dtype, take, error, monkeypatch):
    monkeypatch.delitem(mezzo._dtypes.NUMPY_TYPES, dtype, raising=False)
    x = mezzo.convert([1 + 2j], out=mezzo.empty(1, dtype))
    assert take(x).tolist() == take(x, copy=True).tolist() == [1 + 2j]
    with pytest.raises(error, match=f"copy is False, but {dtype}"):
        take(x, copy=False)


@pytest.mark.parametrize("device", OTHER_DEVICES)
def test_the_host_gets_only_a_copy_of_a_device_array(device):
    x = mezzo.to(np.array([1, 2], np.float32), device)
    assert np.from_dlpack(x, device="cpu").tolist() == [1, 2]
    with pytest.raises(BufferError, match="copy is False"):
        np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(ValueError, match="copy is False"):
        np.asarray(x, copy=False)
