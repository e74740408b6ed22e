"""Reading one graph, whose nodes, edges or links are to be predicted."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from gntk_bench.conversion.arrays import arrays_of, from_arrays
from gntk_bench.conversion.one_graph import RawGraph, assemble_examples
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.data import tables
from gntk_bench.data.edge_table import EdgeTable, read_edge_table
from gntk_bench.data.files import File, one_file, open_files
from gntk_bench.data.graph_tables import from_tables, listing_of
from gntk_bench.data.npz import read_npz
from gntk_bench.data.series import read_series
from gntk_bench.errors import InputError
from gntk_bench.examples import Examples
from gntk_bench.notes import OPTION

_ROLES_OF_FILES = {
    "arrays": r".*\.npz",
    "features": r".*\.json",
    "edges": r".*(edge|link|cites).*",
    "nodes": r".*(node|vertices|target|label|content).*",
}
_NOT_READ = ("test", "smiles")


def is_one_graph(given: Any, options: ReadOptions) -> bool:
    """Whether the options say so, or the input cannot be anything else."""
    if options.level != "auto":
        return options.level != "graph"
    if options.nodes is not None or options.series is not None:
        return True
    if isinstance(given, str | PathLike):
        return Path(given).suffix.lower() in (".npz", ".json")
    return hasattr(given, "edge_index") and not hasattr(given, "indices")


def read_examples(given: Any, options: ReadOptions) -> Examples:
    options = replace(options, level="node") if options.level == "auto" else options
    idle = [name for name in _NOT_READ if getattr(options, name) is not None]
    if idle := idle + ["labels"] * (options.labels not in (None, False)):
        raise InputError(f"on one graph {OPTION} has no meaning", f"dataset.{idle[0]}")
    is_path = isinstance(given, str | PathLike)
    if options.series is not None or (is_path and Path(given).suffix.lower() == ".json"):
        if options.level != "node" or not is_path:
            raise InputError("a series needs the path of its graph, and task.level=node")
        return read_series(Path(given), options)
    if not is_path:
        return with_pairs(from_arrays(arrays_of(_only_graph(given)), "the graph", options), options)
    with open_files(Path(given).expanduser()) as files:
        return from_files(files, options)


def from_files(files: list[File], options: ReadOptions) -> Examples:
    found = _by_role(files)
    if options.nodes is not None:
        found["nodes"] = one_file(options.nodes)
    if "edges" in found:
        return with_pairs(from_tables(found, options), options)
    if list(found) != ["arrays"]:
        names = ", ".join(file.path.name for file in files[:10])
        raise InputError(f"expected an npz alone, or a table with edges in its name; got {names}")
    file = found["arrays"]
    return with_pairs(from_arrays(read_npz(file), file.source, options), options)


def with_pairs(raw: RawGraph, options: ReadOptions) -> Examples:
    """With the pairs that the options list in place of the input's own, if there are any."""
    if options.pairs is None:
        return assemble_examples(raw, options)
    if options.level == "node":
        raise InputError(f"{OPTION} is for edges and links, and these are nodes", "dataset.pairs")
    places = {name: place for place, name in enumerate(raw.ids.tolist())}
    if isinstance(options.pairs, str | PathLike):
        pairs = read_edge_table(one_file(Path(options.pairs)), places, options)
    else:
        rows = [(k, list(map(str, pair))) for k, pair in enumerate(options.pairs, start=1)]
        table = replace(tables.make_table("pairs", ["source", "target"], rows), unit="row")
        pairs = EdgeTable(table, list(table.columns))
    listing = listing_of(pairs.table, pairs.pairs(places, raw.source), pairs.table.columns)
    return assemble_examples(replace(raw, listing=listing), options)


def _only_graph(given: Any) -> Any:
    members = [given] if is_one_graph(given, ReadOptions()) else list(given)
    if len(members) != 1 or not hasattr(members[0], "edge_index"):
        raise InputError("nodes, edges and links are predicted on one graph: give one PyG Data")
    return members[0]


def _by_role(files: list[File]) -> dict[str, File]:
    """A lone table is the edges. Among several files, their names tell."""
    files = [file for file in files if not re.search("readme|licen[cs]e", file.path.name, re.I)]
    if len(files) == 1 and files[0].suffix != ".npz":
        return {"edges": files[0]}
    found: dict[str, File] = {}
    for file in files:
        name = file.path.name.lower()
        role = next((k for k, usual in _ROLES_OF_FILES.items() if re.fullmatch(usual, name)), None)
        if role is None or role in found:
            cause = (
                f"is a second file of {role}" if role else "is named for neither edges nor nodes"
            )
            advice = f"give the table of edges as the path, and that of nodes as {OPTION}"
            raise InputError(f"{file.source} {cause}: {advice}", "dataset.nodes")
        found[role] = file
    return found
