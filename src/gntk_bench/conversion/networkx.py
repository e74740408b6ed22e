"""networkx graphs, whose attributes have names and no fixed meaning."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.conversion.targets import ALL, listed, named_targets, target_note
from gntk_bench.conversion.values import Where, as_labels, find_name
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note
from gntk_bench.sparse import offsets_of, owners_of

_NODE_LABELS = ("node_label", "atom", "element", "symbol", "label", "type", "tag")
_EDGE_LABELS = ("edge_label", "bond", "bond_type", "label", "type")
_GRAPH_LABELS = ("label", "target", "class", "y")
_DRAWING = {"x", "y", "z", "size", "r", "g", "b"}  # as Gephi exports it
_SESSION = {"suid", "selected"}  # Cytoscape's
_ELEMENTS = {"H", "B", "C", "N", "O", "F", "Si", "P", "S", "Cl", "Br", "I"}
_FEW_NODES = 8  # whose categories may well all differ


def from_networkx(
    members: Sequence[Any], options: ReadOptions, source: str, where: Where, written: bool = False
) -> RawGraphs:
    """`written` graphs come from files, whose writers put each node's name under `label`."""
    sizes = [len(member) for member in members]
    offsets, notes = offsets_of(sizes), list[Note]()
    node_data = [data for member in members for _, data in member.nodes(data=True)]
    found = _Attributes(node_data, owners_of(offsets), "node", where)
    nodes, node_label, taken = _nodes(found, _label_is_a_name(members, written), options, notes)

    ends, edge_data, owners = [], [], []
    for position, member in enumerate(members):
        number = {node: offsets[position] + k for k, node in enumerate(member)}
        for u, v, data in member.edges(data=True):
            for a, b in [(u, v)] if member.is_directed() or u == v else [(u, v), (v, u)]:
                ends.append((number[a], number[b]))
                edge_data.append(data)
                owners.append(position)
    sources, targets = np.array(ends, dtype=np.int64).reshape(-1, 2).T
    labels, weights = _edge_values(_Attributes(edge_data, owners, "edge", where), options, notes)

    graphs = _Attributes([member.graph for member in members], range(len(sizes)), "graph", where)
    columns = {name: [member.graph.get(name, "") for member in members] for name in graphs.names}
    if options.target == ALL or isinstance(options.target, list | tuple):
        chosen = named_targets(columns, options.target, source) if columns else {}
    else:
        wanted = _GRAPH_LABELS if options.target is None else [str(options.target).casefold()]
        chosen = {key: columns[key] for key in graphs.known(wanted)[:1]}
    notes += [target_note(chosen)] if len(chosen) > 1 else []
    return RawGraphs(
        source=source,
        sizes=sizes,
        nodes=nodes,
        edges=Edges(sources, targets, labels, weights),
        where=where,
        labels=chosen,
        notes=notes,
        node_label=node_label,
        node_attributes=taken,
    )


class _Attributes:
    """The attribute dictionaries of all the nodes, or all the edges, and each one's graph."""

    def __init__(self, data: list[dict], owners: Any, kind: str, where: Where) -> None:
        self._data, self._kind, self.owners = data, kind, owners
        self._where = lambda position: where(owners[position])
        self.names = sorted({name for entry in data for name in entry if isinstance(name, str)})

    def known(self, candidates: Sequence[str]) -> list[str]:
        return [name for wanted in candidates for name in self.names if name.casefold() == wanted]

    def values(self, name: str) -> list[Any]:
        for position, entry in enumerate(self._data):
            if name not in entry:
                raise InputError(f"{self._where(position)}: some {self._kind} has no {name}")
        return [entry[name] for entry in self._data]

    def labels(self, name: str) -> np.ndarray:
        return as_labels(list(map(str, self.values(name))), self._where)

    def is_complete(self, name: str) -> bool:
        return all(name in entry for entry in self._data)

    def is_numeric(self, name: str) -> bool:
        present = (entry[name] for entry in self._data if name in entry)
        return all(isinstance(v, Real) or np.asarray(v).dtype.kind in "biuf" for v in present)

    def numbers(self, name: str) -> np.ndarray:
        """`[entries, width]`."""
        rows = [np.ravel(value).astype(np.float64) for value in self.values(name)]
        for position, row in enumerate(rows):
            if len(row) != len(rows[0]) or not np.isfinite(row).all():
                cause = "NaN, infinite or of another length"
                raise InputError(f"{self._where(position)}: a {self._kind}'s {name} is {cause}")
        return np.stack(rows)


