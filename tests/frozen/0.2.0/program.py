"""Written against Mezzo 0.2.0."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import torch

import mezzo

HERE = Path(__file__).parent

triples = ([1, 2, 5], ([0, 1, 0], [2, 0, 2]))
a = mezzo.sparse(triples, "f16", shape=(2, 3), repeats="keep", layout="rows")
assert (a.num_entries, a.nnz, a.is_coalesced, a.coalesce().nnz) == (3, 3, False, 2)
assert [each.tolist() for each in a.entry_indices()] == [[0, 1, 0], [2, 0, 2]]
assert a.optimize(columns=1, dtype="f32").layout_for(1, "f32") in mezzo.sparse_layouts()
assert (a[0, 2], a.sum(axis=1).tolist(), a.dtype == np.float16) == (6, [6, 2], True)
assert (a + a)[[1]].toarray().tolist() == [[4, 0, 0]]
assert a.rescaled(rows=[1, 10], by=2).toarray().tolist() == [[0, 0, 12], [40, 0, 0]]

x = np.array([1, 10, 100], np.float16)
assert mezzo.matmul(a, x, bias=np.float16([1, -3]), activation="relu").tolist() == [601, 0]
weights = mezzo.softmax(a, np.zeros(3, np.float32))
assert weights.tolist() == [0.5, 1, 0.5]
assert mezzo.spmm(a, x, weights).tolist() == [100, 1]
v = x[:, None]
assert mezzo.attention(a, 0 * v[:2], v, v, score="dot").tolist() == [[100], [1]]

gradient = mezzo.matmul(a.T, x[:2], row_sparse=True)
assert (gradient.rows.tolist(), gradient.values.tolist()) == ([0, 2], [20, 6])
assert (a @ gradient).tolist() == [36, 40]

q = mezzo.quantize(np.float32([[6, -3, 0.5]]), "mxfp4")
assert (q.scheme, q.dequantize("f32").tolist(), (x @ q.T).tolist()) == (
    "mxfp4",
    [[6, -3, 0.5]],
    [26],
)
assert mezzo.herk(mezzo.as_ci8(np.int8([[[3, 4]]]))).item() == 25
assert mezzo.finfo("f8e3m4").max == 15.5
with tempfile.TemporaryDirectory() as folder:
    mezzo.save(f"{folder}/model.safetensors", {"w": q}, metadata={"by": "me"})
    model = mezzo.load(f"{folder}/model.safetensors")
    assert (model.metadata["by"], (model["w"] @ x).tolist()) == ("me", [26])

table = torch.ones(3, 1, requires_grad=True)
mezzo.torch.spmm(a, table, sparse_grad=True).sum().backward()
assert (table.grad.is_sparse, table.grad.to_dense().tolist()) == (True, [[2], [0], [6]])
assert mezzo.torch.matmul(torch.ones(2), a, values=torch.ones(3)).tolist() == [1, 0, 2]
features = torch.tensor([1.0, 10, 100])
model = torch.nn.Sequential(torch.nn.Linear(3, 1, bias=False))
torch.nn.init.constant_(model[0].weight, 3)
assert mezzo.torch.convert(model, "mxfp4")(features).tolist() == [333]
assert (type(model[0]), mezzo.torch.unconverted(model)) == (mezzo.torch.Linear, {})

# The stored files. Those in tests/python pin this release's other forms.
kept, summed = (mezzo.load(HERE / f"{name}.safetensors") for name in ("kept", "summed"))
assert (kept.dtype, kept.repeats, kept.nnz) == ("f16", "keep", 3)
assert mezzo.matmul(kept, x, reduce="max").tolist() == [500, 2]
assert (summed.dtype, summed.repeats, summed.nnz, summed.scaled) == ("f16", "sum", 2, True)
assert (summed @ x).tolist() == [600 * 2**40, 2 * 2**40]
for stored in (kept, summed):
    assert [each.tolist() for each in stored.entry_indices()] == [[0, 1, 0], [2, 0, 2]]

rows = pickle.loads((HERE / "row_sparse.pickle").read_bytes())
assert (rows.dtype, rows.toarray().tolist()) == (np.float16, [[10, 20], [0, 0], [1, 2]])


def saved_layers(name, empty):
    """The layer that was pickled whole, and `empty` with its state."""
    empty.load_state_dict(torch.load(HERE / f"{name}_state_dict.pt", weights_only=True))
    return torch.load(HERE / f"{name}_module.pt", weights_only=False), empty


for layer in saved_layers("sparse_linear", mezzo.torch.SparseLinear(3, 2)):
    assert layer(features).tolist() == layer.freeze("f16")(features).tolist() == [206, 30]
    layer(features).sum().backward()
    assert (layer.values.grad.tolist(), layer.bias.grad.tolist()) == ([1, 100, 10], [1, 0])
for layer in saved_layers("frozen_linear", mezzo.torch.Linear(3, 2)):
    assert (layer.is_sparse, layer(features).tolist()) == (True, [206, 30])
print("passed")
