"""Arrays whose elements are not aligned, as in a mapped file or a packed record."""

import ml_dtypes
import numpy as np
import pytest
import torch

import mezzo

VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "padded": lambda x: x[:, :33],
    "stepped": lambda x: x[::2, ::2],
    "reversed": lambda x: x[::-1, ::-1],
    "row": lambda x: x[:1],
    "column": lambda x: x[:, 3:4],
    "broadcast": lambda x: np.broadcast_to(x[0], x.shape),
}


def shifted(x):
    moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


def in_records(x):
    records = np.zeros(x.shape, [("value", x.dtype), ("flag", "u1")])
    records["value"] = x
    return records["value"]


def shifted_tensor(x):
    moved = torch.frombuffer(bytearray(x.nbytes + 1), dtype=x.dtype, offset=1)
    return moved.view(x.shape).copy_(x)


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(0).normal(size=shape).astype(dtype)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float32, np.complex128])
@pytest.mark.parametrize("misalign", [shifted, in_records])
def test_a_misaligned_input_gives_the_same_values(misalign, dtype, view):
    x = normal(70, 80, dtype=dtype)
    given, aligned = VIEWS[view](misalign(x)), VIEWS[view](x)
    assert np.array_equal(mezzo.convert(given, dtype), aligned)
    if misalign is shifted:  # The bits of a dense product depend on the layout.
        for other in (normal(given.shape[1]), normal(given.shape[1], 40)):
            assert np.array_equal(mezzo.matmul(given, other), mezzo.matmul(aligned, other))


@pytest.mark.parametrize("view", list(VIEWS)[:-1])
@pytest.mark.parametrize("misalign", [shifted, in_records])
def test_a_misaligned_output_is_written_in_place(misalign, view):
    wanted = normal(70, 80)
    whole = misalign(wanted)
    out = VIEWS[view](whole)
    assert mezzo.scal(2, out) is out
    VIEWS[view](wanted)[...] *= 2
    assert np.array_equal(whole, wanted)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.complex64])
def test_misaligned_tensors(dtype):
    x = shifted_tensor(torch.tensor([[1, 2], [3, 4]]).to(dtype))
    indices = shifted_tensor(torch.tensor([[0, 1], [1, 0]]))
    a = mezzo.sparse((x[0], indices), shape=(2, 2))
    assert (a @ x.T).tolist() == [[2, 4], [2, 6]]
    assert mezzo.inspect(x).values.max == 4
    mezzo.swap(x[:, 0], x[:, 1])
    assert mezzo.axpy(1, x, x).tolist() == [[4, 2], [8, 6]]


def test_a_misaligned_output_keeps_the_rules():
    x = shifted(np.arange(4.0))
    with pytest.raises(ValueError, match="swap: y overlaps"):
        mezzo.swap(x[:3], x[1:])
    for strides in (0, 4):
        with pytest.raises(ValueError, match="overlap"):
            mezzo.scal(2, np.lib.stride_tricks.as_strided(x, (3,), (strides,)))
    with pytest.raises(ValueError, match="the product is 3"):
        mezzo.matmul(np.eye(3), np.ones(3), out=x)
    with pytest.raises(ValueError, match="not aligned"):
        mezzo.to(x, "opencl:0", copy=False)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        mezzo.scal(2, x)
    assert x.tolist() == [0, 1, 2, 3]


def test_the_other_byte_order_is_read_but_not_written():
    x = np.array([3, 4], np.dtype("f4").newbyteorder())
    assert mezzo.nrm2(x) == 5
    with pytest.raises(TypeError, match="byte order"):
        mezzo.scal(2, x)
