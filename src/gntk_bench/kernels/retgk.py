"""The kernel of random walks' return probabilities (Zhang et al. 2018)."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist

from gntk_bench.conversion.sets import concatenate
from gntk_bench.errors import ImpossibleError, InputError
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.vectors import distances, median_distance
from gntk_bench.notes import Note
from gntk_bench.refinement import refine
from gntk_bench.sparse import owners_of

_NODES_FOR_MEDIAN = 2000
_ROWS_AT_ONCE = 1024


class _Nodes(NamedTuple):
    """Each node's graph, a hash of its features, and its `[steps]` return probabilities."""

    owners: np.ndarray
    labels: np.ndarray
    returns: np.ndarray

    @classmethod
    def of(cls, graphs: GraphSet, steps: int) -> "_Nodes":
        if (graphs.adjacency != graphs.adjacency.T).nnz or (graphs.adjacency.data < 0).any():
            raise ImpossibleError("RetGK needs undirected graphs with no negative weight")
        returns = np.vstack([return_probabilities(graph.adjacency, steps) for graph in graphs])
        labels = next(refine(graphs.features, []))
        return cls(owners_of(graphs.offsets), labels, _merge_rounding(returns))

    def of_graphs(self, start: int, stop: int) -> "_Nodes":
        span = slice(*np.searchsorted(self.owners, [start, stop]))
        return _Nodes(self.owners[span] - start, self.labels[span], self.returns[span])


@dataclass(frozen=True)
class MeanEmbedding(Kernel):
    """The mean, over two graphs' pairs of nodes, of a kernel on nodes. Its distance is the MMD.

    Nodes are compared by a Laplacian kernel on their return probabilities, times the equality of
    their features. Beyond `exact_up_to` nodes, random features stand in for that kernel.

    Attributes:
        bandwidth: the median distance between nodes, once fitted.
        waves: the random features' frequencies and phases, if they are used.
    """

    steps: int
    exact_up_to: int
    random_features: int
    seed: int
    bandwidth: float | None = None
    waves: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def ignores(self) -> tuple[str, ...]:
        return ("edge labels",)

    def caveats(self, graphs: GraphSet) -> list[Note]:
        text = f"RetGK is approximated by {self.random_features} random features"
        return [Note("caveat", text)] if graphs.offsets[-1] > self.exact_up_to else []

    def fit(self, graphs: GraphSet) -> Self:
        return self._fitted_on(_Nodes.of(graphs, self.steps))

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        return self._means(*self._sides(graphs, others))

    def distances(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        rows, columns = self._sides(graphs, others)
        return distances(self._means(rows, columns), self._diagonal(rows), self._diagonal(columns))

    def diagonal(self, graphs: GraphSet) -> np.ndarray:
        return self._diagonal(_Nodes.of(graphs, self.steps))

    def gram(self, graphs: GraphSet) -> Gram:
        nodes = _Nodes.of(graphs, self.steps)
        fitted = self._fitted_on(nodes) if self.bandwidth is None else self
        means = fitted._means(nodes, nodes)
        return Gram((means + means.T) / 2, np.arange(len(graphs)))

    def _fitted_on(self, nodes: _Nodes) -> Self:
        random, count = np.random.default_rng(self.seed), len(nodes.returns)
        sample = nodes.returns[random.permutation(count)[:_NODES_FOR_MEDIAN]]
        waves = None
        if count > self.exact_up_to:  # the Laplacian kernel's spectrum is a multivariate Cauchy
            normal = random.normal(size=(self.steps + 1, self.random_features))
            phases = random.uniform(0, 2 * np.pi, self.random_features)
            waves = normal[1:] / np.abs(normal[0]), phases
        return replace(self, bandwidth=median_distance(pdist(sample)), waves=waves)

    def _sides(self, graphs: GraphSet, others: GraphSet) -> tuple[_Nodes, _Nodes]:
        """From both sets at once, so that alike nodes are equal across them."""
        both = concatenate([graphs, others])
        nodes = _Nodes.of(both, self.steps)
        return nodes.of_graphs(0, len(graphs)), nodes.of_graphs(len(graphs), len(both))

    def _diagonal(self, nodes: _Nodes) -> np.ndarray:
        each = (nodes.of_graphs(graph, graph + 1) for graph in range(nodes.owners[-1] + 1))
        return np.array([self._means(own, own).item() for own in each])

    def _means(self, rows: _Nodes, columns: _Nodes) -> np.ndarray:
        found = np.zeros((rows.owners[-1] + 1, columns.owners[-1] + 1))
        for label in np.intersect1d(rows.labels, columns.labels):
            down, *left = self._with_label(rows, label)
            across, *right = (down, *left) if columns is rows else self._with_label(columns, label)
            found[np.ix_(down, across)] += self._pooled(*left, *right)
        return found

    def _with_label(self, nodes: _Nodes, label: int) -> tuple[np.ndarray, csr_array, np.ndarray]:
        """The graphs that have it, their nodes' shares of each distinct point, and the points."""
        if self.bandwidth is None:
            raise InputError("this kernel takes a bandwidth from the data: call its fit first")
        chosen = nodes.labels == label
        owners, sizes = nodes.owners[chosen], np.bincount(nodes.owners)
        points, columns = np.unique(
            nodes.returns[chosen] / self.bandwidth, axis=0, return_inverse=True
        )
        present, rows = np.unique(owners, return_inverse=True)
        return present, csr_array((1 / sizes[owners], (rows, columns.ravel()))), points

    def _pooled(
        self, shares: csr_array, points: np.ndarray, other_shares: csr_array, others: np.ndarray
    ) -> np.ndarray:
        """`shares @ K @ other_shares.T`, for the Laplacian kernel K between the points."""
        if self.waves is None:
            parts = np.split(points, range(_ROWS_AT_ONCE, len(points), _ROWS_AT_ONCE))
            return shares @ np.hstack([other_shares @ np.exp(-cdist(others, p)) for p in parts]).T
        frequencies, phases = self.waves

        def means(weights: csr_array, at: np.ndarray) -> np.ndarray:
            return weights @ (np.cos(at @ frequencies + phases) * np.sqrt(2 / len(phases)))

        left = means(shares, points)
        return left @ (left if others is points else means(other_shares, others)).T


def return_probabilities(adjacency: csr_array, steps: int) -> np.ndarray:
    """`[nodes, steps]`, for a walk on the graph with self-loops."""
    looped = adjacency.toarray() + np.eye(adjacency.shape[0])
    root = np.sqrt(looped.sum(axis=1))
    values, vectors = np.linalg.eigh(looped / np.outer(root, root))
    return vectors**2 @ values[:, None] ** np.arange(1, steps + 1)


def _merge_rounding(returns: np.ndarray) -> np.ndarray:
    """Make alike nodes equal. The odd offset keeps simple fractions off the grid's edges."""
    keys = np.floor(returns * 2**32 + 1 / np.pi)
    _, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return returns[first[which.ravel()]]
