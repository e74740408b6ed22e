"""`method=own_network`: any module that takes PyG batches."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import nn

from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.pyg_batches import PyGBatcher
from gntk_bench.networks.recipe import Recipe


class OwnNetwork(NetworkMethod):
    """`network(features, outputs)` gives a module from a batch to `[graphs, outputs]`."""

    unread = ("width", "batch_norm", "dropout", "learn_eps")

    def __init__(
        self, network: Callable[[int, int], nn.Module], recipe: Recipe, trainer: Mapping[str, Any]
    ) -> None:
        super().__init__([{}], recipe, trainer)
        self._build = network

    def network(self, family: int, features: int, outputs: int) -> nn.Module:
        return self._build(features, outputs)

    def batcher(self, family: int, graphs: GraphSet) -> PyGBatcher:
        return PyGBatcher(graphs, self.device, self.dtype)
