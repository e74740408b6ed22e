"""What every reader returns, and its assembly into graphs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gntk_bench.conversion.edges import Edges, encode_edges
from gntk_bench.conversion.features import Nodes, encode_features
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.values import as_labels, is_missing, is_number
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet, Origin
from gntk_bench.notes import OPTION, Note
from gntk_bench.sparse import offsets_of

_LISTED = 100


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

    @property
    def molecular(self) -> bool:
        return self.smiles is not None


def assemble(raw: RawGraphs, options: ReadOptions) -> GraphSet:
    if len(raw.sizes) == 0:
        raise InputError(f"{raw.source}: there are no graphs")
    given = {} if options.labels is False else raw.labels
    words = {name: ["" if x is None else str(x) for x in cells] for name, cells in given.items()}
    skipped = _skipped(raw, words, options.skip_invalid)
    kept = np.setdiff1d(np.arange(len(raw.sizes)), list(skipped))

    offsets = offsets_of(np.asarray(raw.sizes))
    if raw.molecular and options.features == "auto":
        options = replace(options, features="labels")
    if options.edge_labels == "auto":
        options = replace(options, edge_labels=raw.molecular)
    adjacency, edge_types, edge_notes = encode_edges(raw.edges, offsets, options, raw.where)
    encoded = encode_features(raw.nodes, np.diff(adjacency.indptr), options.features)

    notes = [*encoded.notes, *edge_notes, *raw.notes]
    if skipped:
        text = f"skipped {len(skipped)} of {len(raw.sizes):,} rows: {_list(raw, skipped)}"
        notes.append(Note("repair", text))
    reusable = ("edge_labels", "edge_weights", "directed")
    reading = {"features": encoded.kinds, "node_label": raw.node_label} | {
        name: getattr(options, name) for name in reusable
    }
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
    if not words:
        return graphs
    if len(words) == 1:
        (column,) = words.values()
        return replace(graphs, labels=_parsed(column, kept, raw, options))
    labels = np.full((len(kept), len(words)), None)
    for k, (name, column) in enumerate(words.items()):
        present = np.array([not is_missing(column[row]) for row in kept])
        if not present.any():
            raise InputError(f"{raw.source}: the target {name} has no values")
        labels[present, k] = _parsed(column, kept[present], raw, options).tolist()
    return replace(graphs, labels=labels, targets=tuple(words))


def _parsed(words: list[str], rows: np.ndarray, raw: RawGraphs, options: ReadOptions) -> np.ndarray:
    labels = as_labels([words[row] for row in rows], lambda i: raw.where(rows[i]), options.decimal)
    _refuse_stray_text(labels, lambda i: raw.where(rows[i]))
    return labels


def _skipped(raw: RawGraphs, words: dict[str, list[str]], allowed: bool) -> dict[int, str]:
    rows = enumerate(zip(*words.values(), strict=True))
    missing = {row: "no target" for row, cells in rows if all(map(is_missing, cells))}
    skipped = dict(sorted((missing | raw.invalid).items()))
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


def _refuse_stray_text(labels: np.ndarray, where: Callable[[int], str]) -> None:
    """One `>10` among measurements would turn each of them into a class of its own."""
    if labels.dtype.kind != "U":
        return
    text = [position for position, word in enumerate(labels) if not is_number(word)]
    measured = any(is_number(word) and set(word) & set(".,") for word in labels)
    if text and (measured or len(text) < len(labels) / 10):
        raise InputError(
            f"{where(text[0])}: the label {str(labels[text[0]])!r:.40} is text, among numbers: "
            f"make it a number, or empty so that {OPTION} can leave it out",
            "dataset.skip_invalid=true",
        )
