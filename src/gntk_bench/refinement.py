"""Weisfeiler-Lehman colour refinement, on weighted matrices.

A colour is a 64-bit hash, so colours compare across graphs with no shared dictionary and a round
is one sparse product, in integers that wrap. Among a million colours, the odds that any two
collide are about one in 40 million.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.graphs import GraphSet
from gntk_bench.propagation import split_by_edge_label
from gntk_bench.sparse import block_of, owners_of, ranges
from gntk_bench.threads import map_in_threads, share_out, workers_for

_CACHED = 2**15  # this many colours are hashed or sorted at once, so that they stay in cache


def refine(features: csr_array, matrices: Sequence[csr_array]) -> Iterator[np.ndarray]:
    """Yield every node's colour after 0, 1, 2, ... rounds.

    Nodes start with one colour for each distinct feature row. They keep sharing a colour while,
    under each matrix, they give the same weights to the same colours.
    """
    columns = np.arange(1, features.shape[1] + 1, dtype=np.uint64)
    colours = _scramble(_hash_entries(features) @ _scramble(columns))
    yield colours
    nodes, workers = range(len(colours)), workers_for(len(colours))
    spans = share_out(len(nodes), workers)

    def hash_rows(span: range) -> tuple[slice, list[csr_array]]:
        rows = matrices if workers == 1 else [block_of(m, span, nodes) for m in matrices]
        return slice(span.start, span.stop), [_hash_entries(matrix) for matrix in rows]

    parts = list(map_in_threads(hash_rows, spans, workers))
    while True:
        recolour = partial(_recolour, colours, _scramble(colours))
        colours = np.concatenate(list(map_in_threads(recolour, parts, workers)))
        yield colours


def _recolour(
    colours: np.ndarray, messages: np.ndarray, part: tuple[slice, list[csr_array]]
) -> np.ndarray:
    """One round for some nodes, given with their rows of each hashed matrix."""
    nodes, matrices = part
    own = colours[nodes]
    for matrix in matrices:
        own = _scramble(_scramble(own ^ _GOLDEN_RATIO) ^ _scramble(matrix @ messages))
    return own


def classes_within(colours: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A class for each colour of each group of nodes, in the order of groups and then of colours.

    No group is empty. Returns the first node of each class, and each node's class.
    """

    def number(groups: range) -> tuple[np.ndarray, np.ndarray]:
        bounds = offsets[groups.start : groups.stop + 1]
        own, group = colours[bounds[0] : bounds[-1]], owners_of(bounds).astype(np.uint16)
        order = np.argsort(own)
        order = order[np.argsort(group[order], kind="stable")]  # by counting, for so few groups
        own = own[order]
        opens = np.ones(len(own), dtype=bool)
        opens[1:] = (own[1:] != own[:-1]) | (group[1:] != group[:-1])
        return order + bounds[0], opens

    groups = len(offsets) - 1
    spans = share_out(groups, min(groups, 1 + len(colours) // _CACHED))
    parts = map_in_threads(number, spans, workers_for(len(colours)))
    order, opens = map(np.concatenate, zip(*parts, strict=True))
    classes = np.empty_like(order)
    classes[order] = np.cumsum(opens) - 1
    return np.minimum.reduceat(order, np.flatnonzero(opens)), classes


def weisfeiler_lehman(graphs: GraphSet) -> Iterator[np.ndarray]:
    """`refine` by the edges, with their weights and labels: the 1-WL test."""
    return refine(graphs.features, split_by_edge_label(graphs.adjacency, graphs))


def folklore_colours(graphs: GraphSet) -> np.ndarray:
    """One colour a graph, from the folklore 2-WL test, which refines pairs of nodes.

    The multiset over w of the colours of (u, w) and (w, v) is hashed by one matrix product.
    """
    found = np.empty(len(graphs), dtype=np.uint64)
    node_colours = next(refine(graphs.features, []))
    for size in np.unique(graphs.sizes):
        which = np.flatnonzero(graphs.sizes == size)
        nodes = ranges(graphs.offsets[which], graphs.sizes[which])
        colours: np.ndarray = np.zeros((len(nodes), size), dtype=np.uint64)
        for matrix in split_by_edge_label(graphs.adjacency, graphs):
            edges = _hash_entries(matrix[nodes][:, nodes]).tocoo()
            colours = _scramble(colours)
            colours[edges.row, edges.col % size] ^= edges.data
        colours[np.arange(len(nodes)), np.arange(len(nodes)) % size] ^= node_colours[nodes]
        colours, distinct = colours.reshape(-1, size, size), 0
        while distinct != (distinct := len(np.unique(colours))):
            left = _scramble(colours)
            colours = _scramble(colours ^ _scramble(left @ _scramble(left)))
        found[which] = _scramble(colours).sum(axis=(1, 2))
    return found


def distinct_examples(colours: np.ndarray, readout: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """`distinct_graphs` for a readout's rows, which are alike if they weight each colour alike."""
    return _distinct(_hash_entries(readout) @ _scramble(colours))


def graph_colours(colours: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """One colour a graph, shared by graphs with the same multiset of node colours."""
    return np.add.reduceat(_scramble(colours), offsets[:-1])


def distinct_graphs(colours: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first graph of each colour; and for every graph, the first that has its colour."""
    return _distinct(graph_colours(colours, offsets))


def _distinct(found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, first, which = np.unique(found, return_index=True, return_inverse=True)
    return first, first[which]


_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def _hash_entries(matrix: csr_array) -> csr_array:
    bits = np.ascontiguousarray(matrix.data, dtype=np.float64).view(np.uint64)
    if len(bits) and bits.min() == bits.max():  # unweighted edges: hash one, not millions
        hashes = np.full(len(bits), _scramble(bits[:1])[0])
    else:
        hashes = _scramble(bits)
    hashes |= np.uint64(1)  # an odd factor loses no bit of the colour that it multiplies
    return csr_array((hashes, matrix.indices, matrix.indptr), shape=matrix.shape)


def _scramble(values: np.ndarray) -> np.ndarray:
    """SplitMix64's output function: a bijection in which each bit depends on all the others."""
    mixed = np.add(values, _GOLDEN_RATIO, order="C")
    flat = mixed.reshape(-1)
    for start in range(0, len(flat), _CACHED):
        part = flat[start : start + _CACHED]
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            part ^= part >> np.uint64(shift)
            part *= np.uint64(factor)
        part ^= part >> np.uint64(31)
    return mixed
