from functools import partial

import numpy as np
import pytest
import torch
from torch_geometric.nn import APPNP

from gntk_bench import Architecture, propagation
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.errors import InputError
from gntk_bench.propagation import pagerank
from tests.samples import graph, random_graphs

PATH = as_graph_set([graph([(v, v + 1) for v in range(39)], np.ones((40, 1)))])


@pytest.mark.parametrize(("teleport", "steps"), [(0.1, 10), (0.4, 1), (0, 3)])
def test_pagerank_is_the_propagation_of_pygs_appnp(teleport, steps):
    graphs = as_graph_set(random_graphs(0))
    arch = Architecture(aggregate=partial(pagerank, teleport=teleport, steps=steps))
    edges = torch.as_tensor(np.stack(graphs.adjacency.nonzero())).long()
    expected = APPNP(steps, teleport)(torch.eye(graphs.offsets[-1]).double(), edges)
    np.testing.assert_allclose(arch.propagation(graphs)[0].toarray(), expected, atol=1e-14)


def test_a_threshold_keeps_pagerank_sparse_and_near():
    exact, cut = pagerank(PATH, 1), pagerank(PATH, 1, threshold=1e-3)
    assert cut.data.min() >= 1e-3
    assert cut.nnz < 0.8 * exact.nnz
    assert abs(exact - cut).max() < 3e-3


def test_pagerank_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(propagation, "free_memory", lambda device: 40_000)
    with pytest.raises(InputError, match="raise its threshold"):
        pagerank(PATH, 1)
    assert pagerank(PATH, 1, threshold=0.05).nnz


@pytest.mark.parametrize("keys", [{"teleport": 1.5}, {"steps": 0}, {"threshold": 0.2}])
def test_pagerank_refuses_a_key_out_of_range(keys):
    with pytest.raises(InputError, match=next(iter(keys))):
        pagerank(PATH, 1, **keys)
