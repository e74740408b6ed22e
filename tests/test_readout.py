"""A kernel and a network take the same readout."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from gntk_bench import Architecture, Recipe, gntk
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.engine.passes import run_pass
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.readout import readout_of
from tests.samples import assert_same_gram, graph, random_graphs
from tests.transcription import node_kernel

ARCH = Architecture(blocks=3, aggregate=["mean", "self"], bias_std=0.3, jumping_knowledge=True)
MEMBERS = random_graphs(2, (9, 1, 6, 9))
MEMBERS += MEMBERS[2:3]
GRAPHS = as_graph_set(MEMBERS)
CPU = torch.device("cpu")


def some_rows():
    """Each pools a few nodes, from any of the graphs. The last two are the same."""
    weights = np.random.default_rng(0).random((6, GRAPHS.offsets[-1]))
    return csr_array((weights * (weights > 0.8))[[0, 1, 2, 3, 4, 5, 5]])


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize("arch", [ARCH, Architecture(blocks=1), Architecture(blocks=2)])
def test_any_readout_pools_the_transcriptions_kernel_on_nodes(arch, backend):
    nodes = np.block([[node_kernel(g, h, arch) for h in MEMBERS] for g in MEMBERS])
    assert_same_gram(gntk(GRAPHS, arch=arch, level="node", backend=backend), nodes)
    assert_same_gram(gntk(GRAPHS[0], GRAPHS[1:], arch=arch, level="node"), nodes[:9, 9:])
    rows, graphs = some_rows(), readout_of(GRAPHS, arch)
    found = run_pass([GRAPHS] * 2, arch, select_backend(backend), readouts=[rows, graphs])
    assert_same_gram(found.full(), rows @ nodes @ graphs.T)


def test_a_readout_larger_than_the_budget_is_split_exactly():
    features = np.random.default_rng(0).normal(size=(90, 3))
    path = as_graph_set([graph([(k, k + 1) for k in range(89)], features)])
    rows = csr_array(np.array([np.arange(90) < 60, np.arange(90) % 7 == 0], dtype=float))
    whole, split = (
        run_pass([path], ARCH, select_backend("torch", memory_gb=gb), readouts=[rows]).full()
        for gb in (1, 5e-5)
    )
    assert_same_gram(split, whole, 1e-9)


@pytest.mark.parametrize("which", [[5, 0, 3], [*range(7)] * 10])  # pooled densely, and sparsely
def test_a_network_pools_its_nodes_by_the_same_rows(which):
    network = GraphNetwork(ARCH, Recipe(width=8), 3, 2, twin=True).double()

    def outputs(readout, which):
        return network(Batcher(GRAPHS, ARCH, CPU, torch.float64, readout)(which)).detach().numpy()

    nodes = outputs(readout_of(GRAPHS, ARCH, "node"), np.arange(GRAPHS.offsets[-1]))
    np.testing.assert_allclose(outputs(some_rows(), which), (some_rows() @ nodes)[which])
