"""The WL subtree kernel on NCI1, against GraKeL's."""

from typing import Any

import numpy as np
import torch
from grakel import Graph, WeisfeilerLehman, WeisfeilerLehmanOptimalAssignment
from threadpoolctl import threadpool_limits

from benchmarks.workloads import load, timed
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.wl import Subtree

HEIGHT, TARGET = 5, 5


def for_grakel(graphs: GraphSet) -> list[Any]:
    """Graphs with one-hot features. GraKeL is given lists of neighbours, its quickest form."""
    converted = []
    for graph in graphs:
        rows = np.split(graph.adjacency.indices, graph.adjacency.indptr[1:-1])
        edges = {u: dict.fromkeys(row.tolist(), 1.0) for u, row in enumerate(rows)}
        converted.append(Graph(edges, dict(enumerate(graph.features.indices.tolist()))))
    return converted


def grakel_gram(graphs: GraphSet, height: int, assignment: bool) -> np.ndarray:
    kind = WeisfeilerLehmanOptimalAssignment if assignment else WeisfeilerLehman
    return kind(n_iter=height).fit_transform(for_grakel(graphs))


def main() -> None:
    graphs = load("NCI1").graphs
    converted = for_grakel(graphs)  # not timed
    torch.set_num_threads(1)
    with threadpool_limits(1):
        theirs = [
            timed(lambda: WeisfeilerLehman(n_iter=HEIGHT).fit_transform(converted))
            for _ in range(3)
        ]
        ours = [timed(lambda: Subtree(HEIGHT).gram(graphs).full()) for _ in range(3)]
    np.testing.assert_array_equal(ours[0][1], theirs[0][1])
    slow, fast = (min(seconds for seconds, _ in runs) for runs in (theirs, ours))
    print(f"GraKeL {slow:.2f} s, ours {fast:.2f} s: {slow / fast:.1f} times (target {TARGET})")


if __name__ == "__main__":
    main()
