"""From the edges that an input lists to an adjacency matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.values import Where, name_of
from gntk_bench.errors import InputError
from gntk_bench.graphs import adjacency_from_edges
from gntk_bench.notes import OPTION, Note

MOST_EDGE_LABELS = 64


@dataclass(frozen=True)
class Edges:
    """Each array is `[edges]`, and nodes are numbered through all the graphs.

    An undirected edge is listed from both ends.
    """

    sources: np.ndarray
    targets: np.ndarray
    labels: np.ndarray | None = None
    weights: np.ndarray | None = None


def encode_edges(
    edges: Edges, offsets: np.ndarray, options: ReadOptions, where: Where
) -> tuple[csr_array, dict[str, csr_array] | None, list[Note]]:
    """The adjacency matrix, a mask for each edge label if those are in use, and notes."""
    adjacency = listed = adjacency_from_edges(edges.sources, edges.targets, offsets[-1])
    if not options.directed:
        adjacency = listed.maximum(listed.T.tocsr())
    loops = int(np.count_nonzero(edges.sources == edges.targets))
    repairs = [
        (loops, "self-loops add no weight, since a node is in its own neighbourhood", None),
        (len(edges.sources) - loops - listed.nnz, "repeated neighbours count once", None),
        (
            adjacency.nnz - listed.nnz,
            f"one-way edges were made two-way; {OPTION} keeps directions",
            "dataset.directed=true",
        ),
    ]
    notes = [
        Note("repair", f"{count:,} {text}", option) for count, text, option in repairs if count
    ]

    def spread(kind: str, values: np.ndarray) -> csr_array:
        return _value_matrix(edges, values, offsets, options.directed, kind, where)

    for kind, values in (("labels", edges.labels), ("weights", edges.weights)):
        if getattr(options, f"edge_{kind}") and values is None and len(edges.sources):
            raise InputError(f"edge {kind} should be used, but these edges have none")
        plain = values is None or (values == (1 if kind == "weights" else values[:1])).all()
        if not plain and not getattr(options, f"edge_{kind}"):
            text = f"edge {kind} are unused; {OPTION} uses them"
            notes.append(Note("unused", text, f"dataset.edge_{kind}=true"))

    if options.edge_weights and edges.weights is not None:
        if not (np.isfinite(edges.weights) & (edges.weights >= 0)).all():
            raise InputError("edge weights must be finite and not negative")
        adjacency = spread("weights", edges.weights.astype(np.float64))
        notes.append(Note("choice", "edges are weighted"))
    if not options.edge_labels:
        return adjacency, None, notes
    if edges.labels is None:
        return adjacency, {}, notes
    distinct, codes = np.unique(edges.labels, return_inverse=True)
    if len(distinct) > MOST_EDGE_LABELS:
        raise InputError(
            f"there are {len(distinct):,} edge labels, and the limit is {MOST_EDGE_LABELS}: "
            "if they are measurements, use dataset.edge_weights=true"
        )
    coded = spread("labels", codes + 1)
    masks = {name_of(label): coded == code for code, label in enumerate(distinct, start=1)}
    notes.append(Note("choice", f"one propagation rule for each of: {', '.join(masks)}"))
    return adjacency, masks, notes


def _value_matrix(
    edges: Edges, values: np.ndarray, offsets: np.ndarray, directed: bool, kind: str, where: Where
) -> csr_array:
    nodes = int(offsets[-1])
    rows, cols = edges.targets.astype(np.int64), edges.sources.astype(np.int64)
    if not directed:
        rows, cols, values = np.r_[rows, cols], np.r_[cols, rows], np.r_[values, values]
    proper = rows != cols
    rows, cols, values = rows[proper], cols[proper], values[proper]
    _, first, edge = np.unique(rows * nodes + cols, return_index=True, return_inverse=True)
    if (conflicts := values != values[first[edge]]).any():
        graph = int(np.searchsorted(offsets, rows[conflicts.argmax()], side="right")) - 1
        raise InputError(
            f"{where(graph)}: an edge is listed with different {kind}; "
            "if those are its two directions, set dataset.directed=true"
        )
    return csr_array((values[first], (rows[first], cols[first])), shape=(nodes, nodes))
