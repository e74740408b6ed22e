"""Your own network and kernel, on the same folds as ours. In this folder:

PYTHONPATH=. gntk-bench --config-dir conf -m method=my_gat,my_degrees,gntk
"""

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GAT, global_add_pool

from gntk_bench.graphs import GraphSet


class AttentionNetwork(torch.nn.Module):
    def __init__(self, features: int, outputs: int, width: int) -> None:
        super().__init__()
        self.layers = GAT(features, width, num_layers=2)
        self.head = torch.nn.Linear(width, outputs)

    def forward(self, batch: Data) -> torch.Tensor:
        return self.head(global_add_pool(self.layers(batch.x, batch.edge_index), batch.batch))


def degree_kernel(graphs: GraphSet, largest: int) -> np.ndarray:
    degrees = (np.diff(graph.adjacency.indptr).clip(max=largest) for graph in graphs)
    histograms = np.array([np.bincount(d, minlength=largest + 1) for d in degrees])
    return histograms @ histograms.T