def _nodes(
    found: _Attributes, label_is_a_name: bool, options: ReadOptions, notes: list[Note]
) -> tuple[Nodes, str | None, list[str] | None]:
    """Also the attribute that gave the labels, and the numeric ones if some are left out."""
    if options.node_label is not None:
        keys = [find_name(found.names, options.node_label, "dataset.node_label", "a node")]
    else:
        keys = [key for key in found.known(_NODE_LABELS) if key != "label" or not label_is_a_name]
    keys = [key for key in keys if options.wants("labels") or found.is_complete(key)][:1]
    numeric = [n for n in found.names if n not in (*keys, "label") and found.is_numeric(n)]
    blocks = _numbers(found, numeric, options)
    notes += [Note("choice", f"node labels come from the attribute {key}") for key in keys]
    if left := [name for name in numeric if name not in blocks]:
        text = f"the node attributes {', '.join(left)} are left out; {OPTION} names those to use"
        notes.append(Note("unused", text, "dataset.node_attributes"))
    notes += [
        _unused("node", name, f"node_label={name}")
        for name in found.names
        if name not in (*numeric, *blocks, *keys)
    ]
    labels, key = (found.labels(keys[0]), keys[0]) if keys else (None, None)
    if not blocks:
        return Nodes(labels), key, None
    names = [f"{name}.{k}" for name, block in blocks.items() for k in range(block.shape[1])]
    notes.append(Note("choice", f"numeric node attributes: {', '.join(blocks)}"))
    return (
        Nodes(labels, np.hstack(list(blocks.values())), names),
        key,
        list(blocks) if left else None,
    )


def _numbers(found: _Attributes, numeric: list[str], options: ReadOptions) -> dict[str, np.ndarray]:
    """The attributes that are named; or else the numeric ones, apart from those of a drawing."""
    if options.node_attributes is not None:
        asked = listed(options.node_attributes)
        names = [find_name(found.names, n, "dataset.node_attributes", "a node") for n in asked]
        if text := [name for name in names if not found.is_numeric(name)]:
            raise InputError(f"the node attribute {text[0]} is not numeric")
        return {name: found.numbers(name) for name in names}
    folded = {name.casefold() for name in numeric}
    drawn = folded >= {"size", "x", "y"} or folded >= {"size", "r", "g", "b"} or folded >= _SESSION
    # A model that took attributes, and does not name them, took all that there were.
    drawn &= not (
        options.labels is False and options.features != "auto" and options.wants("attributes")
    )
    blocks = {}
    for name in (
        name for name in numeric if not (drawn and name.casefold() in _DRAWING | _SESSION)
    ):
        try:
            blocks[name] = found.numbers(name)
        except InputError as error:
            if options.wants("attributes"):
                advice = f"{error}; to do without it, name the attributes to use with {OPTION}"
                raise InputError(advice, "dataset.node_attributes") from None
    return blocks


def _label_is_a_name(members: Sequence[Any], written: bool) -> bool:
    """Names never repeat within a graph. Nor, by chance, may the categories of small graphs."""
    graphs = [{str(n): str(x) for n, x in m.nodes(data="label") if x is not None} for m in members]
    if any(len(set(labels.values())) < len(labels) for labels in graphs):
        return False
    if all(node == label for labels in graphs for node, label in labels.items()):
        return True
    if all(label in _ELEMENTS for labels in graphs for label in labels.values()):
        return False
    return written or max(map(len, graphs)) > _FEW_NODES


def _edge_values(
    found: _Attributes, options: ReadOptions, notes: list[Note]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    keys = found.known(_EDGE_LABELS)[:1]
    if isinstance(options.edge_labels, str) and options.edge_labels != "auto" and found.names:
        keys = [find_name(found.names, options.edge_labels, "dataset.edge_labels", "an edge")]
    weight = [key for key in found.known(["weight"]) if key not in keys and found.is_numeric(key)]
    labels = found.labels(keys[0]) if keys and options.edge_labels not in ("auto", False) else None
    weights = found.numbers(weight[0])[:, 0] if weight and options.edge_weights else None
    used = keys * (labels is not None) + weight * (weights is not None)
    for name in sorted(set(found.names) - {"id", *used}):
        option = "edge_weights=true" if name in weight else f"edge_labels={name}"
        notes.append(_unused("edge", name, option))
    return labels, weights


def _unused(kind: str, name: str, option: str) -> Note:
    text = f"the {kind} attribute {name} is unused; {OPTION} uses it"
    return Note("unused", text, f"dataset.{option}")
