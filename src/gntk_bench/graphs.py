"""Many graphs, held as one disjoint union."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.errors import InputError
from gntk_bench.sparse import indicator, move_blocks, offsets_of, ranges


@dataclass(frozen=True, eq=False, repr=False)
class GraphSet:
    """A sequence of graphs. Indexing it, in any of NumPy's ways, gives another `GraphSet`.

    Attributes:
        features: `[nodes, width]`, the input features of every node.
        adjacency: `[nodes, nodes]`, block-diagonal. Row u has a one for each neighbour of u.
        offsets: `[graphs + 1]`, where each graph's nodes start.
        vocabulary: the name of each feature column, such as `label=6`; None for raw features.
        labels: `[graphs]`, if the graphs have any.
        notes: what the user should know about how the graphs were read.
    """

    features: csr_array
    adjacency: csr_array
    offsets: np.ndarray
    vocabulary: tuple[str, ...] | None = None
    labels: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, which: int | slice | Sequence[int] | np.ndarray) -> "GraphSet":
        picks = np.atleast_1d(np.arange(len(self))[which])
        sizes = self.sizes[picks]
        nodes = ranges(self.offsets[picks], sizes)
        return replace(
            self,
            features=self.features[nodes],
            adjacency=move_blocks(self.adjacency, nodes, np.arange(len(nodes)), len(nodes)),
            offsets=offsets_of(sizes),
            labels=None if self.labels is None else self.labels[picks],
        )

    def __iter__(self) -> Iterator["GraphSet"]:
        return (self[position] for position in range(len(self)))

    def __repr__(self) -> str:
        nodes, width = self.features.shape
        return f"GraphSet({len(self)} graphs, {nodes} nodes, {width} features)"

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.adjacency.indptr)

    def without_labels(self) -> "GraphSet":
        return replace(self, labels=None)


def adjacency_from_edges(sources: np.ndarray, targets: np.ndarray, nodes: int) -> csr_array:
    """Neighbourhoods are sets: neither a repeated edge nor a self-loop adds weight."""
    proper = sources != targets
    ends = targets[proper].astype(np.int32), sources[proper].astype(np.int32)
    adjacency = csr_array((np.ones(len(ends[0])), ends), shape=(nodes, nodes))
    adjacency.data[:] = 1.0
    return adjacency


def one_hot(kind: str, values: np.ndarray) -> tuple[csr_array, tuple[str, ...]]:
    """One column for each distinct value, and the columns' names."""
    distinct, columns = np.unique(values, return_inverse=True)
    return indicator(columns, len(distinct)), tuple(f"{kind}={value}" for value in distinct)


def as_graph_set(graphs: GraphSet | Iterable[Any]) -> GraphSet:
    """Accept a `GraphSet`, a list of them, a PyG dataset or a list of PyG `Data`."""
    if hasattr(graphs, "edge_index") and not hasattr(graphs, "indices"):
        raise InputError("expected several graphs, not one Data or Batch: pass a list of Data")
    members = graphs if isinstance(graphs, GraphSet) else list(graphs)
    if len(members) == 0:
        raise InputError("there are no graphs")
    if isinstance(members, GraphSet):
        return members
    if all(isinstance(member, GraphSet) for member in members):
        return _concatenate(align(*members))
    if all(hasattr(member, "edge_index") for member in members):
        return _from_pyg(members)
    raise InputError("graphs must be a PyG dataset, a list of PyG Data, or from load_graphs")


