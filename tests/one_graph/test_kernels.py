"""Kernels between nodes and between pairs are the limits of their twins."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from gntk_bench import Architecture, Recipe, gntk, load_graphs
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.landmarks import Landmarks
from gntk_bench.networks.blueprint import Twin
from gntk_bench.networks.twin import empirical_ntk
from tests.samples import assert_same_gram, graph, random_graphs
from tests.transcription import node_kernel

ARCH = Architecture(blocks=2, aggregate="symmetric", bias_std=0.2, jumping_knowledge=True)
(MEMBER,) = random_graphs(3, [9], continuous=True)
PAIRS = [(0, 1), (1, 0), (2, 7), (3, 8), (0, 8), (4, 4)]


def examples(kind, member=MEMBER):
    if kind == "nodes":
        return load_graphs(member)
    return load_graphs(member, level="edge", pairs=PAIRS, directed=kind == "directed pairs")


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize("memory_gb", [1, 2e-5])
def test_some_nodes_of_a_graph_have_the_transcriptions_kernel(backend, memory_gb):
    features = np.random.default_rng(0).normal(size=(40, 3))
    path = graph([(k, k + 1) for k in range(39)], features)
    down, across = [30, 2, 3, 17, 2], np.arange(5, 40)
    nodes, expected = load_graphs(path), node_kernel(path, path, ARCH)
    kernel = GNTK(ARCH, backend=select_backend(backend, memory_gb=memory_gb))
    assert_same_gram(kernel.cross(nodes[down], nodes[across]), expected[np.ix_(down, across)])
    assert_same_gram(kernel.gram(nodes[across]).full(), expected[np.ix_(across, across)])


def test_more_nodes_than_a_panel_has_graphs_add_up_to_the_graphs_kernel():
    graphs = as_graph_set(random_graphs(0, [150, 20], continuous=True))
    nodes = gntk(graphs[0], graphs[1], arch=ARCH, level="node")
    assert nodes.shape == (150, 20)
    assert float(nodes.sum()) == pytest.approx(float(gntk(graphs, arch=ARCH)[0, 1]), rel=1e-9)


def test_cora_has_the_reference_values(shared):
    cora = load_graphs(shared / "data/nodes/cora", level="node")
    theta = GNTK(Architecture(aggregate="symmetric")).cross(cora[0], cora[[0, 1, 2, 633]])
    np.testing.assert_allclose(theta[0], [11.795189, 6.901292, 6.451608, 9.034441], atol=1e-6)


@pytest.mark.parametrize("kind", ["nodes", "pairs", "directed pairs"])
def test_the_twins_empirical_kernel_converges(kind):
    given, twin = examples(kind), Twin(ARCH)
    exact = GNTK(ARCH).gram(given).full()
    scale = np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
    batch = twin.batcher(given, torch.device("cpu"), torch.float64)(np.arange(len(given)))

    def errors(width):
        torch.manual_seed(width)
        twins = (twin.network(given, 1, Recipe(width=width)).double() for _ in range(24))
        return (np.array([empirical_ntk(one.network, batch) for one in twins]) - exact) / scale

    narrow, wide = errors(16), errors(256)
    assert np.sqrt(np.mean(wide**2)) < 0.45 * np.sqrt(np.mean(narrow**2))
    assert np.abs(wide.mean(axis=0)).max() < 0.12  # a missing term costs 0.2 or more


@pytest.mark.parametrize("kind", ["pairs", "directed pairs"])
def test_the_nngp_of_pairs_is_the_covariance_of_the_twins_output(kind):
    given, twin = examples(kind), Twin(ARCH)
    exact = GNTK(ARCH, tangent=False).gram(given).full()
    batch = twin.batcher(given, torch.device("cpu"), torch.float64)(np.arange(len(given)))
    torch.manual_seed(0)
    twins = (twin.network(given, 200, Recipe(width=256)).double().network for _ in range(30))
    outputs = np.hstack([one(batch).detach() for one in twins])
    scale = np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
    assert np.abs((outputs @ outputs.T / outputs.shape[1] - exact) / scale).max() < 0.15


@pytest.mark.parametrize("kind", ["nodes", "pairs", "directed pairs"])
def test_the_cross_matrix_the_diagonal_and_landmarks_agree_with_the_square(kind):
    given, kernel = examples(kind), GNTK(ARCH)
    square = kernel.gram(given).full()
    assert_same_gram(kernel.cross(given[:2], given[1:]), square[:2, 1:])
    assert_same_gram(kernel.diagonal(given), square.diagonal())
    assert_same_gram(Landmarks(kernel, len(given)).gram(given).full(), square)
    assert np.allclose(square[0], square[1]) == (kind == "pairs")


def test_sparse_features_give_the_outputs_and_gradients_of_dense_ones(monkeypatch):
    nodes = load_graphs(graph([(k, k + 1) for k in range(59)], np.eye(60)))
    twin, found = Twin(replace(ARCH, aggregate="mean")), []
    for share in (0.1, 0):
        monkeypatch.setattr("gntk_bench.networks.one_graph._SPARSE_SHARE", share)
        batch = twin.batcher(nodes, torch.device("cpu"), torch.float64)(np.arange(4))
        assert isinstance(batch.inputs, torch.Tensor) == (share == 0)
        torch.manual_seed(0)
        found.append(empirical_ntk(twin.network(nodes, 1, Recipe(width=8)).double().network, batch))
    assert_same_gram(*found, 1e-10)
