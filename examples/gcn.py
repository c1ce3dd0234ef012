"""Trains Kipf and Welling's two-layer graph convolutional network on Cora, in f32 and in bf16.

FOLDER has cora.mtx.gz and cora_{features,labels,train_idx,test_idx}.npy.
"""

import argparse
import statistics
from pathlib import Path

import numpy as np
import scipy.io
import torch
from torch import Tensor
from torch.nn import functional

import mezzo
from mezzo.torch import from_edge_index, spmm


def propagation(path: Path, dtype: torch.dtype) -> mezzo.SparseMatrix:
    """The graph with a loop at each node, and each edge over the roots of its ends' degrees."""
    graph = scipy.io.mmread(path, spmatrix=False)
    loops = torch.arange(graph.shape[0]).expand(2, -1)
    edges = torch.cat([torch.from_numpy(np.stack(graph.coords)), loops], 1)
    return from_edge_index(edges, edges[0].bincount().rsqrt()[edges].prod(0), dtype=dtype)


class Network(torch.nn.Module):
    def __init__(self, graph: mezzo.SparseMatrix, features: Tensor, classes: int) -> None:
        super().__init__()
        self.graph = graph
        # The features are sparse too. Dropout gives them new values at each step.
        self.words = mezzo.sparse(features.to_sparse())
        self.counts = torch.from_numpy(self.words.to_csr()[0])
        self.first = torch.nn.Parameter(torch.empty(features.shape[1], 16))
        self.second = torch.nn.Parameter(torch.empty(16, classes))
        for weights in self.parameters():
            torch.nn.init.xavier_uniform_(weights)

    def forward(self) -> Tensor:
        counts = functional.dropout(self.counts, 0.5, self.training)
        hidden = spmm(self.graph, spmm(self.words, self.first, counts)).relu()
        return spmm(self.graph, functional.dropout(hidden, 0.5, self.training) @ self.second)


def accuracy(folder: Path, dtype: torch.dtype, seed: int) -> float:
    features, labels, train, test = (
        torch.from_numpy(np.load(folder / f"cora_{name}.npy")).long()
        for name in ("features", "labels", "train_idx", "test_idx")
    )
    torch.manual_seed(seed)
    graph = propagation(folder / "cora.mtx.gz", dtype)
    network = Network(graph, features / features.sum(1, keepdim=True), int(labels.max()) + 1)
    optimiser = torch.optim.Adam([network.second], lr=0.01)
    optimiser.add_param_group({"params": [network.first], "weight_decay": 5e-4})

    def scores() -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
            return network.forward().float()

    for _ in range(200):
        optimiser.zero_grad()
        torch.autograd.backward(functional.cross_entropy(scores()[train], labels[train]))
        optimiser.step()
    network.eval()
    return 100 * float((scores().argmax(1) == labels)[test].float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, dtype in (("f32", torch.float32), ("bf16", torch.bfloat16)):
        runs = [accuracy(folder, dtype, seed) for seed in range(5)]
        print(
            f"{name}: {statistics.mean(runs):.1f}% ± {statistics.stdev(runs):.1f} over five seeds"
        )


if __name__ == "__main__":
    main()
