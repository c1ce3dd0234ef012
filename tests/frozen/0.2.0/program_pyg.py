"""Written against Mezzo 0.2.0 and PyTorch Geometric 2.8."""

from pathlib import Path

import torch
from torch_geometric.nn import GraphSAGE, LGConv

import mezzo.pyg

x = torch.tensor([[1.0], [2], [4], [8]])
loops = torch.arange(4).repeat(2, 1)
edges = (1 - torch.eye(4)).nonzero().T

mean = mezzo.pyg.accelerate(LGConv(), static=True)
assert mean(x, torch.cat([edges, loops], 1)).flatten().tolist() == [3.75] * 4
assert mezzo.pyg.uncovered(mean) == {}
median = mezzo.pyg.accelerate(GraphSAGE(1, 1, num_layers=1, aggr="median"))
assert list(mezzo.pyg.uncovered(median)) == ["convs.0"]

# The messages are bf16, which rounds 257 to 256. Every weight is 2, except attention's zeros.
stored = torch.load(Path(__file__).with_name("accelerated.pt"), weights_only=False)
gcn, gat, sage = stored
assert gcn(x, edges).flatten().tolist() == gat(x, edges).flatten().tolist() == [9.5] * 4
x[3] = 257
assert sage(x, edges).flatten().tolist() == [516, 518, 522, 524]
assert mezzo.pyg.uncovered(stored) == {}
print("passed")
