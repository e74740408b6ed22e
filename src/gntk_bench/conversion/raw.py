"""What every reader returns, and its assembly into graphs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gntk_bench.conversion.edges import Edges, encode_edges
from gntk_bench.conversion.features import Nodes, encode_features
from gntk_bench.conversion.labels import parse_labels, stray_text
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.values import is_missing
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet, Origin
from gntk_bench.notes import OPTION, Note
from gntk_bench.sparse import offsets_of

_LISTED = 100
_NO_NODES = "the graph has no nodes"


@dataclass(frozen=True)
class RawGraphs:
    """One entry for each row of the input, whether it could be read or not.

    Attributes:
        source: the input's name, for messages.
        sizes: `[rows]`, each graph's nodes; 0 for an invalid row.
        labels: `[rows]`, as written, under the name of each target.
        where: names the file and the line of a row.
        invalid: the rows that could not be read, and why.
        smiles: `[rows]`, for molecules, whose atoms' labels and bonds' types are used by default.
        node_label: the attribute that the nodes' labels came from.
        node_attributes: the numeric ones that were taken, if some were not.
    """

    source: str
    sizes: Sequence[int] | np.ndarray
    nodes: Nodes
    edges: Edges
    where: Callable[[int], str]
    labels: Mapping[str, Sequence[Any] | np.ndarray] = field(default_factory=dict)
    columns: dict[str, Sequence[str]] = field(default_factory=dict)
    invalid: dict[int, str] = field(default_factory=dict)
    notes: Sequence[Note] = ()
    smiles: Sequence[str] | None = None
    node_label: str | None = None
    node_attributes: list[str] | None = None

    @property
    def molecular(self) -> bool:
        return self.smiles is not None


def assemble(raw: RawGraphs, options: ReadOptions) -> GraphSet:
    if len(raw.sizes) == 0:
        raise InputError(f"{raw.source}: there are no graphs")
    given = {} if options.labels is False else raw.labels
    words = {name: ["" if x is None else str(x) for x in cells] for name, cells in given.items()}
    words, strays = _without_stray_text(words, options)
    skipped = _skipped(raw, words, strays, options.skip_invalid)
    kept = np.setdiff1d(np.arange(len(raw.sizes)), list(skipped))

    offsets = offsets_of(np.asarray(raw.sizes))
    if raw.molecular and options.features == "auto":
        options = replace(options, features="labels")
    if options.edge_labels == "auto":
        options = replace(options, edge_labels=raw.molecular)
    adjacency, edge_types, edge_notes = encode_edges(raw.edges, offsets, options, raw.where)
    encoded = encode_features(
        raw.nodes, np.diff(adjacency.indptr), options.features, options.standardise
    )

    notes = [*encoded.notes, *edge_notes, *raw.notes]
    if skipped:
        text = f"skipped {len(skipped)} of {len(raw.sizes):,} rows: {_list(raw, skipped)}"
        notes.append(Note("repair", text))
    if partly := {row: cause for row, cause in strays.items() if row not in skipped}:
        notes.append(Note("repair", f"{len(partly)} labels are left out: {_list(raw, partly)}"))
    labels = None
    if words:
        usable = {name: [column[row] for row in kept] for name, column in words.items()}
        labels, doubts = parse_labels(usable, lambda i: raw.where(kept[i]), options)
        notes += doubts
    reusable = ("edge_labels", "edge_weights", "directed")
    reading = {"features": encoded.kinds, "node_label": raw.node_label} | {
        name: getattr(options, name) for name in reusable
    }
    if (named := raw.node_attributes or options.node_attributes) is not None:
        reading["node_attributes"] = named
    if encoded.scale:
        reading["standardise"] = encoded.scale
    cells = {row: {name: column[row] for name, column in raw.columns.items()} for row in skipped}
    graphs = GraphSet(
        encoded.matrix,
        adjacency,
        offsets,
        encoded.vocabulary,
        edge_types=edge_types,
        columns={name: np.array(cells, dtype=object) for name, cells in raw.columns.items()},
        origin=Origin(tuple(notes), reading, skipped, encoded.lone_label, cells),
        smiles=None if raw.smiles is None else np.array(raw.smiles, dtype=object),
    )
    graphs = replace(graphs[kept], origin=graphs.origin) if skipped else graphs
    return replace(graphs, labels=labels, targets=tuple(words) if len(words) > 1 else None)


def _without_stray_text(
    words: dict[str, list[str]], options: ReadOptions
) -> tuple[dict[str, list[str]], dict[int, str]]:
    """With gaps for text among numbers, if that may be skipped; and the rows that had some."""
    if not options.skip_invalid or options.verbatim_labels:
        return words, {}
    kept, rows = {}, dict[int, str]()
    for name, column in words.items():
        stray = stray_text(column)
        rows |= {row: f"{w!r:.40} is not a number" for row, w in enumerate(column) if w in stray}
        kept[name] = ["" if word in stray else word for word in column]
    return kept, dict(sorted(rows.items()))


def _skipped(
    raw: RawGraphs, words: dict[str, list[str]], strays: dict[int, str], allowed: bool
) -> dict[int, str]:
    rows = enumerate(zip(*words.values(), strict=True))
    missing = {r: strays.get(r, "no target") for r, cells in rows if all(map(is_missing, cells))}
    empty = dict.fromkeys(np.flatnonzero(np.asarray(raw.sizes) == 0).tolist(), _NO_NODES)
    skipped = dict(sorted((missing | empty | raw.invalid).items()))
    if len(skipped) == len(raw.sizes):
        raise InputError(f"no row can be used: {_list(raw, skipped)}")
    if skipped and not allowed:
        raise InputError(
            f"{len(skipped)} of {len(raw.sizes):,} rows cannot be used: {_list(raw, skipped)}. "
            f"Mend them, or leave them out with {OPTION}",
            "dataset.skip_invalid=true",
        )
    return skipped


def _list(raw: RawGraphs, rows: dict[int, str]) -> str:
    listed = [f"{raw.where(row)} ({cause})" for row, cause in list(rows.items())[:_LISTED]]
    listed[1:] = [entry.removeprefix(f"{raw.source}, ") for entry in listed[1:]]
    return "; ".join(listed) + (f"; {len(rows) - _LISTED} more" if len(rows) > _LISTED else "")
