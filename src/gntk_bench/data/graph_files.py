"""Formats that networkx reads: GraphML, GML and GEXF, a graph a file; graph6, a graph a line."""

import io
import re
from dataclasses import replace

import networkx as nx

from gntk_bench.conversion.networkx import from_networkx
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.data.files import File
from gntk_bench.errors import InputError

SUFFIXES = (".graphml", ".gml", ".gexf")


def read_graph_files(files: list[File], source: str, options: ReadOptions) -> RawGraphs:
    files = [file for file in files if file.suffix in SUFFIXES]
    if len(suffixes := {file.suffix for file in files}) > 1:
        raise InputError(f"{source} mixes {' and '.join(sorted(suffixes))}: keep one kind in it")
    graphs = [_read_one(file) for file in files]
    raw = from_networkx(graphs, options, source, lambda position: files[position].source)
    return replace(raw, columns={"file": [str(file.path) for file in files]})


def _read_one(file: File) -> nx.Graph:
    try:
        if file.suffix == ".gml":
            # GML is ASCII with entities, though people's files are not always. Its `label` is
            # often a category, so it cannot serve as the node's name.
            text = file.text().encode("ascii", "xmlcharrefreplace").decode()
            return nx.parse_gml(text, label="id")
        content = file.content()
        if file.suffix == ".gexf":
            return nx.read_gexf(io.BytesIO(content))
        graph = nx.read_graphml(io.BytesIO(content))
    except InputError:
        raise
    except Exception as error:  # networkx passes on whatever its XML and number parsers raise
        raise InputError(f"{file.source} is not valid {file.suffix[1:]}: {error}") from None
    if len(re.findall(rb"<graph[\s>]", content)) > 1:
        raise InputError(f"{file.source} holds several graphs: give each a file of its own")
    for _, data in graph.nodes(data=True):
        data.update(graph.graph["node_default"] | data)
    for *_, data in graph.edges(data=True):
        data.update(graph.graph["edge_default"] | data)
    return graph


def read_graph6(file: File, options: ReadOptions) -> RawGraphs:
    numbered = enumerate(file.text().split("\n"), start=1)
    lines = [(n, code) for n, line in numbered if (code := line.strip().removeprefix(">>graph6<<"))]
    graphs = []
    for number, code in lines:
        try:
            if not re.fullmatch("[?-~]+", code):
                raise ValueError("it has a character outside ? to ~")
            graphs.append(nx.from_graph6_bytes(code.encode()))
        except (nx.NetworkXError, ValueError, IndexError) as error:
            raise InputError(f"{file.source}, line {number} is not graph6: {error}") from None
    raw = from_networkx(
        graphs, options, file.source, lambda i: f"{file.source}, line {lines[i][0]}"
    )
    return replace(raw, columns={"graph6": [code for _, code in lines]})
