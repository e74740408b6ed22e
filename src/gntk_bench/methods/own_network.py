"""`method=own_network`: any module that takes PyG batches."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.blueprint import Blueprint
from gntk_bench.networks.pyg_batches import PyGBatcher
from gntk_bench.networks.recipe import Recipe


@dataclass(frozen=True)
class OwnBlueprint(Blueprint):
    build: Callable[[int, int], nn.Module]

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        return self.build(graphs.features.shape[1], outputs)

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> PyGBatcher:
        return PyGBatcher(graphs, device, dtype)


class OwnNetwork(NetworkMethod):
    """`network(features, outputs)` gives a module from a batch to `[graphs, outputs]`."""

    unread = ("width", "batch_norm", "dropout", "learn_eps")

    def __init__(
        self, network: Callable[[int, int], nn.Module], recipe: Recipe, trainer: Mapping[str, Any]
    ) -> None:
        super().__init__([{}], recipe, trainer)
        self._build = network

    def blueprint(self, family: int) -> OwnBlueprint:
        return OwnBlueprint(self._build)
