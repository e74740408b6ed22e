"""A network as a value: training and saved models build theirs from the same one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import nn

from gntk_bench.architecture import Architecture
from gntk_bench.examples import ON_ONE_GRAPH, Examples
from gntk_bench.graphs import GraphSet
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.colour_batches import ColourBatcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.one_graph import NodeNetwork, PairNetwork, WholeGraphBatcher
from gntk_bench.networks.recipe import Recipe
from gntk_bench.networks.twin import Centred
from gntk_bench.readout import readout_of

#: Maps examples' positions to a network's input.
Batches = Callable[[np.ndarray], Any]


@dataclass(frozen=True)
class Blueprint(ABC):
    """How to build a network and its batches. Its fields are all that a saved model stores of it.

    Attributes:
        ignores: which of `node features`, `edge labels` and `edge weights` it does not read.
    """

    ignores: ClassVar[tuple[str, ...]] = ()

    def fit(self, graphs: GraphSet) -> Self:
        """A copy with its sizes taken from `graphs`, if it takes any."""
        return self

    @abstractmethod
    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        """With new weights, for graphs that have these feature columns and edge labels."""

    @abstractmethod
    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        """What the network takes."""

    def training_batcher(
        self, graphs: GraphSet, device: torch.device, dtype: torch.dtype
    ) -> Batches:
        """A `ColourBatcher`, if the networks can be trained as a stack."""
        return self.batcher(graphs, device, dtype)


@dataclass(frozen=True)
class GNN(Blueprint):
    """An architecture's network, as people train it."""

    arch: Architecture

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        return self._plain(graphs, outputs, recipe, twin=False)

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        if isinstance(graphs, Examples) and graphs.level in ON_ONE_GRAPH:
            return WholeGraphBatcher(graphs, self.arch, device, dtype)
        return Batcher(graphs, self.arch, device, dtype, readout_of(graphs, self.arch))

    def training_batcher(
        self, graphs: GraphSet, device: torch.device, dtype: torch.dtype
    ) -> Batches:
        if graphs.level in ON_ONE_GRAPH:
            return self.batcher(graphs, device, dtype)
        return ColourBatcher(graphs, self.arch, readout_of(graphs, self.arch), device, dtype)

    def _plain(self, graphs: GraphSet, outputs: int, recipe: Recipe, twin: bool) -> nn.Module:
        features, edge_labels = graphs.features.shape[1], len(graphs.edge_types or ())
        build = partial(
            GraphNetwork, self.arch, features=features, edge_labels=edge_labels, twin=twin
        )
        if not isinstance(graphs, Examples) or graphs.level not in ON_ONE_GRAPH:
            return build(recipe, outputs=outputs)
        recipe = replace(recipe, batch_norm=recipe.node_batch_norm)
        dropout = 0.0 if twin else recipe.node_dropout
        if not graphs.are_pairs:
            return NodeNetwork(build(recipe, outputs=outputs), dropout)
        nodes = NodeNetwork(build(recipe, outputs=recipe.width * (1 + graphs.directed)), dropout)
        return PairNetwork(nodes, recipe.width, outputs, directed=graphs.directed, twin=twin)


@dataclass(frozen=True)
class Twin(GNN):
    """The network whose infinite-width limit the kernel is."""

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        return Centred(self._plain(graphs, outputs, recipe, twin=True))
