"""Graphs reduced to what the recursion can tell apart, in pieces of bounded size.

Nodes that share a colour after L rounds of refinement have equal rows in Sigma and Theta through
L blocks. So one node stands for its whole class, and one example for all that pool alike.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from gntk_bench.architecture import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.engine.merging import Merger, merge_columns
from gntk_bench.refinement import classes_within, distinct_examples, graph_colours, refine
from gntk_bench.sparse import block_of, indicator, offsets_of, owners_of, ranges, rows_times
from gntk_bench.threads import map_in_threads, workers_for

_COUNTED_EXACTLY = 100  # of the classes that may reach furthest


class UnsplittableError(Exception):
    """A single class, with its halo, is larger than a piece may be."""


@dataclass(frozen=True)
class Pieces:
    """Colour classes, in consecutive pieces. A piece is an example, or a part of a large one.

    Attributes:
        offsets: `[pieces + 1]`, where each piece's classes start.
        example: `[pieces]`, the row of the readout that a piece belongs to.
        pooling: `[classes]`, the total readout weight of a class's nodes.
        features: `[classes, width]`, the input features X.
        inputs: `[classes, rules * width]`, P X for each rule. Their inner products are the first
            block's covariance, which thus needs no aggregation over pairs.
        rules: `[classes, classes]` for each rule, for the later blocks; none if there is one block.
        by_class: each pooled class is an example of its own, as nodes are, and `example` is
            `[classes]`. They share their piece's recursion.
    """

    offsets: np.ndarray
    example: np.ndarray
    pooling: np.ndarray
    features: csr_array
    inputs: csr_array
    rules: list[csr_array]
    by_class: bool = False

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def rows(self) -> int:
        """Of the matrix that they give."""
        return int(np.count_nonzero(self.pooling)) if self.by_class else len(self.example)


def compress(
    graphs: GraphSet, arch: Architecture, readout: csr_array, by_class: bool = False
) -> tuple[Pieces, np.ndarray]:
    """Return one piece for each distinct example, and `[blocks + 1, examples]` representatives.

    An example's representative at a depth is the first example that is no different at that depth.
    `by_class` lets examples that are single nodes share a piece.
    """
    matrices = arch.propagation(graphs)
    rounds = list(islice(refine(graphs.features, matrices), arch.blocks + 1))
    workers = workers_for(len(rounds[0]))
    distinct = list(map_in_threads(partial(distinct_examples, readout=readout), rounds, workers))
    colours, (first, _) = rounds[-1], distinct[-1]

    pooled = readout[first]
    kept = np.flatnonzero(np.bincount(owners_of(graphs.offsets)[pooled.indices]))
    kept = kept[np.argsort(graph_colours(colours, graphs.offsets)[kept])]  # as stored tiles are
    sizes = graphs.sizes[kept]
    nodes = ranges(graphs.offsets[kept], sizes)
    leaders, classes = classes_within(colours[nodes], offsets_of(sizes))
    class_of_node = np.zeros(len(colours), dtype=np.int64)  # no kept row leads to a dropped graph
    class_of_node[nodes] = classes
    into_classes = Merger(class_of_node, np.ones(len(colours)), len(leaders))
    rows = nodes[leaders]
    inputs = [rows_times(matrix, rows, graphs.features) for matrix in matrices]
    rules = [merge_columns(matrix, rows, into_classes) for matrix in matrices if arch.blocks > 1]

    order = np.argsort(class_of_node[pooled.indices[pooled.indptr[:-1]]])
    pooling = merge_columns(pooled, order, into_classes).sorted_indices()
    whole_graphs = Pieces(
        offsets=offsets_of(np.bincount(owners_of(offsets_of(sizes))[leaders])),
        example=first[order],
        pooling=pooling.data,
        features=graphs.features[rows],
        inputs=inputs[0] if len(inputs) == 1 else sparse.hstack(inputs, format="csr"),
        rules=rules,
    )
    representatives = np.stack([alike for _, alike in distinct])
    each_class_once = np.array_equal(pooling.indices, np.arange(pooling.shape[1]))
    if each_class_once and np.array_equal(pooling.indptr, whole_graphs.offsets):
        return whole_graphs, representatives
    are_nodes = pooling.shape[0] == pooling.nnz == len(np.unique(pooling.indices))
    arrange = _one_for_each_graph if by_class and are_nodes else _one_for_each_row
    return arrange(whole_graphs, pooling, arch.blocks), representatives


def _one_for_each_graph(whole: Pieces, pooling: csr_array, blocks: int) -> Pieces:
    """For rows that each have a class of their own."""
    example = np.zeros(pooling.shape[1], dtype=np.int64)
    example[pooling.indices] = whole.example
    graph_of_row = indicator(owners_of(whole.offsets)[pooling.indices], len(whole.sizes))
    together = (graph_of_row.T @ pooling).tocsr()
    return _one_for_each_row(replace(whole, example=example, by_class=True), together, blocks)


def _one_for_each_row(whole: Pieces, pooling: csr_array, blocks: int) -> Pieces:
    """An example that pools a part of a graph needs only that part, and its halo."""
    reach = pooling.astype(bool)
    for _ in range(blocks - 1):
        reach = sum((reach @ rule.astype(bool) for rule in whole.rules), reach)
    reach.sort_indices()
    weights = pooling[owners_of(reach.indptr), reach.indices]
    offsets, pieces = reach.indptr.astype(np.int64), np.arange(pooling.shape[0])
    return _parts(whole, offsets, reach.indices, pieces, weights)


def split_large(pieces: Pieces, limit: int, blocks: int) -> Pieces:
    """Cut every piece of more than `limit` classes into parts that have no more.

    The kernel is a sum over pairs of nodes, so it is a sum over pairs of parts. A part carries a
    halo: the classes within `blocks - 1` hops, which feed its own classes and are not pooled.
    """
    if pieces.sizes.max() <= limit:
        return pieces
    parts: list[tuple[np.ndarray, np.ndarray]] = []
    cut_from: list[int] = []
    for piece, (start, size) in enumerate(zip(pieces.offsets[:-1], pieces.sizes, strict=True)):
        cut = [(np.arange(size), np.ones(size, dtype=bool))]
        if size > limit:
            span = range(start, start + size)
            rules = [abs(block_of(rule, span, span)) for rule in pieces.rules]
            links = sum(rules, csr_array((size, size)))
            order = reverse_cuthill_mckee(links)
            cut = _bisect(order[pieces.pooling[start + order] > 0], links, blocks - 1, limit)
        parts += [(start + members, own) for members, own in cut]
        cut_from += [piece] * len(cut)

    members, own = map(np.concatenate, zip(*parts, strict=True))
    offsets = offsets_of([len(part) for part, _ in parts])
    return _parts(pieces, offsets, members, np.array(cut_from), pieces.pooling[members] * own)


def _parts(
    whole: Pieces,
    offsets: np.ndarray,
    members: np.ndarray,
    cut_from: np.ndarray,
    pooling: np.ndarray,
) -> Pieces:
    """New pieces of `whole`'s classes `members`, which ascend in each and may be in several."""
    example = whole.example[members if whole.by_class else cut_from]
    first_key = owners_of(offsets) * whole.features.shape[0]
    keys = first_key + members

    def within_parts(rule: csr_array) -> csr_array:
        entries = rule[members].tocoo()
        wanted = first_key[entries.row] + entries.col
        columns = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        inside = keys[columns] == wanted
        places = entries.row[inside], columns[inside]
        return csr_array((entries.data[inside], places), shape=(len(keys), len(keys)))

    features, inputs = whole.features[members], whole.inputs[members]
    rules = list(map(within_parts, whole.rules))
    return Pieces(offsets, example, pooling, features, inputs, rules, whole.by_class)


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
        raise UnsplittableError
    return [part for half in np.array_split(core, 2) for part in _bisect(half, links, hops, limit)]


def largest_reach(pieces: Pieces, hops: int) -> tuple[int, int]:
    """Two limits: `split_large` fails below the first, and succeeds at the second."""
    classes = len(pieces.pooling)
    links = sum(map(abs, pieces.rules), sparse.eye_array(classes, format="csr")).astype(bool)
    walks = np.ones(classes)  # no class reaches more classes than it has walks
    for _ in range(hops):
        walks = links @ walks
    order = np.argsort(-walks * (pieces.pooling > 0))[: np.count_nonzero(pieces.pooling > 0)]
    reached = sparse.eye_array(classes, dtype=bool, format="csr")[order[:_COUNTED_EXACTLY]]
    for _ in range(hops):
        reached = reached @ links
    others = np.minimum(walks, np.repeat(pieces.sizes, pieces.sizes))[order[_COUNTED_EXACTLY:]]
    counted = int(np.diff(reached.indptr).max())
    return counted, int(others.max(initial=counted))
