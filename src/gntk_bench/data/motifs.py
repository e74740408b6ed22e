"""A generated task that sum aggregation can solve and mean aggregation cannot."""

from dataclasses import dataclass

import numpy as np

from gntk_bench.conversion.features import one_hot
from gntk_bench.data.dataset import Dataset, Source
from gntk_bench.errors import require_integer
from gntk_bench.graphs import GraphSet, Origin, adjacency_from_edges
from gntk_bench.notes import Note

_RING = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]
MOTIFS = {
    "cycle": _RING,
    "house": [*_RING, (1, 4)],
    "wheel": [*_RING, (1, 4), (2, 4), (0, 3)],
}
_MOTIF_NODES = 5


@dataclass(frozen=True)
class MotifSource(Source):
    """Random trees, each joined by one edge to the motif that is its class.

    Size says nothing about the class, and every node has the same feature. A sum of equal
    features counts walks, which tells the motifs apart. Their mean is that feature again, so a
    mean-aggregating model stays at chance at any depth.
    """

    graphs: int = 300
    seed: int = 0

    def __post_init__(self) -> None:
        require_integer("dataset.graphs", self.graphs, minimum=len(MOTIFS))
        require_integer("dataset.seed", self.seed, minimum=0)

    def load(self) -> Dataset:
        random = np.random.default_rng(self.seed)
        labels = np.resize(list(MOTIFS), self.graphs)
        edges, offsets = [], [0]
        for label in labels:
            size = _MOTIF_NODES + int(random.integers(4, 13))
            tree = [(v, random.integers(_MOTIF_NODES, v)) for v in range(_MOTIF_NODES + 1, size)]
            edges.append(offsets[-1] + np.array([*MOTIFS[label], (0, _MOTIF_NODES), *tree]))
            offsets.append(offsets[-1] + size)
        ends = np.vstack(edges)
        adjacency = adjacency_from_edges(ends.ravel(), ends[:, ::-1].ravel(), offsets[-1])
        features, vocabulary = one_hot("label", np.zeros(offsets[-1], dtype=int))
        origin = Origin((Note("choice", "node features: one constant"),), {"features": ["labels"]})
        return Dataset(
            GraphSet(features, adjacency, np.array(offsets), vocabulary, labels, origin=origin)
        )
