"""Reading a user's graphs, whatever their format."""

import re
from collections.abc import Iterable
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import RawGraphs, assemble
from gntk_bench.conversion.sets import as_graph_set, from_objects, members_of, warn_of_unused
from gntk_bench.data import graph_files, molecules, tu
from gntk_bench.data.files import File, one_file, open_files
from gntk_bench.data.labels import read_labels
from gntk_bench.data.text import read_text
from gntk_bench.errors import InputError, require_choice
from gntk_bench.graphs import GraphSet
from gntk_bench.notes import OPTION, Note

_TABLES = (".csv", ".tsv", ".txt")
_FORMATS = {
    **dict.fromkeys((".g6", ".graph6"), "graph6"),
    **dict.fromkeys((".sdf", ".sd", ".mol"), "sdf"),
    **dict.fromkeys((".csv", ".tsv", ".smi"), "smiles"),
}


def load_graphs(path: str | PathLike[str] | Iterable[Any], **options: Any) -> GraphSet:
    """Read graphs, detecting their format.

    Args:
        path: a file, folder or zip in the paper's text format, the TU format, GraphML, GML, GEXF,
            graph6, a table of SMILES or SDF; a PyG dataset; a data frame with a column of
            molecules; or a list of PyG graphs, networkx graphs, SMILES or RDKit molecules.
        options: the fields of `ReadOptions`, such as `features`, `target` and `edge_labels`.

    Returns:
        The graphs, with their `labels`, feature `vocabulary` and `notes` on how they were read.

    Example:
        >>> from gntk_bench import load_graphs
        >>> graphs = load_graphs(["CCO", "c1ccccc1"], labels=["alcohol", "arene"])
        >>> graphs
        GraphSet(2 graphs, 9 nodes, 2 features)
        >>> graphs.vocabulary
        ('label=C', 'label=O')
    """
    reading = read_options(options)
    if not isinstance(path, str | PathLike):
        return assemble(_labelled(_from_python(path, reading), reading, []), reading)
    path = Path(path).expanduser()
    with open_files(path) as files:
        kind = _detect(files, path) if reading.format == "auto" else reading.format
        kind = "smiles" if reading.smiles and (reading.format, kind) == ("auto", "text") else kind
        _refuse_idle_options(kind, reading, path)
        raw = _read(kind, files, str(path), reading)
        beside = files if kind in ("networkx", "graph6") else []
        return assemble(_labelled(raw, reading, beside), reading)


def without_reading_labels(given: Iterable[Any], like: GraphSet | None = None) -> GraphSet:
    """`as_graph_set`, for molecules too."""
    if isinstance(given, str | PathLike):
        raise InputError("expected several graphs or molecules: for a file, use load_graphs")
    members = given if isinstance(given, GraphSet | pd.DataFrame) else members_of(given)
    is_list = isinstance(members, list)
    if isinstance(members, GraphSet) or (is_list and not molecules.are_molecules(members)):
        return as_graph_set(members, like)
    graphs = load_graphs(members, **(like.origin.options if like else {}), labels=False)
    warn_of_unused(graphs)
    return graphs


def _from_python(given: Iterable[Any], options: ReadOptions) -> RawGraphs:
    if isinstance(given, pd.DataFrame):
        return molecules.read_frame(given, options)
    members = members_of(given)
    reader = molecules.read_list if molecules.are_molecules(members) else from_objects
    return reader(members, options)


def read_options(options: dict[str, Any]) -> ReadOptions:
    for name in options:
        require_choice("a reading option", name, [field.name for field in fields(ReadOptions)])
    return ReadOptions(**options)


def _detect(files: list[File], path: Path) -> str:
    if len(files) > 1 and any(map(tu.is_indicator, files)):
        return "tu"
    if any(file.suffix in graph_files.SUFFIXES for file in files):
        return "networkx"
    file = _only_data_file(files, str(path))
    if re.search(r"_(A|graph_indicator)\.txt$", file.path.name):
        raise InputError(f"{path} is one file of a TU set: name the folder that holds them all")
    if file.suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a spreadsheet: save it as CSV")
    if file.suffix in _FORMATS:
        return _FORMATS[file.suffix]
    return "smiles" if "smiles" in file.text()[:5000].lower() else "text"


