"""`method=nn4g`: the Neural Network for Graphs (Micheli 2009)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn

from gntk_bench.architecture import Architecture
from gntk_bench.errors import require_integer
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.batches import Batch, Batcher
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.recipe import Recipe

_NEIGHBOURS = Architecture(aggregate="sum", self_weight=0)


class CascadeNetwork(nn.Module):
    """h_k = tanh(W_k x + the sum over i < k of Theta_ki (the neighbours' sum of h_i) + b_k).

    The first layer sees no neighbour, so layer k sees k - 1 hops. Every layer is read out.
    """

    def __init__(self, features: int, outputs: int, layers: int, recipe: Recipe) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Linear(features + earlier * recipe.width, recipe.width) for earlier in range(layers)
        )
        self.head = nn.Sequential(
            nn.Dropout(recipe.dropout), nn.Linear(layers * recipe.width, outputs)
        )

    def forward(self, batch: Batch) -> torch.Tensor:
        return self.head(batch.pool @ torch.cat(self.states(batch), dim=1))

    def states(self, batch: Batch) -> list[torch.Tensor]:
        (adjacency,) = batch.rules
        inputs, states = [batch.features], list[torch.Tensor]()
        for layer in self.layers:
            if states:
                inputs.append(adjacency @ states[-1])
            states.append(layer(torch.cat(inputs, dim=1)).tanh())
        return states


@dataclass(frozen=True)
class Cascade(Blueprint):
    layers: int
    ignores = ("edge labels",)

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        return CascadeNetwork(graphs.features.shape[1], outputs, self.layers, recipe)

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        return Batcher(replace(graphs, edge_types=None), _NEIGHBOURS, device, dtype)


class NN4G(NetworkMethod):
    unread = ("batch_norm", "learn_eps")

    def __init__(
        self, layers: int, rate_factor: float, recipe: Recipe, trainer: Mapping[str, Any]
    ) -> None:
        super().__init__([{}], recipe, trainer, rate_factor)
        require_integer("method.layers", layers, minimum=2)
        self._layers = layers

    def blueprint(self, family: int) -> Cascade:
        return Cascade(self._layers)
