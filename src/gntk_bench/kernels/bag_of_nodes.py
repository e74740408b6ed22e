"""A kernel that ignores the edges."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.vectors import inner_products
from gntk_bench.readout import pool_graphs


@dataclass(frozen=True)
class FeatureSum(Kernel):
    """The inner product of the sums of two graphs' node features."""

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        return _sums(graphs) @ _sums(others).T

    def diagonal(self, graphs: GraphSet) -> np.ndarray:
        return np.square(_sums(graphs)).sum(axis=1)

    def gram(self, graphs: GraphSet) -> Gram:
        distinct, rows = np.unique(_sums(graphs), axis=0, return_inverse=True)
        return Gram(inner_products(csr_array(distinct)), rows.ravel())


def _sums(graphs: GraphSet) -> np.ndarray:
    return (pool_graphs(graphs) @ graphs.features).toarray()
