"""Random graphs of one size, without labels."""

from dataclasses import dataclass

import numpy as np

from gntk_bench.conversion.features import one_hot
from gntk_bench.data.dataset import Dataset, Source
from gntk_bench.errors import require_integer, require_number
from gntk_bench.graphs import GraphSet, Origin, adjacency_from_edges
from gntk_bench.notes import Note


@dataclass(frozen=True)
class ErdosRenyiSource(Source):
    """Each pair of nodes is linked by the same chance, which gives a mean degree of `degree`."""

    graphs: int
    nodes: int
    degree: float
    seed: int = 0

    def __post_init__(self) -> None:
        require_integer("dataset.graphs", self.graphs)
        require_integer("dataset.nodes", self.nodes, minimum=2)
        require_number("dataset.degree", self.degree, above=0, at_most=self.nodes - 1)
        require_integer("dataset.seed", self.seed, minimum=0)

    def load(self) -> Dataset:
        pairs = np.column_stack(np.triu_indices(self.nodes, 1))
        draws = np.random.default_rng(self.seed).random((self.graphs, len(pairs)))
        graph, pair = np.nonzero(draws < self.degree / (self.nodes - 1))
        offsets = self.nodes * np.arange(self.graphs + 1)
        ends = offsets[graph, None] + pairs[pair]
        adjacency = adjacency_from_edges(ends.ravel(), ends[:, ::-1].ravel(), offsets[-1])
        features, vocabulary = one_hot("label", np.zeros(offsets[-1], dtype=int))
        origin = Origin((Note("choice", "node features: one constant"),), {"features": ["labels"]})
        return Dataset(GraphSet(features, adjacency, offsets, vocabulary, origin=origin))
