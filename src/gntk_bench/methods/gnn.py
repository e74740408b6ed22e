"""`method=gnn`: each architecture in the search, as people train it."""

from collections.abc import Mapping
from typing import Any

from torch import nn

from gntk_bench.graphs import GraphSet
from gntk_bench.methods.models import NetworkModel
from gntk_bench.methods.network_method import NetworkMethod, Trained
from gntk_bench.methods.search import Search
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe


class GNNMethod(NetworkMethod):
    twin = False
    saveable = True

    def __init__(self, search: Search, recipe: Recipe, trainer: Mapping[str, Any]) -> None:
        super().__init__(search.variants(), recipe, trainer)
        self.architectures = search.architectures()

    def network(self, family: int, features: int, outputs: int) -> nn.Module:
        return GraphNetwork(
            self.architectures[family],
            self.recipe,
            features,
            outputs,
            len(self.graphs.edge_types or ()),
            self.twin,
        )

    def batcher(self, family: int, graphs: GraphSet) -> Batcher:
        return Batcher(graphs, self.architectures[family], self.device, self.dtype)

    def model(self, family: int, trained: Trained) -> NetworkModel:
        graphs, weights = self.graphs, trained.module.network.state_dict()
        return NetworkModel(
            arch=self.architectures[family],
            recipe=self.recipe,
            twin=self.twin,
            columns=graphs.vocabulary or graphs.features.shape[1],
            edge_labels=None if graphs.edge_types is None else list(graphs.edge_types),
            outputs=self.task.outputs,
            weights={name: tensor.cpu().numpy() for name, tensor in weights.items()},
            mean=trained.mean,
            std=trained.std,
        )
