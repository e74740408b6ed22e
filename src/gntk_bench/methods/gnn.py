"""`method=gnn`: each architecture in the search, as people train it."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.methods.search import Search
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe


class GNNMethod(NetworkMethod):
    def __init__(self, search: Search, recipe: Recipe, trainer: Mapping[str, Any]) -> None:
        super().__init__(search.variants(), recipe, trainer)
        self.architectures = search.architectures()

    def network(self, family: int, features: int, outputs: int) -> nn.Module:
        return GraphNetwork(self.architectures[family], self.recipe, features, outputs)

    def batcher(self, family: int, graphs: GraphSet) -> Batcher:
        return Batcher(graphs, self.architectures[family], self.device, self.dtype)
