"""One graph from a table of edges and, beside it, a table of nodes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gntk_bench.conversion.arrays import masks_in
from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.one_graph import Listing, RawGraph
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.targets import (
    TARGET_NAMES,
    Columns,
    choose_targets,
    is_split,
    role_of,
    target_note,
)
from gntk_bench.conversion.values import as_labels, find_name
from gntk_bench.data.edge_table import EdgeTable, read_edge_table
from gntk_bench.data.files import File
from gntk_bench.data.node_table import NodeTable, numbers_in, read_active_columns, read_node_table
from gntk_bench.data.npz import read_npz
from gntk_bench.data.tables import Table
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note

_YES, _NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no", "")


@dataclass(frozen=True)
class _Answers:
    """A table's targets and split. `names` has their columns, none of which may be an input."""

    names: Sequence[str] = ()
    targets: Columns = field(default_factory=dict)
    masks: Mapping[str, np.ndarray] = field(default_factory=dict)
    notes: Sequence[Note] = ()


def from_tables(files: Mapping[str, File], options: ReadOptions) -> RawGraph:
    """`files` has `edges`; and perhaps `nodes`, `features` in JSON, and `arrays` of masks."""
    nodes = read_node_table(files["nodes"], options) if "nodes" in files else None
    edges = read_edge_table(files["edges"], nodes.places if nodes else {}, options)
    if nodes is None and options.level == "node" and options.labels is not False:
        raise InputError(f"name the table of nodes and their labels with {OPTION}", "dataset.nodes")
    nodes = nodes or NodeTable.of(edges.ids(), edges.table.source)
    pairs = edges.pairs(nodes.places, nodes.table.source)
    of_nodes = _answers(nodes.table, nodes.others, options.level == "node", options)
    of_edges = _answers(edges.table, edges.others, options.level == "edge", options)
    features, notes = _features(nodes, files.get("features"), of_nodes.names, options)
    attributes = list(features.names or ())

    if options.level == "node":
        shown = {k: x for k, x in nodes.table.columns.items() if k not in set(attributes)}
        listing = listing_of(nodes.table, np.arange(len(nodes.table))[:, None], shown)
        listing = replace(listing, labels=of_nodes.targets, masks=of_nodes.masks)
    elif options.level == "edge":
        listing = listing_of(edges.table, pairs, edges.table.columns)
        listing = replace(listing, labels=of_edges.targets, masks=of_edges.masks)
    else:
        listing = Listing(source=edges.table.source, lines=pairs[:0, 0], nodes=pairs[:0])
    if (split := files.get("arrays")) and options.level != "link":
        masks = masks_in(read_npz(split), len(listing.nodes), split.source)
        if listing.masks or not masks:
            raise InputError(f"{split.source} must hold the only split, as train_mask and the like")
        listing = replace(listing, masks=masks)
    described, remarks = edges_of(edges, pairs, of_edges.names, options)
    return RawGraph(
        source=edges.table.source,
        ids=np.array(list(nodes.places)),
        nodes=features,
        edges=described,
        listing=listing,
        notes=[*notes, *of_nodes.notes, *of_edges.notes, *remarks],
        node_label=options.node_label,
        node_attributes=attributes or None,
    )


def listing_of(table: Table, nodes: np.ndarray, columns: Mapping[str, Sequence[str]]) -> Listing:
    source = f"{table.source}, {table.unit}"
    return Listing(source=source, lines=np.array(table.lines), nodes=nodes, columns=columns)


def _answers(
    table: Table, columns: Mapping[str, list[str]], is_predicted: bool, options: ReadOptions
) -> _Answers:
    masks, names = _split(table, columns)
    columns = {name: cells for name, cells in columns.items() if name not in names}
    if not is_predicted or options.labels is False:
        # A node's class is seldom meant as a feature, and may well give its links away.
        wanted = options.node_label, *(options.node_attributes or ()), options.edge_labels
        usual = [n for n in columns if n.casefold() in TARGET_NAMES and n not in wanted]
        text = f"{table.source}: {', '.join(usual)} is named like a target, and is unused"
        notes = [Note("unused", text)] if usual and options.labels is not False else []
        return _Answers([*names, *usual], notes=notes)
    targets, _ = choose_targets(columns, options.target, table.source)  # the rest are features
    if not targets and not table.has_header and len(columns) > 2:
        targets = dict(list(columns.items())[-1:])
    if not targets:
        text = f"{table.source}: choose what to predict with {OPTION}, from: {', '.join(columns)}"
        raise InputError(text, "dataset.target")
    return _Answers([*names, *targets], targets, masks, [target_note(targets)])


def _split(
    table: Table, columns: Mapping[str, list[str]]
) -> tuple[dict[str, np.ndarray], list[str]]:
    """From columns of roles, or of flags such as `train_mask`. Also returns their names."""
    if names := [name for name, cells in columns.items() if is_split(cells)]:
        roles = np.array([[role_of(cell) or "" for cell in columns[name]] for name in names]).T
        return {role: roles == role for role in np.unique(roles).tolist() if role}, names
    masks = {}
    for name, cells in columns.items():
        if role := role_of(re.sub("^is[ _-]?|[ _-]?mask$", "", name, flags=re.IGNORECASE)):
            flags = np.array([cell.lower() for cell in cells])
            for row in np.flatnonzero(~np.isin(flags, _YES + _NO))[:1]:
                raise InputError(f"{table.where(row)}: {name} must be true or false")
            masks[role], names = np.isin(flags, _YES)[:, None], [*names, name]
    return masks, names


def _features(
    nodes: NodeTable, sparse: File | None, reserved: Sequence[str], options: ReadOptions
) -> tuple[Nodes, list[Note]]:
    if sparse is None:
        return nodes.features(reserved, options)
    width = None if options.node_attributes is None else len(options.node_attributes)
    features = Nodes.numbered(None, read_active_columns(sparse, nodes.places, width))
    rest = ", ".join(name for name in nodes.others if name not in reserved)
    return features, [Note("unused", f"beside {sparse.path.name}, {rest} is unused")] * bool(rest)


def edges_of(
    edges: EdgeTable, pairs: np.ndarray, reserved: Sequence[str], options: ReadOptions
) -> tuple[Edges, list[Note]]:
    """Weights are in the column `weight`, or the only other one. Labels must be named."""
    table, free = edges.table, [name for name in edges.others if name not in reserved]
    labels = weights = None
    if isinstance(options.edge_labels, str) and options.edge_labels != "auto":
        free.remove(
            name := find_name(free, options.edge_labels, "dataset.edge_labels", table.source)
        )
        labels = as_labels(table.columns[name], table.where)
    if options.edge_weights:
        name = free[0] if len(free) == 1 else "weight"
        free.remove(name := find_name(free, name, "dataset.edge_weights", table.source))
        weights = numbers_in(table, name, options.decimal)
    text = f"the edges' {', '.join(free)}: unused, without {OPTION} or dataset.edge_labels=COLUMN"
    is_idle = bool(free) and options.labels is not False
    notes = [Note("unused", text, "dataset.edge_weights=true")] * is_idle
    return Edges(pairs[:, 0], pairs[:, 1], labels, weights), notes
