"""`method=bag_of_nodes`: a baseline that ignores the edges, after Errica et al. (2020)."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.errors import require_number
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.cache import StackCache
from gntk_bench.kernels.vectors import gaussians
from gntk_bench.methods.cached_kernel import CachedKernel
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.sparse import indicator, owners_of


class BagOfNodes(CachedKernel):
    """An RBF kernel on the sum of each graph's node features."""

    def __init__(
        self,
        widths: Sequence[float],
        kernel_options: KernelOptions,
        cache: StackCache | None = None,
    ) -> None:
        super().__init__("width", widths, (), kernel_options, cache)
        for width in widths:
            require_number("method.widths", width, above=0)

    def matrices(self, graphs: GraphSet) -> tuple[np.ndarray, np.ndarray]:
        sums = indicator(owners_of(graphs.offsets), len(graphs)).T @ graphs.features
        distinct, rows = np.unique(sums.toarray(), axis=0, return_inverse=True)
        return gaussians(csr_array(distinct), self.values), rows.ravel()
