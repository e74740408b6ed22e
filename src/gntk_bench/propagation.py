"""Propagation rules. A rule maps a graph to the matrix P that aggregates its nodes.

A network computes the sum over rules of W P h, and its kernel the sum over rules of P S P'^T.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.devices import free_memory
from gntk_bench.errors import InputError, require_integer, require_number
from gntk_bench.graphs import GraphSet
from gntk_bench.sparse import inverse, owners_of

#: `rule(graph, self_weight)` returns a `[nodes, nodes]` matrix, dense or SciPy sparse.
Rule: TypeAlias = Callable[[GraphSet, float], Any]

_BYTES_PER_ENTRY = 4 * 16  # of a sparse matrix, with the copies that one step makes


def neighbourhood_sum(graph: GraphSet, self_weight: float) -> csr_array:
    """B = A + `self_weight` I, as in GIN."""
    return graph.adjacency + self_weight * identity(graph, self_weight)


def neighbourhood_mean(graph: GraphSet, self_weight: float) -> csr_array:
    """D^-1 B, with D the row sums of B: the GCN of Du et al."""
    return _by_degree(neighbourhood_sum(graph, self_weight), left=-1.0, right=0.0)


def symmetric(graph: GraphSet, self_weight: float) -> csr_array:
    """D^-1/2 B D^-1/2: the GCN of Kipf and Welling."""
    return _by_degree(neighbourhood_sum(graph, self_weight), left=-0.5, right=-0.5)


def identity(graph: GraphSet, self_weight: float) -> csr_array:
    """I: each node alone, for a root weight or a residual connection."""
    return sparse.eye_array(graph.adjacency.shape[0], format="csr")


def unit_length(graph: GraphSet, self_weight: float) -> csr_array:
    """B, with each row scaled so that B X has unit rows: the c_u of Du et al., section 4."""
    matrix = neighbourhood_sum(graph, self_weight)
    lengths = np.sqrt((matrix @ graph.features).power(2).sum(axis=1))
    matrix.data *= np.repeat(inverse(lengths), np.diff(matrix.indptr))
    return matrix


def chebyshev(graph: GraphSet, self_weight: float, order: int) -> csr_array:
    """T_order(L - I), for the normalised Laplacian L of B (Defferrard et al. 2016).

    L's largest eigenvalue is taken as 2. Each graph's own would take the network outside 1-WL.
    """
    require_integer("a Chebyshev rule's order", order, minimum=0)
    shifted = -symmetric(graph, self_weight)
    term, following = identity(graph, self_weight), shifted
    for _ in range(order):
        term, following = following, 2 * shifted @ following - term
    return term


def pagerank(
    graph: GraphSet,
    self_weight: float,
    teleport: float = 0.1,
    steps: int = 10,
    threshold: float = 0.0,
) -> csr_array:
    """Personalised PageRank, as in APPNP (Gasteiger et al. 2019). From Z = I, each step takes

        Z = (1 - teleport) D^-1/2 B D^-1/2 Z + teleport I,

    and drops the entries below `threshold`, which keeps Z sparse on a large graph.
    """
    require_number("a PageRank rule's teleport", teleport, at_least=0, at_most=1)
    require_integer("a PageRank rule's steps", steps)
    require_number("a PageRank rule's threshold", threshold, at_least=0, below=1)
    if threshold > teleport:
        raise InputError("a PageRank rule's threshold must not exceed its teleport")
    onward, start = (1 - teleport) * symmetric(graph, self_weight), identity(graph, self_weight)
    found = start
    for _ in range(steps):
        _require_room_for_step(onward, found, graph)
        found = onward @ found + teleport * start
        found.data[abs(found.data) < threshold] = 0
        found.eliminate_zeros()
    return found.sorted_indices()


RULES: dict[str, Rule] = {
    "sum": neighbourhood_sum,
    "mean": neighbourhood_mean,
    "symmetric": symmetric,
    "self": identity,
    "unit": unit_length,
    # Not linear, so it has no kernel. Its matrix lists the terms of each maximum.
    "max": neighbourhood_sum,
}


def propagation_matrix(rule: str | Rule, graphs: GraphSet, self_weight: float) -> csr_array:
    """The block-diagonal matrix of `rule` on all the graphs."""
    if isinstance(rule, str):
        return RULES[rule](graphs, self_weight)
    if getattr(rule, "func", rule) is pagerank:
        return rule(graphs, self_weight)
    # A user's rule may depend on its whole graph (its size, say), so it sees one at a time.
    blocks = [_checked(rule, graph, self_weight) for graph in graphs.whole.without_labels()]
    return sparse.block_diag(blocks, format="csr")


def split_by_edge_label(matrix: csr_array, graphs: GraphSet) -> list[csr_array]:
    """Parts that add up to `matrix`: what lies on no edge (a node's own weight), then each label's.

    A label that a graph lacks has an empty part, so no kernel value depends on the other graphs.
    """
    parts = [matrix.multiply(mask).tocsr() for mask in (graphs.edge_types or {}).values()]
    return [matrix - sum(parts[1:], parts[0]), *parts] if parts else [matrix]


def _checked(rule: Rule, graph: GraphSet, self_weight: float) -> csr_array:
    matrix = csr_array(rule(graph, self_weight)).astype(np.float64)
    if matrix.shape != graph.adjacency.shape:
        raise InputError(f"the rule {rule} gave shape {matrix.shape}, not {graph.adjacency.shape}")
    if not np.isfinite(matrix.data).all():
        raise InputError(f"the rule {rule} gave NaN or infinity; does it divide by a zero degree?")
    return matrix


def _require_room_for_step(onward: csr_array, found: csr_array, graphs: GraphSet) -> None:
    terms = onward.astype(bool) @ np.diff(found.indptr).astype(np.int64)
    entries = int(np.minimum(terms, graphs.sizes[owners_of(graphs.offsets)]).sum())
    if _BYTES_PER_ENTRY * entries > free_memory(torch.device("cpu")):
        raise InputError(
            f"the PageRank rule would link up to {entries:,} pairs of nodes, which is too many for "
            "the free memory: raise its threshold, or take fewer steps"
        )


def _by_degree(matrix: csr_array, left: float, right: float) -> csr_array:
    """D^left `matrix` D^right. A node with no neighbour and no self weight keeps its empty row."""
    degrees = matrix.sum(axis=1)
    degrees[degrees == 0] = 1.0
    matrix.data *= np.repeat(degrees**left, np.diff(matrix.indptr))
    if right:
        matrix.data *= (degrees**right)[matrix.indices]
    return matrix
