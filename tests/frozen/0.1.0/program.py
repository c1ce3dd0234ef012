"""Written against Mezzo 0.1.0."""

import pickle
from pathlib import Path

import numpy as np
import torch

import mezzo

a = mezzo.sparse(([1, 2, 3], [0, 2, 1], [0, 2, 3]), shape=(2, 3), dtype="f16", scaling="auto")
assert (a.shape, a.nnz, a.dtype, a.device, a.scaled) == ((2, 3), 3, "f16", "cpu", False)

x = np.array([1, 10, 100], np.float16)
y = a @ x
assert (y.dtype, y.tolist()) == (np.float16, [201, 30])
assert (a.T @ y).tolist() == (y @ a).tolist() == [201, 90, 402]
assert mezzo.matmul(a, x, "f32", np.ones(2, np.float32), 2, 1, True).tolist() == [403, 61]
assert mezzo.matmul(a, x, reduce="max", return_winners=True)[1].tolist() == [1, 2]
assert mezzo.sddmm(a, x[:2, None], x[:, None]).tolist() == [1, 100, 100]
assert a.with_values(x).to_scipy().toarray().tolist() == [[1, 0, 10], [0, 100, 0]]
assert mezzo.matmul(x[None], x[:, None], dtype="f32").item() == mezzo.dot(x, x) == 10101
assert mezzo.convert([470.0], "f8e4m3fn", saturate=True)[0] == 448
assert mezzo.inspect(np.array([1e6])).formats["f16"].plain.overflows == 1
assert mezzo.to(x, mezzo.devices()[0]).tolist() == [1, 10, 100]

stored = pickle.loads(Path(__file__).with_name("matrix.pickle").read_bytes())
assert (stored @ x).tolist() == [2**30 + 200 * 2**20, 30 * 2**-30]

features = torch.ones(3, 1, dtype=torch.bfloat16, requires_grad=True)
mezzo.torch.spmm(a, features, reduce="sum").sum().backward()
assert features.grad.flatten().tolist() == [1, 3, 2]
print("passed")
