"""`method=retgk`: the kernel of random walks' return probabilities (Zhang et al. 2018)."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist

from gntk_bench.errors import ImpossibleError, require_integer, require_number
from gntk_bench.evaluation.timing import Clock
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.cache import StackCache
from gntk_bench.kernels.vectors import distances, median_distance
from gntk_bench.methods.cached_kernel import CachedKernel
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.refinement import refine
from gntk_bench.sparse import owners_of

_NODES_FOR_MEDIAN = 2000
_ROWS_AT_ONCE = 1024


class RetGK(CachedKernel):
    """exp(-(MMD / its median) ^ power), for the MMD between two graphs' nodes.

    Nodes are compared by a Laplacian kernel on their return probabilities, times the equality of
    their features. Beyond `exact_up_to` nodes, random features stand in for that kernel.
    """

    def __init__(
        self,
        steps: int,
        powers: Sequence[float],
        exact_up_to: int,
        random_features: int,
        seed: int,
        kernel_options: KernelOptions,
        cache: StackCache | None = None,
    ) -> None:
        fixed = steps, exact_up_to, random_features, seed
        super().__init__("power", powers, fixed, kernel_options, cache)
        require_integer("method.steps", steps)
        require_integer("method.exact_up_to", exact_up_to, minimum=0)
        require_integer("method.random_features", random_features)
        for power in powers:
            require_number("method.powers", power, above=0, below=2.001)
        self._steps, self._exact_up_to, self._features, self._seed = fixed

    def compute(self, graphs: GraphSet, clock: Clock) -> None:
        if (graphs.adjacency != graphs.adjacency.T).nnz or (graphs.adjacency.data < 0).any():
            raise ImpossibleError("RetGK needs undirected graphs with no negative weight")
        self.note_unused(graphs, "edge labels")
        if graphs.offsets[-1] > self._exact_up_to:
            self.notes.append(f"RetGK is approximated by {self._features} random features")
        super().compute(graphs, clock)

    def matrices(self, graphs: GraphSet) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng(self._seed)
        returns = np.vstack([return_probabilities(g.adjacency, self._steps) for g in graphs])
        returns = _merge_rounding(returns)
        sample = random.permutation(len(returns))[:_NODES_FOR_MEDIAN]
        returns /= median_distance(pdist(returns[sample]))
        owners, labels = owners_of(graphs.offsets), next(refine(graphs.features, []))
        waves = None if len(returns) <= self._exact_up_to else self._waves(random)

        embedded = np.zeros((len(graphs), len(graphs)))
        for label in np.unique(labels):
            nodes = np.flatnonzero(labels == label)
            points, columns = np.unique(returns[nodes], axis=0, return_inverse=True)
            present, rows = np.unique(owners[nodes], return_inverse=True)
            shares = csr_array((1 / graphs.sizes[owners[nodes]], (rows, columns.ravel())))
            embedded[np.ix_(present, present)] += _mean_kernel(shares, points, waves)
        discrepancy = distances((embedded + embedded.T) / 2)
        discrepancy /= median_distance(discrepancy)
        return np.stack([np.exp(-(discrepancy**p)) for p in self.values]), np.arange(len(graphs))

    def _waves(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Frequencies and phases. The Laplacian kernel's spectrum is a multivariate Cauchy."""
        normal = random.normal(size=(self._steps + 1, self._features))
        return normal[1:] / np.abs(normal[0]), random.uniform(0, 2 * np.pi, self._features)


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


def _mean_kernel(
    shares: csr_array, points: np.ndarray, waves: tuple[np.ndarray, np.ndarray] | None
) -> np.ndarray:
    """`shares @ K @ shares.T`, for the Laplacian kernel K on `points`."""
    if waves is not None:
        means = shares @ (np.cos(points @ waves[0] + waves[1]) * np.sqrt(2 / len(waves[1])))
        return means @ means.T
    parts = np.split(points, range(_ROWS_AT_ONCE, len(points), _ROWS_AT_ONCE))
    return shares @ np.hstack([shares @ np.exp(-cdist(points, part)) for part in parts]).T
