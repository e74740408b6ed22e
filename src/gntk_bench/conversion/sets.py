"""Accepting graphs in any of Python's forms, and making sets that were read apart agree."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.conversion.networkx import from_networkx
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.pyg import from_pyg, require_one_width
from gntk_bench.conversion.raw import RawGraphs, assemble
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet
from gntk_bench.sparse import offsets_of

#: What `load_graphs` returns or a list of those, a PyG dataset, or PyG or networkx graphs.
Graphs: TypeAlias = GraphSet | Iterable[Any]


def as_graph_set(graphs: Graphs, like: GraphSet | None = None) -> GraphSet:
    """PyG and networkx graphs keep their directions. Anything left unused gives a warning.

    They are encoded with the options that `like` was, if it is given.
    """
    members = graphs if isinstance(graphs, GraphSet) else members_of(graphs)
    if len(members) == 0:
        raise InputError("there are no graphs")
    if isinstance(members, GraphSet):
        return members
    if all(isinstance(member, GraphSet) for member in members):
        return concatenate(align(*members))
    options = ReadOptions(**{"directed": True, **options_like(like)}, labels=False)
    found = assemble(from_objects(members, options), options)
    warn_of_unused(found)
    return found


def as_graph_sets(graphs: Graphs, others: Graphs) -> list[GraphSet]:
    """Aligned. networkx graphs are read together, since what their attributes mean is guessed."""
    sides = [side if isinstance(side, GraphSet) else members_of(side) for side in (graphs, others)]
    if all(isinstance(s, list) and s and hasattr(s[0], "is_multigraph") for s in sides):
        both = as_graph_set([*sides[0], *sides[1]])
        return [both[: len(sides[0])], both[len(sides[0]) :]]
    return align(*map(as_graph_set, sides))


def options_like(like: GraphSet | None) -> dict[str, Any]:
    """Those that `like` was read with. A lone label leaves the features open, until `align`."""
    if like is None:
        return {}
    return {**like.origin.options, **({"features": "auto"} if like.origin.lone_label else {})}


def warn_of_unused(graphs: GraphSet, stacklevel: int = 4) -> None:
    """Of input that is unused or doubtful, for a Python caller, who may never read the notes."""
    for note in graphs.origin.notes:
        if note.kind in ("unused", "caveat"):
            text = note.worded(lambda option: option.removeprefix("dataset."))
            warnings.warn(f"{text} (see load_graphs)", stacklevel=stacklevel)


def from_objects(graphs: Iterable[Any], options: ReadOptions) -> RawGraphs:
    members = members_of(graphs)
    if members and all(hasattr(member, "edge_index") for member in members):
        return from_pyg(members, options)
    if not members:
        raise InputError("there are no graphs")
    if all(hasattr(member, "is_multigraph") for member in members):
        return from_networkx(members, options, "the networkx graphs", lambda i: f"graph {i}")
    raise InputError("graphs must be PyG Data, networkx graphs, or what load_graphs returns")


def members_of(graphs: Iterable[Any]) -> list[Any]:
    one_data = hasattr(graphs, "edge_index") and not hasattr(graphs, "indices")
    if one_data or hasattr(graphs, "is_multigraph"):
        raise InputError("expected several graphs, not one: pass a list of Data or networkx graphs")
    return list(graphs)


def align(*sets: GraphSet) -> list[GraphSet]:
    """Give the sets the features and edge labels that they would have had if read together."""
    if len({graphs.edge_types is None for graphs in sets}) > 1:
        raise InputError("edge labels are in use in some of the graphs only: set edge_labels alike")
    edge_labels = sorted({label for graphs in sets for label in graphs.edge_types or ()})
    lone = {graphs.origin.lone_label for graphs in sets}
    if len(lone - {None}) > 1 or any("label" in _kinds(graphs.vocabulary) for graphs in sets):
        sets = tuple(map(with_lone_label, sets))
    vocabulary = tuple(dict.fromkeys(name for graphs in sets for name in graphs.vocabulary or ()))
    width = sets[0].features.shape[1]
    return [conform(graphs, vocabulary or width, edge_labels) for graphs in sets]


def conform(graphs: GraphSet, columns: tuple[str, ...] | int, edge_labels: list[str]) -> GraphSet:
    """Give `graphs` just these feature columns (named, or a raw width) and these edge labels."""
    if graphs.edge_types is not None and list(graphs.edge_types) != edge_labels:
        masks, adjacency = graphs.edge_types, graphs.adjacency
        # The edges of any other label would pass for the nodes' own weight.
        for label in set(masks) - set(edge_labels):
            adjacency = adjacency - adjacency.multiply(masks[label])
        none = csr_array(adjacency.shape, dtype=bool)
        masks = {label: masks.get(label, none) for label in edge_labels}
        graphs = replace(graphs, adjacency=adjacency, edge_types=masks)
    if isinstance(columns, int) != (graphs.vocabulary is None):
        raise InputError("loaded graphs cannot be aligned with raw x, whose columns have no names")
    if isinstance(columns, int):
        require_one_width("x", {columns, graphs.features.shape[1]})
        return graphs
    if graphs.vocabulary == columns:
        return graphs
    if _kinds(graphs.vocabulary) != _kinds(columns):
        kinds = (", ".join(sorted(_kinds(names))) for names in (graphs.vocabulary, columns))
        raise InputError(
            f"the graphs have different kinds of feature ({' against '.join(kinds)}): "
            "load them with the same features option"
        )
    placement = csr_array(np.array(graphs.vocabulary)[:, None] == np.array(columns))
    return replace(graphs, features=graphs.features @ placement, vocabulary=columns)


def _kinds(vocabulary: tuple[str, ...] | None) -> set[str]:
    """A one-hot code may lack values and still align. Any other column must be on both sides."""
    return {name.partition("=")[0] for name in vocabulary or ()}


def with_lone_label(graphs: GraphSet) -> GraphSet:
    """Beside graphs with other labels, a label that all these nodes share does say something."""
    if graphs.origin.lone_label is None:
        return graphs
    names = np.array(graphs.vocabulary)
    kept = np.flatnonzero(~np.strings.startswith(names, "degree="))
    ones = csr_array(np.ones((graphs.offsets[-1], 1)))
    kinds = ["labels", *(kind for kind in graphs.origin.options["features"] if kind != "degrees")]
    options = {**graphs.origin.options, "features": kinds}
    return replace(
        graphs,
        features=sparse.hstack([ones, graphs.features[:, kept]], format="csr"),
        vocabulary=(graphs.origin.lone_label, *names[kept].tolist()),
        origin=replace(graphs.origin, lone_label=None, options=options),
    )


def concatenate(sets: list[GraphSet]) -> GraphSet:
    """Of sets that are aligned."""

    def stack(matrices: Iterable[csr_array]) -> csr_array:
        return sparse.block_diag(list(matrices), format="csr")

    labels = [graphs.labels for graphs in sets if graphs.labels is not None]
    labelled = len(labels) == len(sets) and len({graphs.targets for graphs in sets}) == 1
    smiles = [graphs.smiles for graphs in sets if graphs.smiles is not None]
    masks = [graphs.edge_types or {} for graphs in sets]
    return replace(
        sets[0],
        features=sparse.vstack([graphs.features for graphs in sets], format="csr"),
        adjacency=stack(graphs.adjacency for graphs in sets),
        offsets=offsets_of(np.concatenate([graphs.sizes for graphs in sets])),
        labels=np.concatenate(labels) if labelled else None,
        targets=sets[0].targets if labelled else None,
        edge_types=sets[0].edge_types and {k: stack(m[k] for m in masks) for k in masks[0]},
        columns={},
        origin=sets[0].origin.without_rows(),
        smiles=np.concatenate(smiles) if len(smiles) == len(sets) else None,
    )
