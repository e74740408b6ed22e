"""`method=wl`: the Weisfeiler-Lehman subtree kernel (Shervashidze et al. 2011)."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.errors import require_integer
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.cache import StackCache
from gntk_bench.kernels.vectors import inner_products
from gntk_bench.methods.cached_kernel import CachedKernel
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.refinement import distinct_graphs, weisfeiler_lehman
from gntk_bench.sparse import indicator, owners_of


class WLSubtree(CachedKernel):
    """The inner product of two graphs' colour counts, summed over rounds 0 to `height`."""

    def __init__(
        self, heights: Sequence[int], kernel_options: KernelOptions, cache: StackCache | None = None
    ) -> None:
        super().__init__("height", heights, (), kernel_options, cache)
        for height in heights:
            require_integer("method.heights", height, minimum=0)

    def vectors(self, counts: csr_array) -> csr_array:
        """From a round's `[graphs, colours]` counts, vectors whose inner product is its kernel."""
        return counts

    def matrices(self, graphs: GraphSet) -> tuple[np.ndarray, np.ndarray]:
        rounds = list(islice(weisfeiler_lehman(graphs), max(self.values) + 1))
        representatives = np.stack(
            [distinct_graphs(rounds[h], graphs.offsets)[1] for h in self.values]
        )
        kept, rows = np.unique(representatives, return_inverse=True)
        membership = indicator(owners_of(graphs.offsets), len(graphs)).T.tocsr()[kept]
        vectors = []
        for colours in rounds:
            distinct, columns = np.unique(colours, return_inverse=True)
            vectors.append(self.vectors(membership @ indicator(columns, len(distinct))))

        values = np.empty((len(self.values), len(kept), len(kept)))
        total, done = np.zeros(()), 0
        for place in np.argsort(self.values):
            if new := vectors[done : self.values[place] + 1]:
                total = np.add(total, inner_products(sparse.hstack(new)), out=values[place])
            else:
                values[place] = total
            done += len(new)
        return values, rows.reshape(representatives.shape)
