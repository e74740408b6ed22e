"""`method=sage_max`: GraphSAGE with its pooling aggregator (Hamilton et al. 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import SAGEConv, global_add_pool

from gntk_bench.errors import require_integer
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.pyg_batches import PyGBatcher
from gntk_bench.networks.recipe import Recipe


class SageNetwork(nn.Module):
    """h = relu(W [h, max over neighbours of relu(V h)]), read out at every depth as GIN is."""

    def __init__(self, features: int, outputs: int, layers: int, recipe: Recipe) -> None:
        super().__init__()
        widths = [features, *[recipe.width] * layers]
        norm = nn.BatchNorm1d if recipe.batch_norm else nn.Identity
        self.layers = nn.ModuleList(
            SAGEConv(w, recipe.width, "max", project=True) for w in widths[:-1]
        )
        self.norms = nn.ModuleList(norm(recipe.width) for _ in range(layers))
        self.head = nn.Sequential(nn.Dropout(recipe.dropout), nn.Linear(sum(widths), outputs))

    def forward(self, batch: Data) -> torch.Tensor:
        states, edges = [batch.x], batch.edge_index
        # Given a matrix, PyG takes torch's fused maximum, which only CPUs have.
        if not edges.is_cuda:
            pointers = torch.searchsorted(edges[1], torch.arange(len(batch.x) + 1))
            ones, size = torch.ones_like(batch.edge_weight), (len(batch.x), len(batch.x))
            edges = torch.sparse_csr_tensor(pointers, edges[0], ones, size, check_invariants=False)
        for layer, norm in zip(self.layers, self.norms, strict=True):
            states.append(norm(layer(states[-1], edges)).relu())
        return self.head(global_add_pool(torch.cat(states, dim=1), batch.batch, batch.num_graphs))


@dataclass(frozen=True)
class MaxPooling(Blueprint):
    layers: int
    ignores = ("edge labels", "edge weights")

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        return SageNetwork(graphs.features.shape[1], outputs, self.layers, recipe)

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        return PyGBatcher(replace(graphs, edge_types=None), device, dtype)


class SageMax(NetworkMethod):
    unread = ("learn_eps",)

    def __init__(self, layers: int, recipe: Recipe, trainer: Mapping[str, Any]) -> None:
        super().__init__([{}], recipe, trainer)
        require_integer("method.layers", layers)
        self._layers = layers

    def blueprint(self, family: int) -> MaxPooling:
        return MaxPooling(self._layers)
