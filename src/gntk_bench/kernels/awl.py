"""Anonymous walk embeddings, feature-based (Ivanov and Burnaev 2018)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.errors import ImpossibleError
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.vectors import distances, inner_products
from gntk_bench.sparse import offsets_of

LONGEST_WALK = 19  # a walk's code is below (length + 1)!, which must fit 63 bits


@dataclass(frozen=True)
class WalkFrequencies(Kernel):
    """The inner product of two graphs' distributions of anonymous walks of `length` steps.

    They are estimated from `samples` walks a graph. The graphs of a square matrix draw in turn
    from one random stream, and so do the columns of a cross matrix. Each of its rows starts a
    stream anew, so that a prediction does not depend on the graphs that come with it.
    """

    length: int
    samples: int
    seed: int

    @property
    def ignores(self) -> tuple[str, ...]:
        return "node features", "edge labels"

    @property
    def depends_on_the_set(self) -> bool:
        return True

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        rows, columns = self._sides(graphs, others)
        return (rows @ columns.T).toarray()

    def distances(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        rows, columns = self._sides(graphs, others)
        return distances((rows @ columns.T).toarray(), _squares(rows), _squares(columns))

    def diagonal(self, graphs: GraphSet) -> np.ndarray:
        return _squares(self._frequencies(self._each_anew(graphs)))

    def gram(self, graphs: GraphSet) -> Gram:
        return Gram(inner_products(self.distributions(graphs)), np.arange(len(graphs)))

    def distributions(self, graphs: GraphSet) -> csr_array:
        """`[graphs, patterns]`: how often each pattern came, in the order of their codes."""
        return self._frequencies(self._in_turn(graphs))

    def _sides(self, graphs: GraphSet, others: GraphSet) -> tuple[csr_array, csr_array]:
        both = self._frequencies(chain(self._each_anew(graphs), self._in_turn(others)))
        return both[: len(graphs)], both[len(graphs) :]

    def _in_turn(self, graphs: GraphSet) -> Iterator[np.ndarray]:
        random = np.random.default_rng(self.seed)
        return (self.walk(graph.adjacency, random) for graph in graphs)

    def _each_anew(self, graphs: GraphSet) -> Iterator[np.ndarray]:
        return (
            self.walk(graph.adjacency, np.random.default_rng([self.seed, 1])) for graph in graphs
        )

    def _frequencies(self, walks: Iterable[np.ndarray]) -> csr_array:
        codes, counts = zip(*(np.unique(_codes(w), return_counts=True) for w in walks), strict=True)
        columns = np.unique(np.concatenate(codes), return_inverse=True)[1]
        pointers = offsets_of([len(found) for found in codes])
        return csr_array((np.concatenate(counts) / self.samples, columns, pointers))

    def walk(self, adjacency: csr_array, random: np.random.Generator) -> np.ndarray:
        """`[length + 1, samples]` nodes, from uniform starts. A dead end keeps its walker."""
        if (adjacency.data < 0).any():
            raise ImpossibleError("a random walk cannot follow a negative edge weight")
        edges = np.append(adjacency.indices, 0)
        reach = np.concatenate([[0], adjacency.data.cumsum()])
        start, weight = reach[adjacency.indptr[:-1]], np.diff(reach[adjacency.indptr])
        unweighted = (adjacency.data == 1).all()
        walks = [random.integers(adjacency.shape[0], size=self.samples)]
        for draw in random.random((self.length, self.samples)):
            here = walks[-1]
            point = start[here] + draw * weight[here]
            edge = point.astype(int) if unweighted else np.searchsorted(reach, point, "right") - 1
            walks.append(np.where(weight[here] > 0, edges[edge], here))
        return np.stack(walks)


def _squares(vectors: csr_array) -> np.ndarray:
    return vectors.power(2).sum(axis=1)


def _codes(walks: np.ndarray) -> np.ndarray:
    """A number for each anonymous walk: in mixed radix, when each step's node was first seen."""
    codes = np.zeros(walks.shape[1], dtype=np.uint64)
    for step in range(1, len(walks)):
        first_seen = (walks[: step + 1] == walks[step]).argmax(axis=0)
        codes = codes * np.uint64(step + 1) + first_seen.astype(np.uint64)
    return codes
