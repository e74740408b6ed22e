"""`method=stgnn`: graph convolutions and a GRU over time, after T-GCN (Zhao et al. 2019)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv

from gntk_bench.errors import require_integer
from gntk_bench.examples import Examples
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.pyg_batches import PyGBatcher
from gntk_bench.networks.recipe import Recipe


class SpatioTemporalNetwork(nn.Module):
    """Each lag's values go through the same convolutions. A GRU then reads a node's, oldest first.

    Shapes:
        `x` is `[times, nodes, lags]`, and example k is `node[k]` at `time[k]`.
    """

    def __init__(self, outputs: int, layers: int, recipe: Recipe) -> None:
        super().__init__()
        widths = [1, *[recipe.width] * (layers - 1)]
        self.layers = nn.ModuleList(GCNConv(width, recipe.width) for width in widths)
        self.gru = nn.GRU(recipe.width + 1, recipe.width, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(recipe.dropout), nn.Linear(recipe.width, outputs))

    def forward(self, batch: Data) -> torch.Tensor:
        own = h = batch.x.mT[..., None]
        for layer in self.layers:
            h = layer(h, batch.edge_index, batch.edge_weight).relu()
        steps = torch.cat([state[batch.time, :, batch.node] for state in (own, h)], dim=-1)
        return self.head(self.gru(steps)[1][0])


@dataclass(frozen=True)
class SpatioTemporal(Blueprint):
    layers: int
    ignores = ("edge labels",)

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        return SpatioTemporalNetwork(outputs, self.layers, recipe)

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        assert isinstance(graphs, Examples)
        graph = PyGBatcher(replace(graphs.whole, edge_types=None), device, dtype)(np.arange(1))
        values = torch.as_tensor(graphs.features.toarray(), dtype=dtype, device=device)
        values, examples = values.view(-1, *graph.x.shape), graphs.nodes[:, 0]

        def batch(which: np.ndarray) -> Data:
            nodes = torch.as_tensor(examples[which], device=device)
            times, time = torch.unique(nodes // graph.num_nodes, return_inverse=True)
            edges = {"edge_index": graph.edge_index, "edge_weight": graph.edge_weight}
            return Data(x=values[times], time=time, node=nodes % graph.num_nodes, **edges)

        return batch


class STGNN(NetworkMethod):
    levels = ("series",)
    unread = ("batch_norm", "learn_eps")

    def __init__(self, layers: int, recipe: Recipe, trainer: Mapping[str, Any]) -> None:
        super().__init__([{}], recipe, trainer)
        require_integer("method.layers", layers)
        self._layers = layers

    def blueprint(self, family: int) -> SpatioTemporal:
        return SpatioTemporal(self._layers)
