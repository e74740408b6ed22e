"""How many pairs of non-isomorphic graphs can a method not tell apart?"""

from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.errors import require_number
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method
from gntk_bench.graphs import GraphSet
from gntk_bench.refinement import folklore_colours, refine
from gntk_bench.sparse import owners_of
from gntk_bench.studies.inspection import wl_groups
from gntk_bench.studies.study import Findings, Study

_COPIES = 100


@dataclass(frozen=True)
class Expressivity(Study):
    """Graphs are together if their signatures agree within the relative `tolerance`.

    Copies of some graphs, with their nodes shuffled, go in too. A method that tells those apart
    owes its separations to chance or to the nodes' order.
    """

    method: Method
    seed: int
    tolerance: float

    def __post_init__(self) -> None:
        require_number("study.tolerance", self.tolerance, above=0, below=1)

    def run(self, graphs: GraphSet, log: RunLog) -> Findings:
        count, random = len(graphs), np.random.default_rng(self.seed)
        copied = random.permutation(count)[:_COPIES]
        both = _shuffle_from(graphs.without_labels()[np.r_[:count, copied]], count, random)
        found = alike(self.method.signatures(both, log, self.seed), self.tolerance)
        folklore = folklore_colours(graphs)
        classes = _isomorphism_classes(graphs, folklore)
        groups = {"together": found[:count], "wl1": wl_groups(graphs), "folklore_wl2": folklore}

        # A method that is not invariant may split a class, so pairs are counted and not classes.
        metrics = {name: _pairs(group) - _pairs(group, classes) for name, group in groups.items()}
        beyond = _pairs(groups["wl1"]) - _pairs(groups["wl1"], groups["together"])
        metrics = {
            "pairs": count * (count - 1) // 2 - _pairs(classes),
            **metrics,
            "beyond_wl1": beyond - (_pairs(classes) - _pairs(classes, groups["together"])),
            "copies_split": int((found[copied] != found[count:]).sum()),
        }
        row: dict[str, object] = dict(metrics)
        if (names := graphs.columns.get("pair")) is not None:
            merged = (n for n in dict.fromkeys(names) if _pairs(groups["together"][names == n]))
            row["fails_on"] = "; ".join(merged)
        notes = [
            "of the non-isomorphic pairs, the method leaves `together` together, 1-WL leaves `wl1` "
            "and folklore 2-WL `folklore_wl2`; the method separates `beyond_wl1` of 1-WL's",
            f"`copies_split` is how many of up to {_COPIES} shuffled copies it took for new graphs",
        ]
        return Findings([row], dict(metrics), notes)


def alike(signatures: np.ndarray, tolerance: float) -> np.ndarray:
    """A number for each row, shared by rows that agree in every column."""
    if not np.isfinite(signatures).all():
        raise FloatingPointError("a signature is NaN or infinite")
    slack = tolerance * np.abs(signatures).max(axis=1)
    groups = np.zeros(len(signatures), dtype=np.int64)
    for column in signatures.T:
        order = np.lexsort([column, groups])
        parted = (np.diff(groups[order]) != 0) | (np.diff(column[order]) > slack[order[1:]])
        groups[order] = np.r_[0, parted.cumsum()]
    return groups


def _pairs(*groupings: np.ndarray) -> int:
    """The pairs of graphs that every grouping puts together."""
    numbered = [np.unique(grouping, return_inverse=True)[1] for grouping in groupings]
    sizes = np.unique(np.column_stack(numbered), axis=0, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def _shuffle_from(graphs: GraphSet, first: int, random: np.random.Generator) -> GraphSet:
    """Shuffle the nodes of each graph from the `first` on."""
    owners = owners_of(graphs.offsets)
    order = np.lexsort([random.random(len(owners)) * (owners >= first), owners])

    def move(matrix: csr_array) -> csr_array:
        return matrix[order][:, order].sorted_indices()

    masks = graphs.edge_types and {name: move(mask) for name, mask in graphs.edge_types.items()}
    features, adjacency = graphs.features[order], move(graphs.adjacency)
    return replace(graphs, features=features, adjacency=adjacency, edge_types=masks)


def _isomorphism_classes(graphs: GraphSet, colours: np.ndarray) -> np.ndarray:
    """Each graph's first isomorph. Only graphs that share a colour need the exact test."""
    classes = np.arange(len(graphs))
    values, counts = np.unique(colours, return_counts=True)
    for value in values[counts > 1]:
        leaders: dict[int, nx.DiGraph] = {}
        for position in np.flatnonzero(colours == value):
            graph = _to_networkx(graphs[int(position)])
            twins = (k for k, leader in leaders.items() if _isomorphic(leader, graph))
            classes[position] = next(twins, position)
            leaders.setdefault(classes[position], graph)
    return classes


def _to_networkx(graph: GraphSet) -> nx.DiGraph:
    """A node's label includes its cliques, which cuts the search short on regular graphs."""
    found = nx.from_scipy_sparse_array(graph.adjacency, create_using=nx.DiGraph)
    for name, mask in (graph.edge_types or {}).items():
        for u, v, _ in zip(*sparse.find(mask), strict=True):
            found.edges[u, v][f"label={name}"] = True
    plain = found.to_undirected(as_view=True)
    for node, colour in enumerate(next(refine(graph.features, []))):
        around = sorted(nx.triangles(plain.subgraph(plain[node])).values())
        found.nodes[node]["label"] = int(colour), *around
    return found


def _isomorphic(first: nx.DiGraph, second: nx.DiGraph) -> bool:
    labels = (sorted(label for _, label in graph.nodes("label")) for graph in (first, second))
    return next(labels) == next(labels) and nx.is_isomorphic(
        first, second, dict.__eq__, dict.__eq__
    )
