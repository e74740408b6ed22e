"""Reading a user's graphs, whatever their format."""

import re
from collections.abc import Iterable
from dataclasses import fields, replace
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gntk_bench.conversion.options import ONE_GRAPH_ONLY, ReadOptions
from gntk_bench.conversion.raw import RawGraphs, assemble
from gntk_bench.conversion.sets import (
    as_graph_set,
    from_objects,
    members_of,
    options_like,
    warn_of_unused,
    with_lone_label,
)
from gntk_bench.conversion.stacking import stacked
from gntk_bench.conversion.targets import named_targets
from gntk_bench.data import graph_files, molecules, published, tables, tu
from gntk_bench.data.files import File, one_file, open_files
from gntk_bench.data.joins import Joined
from gntk_bench.data.labels import frame_labels, read_labels
from gntk_bench.data.one_graph import is_one_graph, read_examples
from gntk_bench.data.text import read_text
from gntk_bench.errors import InputError, require_choice
from gntk_bench.graphs import GIVEN_SPLIT, GraphSet
from gntk_bench.notes import OPTION, Note

_FORMATS = {
    **dict.fromkeys((".g6", ".graph6"), "graph6"),
    **dict.fromkeys((".sdf", ".sd", ".mol"), "sdf"),
    **dict.fromkeys(
        (".csv", ".tsv", ".tab", ".smi", ".xls", ".ods", *tables.BINARY_SUFFIXES), "smiles"
    ),
}


def load_graphs(path: str | PathLike[str] | Iterable[Any], **options: Any) -> GraphSet:
    """Read graphs, detecting their format.

    Args:
        path: a file, folder or zip in the paper's text format, the TU format, GraphML, GML, GEXF,
            graph6, a table of SMILES or SDF, or as OGB or TDC publish a set; a PyG dataset; a data
            frame with a column of molecules; or a list of PyG graphs, networkx graphs, SMILES or
            RDKit molecules. For nodes, edges or links, one graph: a PyG `Data`, an npz file, a
            table of edges, or a folder with tables of edges and nodes.
        options: the fields of `ReadOptions`, such as `features`, `target` and `edge_labels`.

    Returns:
        The graphs, with their `labels`, feature `vocabulary` and `notes` on how they were read.
        A note on input that is unused or doubtful is also a warning.

    Example:
        >>> from gntk_bench import load_graphs
        >>> graphs = load_graphs(["CCO", "c1ccccc1"], labels=["alcohol", "arene"])
        >>> graphs
        GraphSet(2 graphs, 9 nodes, 2 features)
        >>> graphs.vocabulary
        ('label=C', 'label=O')
    """
    graphs = read_graphs(path, read_options(options))
    graphs.origin.require_no_error()
    warn_of_unused(graphs, stacklevel=3)
    return graphs


def read_graphs(given: str | PathLike[str] | Iterable[Any], options: ReadOptions) -> GraphSet:
    """`load_graphs`, for a caller that acts on the notes itself."""
    if is_one_graph(given, options):
        return read_examples(given, options)
    for name in ONE_GRAPH_ONLY:
        if getattr(options, name) != getattr(ReadOptions, name):
            raise InputError(f"{OPTION} is for one graph: set task.level", f"dataset.{name}")
    raw, beside = _read_input(given, options)
    if options.test is not None:
        if GIVEN_SPLIT in raw.columns:
            raise InputError(f"{raw.source} has its own split: leave out {OPTION}", "dataset.test")
        test, _ = _read_input(options.test, _like(raw, options))
        name = Path(options.test).name if isinstance(options.test, str | PathLike) else "test"
        raw = _in_roles({"train": raw, "test": test}, name)
    return assemble(_with_given_labels(raw, options, beside), options)


def _read_input(given: Any, options: ReadOptions) -> tuple[RawGraphs, File | None]:
    """With the labels that come with it; and the file beside the graphs that `labels` names."""
    if not isinstance(given, str | PathLike):
        return _with_own_labels(_from_python(given, options), options, []), None
    path = Path(given).expanduser()
    with open_files(path) as files:
        if table := published.ogb_table(files):
            return published.with_ogb_split(_read([table], path, _ogb(options)), files), None
        parts = published.files_by_role(_data_files(files)) if options.test is None else {}
        if not parts:
            return _read(files, path, options), _named_labels(files, options)
        first = _read([parts["train"]], path, options)
        rest = {
            r: _read([f], path, _like(first, options)) for r, f in parts.items() if r != "train"
        }
        return _in_roles({"train": first} | rest, "the files' names"), None


def _ogb(options: ReadOptions) -> ReadOptions:
    """An OGB set is scored on all its targets."""
    return replace(options, target="all") if options.target is None else options


def _like(first: RawGraphs, options: ReadOptions) -> ReadOptions:
    """For a further file: what was guessed from the first is not guessed again."""
    target = list(first.labels) if first.molecular and first.labels else options.target
    return replace(options, target=target, node_label=first.node_label or options.node_label)


def _in_roles(parts: dict[str, RawGraphs], source: str) -> RawGraphs:
    roles = [role for role, raw in parts.items() for _ in raw.sizes]
    return published.with_split(reduce(stacked, parts.values()), roles, source)


