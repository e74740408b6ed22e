"""What every reader of one graph returns, and its assembly into nodes or pairs to predict for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.labels import parse_labels, stray_text
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import RawGraphs, assemble
from gntk_bench.conversion.targets import Columns
from gntk_bench.conversion.values import is_missing
from gntk_bench.errors import InputError
from gntk_bench.examples import LEVELS, TEST, TRAIN, UNUSED, VALIDATION, Examples
from gntk_bench.notes import OPTION, Note

ROLES = {"train": TRAIN, "validation": VALIDATION, "test": TEST}


@dataclass(frozen=True, kw_only=True)
class Listing:
    """The input's nodes, edges or pairs, in its own order.

    Attributes:
        source, lines: with a space between, they name a row, as in `nodes.csv, line 7`.
        nodes: `[rows, 1]` or `[rows, 2]`.
        labels: as written, under the name of each target.
        masks: for some of `ROLES`, `[rows, splits]`.
    """

    source: str
    lines: np.ndarray
    nodes: np.ndarray
    labels: Columns = field(default_factory=dict)
    columns: Mapping[str, Sequence[str] | np.ndarray] = field(default_factory=dict)
    masks: Mapping[str, np.ndarray] = field(default_factory=dict)

    def where(self, row: int) -> str:
        return f"{self.source} {self.lines[row]}"


@dataclass(frozen=True, kw_only=True)
class RawGraph:
    """`listing` has the examples of the level that was asked for; `link` has none of its own."""

    source: str
    ids: np.ndarray
    nodes: Nodes
    edges: Edges
    listing: Listing
    notes: Sequence[Note] = ()
    node_label: str | None = None
    node_attributes: list[str] | None = None


def assemble_examples(raw: RawGraph, options: ReadOptions) -> Examples:
    nodes, listing, notes = raw.nodes, raw.listing, list(raw.notes)
    is_bare = nodes.labels is None and nodes.attributes is None
    if is_bare and options.level != "node" and options.wants("labels"):
        nodes = Nodes(raw.ids)
        notes.append(Note("choice", "the nodes have no features, so each is labelled by its id"))
    graph = assemble(
        RawGraphs(
            source=raw.source,
            sizes=[len(raw.ids)],
            nodes=nodes,
            edges=raw.edges,
            where=lambda _: raw.source,
            notes=notes,
            node_label=raw.node_label,
            node_attributes=raw.node_attributes,
        ),
        options,
    )
    labels, remarks = None, list[Note]()
    if listing.labels and options.labels is not False:
        labels, remarks = _labels(listing, options)
    reading = {**graph.origin.options, "level": options.level}
    return Examples.on(
        graph,
        level=options.level,
        nodes=listing.nodes,
        ids=raw.ids,
        directed=options.directed and options.level == "edge",
        labels=labels,
        targets=tuple(listing.labels) if labels is not None and labels.ndim > 1 else None,
        columns={name: np.array(cells, dtype=object) for name, cells in listing.columns.items()},
        roles=_roles(listing),
        source=listing.source,
        lines=listing.lines,
        origin=replace(graph.origin, notes=(*graph.origin.notes, *remarks), options=reading),
    )


def _labels(listing: Listing, options: ReadOptions) -> tuple[np.ndarray, list[Note]]:
    words, notes, noun = {}, list[Note](), LEVELS[options.level]
    for name, cells in listing.labels.items():
        column = ["" if cell is None else str(cell) for cell in cells]
        stray = stray_text(column) if options.skip_invalid and not options.verbatim_labels else ()
        words[name] = ["" if word in stray else word for word in column]
    by_example = zip(*words.values(), strict=True)
    is_known = np.array([not all(map(is_missing, row)) for row in by_example], dtype=bool)
    rows = np.flatnonzero(is_known)
    if unknown := len(is_known) - len(rows):
        text = f"{unknown:,} {noun} have no label: they pass messages, and are not scored"
        notes.append(Note("repair", text))
    known = {name: [column[row] for row in rows] for name, column in words.items()}
    values, doubts = parse_labels(known, lambda k: listing.where(rows[k]), options)
    if options.log_target:
        values = _logarithms(values, listing, rows)
    if options.level == "edge":
        is_first = _each_edge_once(listing, rows, values, options.directed)
        rows, values = rows[is_first], values[is_first]
        if repeats := np.count_nonzero(~is_first):
            notes.append(Note("repair", f"{repeats:,} edges are listed again, and are scored once"))
    if len(rows) == len(is_known):
        return values, notes + doubts
    labels = np.full((len(is_known), *values.shape[1:]), None)
    labels[rows] = values.tolist()
    return labels, notes + doubts


def _logarithms(values: np.ndarray, listing: Listing, rows: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "iuf":
        raise InputError(f"{OPTION} needs one target, of numbers", "dataset.log_target")
    if (values <= 0).any():
        first = int(np.argmax(values <= 0))
        raise InputError(f"{listing.where(rows[first])}: {values[first]} has no logarithm")
    return np.log(values)


def _each_edge_once(
    listing: Listing, rows: np.ndarray, values: np.ndarray, directed: bool
) -> np.ndarray:
    """Or else one copy of an edge could be trained on, and the other tested."""
    pairs = listing.nodes[rows] if directed else np.sort(listing.nodes[rows], axis=1)
    _, first, which = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    earlier = first[which.ravel()]
    differs = (values != values[earlier]).reshape(len(rows), -1).any(axis=1)
    if differs.any():
        row, other = rows[differs.argmax()], rows[earlier[differs.argmax()]]
        text = f"{listing.where(row)}: this edge has another label at {listing.where(other)}"
        if directed:
            raise InputError(text)
        advice = f"; if those are its two directions, set {OPTION}"
        raise InputError(text + advice, "dataset.directed=true")
    return earlier == np.arange(len(rows))


def _roles(listing: Listing) -> np.ndarray | None:
    masks = listing.masks
    if not masks:
        return None
    if absent := [role for role in ("train", "test") if role not in masks]:
        raise InputError(f"{listing.source.rpartition(',')[0]}: the split has no {absent[0]} mask")
    shape = len(listing.nodes), max(mask.shape[1] for mask in masks.values())
    roles = np.full(shape, UNUSED, dtype=np.int8)
    for role, mask in masks.items():
        if mask.shape[1] not in (1, shape[1]):
            raise InputError(f"the {role} mask has {mask.shape[1]} splits, and another {shape[1]}")
        mask = np.broadcast_to(mask, shape)
        for row, split in np.argwhere(mask & (roles != UNUSED))[:1]:
            other = next(name for name, code in ROLES.items() if code == roles[row, split])
            which = f" of split {split}" if shape[1] > 1 else ""
            raise InputError(f"{listing.where(row)}: the {other} and {role} masks{which} overlap")
        roles[mask] = ROLES[role]
    return roles
