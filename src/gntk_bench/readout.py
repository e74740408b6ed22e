"""An example is a row of a readout: a sparse `[examples, nodes]` matrix of positive weights.

A network pools its hidden states by it, and a kernel is `readout Theta readout'^T`.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.errors import require_choice
from gntk_bench.examples import Examples
from gntk_bench.graphs import GraphSet
from gntk_bench.sparse import indicator


def readout_of(graphs: GraphSet, arch: Architecture, level: str | None = None) -> csr_array:
    """A `graph` pools its nodes as `arch` says, and a `node` is itself.

    By default the rows are the set's own examples. A pair is two consecutive rows.
    """
    if level is None and isinstance(graphs, Examples):
        return indicator(graphs.nodes.ravel(), graphs.offsets[-1])
    require_choice("level", level or "graph", ("graph", "node"))
    if level == "node":
        return sparse.eye_array(graphs.offsets[-1], format="csr")
    return pool_graphs(graphs, arch.pooling_weights(graphs))


def pool_graphs(graphs: GraphSet, weights: np.ndarray | None = None) -> csr_array:
    """A row for each graph, with its nodes' `weights`; ones by default."""
    nodes = int(graphs.offsets[-1])
    values = np.ones(nodes) if weights is None else weights
    return csr_array((values, np.arange(nodes), graphs.offsets), shape=(len(graphs.sizes), nodes))
