"""Graphs reduced to what the recursion can tell apart, in pieces of bounded size.

Nodes that share a colour after L rounds of refinement have equal rows in Sigma and Theta through
L blocks. So one node stands for its whole class, and one graph for all that share its colours.
"""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet
from gntk_bench.refinement import distinct_graphs, refine
from gntk_bench.sparse import block_of, indicator, offsets_of, owners_of, ranges


@dataclass(frozen=True)
class Pieces:
    """Colour classes, in consecutive pieces. A piece is a graph, or a part of a large one.

    Attributes:
        offsets: `[pieces + 1]`, where each piece's classes start.
        graph: `[pieces]`, the position in the input of the graph that a piece belongs to.
        pooling: `[classes]`, the total readout weight of a class's nodes.
        features: `[classes, width]`, the input features X.
        inputs: `[classes, rules * width]`, P X for each rule. Their inner products are the first
            block's covariance, which thus needs no aggregation over pairs.
        rules: `[classes, classes]` for each rule, for the later blocks; none if there is one block.
    """

    offsets: np.ndarray
    graph: np.ndarray
    pooling: np.ndarray
    features: csr_array
    inputs: csr_array
    rules: list[csr_array]

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)


def compress(graphs: GraphSet, arch: Architecture) -> tuple[Pieces, np.ndarray]:
    """Return one piece for each distinct graph, and `[blocks + 1, graphs]` representatives.

    A graph's representative at a depth is the first graph that is no different at that depth.
    """
    matrices = arch.propagation(graphs)
    representatives = []
    for colours in islice(refine(graphs.features, matrices), arch.blocks + 1):
        first, alike = distinct_graphs(colours, graphs.offsets)
        representatives.append(alike)

    sizes = graphs.sizes[first]
    nodes = ranges(graphs.offsets[first], sizes)
    piece = owners_of(offsets_of(sizes))
    _, ranks = np.unique(colours[nodes], return_inverse=True)
    _, leaders, classes = np.unique(
        piece * len(nodes) + ranks, return_index=True, return_inverse=True
    )
    class_of_node = np.zeros(len(colours), dtype=np.int64)  # no kept row leads to a dropped graph
    class_of_node[nodes] = classes
    membership = indicator(class_of_node, len(leaders))
    rows = [matrix[nodes[leaders]] for matrix in matrices]
    pieces = Pieces(
        offsets=offsets_of(np.bincount(piece[leaders])),
        graph=first,
        pooling=np.bincount(classes, weights=arch.pooling_weights(graphs)[nodes]),
        features=graphs.features[nodes[leaders]],
        inputs=sparse.hstack([matrix @ graphs.features for matrix in rows], format="csr"),
        rules=[matrix @ membership for matrix in rows] if arch.blocks > 1 else [],
    )
    return pieces, np.stack(representatives)


def split_large(pieces: Pieces, limit: int, blocks: int) -> Pieces:
    """Cut every piece of more than `limit` classes into parts that have no more.

    The kernel is a sum over pairs of nodes, so it is a sum over pairs of parts. A part carries a
    halo: the classes within `blocks - 1` hops, which feed its own classes and are not pooled.
    """
    if pieces.sizes.max() <= limit:
        return pieces
    parts: list[tuple[np.ndarray, np.ndarray]] = []
    graph: list[int] = []
    for piece, (start, size) in enumerate(zip(pieces.offsets[:-1], pieces.sizes, strict=True)):
        cut = [(np.arange(size), np.ones(size, dtype=bool))]
        if size > limit:
            span = range(start, start + size)
            rules = [abs(block_of(rule, span, span)) for rule in pieces.rules]
            links = sum(rules, csr_array((size, size)))
            cut = _bisect(reverse_cuthill_mckee(links), links, blocks - 1, limit)
        parts += [(start + members, own) for members, own in cut]
        graph += [pieces.graph[piece]] * len(cut)

    members, own = map(np.concatenate, zip(*parts, strict=True))
    return Pieces(
        offsets=offsets_of([len(part) for part, _ in parts]),
        graph=np.array(graph),
        pooling=pieces.pooling[members] * own,
        features=pieces.features[members],
        inputs=pieces.inputs[members],
        rules=[
            sparse.block_diag([rule[part][:, part] for part, _ in parts], format="csr")
            for rule in pieces.rules
        ],
    )


def _bisect(
    core: np.ndarray, links: csr_array, hops: int, limit: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Halve `core` until each half fits with its halo. Returns members, and which are not halo."""
    members = np.sort(core)
    for _ in range(hops):
        members = np.union1d(members, links[members].indices)
    if len(members) <= limit:
        return [(members, np.isin(members, core))]
    if len(core) == 1:
        raise InputError(
            f"one node reaches {len(members):,} distinct nodes in {hops} hops, and the memory "
            f"budget holds {limit:,}: multiply memory_gb by {(len(members) / limit) ** 2 + 0.1:.1f}"
            " or more, or use fewer blocks"
        )
    return [part for half in np.array_split(core, 2) for part in _bisect(half, links, hops, limit)]
