"""The TU Dortmund format: `NAME_A.txt`, `NAME_graph_indicator.txt` and their companions."""

import csv
import io
import re
from typing import Any

import numpy as np
import pandas as pd

from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.conversion.targets import numbered_targets
from gntk_bench.conversion.values import as_labels, with_plain_minus
from gntk_bench.data.files import File
from gntk_bench.data.labels import read_labels
from gntk_bench.data.tables import read_table
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note

_MOST_EMPTY = 10**5  # graphs whose numbers are left out


def read_tu(files: list[File], source: str, options: ReadOptions) -> RawGraphs:
    parts = _parts(files, source)
    graph = _graph_of_each_node(parts["graph_indicator"])
    ends = _edges(parts["a"], graph)
    nodes, edges, graphs = len(graph), len(ends), int(graph[-1]) + 1

    def rows(part: str, count: int, what: str, words: bool = False) -> pd.DataFrame | None:
        if part not in parts:
            return None
        frame = _frame(parts[part], words, None if words else options.decimal)
        if len(frame) != count:
            raise InputError(f"{parts[part].source} has {len(frame):,} lines for {count:,} {what}")
        return frame

    def labels(part: str, count: int, what: str) -> np.ndarray | None:
        if (frame := rows(part, count, what, words=True)) is None or count == 0:
            return None
        words = frame[0] if frame.shape[1] == 1 else frame.agg(" ".join, axis=1)
        return as_labels(words.tolist(), lambda row: _where(parts[part], frame, row))

    notes, weights = [], None
    attributes = rows("node_attributes", nodes, "nodes")
    if (measured := rows("edge_attributes", edges, "edges")) is not None and edges:
        if measured.shape[1] == 1:
            weights = measured[0].to_numpy()
        else:
            text = "edge attributes are unused; only a single column can be edge_weights"
            notes.append(Note("unused", text))
    sizes, where = np.bincount(graph), lambda position: f"{source}, graph {position + 1}"
    chosen: dict[str, Any] = {}
    targets = parts.get("graph_labels") or parts.get("graph_attributes")
    if targets and options.labels is None:
        table = read_table(targets, options, one_column=True)
        if not sizes.all() and len(table) > graphs:  # the last graphs may be empty too
            sizes = np.pad(sizes, (0, len(table) - graphs))
        numbered = targets is parts.get("graph_attributes") and not table.has_header
        if numbered and len(table) == len(sizes):
            values = np.array(list(table.columns.values())).T
            chosen, taken = numbered_targets(values, options.target, targets.source)
        else:
            joined, chosen = read_labels(targets, len(sizes), {}, options)
            table, taken = joined.table, joined.notes
        notes, where = notes + taken, table.where
        if targets is not parts.get("graph_attributes", targets):
            text = f"graph attributes are unused; name their file in {OPTION} to use them"
            notes.append(Note("unused", text, "dataset.labels"))
    return RawGraphs(
        source=source,
        sizes=sizes,
        nodes=Nodes.numbered(
            labels("node_labels", nodes, "nodes"),
            None if attributes is None else attributes.to_numpy(dtype=np.float64),
        ),
        edges=Edges(ends[:, 0], ends[:, 1], labels("edge_labels", edges, "edges"), weights),
        where=where,
        labels=chosen,
        notes=notes,
    )


def is_indicator(file: File) -> bool:
    return file.path.name.lower().endswith("_graph_indicator.txt")


def _parts(files: list[File], source: str) -> dict[str, File]:
    indicators = [str(file.path) for file in files if is_indicator(file)]
    if len(indicators) != 1:
        raise InputError(f"{source} must hold one NAME_graph_indicator.txt; it has {indicators}")
    prefix = indicators[0].lower().removesuffix("graph_indicator.txt")
    named = {str(file.path).lower(): file for file in files if file.suffix == ".txt"}
    parts = {name[len(prefix) : -4]: f for name, f in named.items() if name.startswith(prefix)}
    if "a" not in parts:
        raise InputError(f"{source} lacks its list of edges, {indicators[0][: len(prefix)]}A.txt")
    return parts


def _graph_of_each_node(file: File) -> np.ndarray:
    frame = _frame(file)
    if frame.shape[1] != 1 or frame.empty:
        raise InputError(f"{file.source} must have one graph number on each line")
    numbers = frame[0].to_numpy()
    steps = np.diff(numbers, prepend=0)
    wrong = (
        (steps < 0) | (numbers > len(numbers) + _MOST_EMPTY) | (numbers < 1) | (numbers % 1 != 0)
    )
    _refuse(file, frame, wrong, "it must count up from 1")
    return numbers.astype(np.int64) - 1


def _edges(file: File, graph: np.ndarray) -> np.ndarray:
    frame = _frame(file)
    if frame.empty:
        return np.zeros((0, 2), dtype=np.int64)
    if frame.shape[1] != 2:
        raise InputError(f"{_where(file, frame, 0)}: expected two node numbers")
    ends = frame.to_numpy() - 1
    outside = ((ends < 0) | (ends >= len(graph)) | (ends % 1 != 0)).any(axis=1)
    _refuse(file, frame, outside, f"a neighbour is out of range: the nodes are 1 to {len(graph)}")
    ends = ends.astype(np.int64)
    across = graph[ends[:, 0]] != graph[ends[:, 1]]
    _refuse(file, frame, across, "the edge joins two different graphs")
    return ends


def _frame(file: File, words: bool = False, decimal: str | None = None) -> pd.DataFrame:
    """The file's finite numbers or its words, indexed by line from 0. Fractions need `decimal`."""
    text = with_plain_minus(file.text())
    if decimal == "," or re.search(r"[^\s,][ ]*[;\t][ ]*[^\s;]", text):  # then no comma delimits
        text = text.replace(",", ".")
    elif decimal == "auto" and "," in text and not re.search(r"\.|,\D|,\d+,", text):
        raise InputError(
            f"{file.source}: its commas are ambiguous: set {OPTION} to ',' if they are "
            "decimal marks, or to '.' if they separate columns",
            "dataset.decimal",
        )
    text = text.translate(str.maketrans(',;"', "   "))
    if not (first := re.search(r"\S.*", text)):
        return pd.DataFrame()
    try:
        frame = pd.read_csv(
            io.StringIO(text),
            sep=r"\s+",
            names=range(len(first[0].split())),
            dtype=str if words else None,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            quoting=csv.QUOTE_NONE,
            low_memory=False,
        ).dropna(how="all")
    except pd.errors.ParserError as error:
        raise InputError(f"{file.source}: {str(error).rpartition(': ')[2]}") from None
    if not words:
        frame = frame.apply(pd.to_numeric, errors="coerce").replace([np.inf, -np.inf], np.nan)
    missing = frame.isna().any(axis=1).to_numpy()
    _refuse(file, frame, missing, "a value is missing, NaN or not a number")
    return frame


def _refuse(file: File, frame: pd.DataFrame, is_wrong: np.ndarray, cause: str) -> None:
    if is_wrong.any():
        raise InputError(f"{_where(file, frame, is_wrong.argmax())}: {cause}")


def _where(file: File, frame: pd.DataFrame, row: int | np.integer) -> str:
    return f"{file.source}, line {frame.index[row] + 1}"
