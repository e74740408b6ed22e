"""The Weisfeiler-Lehman kernels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.conversion.sets import concatenate
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram, Grams
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.vectors import in_unary, inner_products
from gntk_bench.readout import pool_graphs
from gntk_bench.refinement import distinct_graphs, weisfeiler_lehman
from gntk_bench.sparse import indicator, owners_of


@dataclass(frozen=True)
class Subtree(Kernel):
    """Shervashidze et al. (2011): colour counts' inner product, over rounds 0 to `height`."""

    height: int

    def vectors(self, counts: csr_array) -> csr_array:
        """From a round's `[graphs, colours]` counts, vectors whose inner product is its kernel."""
        return counts

    def share(self, own: np.ndarray, others: csr_array) -> csr_array:
        """Each node's, from its colour's count in its `own` graph and in `[nodes, others]`."""
        return others

    def by_node(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        both, nodes = concatenate([graphs, others]), graphs.offsets[-1]
        found = np.zeros((nodes, len(others)))
        for colours in islice(weisfeiler_lehman(both), self.height + 1):
            distinct, columns = np.unique(colours, return_inverse=True)
            counts = pool_graphs(both) @ indicator(columns, len(distinct))
            own = counts[owners_of(graphs.offsets), columns[:nodes]]
            found += self.share(own, counts[len(graphs) :].T.tocsr()[columns[:nodes]]).toarray()
        return found

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        vectors = self._embed(concatenate([graphs, others]))
        return (vectors[: len(graphs)] @ vectors[len(graphs) :].T).toarray()

    def diagonal(self, graphs: GraphSet) -> np.ndarray:
        return self._embed(graphs).power(2).sum(axis=1)

    def gram(self, graphs: GraphSet) -> Gram:
        return self.grams([self], graphs)[0]

    @classmethod
    def grams(cls, kernels: Sequence[Self], graphs: GraphSet) -> Grams:
        """Each height adds its new rounds to the one below."""
        heights = [kernel.height for kernel in kernels]
        rounds = list(islice(weisfeiler_lehman(graphs), max(heights) + 1))
        representatives = np.stack([distinct_graphs(rounds[h], graphs.offsets)[1] for h in heights])
        kept, rows = np.unique(representatives, return_inverse=True)
        vectors = list(kernels[0]._each_round(rounds, pool_graphs(graphs)[kept]))

        values = np.empty((len(heights), len(kept), len(kept)))
        total, done = np.zeros(()), 0
        for place in np.argsort(heights):
            if new := vectors[done : heights[place] + 1]:
                total = np.add(total, inner_products(sparse.hstack(new)), out=values[place])
            else:
                values[place] = total
            done += len(new)
        return Grams(values, rows.reshape(representatives.shape))

    def _embed(self, graphs: GraphSet) -> csr_array:
        rounds = list(islice(weisfeiler_lehman(graphs), self.height + 1))
        return sparse.hstack(list(self._each_round(rounds, pool_graphs(graphs))), format="csr")

    def _each_round(self, rounds: list[np.ndarray], readout: csr_array) -> Iterator[csr_array]:
        for colours in rounds:
            distinct, columns = np.unique(colours, return_inverse=True)
            yield self.vectors(readout @ indicator(columns, len(distinct)))


@dataclass(frozen=True)
class OptimalAssignment(Subtree):
    """Kriege et al. (2016): the best matching of nodes scores the histograms' intersection."""

    def vectors(self, counts: csr_array) -> csr_array:
        return in_unary(counts)

    def share(self, own: np.ndarray, others: csr_array) -> csr_array:
        """The nodes of one colour share its matches equally."""
        counts = np.repeat(own, np.diff(others.indptr))
        shares = np.minimum(others.data, counts) / counts
        return csr_array((shares, others.indices, others.indptr), shape=others.shape)
