"""A trained network, as a model that stands alone."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from gntk_bench.conversion.sets import conform
from gntk_bench.errors import InputError
from gntk_bench.examples import ON_ONE_GRAPH
from gntk_bench.graphs import GraphSet
from gntk_bench.networks.batches import in_batches
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.recipe import Recipe
from gntk_bench.notes import Note
from gntk_bench.saved.model import Model, in_parts, unseen


@dataclass(frozen=True, kw_only=True)
class NetworkModel(Model):
    """A network's weights, and the feature columns (named, or a raw width) that it was built for.

    Its outputs are multiplied by `std`, and `mean` is added.
    """

    blueprint: Blueprint
    recipe: Recipe
    columns: tuple[str, ...] | int
    edge_labels: list[str] | None
    outputs: int
    weights: dict[str, np.ndarray]
    mean: float | np.ndarray
    std: float | np.ndarray

    def scores(self, graphs: GraphSet) -> np.ndarray:
        found: list[torch.Tensor] = []
        for part in [graphs] if graphs.level in ON_ONE_GRAPH else in_parts(graphs):
            network, batcher = self.on(part)
            with torch.no_grad():
                found += map(network, in_batches(batcher, np.arange(len(part))))
        return torch.cat(found).double().numpy() * self.std + self.mean

    def on(self, graphs: GraphSet) -> tuple[nn.Module, Batches]:
        """The trained network, and its batches of these examples."""
        is_double = any(weight.dtype == np.float64 for weight in self.weights.values())
        graphs, dtype = self._conformed(graphs), torch.float64 if is_double else torch.float32
        with torch.random.fork_rng([]):
            network = self.blueprint.network(graphs, self.outputs, self.recipe).to(dtype).eval()
        network.load_state_dict({name: torch.tensor(w) for name, w in self.weights.items()})
        return network, self.blueprint.batcher(graphs, torch.device("cpu"), dtype)

    def notes(self, graphs: GraphSet) -> list[Note]:
        """A network has no weights for what it never saw."""
        columns = () if isinstance(self.columns, int) else self.columns
        known = [*columns, *(self.edge_labels or ())]
        return unseen(graphs, known, self.blueprint.ignores, "in training, and so given no weight")

    def _conformed(self, graphs: GraphSet) -> GraphSet:
        if (graphs.edge_types is None) != (self.edge_labels is None):
            raise InputError("load these graphs with edge_labels set as it was in training")
        conformed = conform(graphs, self.columns, self.edge_labels or [])
        if "edge labels" in self.blueprint.ignores:  # so an edge counts, whatever its label
            return replace(conformed, adjacency=graphs.adjacency)
        return conformed