def _refuse_idle_options(kind: str, options: ReadOptions, path: Path) -> None:
    """An option that this format cannot honour must not pass as if it had been."""
    idle = {
        "smiles": kind != "smiles",
        "node_label": kind != "networkx" and options.labels is not False,  # a model passes its own
        "target": kind == "text" and options.labels is None,
    }
    for name, is_idle in idle.items():
        if is_idle and getattr(options, name) is not None:
            raise InputError(
                f"{path} is in the {kind} format, where {OPTION} has no meaning", f"dataset.{name}"
            )


def _only_data_file(files: list[File], source: str) -> File:
    if len(files) == 1:
        return files[0]
    known = [f for f in files if f.suffix in (*_FORMATS, *_TABLES) and not _is_companion(f)]
    found = [file for file in known if not _is_named_labels(file)] or known
    if len(found) != 1:
        names = ", ".join(str(file.path) for file in found[:10])
        raise InputError(f"{source} holds {f'several sets ({names})' if found else 'no graphs'}")
    return found[0]


def _is_companion(file: File) -> bool:
    about = re.search("readme|licen[cs]e", file.path.name, re.IGNORECASE)
    return bool(about) or "10fold_idx" in file.path.parts


def _is_named_labels(file: File) -> bool:
    """By a word of its own name, as in `graph_labels`; not `unlabelled`, and not its folder's."""
    return bool(re.search("labels?(?![a-z])", file.path.stem, re.IGNORECASE))


def _read(kind: str, files: list[File], source: str, options: ReadOptions) -> RawGraphs:
    if kind == "tu":
        return tu.read_tu(files, source, options)
    if kind == "networkx":
        return graph_files.read_graph_files(files, source, options)
    file = _only_data_file(files, source)
    if kind == "graph6":
        return graph_files.read_graph6(file, options)
    if kind == "text":
        return read_text(file.text().split("\n"), file.source, options.decimal)
    reader = molecules.read_sdf if kind == "sdf" else molecules.read_smiles
    return reader(file.text(), file.source, options)


def _labelled(raw: RawGraphs, options: ReadOptions, beside: list[File]) -> RawGraphs:
    """Attach the labels that the options name, or else those in a table beside the graphs."""
    given, count = options.labels, len(raw.sizes)
    if isinstance(given, bool):
        return raw
    if given is not None and not isinstance(given, str | PathLike):
        if np.size(given) != count:
            raise InputError(f"there are {np.size(given):,} labels for {count:,} graphs")
        return replace(raw, labels={"label": np.asarray(given).ravel()})
    tables = [f for f in beside if f.suffix in _TABLES and not _is_companion(f)]
    tables = [file for file in tables if _is_named_labels(file)] or tables
    if given is not None:
        tables = [file for file in beside if file.path.name == str(given)] or [one_file(given)]
    if not tables:
        if options.target is not None and not raw.molecular and not raw.labels:
            raise InputError(f"{raw.source} has no labels file for dataset.target to choose from")
        return raw
    if len(tables) > 1:
        names = ", ".join(file.path.name for file in tables[:10])
        raise InputError(f"{raw.source}: choose the labels file with dataset.labels, from: {names}")
    table, chosen = read_labels(tables[0], count, raw.columns.get("file"), options.target)
    return replace(
        raw,
        labels={name: table.columns[name] for name in chosen},
        columns={**table.columns, **raw.columns},
        where=lambda row: f"{raw.where(row)}, labelled in {table.where(row)}",
        notes=[
            *raw.notes,
            Note(
                "choice", f"the labels come from {tables[0].path.name}, column {', '.join(chosen)}"
            ),
        ],
    )
