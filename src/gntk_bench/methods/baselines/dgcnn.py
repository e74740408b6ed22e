"""`method=dgcnn`: the deep graph convolutional network with sort pooling (Zhang et al. 2018)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv, SortAggregation

from gntk_bench.errors import require_number
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.pyg_batches import PyGBatcher
from gntk_bench.networks.recipe import Recipe
from gntk_bench.propagation import neighbourhood_mean

_CHANNELS = (32, 32, 32, 1)
_FEWEST_KEPT = 10


class SortPoolNetwork(nn.Module):
    """Four tanh convolutions; the `kept` nodes with the largest last channel; a 1-D network."""

    def __init__(self, features: int, outputs: int, kept: int, dropout: float) -> None:
        super().__init__()
        shapes = pairwise((features, *_CHANNELS))
        self.layers = nn.ModuleList(GCNConv(*shape, normalize=False) for shape in shapes)
        self.sort = SortAggregation(kept)
        self.read = nn.Sequential(
            nn.Conv1d(sum(_CHANNELS), 16, 1),
            nn.ReLU(),
            nn.MaxPool1d(2),
            nn.Conv1d(16, 32, 5),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * (kept // 2 - 4), 128),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(128, outputs),
        )

    def forward(self, batch: Data) -> torch.Tensor:
        states = [batch.x]
        for layer in self.layers:
            states.append(layer(states[-1], batch.edge_index, batch.edge_weight).tanh())
        ordered = self.sort(torch.cat(states[1:], dim=1), batch.batch, dim_size=batch.num_graphs)
        return self.read(ordered.unflatten(1, (-1, sum(_CHANNELS))).mT)


@dataclass(frozen=True)
class SortPooling(Blueprint):
    """Once fitted, it keeps as many nodes as the graph at the `percentile` of size has."""

    percentile: float
    kept: int = _FEWEST_KEPT
    ignores = ("edge labels",)

    def fit(self, graphs: GraphSet) -> Self:
        kept = int(np.percentile(graphs.sizes, self.percentile, method="inverted_cdf"))
        return replace(self, kept=max(kept, _FEWEST_KEPT))

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        return SortPoolNetwork(graphs.features.shape[1], outputs, self.kept, recipe.dropout)

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        averaging = replace(graphs, adjacency=neighbourhood_mean(graphs, 1.0), edge_types=None)
        return PyGBatcher(averaging, device, dtype)


class DGCNN(NetworkMethod):
    unread = ("width", "batch_norm", "learn_eps")

    def __init__(
        self, percentile: float, rate_factor: float, recipe: Recipe, trainer: Mapping[str, Any]
    ) -> None:
        super().__init__([{}], recipe, trainer, rate_factor)
        require_number("method.percentile", percentile, above=0, below=100)
        self._percentile = percentile

    def blueprint(self, family: int) -> SortPooling:
        return SortPooling(self._percentile)
