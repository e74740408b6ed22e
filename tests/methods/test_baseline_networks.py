from itertools import permutations

import numpy as np
import torch

from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.methods.baselines.nn4g import Cascade
from gntk_bench.methods.baselines.patchy_san import receptive_fields
from gntk_bench.methods.baselines.recurrent import FixedPoint
from gntk_bench.methods.baselines.second_order import EquivariantLinear, OnPairs, invariants
from gntk_bench.networks.recipe import Recipe
from tests.samples import graph, random_graphs

NODES = 4  # the fewest at which all 15 maps differ
UNITS = torch.eye(NODES**2, dtype=torch.float64).view(-1, NODES, NODES, 1)
CPU = torch.device("cpu")


def pair_permutations():
    return [np.kron(*[np.eye(NODES)[list(order)]] * 2) for order in permutations(range(NODES))]


def test_the_layer_spans_all_15_equivariant_maps_and_no_other():
    maps = []
    for _ in range(20):
        layer = EquivariantLinear(1, 1).double().requires_grad_(False)
        maps.append((layer(UNITS) - layer(0 * UNITS)).flatten(1).numpy())
    for move in pair_permutations():
        np.testing.assert_allclose(move @ maps @ move.T, maps, atol=1e-12)
    by_characters = np.mean([move.trace() ** 2 for move in pair_permutations()])
    assert np.linalg.matrix_rank(np.reshape(maps, (20, -1)), tol=1e-9) == by_characters == 15


def test_the_readout_spans_both_invariant_maps():
    maps = invariants(UNITS).numpy()
    for move in pair_permutations():
        np.testing.assert_allclose(move @ maps, maps)
    assert np.linalg.matrix_rank(maps) == np.mean([m.trace() for m in pair_permutations()]) == 2


def test_grouping_by_size_keeps_each_graphs_place_in_its_batch():
    blueprint, graphs = OnPairs(1, 4), as_graph_set(random_graphs(0, (5, 3, 6, 3, 5), True))
    network = blueprint.network(graphs, 2, Recipe())
    batcher = blueprint.batcher(graphs, CPU, torch.float32)
    which = np.array([2, 1, 4, 3, 0])
    alone = torch.cat([network(batcher(np.array([k]))) for k in which])
    torch.testing.assert_close(network(batcher(which)), alone)


def test_the_recurrence_reaches_one_fixed_point_from_anywhere_whatever_its_weights():
    blueprint, graphs = FixedPoint(0.9), as_graph_set(random_graphs(1))
    batch = blueprint.batcher(graphs, CPU, torch.float64)(np.arange(5))
    network = blueprint.network(graphs, 2, Recipe(width=8)).double()
    with torch.no_grad():
        network.weight.mul_(50)
        found = network.fixed_point(batch)
        for start in (torch.ones_like(found), -torch.ones_like(found), found):
            torch.testing.assert_close(network.fixed_point(batch, start), found, atol=1e-10, rtol=0)


def test_each_layer_of_nn4g_reads_the_features_and_the_neighbours_at_every_earlier_layer():
    blueprint, graphs = Cascade(3), as_graph_set(random_graphs(0, continuous=True))
    network = blueprint.network(graphs, 2, Recipe(width=3)).double().requires_grad_(False)
    x, expected = torch.as_tensor(graphs.features.toarray()), []
    for layer in network.layers:
        own, *thetas = layer.weight.split(3, dim=1)
        total = x @ own.T + layer.bias
        for v, u in zip(*graphs.adjacency.nonzero(), strict=True):
            for theta, earlier in zip(thetas, expected, strict=True):
                total[v] += theta @ earlier[u]
        expected.append(total.tanh())
    batch = blueprint.batcher(graphs, CPU, torch.float64)(np.arange(5))
    torch.testing.assert_close(network.states(batch), expected)


def test_a_receptive_field_lists_nodes_by_distance_and_then_by_rank():
    spider = graph([(0, 1), (1, 2), (1, 3), (3, 4)], np.ones((6, 1)))
    spider.x[2] = 2  # so that no two nodes tie
    first, second = receptive_fields(as_graph_set([graph([], [[1.0]]), spider]), 2, 6)
    assert first.tolist() == [[0, *[-1] * 5], [-1] * 6]
    hub, knee = (second - 1).tolist()
    assert (hub[:2], sorted(hub[2:4]), hub[4:]) == ([1, 3], [0, 2], [4, -2])
    assert knee[:3] == [3, 1, 4]
