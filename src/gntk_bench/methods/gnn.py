"""`method=gnn`: each architecture in the search, as people train it."""

from collections.abc import Mapping
from typing import Any

from gntk_bench.examples import LEVELS
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.methods.search import Search
from gntk_bench.networks.blueprint import GNN
from gntk_bench.networks.recipe import Recipe


class GNNMethod(NetworkMethod):
    levels = tuple(LEVELS)

    def __init__(self, search: Search, recipe: Recipe, trainer: Mapping[str, Any]) -> None:
        super().__init__(search.variants(), recipe, trainer)
        self.architectures = search.architectures()

    def blueprint(self, family: int) -> GNN:
        return GNN(self.architectures[family])
