"""Formats that networkx reads: GraphML, GML and GEXF, a graph a file; graph6, a graph a line."""

import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx

from gntk_bench.conversion.networkx import from_networkx
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.data.files import File
from gntk_bench.data.joins import FILE
from gntk_bench.errors import InputError

SUFFIXES = (".graphml", ".gml", ".gexf")
_GEXF = b"http://www.gexf.net/1.2draft"


def read_graph_files(files: list[File], source: str, options: ReadOptions) -> RawGraphs:
    files = [file for file in files if file.suffix in SUFFIXES]
    if len(suffixes := {file.suffix for file in files}) > 1:
        raise InputError(f"{source} mixes {' and '.join(sorted(suffixes))}: keep one kind in it")
    graphs = [_read_one(file) for file in files]
    raw = from_networkx(graphs, options, source, lambda k: files[k].source, written=True)
    return replace(raw, columns={FILE: [str(file.path) for file in files]})


def _read_one(file: File) -> nx.Graph:
    reader = {".gml": _read_gml, ".gexf": _read_gexf, ".graphml": _read_graphml}[file.suffix]
    try:
        return reader(file)
    except InputError:
        raise
    except Exception as error:  # networkx passes on whatever its XML and number parsers raise
        raise InputError(f"{file.source} is not valid {file.suffix[1:]}: {error}") from None


def _read_gml(file: File) -> nx.Graph:
    # GML is ASCII with entities, though people's files are not always. Its `label` is often a
    # category, so it cannot serve as the node's name.
    text = file.text().encode("ascii", "xmlcharrefreplace").decode()
    try:
        return nx.parse_gml(text, label="id")
    except nx.NetworkXError as error:
        if "duplicated" not in str(error) or "multigraph" in text:
            raise
    return nx.parse_gml(re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), label="id")


def _read_gexf(file: File) -> nx.Graph:
    # Writers spell the later versions' namespace in several ways, of which networkx knows few.
    later = rb"https?://(www\.)?gexf\.net/1\.[23](draft)?"
    graph = nx.read_gexf(io.BytesIO(re.sub(later, _GEXF, file.content())))
    if any("weight" in data for *_, data in graph.edges(data=True)):
        graph.graph["edge_default"] = {"weight": 1.0} | graph.graph.get("edge_default", {})
    return _with_defaults(graph)


def _read_graphml(file: File) -> nx.Graph:
    content = file.content()
    if len(re.findall(rb"<graph[\s>]", content)) > 1:
        content = _flattened(ElementTree.fromstring(content), file.source)
    return _with_defaults(nx.read_graphml(io.BytesIO(content)))


def _flattened(root: ElementTree.Element, source: str) -> bytes:
    """A node may hold a graph, as yEd's groups do. Its nodes and edges join the outer graph."""
    outer, *others = root.findall("{*}graph")
    if others:
        raise InputError(f"{source} holds several graphs: give each a file of its own")
    for node in outer.findall(".//{*}node"):
        node.attrib.pop("yfiles.foldertype", None)
        for inner in node.findall("{*}graph"):
            node.remove(inner)
            outer.extend(inner.findall("{*}node") + inner.findall("{*}edge"))
    return ElementTree.tostring(root)


def _with_defaults(graph: nx.Graph) -> nx.Graph:
    for_nodes, for_edges = (graph.graph.pop(f"{kind}_default", {}) for kind in ("node", "edge"))
    for _, data in graph.nodes(data=True):
        data.update(for_nodes | data)
    for *_, data in graph.edges(data=True):
        data.update(for_edges | data)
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
