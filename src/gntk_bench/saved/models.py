"""Trained models: they predict for graphs that they have never seen."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from gntk_bench.conversion.sets import align, conform
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.solution import Solution
from gntk_bench.kernels.wrappers import Scaled
from gntk_bench.networks.batches import in_batches
from gntk_bench.networks.blueprint import Blueprint
from gntk_bench.networks.recipe import Recipe
from gntk_bench.notes import Note

_GRAPHS_AT_ONCE = 2048


@dataclass(frozen=True)
class KernelModel:
    """A solution on the kernel between new graphs and its `support`, whose scales it includes."""

    kernel: Scaled
    support: GraphSet
    solution: Solution
    outputs: int

    def scores(self, graphs: GraphSet) -> np.ndarray:
        """`[graphs, outputs]`. A label or degree not seen in training gets a column of its own."""
        crosses = (self.kernel.scaled_rows(*align(p, self.support)) for p in _in_parts(graphs))
        return np.concatenate([self.solution.scores(cross, self.outputs) for cross in crosses])

    def notes(self, graphs: GraphSet) -> list[Note]:
        known = [*(self.support.vocabulary or ()), *(self.support.edge_types or ())]
        consequence = "in the support graphs, and so matching nothing"
        return _unseen(graphs, known, self.kernel.ignores, consequence)


@dataclass(frozen=True, kw_only=True)
class NetworkModel:
    """A network's weights, and the feature columns (named, or a raw width) that it was built for.

    Its outputs are multiplied by `std`, and `mean` is added.
    """

    blueprint: Blueprint
    recipe: Recipe
    columns: tuple[str, ...] | int
    edge_labels: list[str] | None
    outputs: int
    weights: dict[str, np.ndarray]
    mean: float
    std: float

    def scores(self, graphs: GraphSet) -> np.ndarray:
        is_double = any(weight.dtype == np.float64 for weight in self.weights.values())
        graphs, dtype = self._conformed(graphs), torch.float64 if is_double else torch.float32
        found: list[torch.Tensor] = []
        with torch.random.fork_rng([]):
            network = self.blueprint.network(graphs, self.outputs, self.recipe).to(dtype).eval()
        network.load_state_dict({name: torch.tensor(w) for name, w in self.weights.items()})
        for part in _in_parts(graphs):
            batcher = self.blueprint.batcher(part, torch.device("cpu"), dtype)
            with torch.no_grad():
                found += map(network, in_batches(batcher, np.arange(len(part))))
        return torch.cat(found).double().numpy() * self.std + self.mean

    def notes(self, graphs: GraphSet) -> list[Note]:
        """A network has no weights for what it never saw."""
        columns = () if isinstance(self.columns, int) else self.columns
        known = [*columns, *(self.edge_labels or ())]
        return _unseen(graphs, known, self.blueprint.ignores, "in training, and so given no weight")

    def _conformed(self, graphs: GraphSet) -> GraphSet:
        if (graphs.edge_types is None) != (self.edge_labels is None):
            raise InputError("load these graphs with edge_labels set as it was in training")
        conformed = conform(graphs, self.columns, self.edge_labels or [])
        if "edge labels" in self.blueprint.ignores:  # so an edge counts, whatever its label
            return replace(conformed, adjacency=graphs.adjacency)
        return conformed


def _in_parts(graphs: GraphSet) -> list[GraphSet]:
    return [graphs[k : k + _GRAPHS_AT_ONCE] for k in range(0, len(graphs), _GRAPHS_AT_ONCE)]


def _unseen(
    graphs: GraphSet, known: list[str], ignored: tuple[str, ...], consequence: str
) -> list[Note]:
    parts = {"node features": graphs.vocabulary, "edge labels": graphs.edge_types}
    given = [name for part, names in parts.items() if part not in ignored for name in names or ()]
    new = [name for name in given if name not in known]
    notes = [Note("unused", f"not seen {consequence}: {', '.join(new)}")] if new else []
    if new and new == given:
        text = "warning: these graphs share no feature with the model's; is it the right one?"
        notes.append(Note("caveat", text))
    return notes
