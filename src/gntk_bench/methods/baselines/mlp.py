"""`method=mlp`: the architecture with its edges ignored, which shows what they are worth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gntk_bench.methods.gnn import GNNMethod
from gntk_bench.methods.search import Search
from gntk_bench.networks.blueprint import GNN
from gntk_bench.networks.recipe import Recipe

_ABOUT_EDGES = ("aggregate", "self_weight")


@dataclass(frozen=True)
class Edgeless(GNN):
    ignores = ("edge labels", "edge weights")


class MLP(GNNMethod):
    unread = ("learn_eps",)

    def __init__(self, search: Search, recipe: Recipe, trainer: Mapping[str, Any]) -> None:
        grid = {name: values for name, values in search.grid.items() if name not in _ABOUT_EDGES}
        super().__init__(Search(replace(search.base, aggregate="self"), grid), recipe, trainer)

    def blueprint(self, family: int) -> Edgeless:
        return Edgeless(self.architectures[family])