def without_reading_labels(given: Iterable[Any], like: GraphSet | None = None) -> GraphSet:
    """`as_graph_set`, for molecules too. Graphs to fit on, with no `like`, keep a lone label."""
    if isinstance(given, str | PathLike):
        raise InputError("expected several graphs or molecules: for a file, use load_graphs")
    members = given if isinstance(given, GraphSet | pd.DataFrame) else members_of(given)
    is_list = isinstance(members, list)
    if isinstance(members, GraphSet) or (is_list and not molecules.are_molecules(members)):
        graphs = as_graph_set(members, like)
        is_read = isinstance(members, GraphSet) or isinstance(members[0], GraphSet)
        return graphs if is_read or like is not None else with_lone_label(graphs)
    graphs = read_graphs(members, ReadOptions(**options_like(like), labels=False))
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
    if file.suffix in (".tar", ".tgz", ".7z", ".rar", ".zst"):
        raise InputError(f"{path} is a kind of archive that is not read: unpack it")
    if file.suffix in _FORMATS:
        return _FORMATS[file.suffix]
    return "smiles" if "smiles" in file.text()[:5000].lower() else "text"


def _refuse_idle_options(kind: str, options: ReadOptions, path: Path) -> None:
    """An option that this format cannot honour must not pass as if it had been."""
    idle = {
        "smiles": kind != "smiles",
        "node_label": kind != "networkx" and options.labels is not False,  # a model passes its own
        "node_attributes": kind != "networkx" and options.labels is not False,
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
    found = _data_files(files)
    if len(found) != 1:
        names = ", ".join(str(file.path) for file in found[:10])
        raise InputError(f"{source} holds {f'several sets ({names})' if found else 'no graphs'}")
    return found[0]


def _data_files(files: list[File]) -> list[File]:
    suffixes = (*_FORMATS, *tables.SUFFIXES)
    known = [file for file in files if file.suffix in suffixes and not _is_companion(file)]
    return [file for file in known if not _is_named_labels(file)] or known


def _is_companion(file: File) -> bool:
    about = re.search("readme|licen[cs]e", file.path.name, re.IGNORECASE)
    return bool(about) or "10fold_idx" in file.path.parts


def _is_named_labels(file: File) -> bool:
    """By a word of its own name, as in `graph_labels`; not `unlabelled`, and not its folder's."""
    return bool(re.search("labels?(?![a-z])", file.path.stem, re.IGNORECASE))


def _read(files: list[File], path: Path, options: ReadOptions) -> RawGraphs:
    kind = _detect(files, path) if options.format == "auto" else options.format
    kind = "smiles" if options.smiles and (options.format, kind) == ("auto", "text") else kind
    _refuse_idle_options(kind, options, path)
    raw = _read_format(kind, files, str(path), options)
    beside = files if kind in ("networkx", "graph6") else []
    return _with_own_labels(raw, options, beside)


def _read_format(kind: str, files: list[File], source: str, options: ReadOptions) -> RawGraphs:
    if kind == "tu":
        return tu.read_tu(files, source, options)
    if kind == "networkx":
        return graph_files.read_graph_files(files, source, options)
    file = _only_data_file(files, source)
    if kind == "text":
        return read_text(file.text().split("\n"), file.source, options.decimal)
    readers = {"graph6": graph_files.read_graph6, "sdf": molecules.read_sdf}
    return readers.get(kind, molecules.read_smiles)(file, options)


def _named_labels(files: list[File], options: ReadOptions) -> File | None:
    """Read now, since a zip will be closed."""
    name = options.labels if isinstance(options.labels, str | PathLike) else None
    found = [file for file in files if name and file.path.name == str(name)]
    if len(found) > 1:
        raise InputError(f"there are {len(found)} files named {name}: give the path of one")
    return found[0].in_memory() if found and len(files) > 1 else None


def _with_own_labels(raw: RawGraphs, options: ReadOptions, beside: list[File]) -> RawGraphs:
    """Those in a table beside the graphs, unless the options name others."""
    if options.labels is not None:
        return raw
    found = [file for file in beside if file.suffix in tables.SUFFIXES and not _is_companion(file)]
    found = [file for file in found if _is_named_labels(file)] or found
    if len(found) > 1:
        names = ", ".join(file.path.name for file in found[:10])
        raise InputError(f"{raw.source}: choose the labels file with dataset.labels, from: {names}")
    if not found and options.target is not None and not raw.molecular and not raw.labels:
        raise InputError(f"{raw.source} has no labels file for dataset.target to choose from")
    return _with_table(raw, found[0], options) if found else raw


def _with_given_labels(raw: RawGraphs, options: ReadOptions, beside: File | None) -> RawGraphs:
    given, count = options.labels, len(raw.sizes)
    if given is None or isinstance(given, bool):
        return raw
    if isinstance(given, str | PathLike):
        return _with_table(raw, beside or one_file(given), options)
    if keyed := frame_labels(given, count, raw.columns, options):
        return _with_joined(raw, *keyed, "the data frame")
    if np.ndim(given) == 2 and len(given) == count and np.shape(given)[1] > 1:
        columns = {str(name): list(cells.array) for name, cells in pd.DataFrame(given).items()}
        wanted = options.target
        return replace(raw, labels=named_targets(columns, wanted, "labels") if wanted else columns)
    if np.size(given) != count:
        raise InputError(f"there are {np.size(given):,} labels for {count:,} graphs")
    return replace(raw, labels={"label": np.asarray(given).ravel()})


def _with_table(raw: RawGraphs, file: File, options: ReadOptions) -> RawGraphs:
    joined, chosen = read_labels(file, len(raw.sizes), raw.columns, options)
    return _with_joined(raw, joined, chosen, file.path.name)


def _with_joined(
    raw: RawGraphs, joined: Joined, chosen: dict[str, list[str]], name: str
) -> RawGraphs:
    table, absent = joined.table, set(joined.absent)

    def where(row: int) -> str:
        return raw.where(row) + ("" if row in absent else f", labelled in {table.where(row)}")

    taken = Note("choice", f"the labels come from {name}, column {', '.join(chosen)}")
    return replace(
        raw,
        labels=chosen,
        columns={**table.columns, **raw.columns},
        where=where,
        notes=[*raw.notes, taken, *joined.notes],
    )