def align(*sets: GraphSet) -> list[GraphSet]:
    """Give the sets the same feature columns, since sets encoded apart can differ in each."""
    vocabularies = [graphs.vocabulary for graphs in sets if graphs.vocabulary is not None]
    if not vocabularies:
        _require_one_width({graphs.features.shape[1] for graphs in sets})
        return list(sets)
    if len(vocabularies) < len(sets):
        raise InputError("loaded graphs cannot be aligned with raw x, whose columns have no names")
    kinds = sorted({_kinds(vocabulary) for vocabulary in vocabularies})
    if len(kinds) > 1:
        raise InputError(
            f"the graphs have different kinds of feature ({' against '.join(kinds)}): "
            "load them with the same features= option"
        )
    joint = tuple(dict.fromkeys(name for vocabulary in vocabularies for name in vocabulary))
    column = {name: position for position, name in enumerate(joint)}
    aligned = []
    for graphs, vocabulary in zip(sets, vocabularies, strict=True):
        placement = indicator(np.array([column[name] for name in vocabulary]), len(joint))
        aligned.append(replace(graphs, features=graphs.features @ placement, vocabulary=joint))
    return aligned


def _kinds(vocabulary: tuple[str, ...]) -> str:
    """A one-hot code may lack values and still align. Any other column must be on both sides."""
    return ", ".join(sorted({name.partition("=")[0] for name in vocabulary}))


def _require_one_width(widths: set[int]) -> None:
    if len(widths) > 1:
        raise InputError(f"x must have the same width in every graph; got {sorted(widths)}")


def _concatenate(sets: list[GraphSet]) -> GraphSet:
    labels = [graphs.labels for graphs in sets if graphs.labels is not None]
    return GraphSet(
        features=sparse.vstack([graphs.features for graphs in sets], format="csr"),
        adjacency=sparse.block_diag([graphs.adjacency for graphs in sets], format="csr"),
        offsets=offsets_of(np.concatenate([graphs.sizes for graphs in sets])),
        vocabulary=sets[0].vocabulary,
        labels=np.concatenate(labels) if len(labels) == len(sets) else None,
    )


def _from_pyg(members: list[Any]) -> GraphSet:
    """Messages follow `edge_index` from source to target. Graphs without `x` get their degrees."""
    offsets = offsets_of([member.num_nodes or 0 for member in members])
    edges = [_pyg_edges(member, position) for position, member in enumerate(members)]
    sources, targets = np.hstack([e + start for e, start in zip(edges, offsets[:-1], strict=True)])
    adjacency = adjacency_from_edges(sources, targets, offsets[-1])
    if all(member.x is None for member in members):
        features, vocabulary = one_hot("degree", np.diff(adjacency.indptr))
        return GraphSet(features, adjacency, offsets, vocabulary)
    rows = [_pyg_features(member, position) for position, member in enumerate(members)]
    _require_one_width({x.shape[1] for x in rows})
    return GraphSet(csr_array(np.vstack(rows)).astype(np.float64), adjacency, offsets)


def _pyg_edges(member: Any, position: int) -> np.ndarray:
    if not member.num_nodes:
        raise InputError(f"graph {position} has no nodes")
    if member.edge_index is None:
        raise InputError(f"graph {position} has no edge_index; for no edges, give shape [2, 0]")
    edges = member.edge_index.cpu().numpy()
    if edges.ndim != 2 or len(edges) != 2 or (edges.size and edges.dtype.kind not in "iu"):
        raise InputError(f"graph {position}: edge_index must be integers of shape [2, edges]")
    if edges.size and not 0 <= edges.min() <= edges.max() < member.num_nodes:
        raise InputError(f"graph {position}: an edge leaves nodes 0 to {member.num_nodes - 1}")
    return edges.astype(np.int64)


def _pyg_features(member: Any, position: int) -> np.ndarray:
    if member.x is None:
        raise InputError(f"graph {position} has no x, though other graphs do")
    x = member.x.detach().cpu().to_dense().numpy()
    if x.ndim != 2 or x.shape[0] != member.num_nodes or x.shape[1] == 0:
        raise InputError(f"graph {position}: x must have shape [nodes, width]; got {list(x.shape)}")
    if not np.isfinite(x).all():
        raise InputError(f"graph {position}: x holds NaN or infinity")
    return x
