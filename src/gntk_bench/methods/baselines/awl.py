"""`method=awl`: anonymous walk embeddings, feature-based (Ivanov and Burnaev 2018)."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.errors import ImpossibleError, InputError, require_integer, require_number
from gntk_bench.evaluation.timing import Clock
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.cache import StackCache
from gntk_bench.kernels.vectors import gaussians
from gntk_bench.methods.cached_kernel import CachedKernel
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.sparse import offsets_of

_LONGEST = 19  # a walk's code is below (length + 1)!, which must fit 63 bits


class AnonymousWalks(CachedKernel):
    """An RBF kernel on each graph's distribution of anonymous walks of `length` steps."""

    def __init__(
        self,
        length: int,
        samples: int,
        widths: Sequence[float],
        seed: int,
        kernel_options: KernelOptions,
        cache: StackCache | None = None,
    ) -> None:
        super().__init__("width", widths, (length, samples, seed), kernel_options, cache)
        require_integer("method.length", length)
        require_integer("method.samples", samples)
        if length > _LONGEST:
            raise InputError(f"method.length must be at most {_LONGEST}; got {length}")
        for width in widths:
            require_number("method.widths", width, above=0)
        self._length, self._samples, self._seed = length, samples, seed

    def compute(self, graphs: GraphSet, clock: Clock) -> None:
        if (graphs.adjacency.data < 0).any():
            raise ImpossibleError("a random walk cannot follow a negative edge weight")
        self.note_unused(graphs, "node features", "edge labels")
        super().compute(graphs, clock)

    def matrices(self, graphs: GraphSet) -> tuple[np.ndarray, np.ndarray]:
        return gaussians(self.distributions(graphs), self.values), np.arange(len(graphs))

    def distributions(self, graphs: GraphSet) -> csr_array:
        """`[graphs, patterns]`: how often each pattern came, in the order of their codes."""
        random = np.random.default_rng(self._seed)
        walks = (self._walk(graph.adjacency, random) for graph in graphs)
        codes, counts = zip(*(np.unique(_codes(w), return_counts=True) for w in walks), strict=True)
        columns = np.unique(np.concatenate(codes), return_inverse=True)[1]
        pointers = offsets_of([len(found) for found in codes])
        return csr_array((np.concatenate(counts) / self._samples, columns, pointers))

    def _walk(self, adjacency: csr_array, random: np.random.Generator) -> np.ndarray:
        """`[length + 1, samples]` nodes, from uniform starts. A dead end keeps its walker."""
        edges = np.append(adjacency.indices, 0)
        reach = np.concatenate([[0], adjacency.data.cumsum()])
        start, weight = reach[adjacency.indptr[:-1]], np.diff(reach[adjacency.indptr])
        unweighted = (adjacency.data == 1).all()
        walks = [random.integers(adjacency.shape[0], size=self._samples)]
        for draw in random.random((self._length, self._samples)):
            here = walks[-1]
            point = start[here] + draw * weight[here]
            edge = point.astype(int) if unweighted else np.searchsorted(reach, point, "right") - 1
            walks.append(np.where(weight[here] > 0, edges[edge], here))
        return np.stack(walks)


def _codes(walks: np.ndarray) -> np.ndarray:
    """A number for each anonymous walk: in mixed radix, when each step's node was first seen."""
    codes = np.zeros(walks.shape[1], dtype=np.uint64)
    for step in range(1, len(walks)):
        first_seen = (walks[: step + 1] == walks[step]).argmax(axis=0)
        codes = codes * np.uint64(step + 1) + first_seen.astype(np.uint64)
    return codes
