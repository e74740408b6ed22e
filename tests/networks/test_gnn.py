import numpy as np
import pytest
import torch

from benchmarks.training import gradient_gap
from gntk_bench import Architecture
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.graphs import GraphSet
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe
from gntk_bench.networks.twin import Centred
from tests.samples import graph, random_graphs

CPU = torch.device("cpu")


def batch_of(graphs, arch, which=None):
    which = np.arange(len(graphs)) if which is None else which
    return Batcher(as_graph_set(graphs), arch, CPU, torch.float64)(which)


@pytest.mark.parametrize("count", [8, 80])  # pooled densely, and sparsely
def test_gradients_equal_those_of_pygs_ginconv(count):
    graphs = as_graph_set(random_graphs(0, [3, 7, 1, 12] * (count // 4), continuous=True))
    labelled = GraphSet(
        graphs.features, graphs.adjacency, graphs.offsets, None, np.arange(count) % 2
    )
    assert gradient_gap(labelled, CPU) < 1e-10


def test_an_asymmetric_rule_has_the_right_gradient():
    (rule,) = batch_of(random_graphs(0), Architecture(aggregate="mean"), [4, 2]).rules
    h = torch.randn(14, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(rule.__matmul__, h)


def test_max_takes_the_largest_in_each_closed_neighbourhood():
    batch = batch_of(
        [graph([(0, 1), (1, 2)], [[-3], [-2], [5], [-1]])], Architecture(aggregate="max")
    )
    assert batch.rules[0].maximum(batch.features).flatten().tolist() == [-2, 5, 5, -1]


def test_a_graphs_output_is_the_same_in_any_batch_even_if_its_last_node_is_isolated():
    graphs = [graph([(0, 1)], np.eye(3)), *random_graphs(0)]
    arch = Architecture(aggregate=["symmetric", "max"], pool="mean", jumping_knowledge=True)
    network = GraphNetwork(arch, Recipe(learn_eps=True), 3, 2).double().eval()
    alone = batch_of(graphs[:1], arch)
    assert len(alone.features) == 3
    torch.testing.assert_close(network(batch_of(graphs, arch, [3, 0, 5]))[1:2], network(alone))


@pytest.mark.parametrize(("slope", "is_affine"), [(1, True), (0.5, False)])
def test_a_slope_of_one_makes_the_network_affine_in_its_features(slope, is_affine):
    arch = Architecture(mlp_layers=2, negative_slope=slope)
    batch = batch_of(random_graphs(0, continuous=True), arch)
    network, x, outputs = GraphNetwork(arch, Recipe(), 3, 2).double().eval(), batch.features, []
    for batch.features in (x, -x, 0 * x):
        outputs.append(network(batch))
    assert torch.allclose(outputs[0] + outputs[1], 2 * outputs[2]) == is_affine


def test_a_centred_twin_starts_at_zero_and_then_moves():
    arch = Architecture(blocks=4, mlp_layers=2)
    batch = batch_of(random_graphs(0), arch)
    twin = Centred(GraphNetwork(arch, Recipe(), 3, 1, twin=True)).double()
    assert twin.network(batch).abs().max() > 1
    assert not twin(batch).any()
    twin.network.heads[0].weight.data += 1
    assert twin(batch).all()
