"""Trained models that stand alone: they predict for graphs that they have never seen."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from gntk_bench.architecture import Architecture
from gntk_bench.conversion.sets import align, conform
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.gntk import gntk_diagonal, gram_stack
from gntk_bench.methods.classifiers import Machine
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe
from gntk_bench.networks.twin import Centred
from gntk_bench.sparse import inverse

_GRAPHS_AT_ONCE = 2048


def _in_parts(graphs: GraphSet) -> list[GraphSet]:
    return [graphs[k : k + _GRAPHS_AT_ONCE] for k in range(0, len(graphs), _GRAPHS_AT_ONCE)]


def _unseen(graphs: GraphSet, known: list[str], consequence: str) -> list[str]:
    given = [*(graphs.vocabulary or ()), *(graphs.edge_types or ())]
    new = [name for name in given if name not in known]
    notes = [f"not seen {consequence}: {', '.join(new)}"] if new else []
    if new and new == given:
        notes.append(
            "warning: these graphs share no feature with the model's; is it the right one?"
        )
    return notes


@dataclass(frozen=True)
class KernelModel:
    """A machine on the GNTK between new graphs and its `support`.

    The support's scaling is folded into the machine. A new graph's row is multiplied by `scale`;
    if that is None, it is normalised by the graph's kernel with itself.
    """

    arch: Architecture
    support: GraphSet
    machine: Machine
    scale: float | None
    outputs: int

    def scores(self, graphs: GraphSet) -> np.ndarray:
        """`[graphs, outputs]`. A label or degree not seen in training gets a column of its own."""
        backend, found = select_backend(), []
        for part in _in_parts(graphs):
            sides, readouts = align(part, self.support), [self.arch.readout_depths]
            cross = gram_stack(sides, self.arch, backend, readouts).full(0).numpy()
            if self.scale is None:
                cross *= inverse(np.sqrt(gntk_diagonal(part, self.arch, backend)))[:, None]
            else:
                cross *= self.scale
            found.append(self.machine.scores(cross, self.outputs))
        return np.concatenate(found)

    def notes(self, graphs: GraphSet) -> list[str]:
        known = [*(self.support.vocabulary or ()), *(self.support.edge_types or ())]
        return _unseen(graphs, known, "in the support graphs, and so matching nothing")


@dataclass(frozen=True)
class NetworkModel:
    """A network's weights, and the feature columns (named, or a raw width) that it was built for.

    Its outputs are multiplied by `std`, and `mean` is added.
    """

    arch: Architecture
    recipe: Recipe
    twin: bool
    columns: tuple[str, ...] | int
    edge_labels: list[str] | None
    outputs: int
    weights: dict[str, np.ndarray]
    mean: float
    std: float

    def scores(self, graphs: GraphSet) -> np.ndarray:
        if (graphs.edge_types is None) != (self.edge_labels is None):
            raise InputError("load these graphs with edge_labels set as it was in training")
        network, dtype, found = self._network(), torch.float64 if self.twin else torch.float32, []
        for part in _in_parts(conform(graphs, self.columns, self.edge_labels or [])):
            batch = Batcher(part, self.arch, torch.device("cpu"), dtype)(np.arange(len(part)))
            with torch.no_grad():
                found.append(network(batch).numpy().astype(np.float64))
        return np.concatenate(found) * self.std + self.mean

    def notes(self, graphs: GraphSet) -> list[str]:
        """A network has no weights for what it never saw."""
        columns = () if isinstance(self.columns, int) else self.columns
        known = [*columns, *(self.edge_labels or ())]
        return _unseen(graphs, known, "in training, and so given no weight")

    def _network(self) -> torch.nn.Module:
        width = self.columns if isinstance(self.columns, int) else len(self.columns)
        shape = width, self.outputs, len(self.edge_labels or ())
        with torch.random.fork_rng([]):
            plain = GraphNetwork(self.arch, self.recipe, *shape, twin=self.twin)
        network = Centred(plain).double() if self.twin else plain
        network.load_state_dict({name: torch.tensor(w) for name, w in self.weights.items()})
        return network.eval()


def kernel_model(
    arch: Architecture, graphs: GraphSet, machine: Machine, scale: float | None, outputs: int
) -> KernelModel:
    """Keep only the graphs that the machine uses."""
    used = np.flatnonzero(machine.coefficients.any(axis=1))
    used = used if len(used) else np.array([0])
    machine = replace(machine, coefficients=machine.coefficients[used])
    return KernelModel(arch, graphs[used], machine, scale, outputs)
