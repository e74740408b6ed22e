"""Small graphs for tests."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import torch


def graph(edges, x):
    """What the library reads of a PyG `Data`, without the seconds that PyG takes to import."""
    pairs = torch.tensor([*edges, *((v, u) for u, v in edges)], dtype=torch.long).view(-1, 2)
    x = torch.as_tensor(np.asarray(x), dtype=torch.float64)
    return SimpleNamespace(x=x, edge_index=pairs.T, num_nodes=len(x))


def clique(nodes, width=3):
    return graph(list(combinations(range(nodes), 2)), np.eye(width)[[0] * nodes])


def random_graphs(seed, sizes=(1, 2, 5, 6, 9), continuous=False):
    """Sparse and irregular, so that isolated nodes and nodes that look alike both occur."""
    random = np.random.default_rng(seed)
    graphs = []
    for size in sizes:
        edges = [pair for pair in combinations(range(size), 2) if random.random() < 2 / size]
        x = (
            random.normal(size=(size, 3))
            if continuous
            else np.eye(3)[random.integers(3, size=size)]
        )
        graphs.append(graph(edges, x))
    return graphs


def shuffle_nodes(member, seed):
    order = torch.as_tensor(np.random.default_rng(seed).permutation(member.num_nodes))
    edges = order.argsort()[member.edge_index]
    return SimpleNamespace(x=member.x[order], edge_index=edges, num_nodes=member.num_nodes)


def assert_same_gram(found, expected, tolerance=1e-6):
    """Entry by entry, with an allowance for those that cancel to zero."""
    found, expected = (torch.as_tensor(matrix).cpu().numpy() for matrix in (found, expected))
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=1e-13 * abs(expected).max())
