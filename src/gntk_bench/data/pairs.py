"""Pairs of graphs that are not isomorphic, each of which defeats some kind of model."""

from dataclasses import dataclass, replace
from itertools import product

import networkx as nx
import numpy as np

from gntk_bench.data.dataset import Dataset, Source
from gntk_bench.data.load import load_graphs


def _two(graph: nx.Graph) -> nx.Graph:
    return nx.disjoint_union(graph, graph)


def _on_torus(steps: list[tuple[int, int]]) -> nx.Graph:
    cells = product(range(4), repeat=2)
    return nx.Graph(((x, y), ((x + i) % 4, (y + j) % 4)) for x, y in cells for i, j in steps)


def _joined(graph: nx.Graph, u: int, v: int) -> nx.Graph:
    return nx.Graph([*graph.edges, (u, v)])


# Each has its two graphs, and the labels that their nodes take in turn. The first three are the
# primer's cases for aggregators, made into graphs with equal bags of nodes.
PAIRS = {
    "path, star": (nx.path_graph(4), nx.star_graph(3), "a"),
    "4-cycle, 4-clique": (nx.cycle_graph(4), nx.complete_graph(4), "aabb"),
    "two 4-cliques, 8-clique": (_two(nx.complete_graph(4)), nx.complete_graph(8), "aabb"),
    "6-cycle, two triangles": (nx.cycle_graph(6), _two(nx.cycle_graph(3)), "a"),
    "decalin, bicyclopentyl": (
        _joined(nx.cycle_graph(10), 0, 5),
        _joined(_two(nx.cycle_graph(5)), 0, 5),
        "a",
    ),
    "skip links of 2, of 3": (nx.circulant_graph(11, [1, 2]), nx.circulant_graph(11, [1, 3]), "a"),
    "rook, Shrikhande": (
        _on_torus([(0, 1), (0, 2), (1, 0), (2, 0)]),
        _on_torus([(0, 1), (1, 0), (1, 1)]),
        "a",
    ),
}


@dataclass(frozen=True)
class PairSource(Source):
    """The column `pair` names each graph's pair."""

    def load(self) -> Dataset:
        members = []
        for *graphs, labels in PAIRS.values():
            for graph in map(nx.convert_node_labels_to_integers, graphs):
                nx.set_node_attributes(graph, {v: labels[v % len(labels)] for v in graph}, "label")
                members.append(graph)
        found = load_graphs(members, features="labels", labels=False)
        return Dataset(replace(found, columns={"pair": np.repeat(list(PAIRS), 2)}))
