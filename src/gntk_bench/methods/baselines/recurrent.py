"""`method=recurrent`: a contraction run to its fixed point (Scarselli et al. 2009)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn

from gntk_bench.architecture import Architecture
from gntk_bench.errors import ImpossibleError, require_number
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.batches import Batch, Batcher
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.recipe import Recipe

_NEIGHBOURS = Architecture(aggregate=("mean", "sum"), self_weight=0)


class FixedPointNetwork(nn.Module):
    """h = tanh(W (the neighbours' mean h) + U [x, the neighbours' sum of x] + b).

    W's spectral norm is held to `contraction`. Neither a mean nor tanh stretches the largest
    distance between two nodes' states, so the fixed point is unique and is reached from anywhere.
    """

    def __init__(self, features: int, outputs: int, contraction: float, recipe: Recipe) -> None:
        super().__init__()
        self.contraction = contraction
        self.drive = nn.Linear(2 * features, recipe.width)
        self.weight = nn.Parameter(nn.init.orthogonal_(torch.empty(recipe.width, recipe.width)) / 2)
        self.node_output = nn.Sequential(nn.Linear(recipe.width, recipe.width), nn.ReLU())
        self.head = nn.Sequential(nn.Dropout(recipe.dropout), nn.Linear(recipe.width, outputs))

    def forward(self, batch: Batch) -> torch.Tensor:
        return self.head(batch.pool @ self.node_output(self.fixed_point(batch)))

    def fixed_point(self, batch: Batch, start: torch.Tensor | None = None) -> torch.Tensor:
        mean, total = batch.rules
        drive = self.drive(torch.cat([batch.features, total @ batch.features], dim=1))
        excess = torch.linalg.matrix_norm(self.weight, 2) / self.contraction
        weight = self.weight / excess.clamp(min=1)
        tolerance = 1000 * torch.finfo(drive.dtype).eps
        farthest = 2 * math.sqrt(len(weight))
        state = drive.tanh() if start is None else start
        for _ in range(math.ceil(math.log(tolerance / farthest, self.contraction)) + 1):
            previous, state = state, torch.addmm(drive, mean @ state, weight).tanh()
            if torch.dist(state.detach(), previous.detach(), math.inf) < tolerance:
                break
        return state


@dataclass(frozen=True)
class FixedPoint(Blueprint):
    contraction: float
    ignores = ("edge labels",)

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        return FixedPointNetwork(graphs.features.shape[1], outputs, self.contraction, recipe)

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        if (graphs.adjacency.data < 0).any():
            raise ImpossibleError("with a negative edge weight, the recurrence is no contraction")
        return Batcher(replace(graphs, edge_types=None), _NEIGHBOURS, device, dtype)


class Recurrent(NetworkMethod):
    unread = ("batch_norm", "learn_eps")

    def __init__(
        self, contraction: float, rate_factor: float, recipe: Recipe, trainer: Mapping[str, Any]
    ) -> None:
        super().__init__([{}], recipe, trainer, rate_factor)
        require_number("method.contraction", contraction, above=0, below=1)
        self._contraction = contraction

    def blueprint(self, family: int) -> FixedPoint:
        return FixedPoint(self._contraction)
