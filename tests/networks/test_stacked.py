from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from gntk_bench import Architecture
from gntk_bench.comparison.settings import compose, options_of
from gntk_bench.comparison.targets import architecture
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.networks.batches import Batch, Batcher
from gntk_bench.networks.colour_batches import ColourBatcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe
from gntk_bench.networks.stack import NetworkStack
from gntk_bench.networks.twin import Centred
from gntk_bench.readout import readout_of
from tests.samples import clique, random_graphs

CPU = torch.device("cpu")
GIN = Architecture(blocks=4, mlp_layers=2, jumping_knowledge=True)
RECIPE = Recipe(width=6)
BATCHES = [np.array([0, 3, 4, 7, 9]), np.array([8, 2, 6]), np.array([9, 1, 5, 4])]

both_paths = pytest.mark.parametrize("padded", [False, True], ids=["ragged", "padded"])


def shipped(name):
    return architecture(**compose({"arch": name})["arch"])


@cache
def sample(kind="plain"):
    members = random_graphs(0, (1, 2, 5, 6, 9, 12, 7, 14), continuous=kind == "continuous")
    graphs = as_graph_set([*members, clique(4), members[4]])
    edges, random = graphs.adjacency.tocoo(), np.random.default_rng(0)

    def matrix(values):
        found = csr_array((values.astype(float), edges.coords), shape=edges.shape)
        found.eliminate_zeros()
        return found

    if kind == "edge labels":
        odd = (edges.row + edges.col) % 2
        return replace(graphs, edge_types={"odd": matrix(odd), "even": matrix(1 - odd)})
    if kind == "weighted and directed":
        return replace(graphs, adjacency=matrix(random.choice([0, 0.5, 2], edges.nnz)))
    return graphs


def batcher_of(graphs, arch, dtype=torch.float64):
    return ColourBatcher(graphs, arch, readout_of(graphs, arch), CPU, dtype)


def networks_of(graphs, arch, recipe=RECIPE, outputs=3, twin=False):
    networks = []
    for seed in range(len(BATCHES)):
        torch.manual_seed(seed)
        network = GraphNetwork(arch, recipe, 3, outputs, len(graphs.edge_types or ()), twin)
        networks.append((Centred(network) if twin else network).double())
        for parameter in network.parameters():  # so that no bias or eps is zero
            parameter.data += 0.1 * torch.randn_like(parameter)
    return networks


def generators(members):
    return [torch.Generator().manual_seed(member) for member in members]


def assert_close(found, expected):
    torch.testing.assert_close(found, expected, rtol=1e-10, atol=1e-10)


def flat_state(network):
    return torch.cat([tensor.flatten() for tensor in network.state_dict().values()])


def assert_steps_as_alone(graphs, arch, padded, **options):
    networks = networks_of(graphs, arch, **options)
    members = [2, 0, 1]
    stack = NetworkStack(networks, batcher_of(graphs, arch), generators(range(3)), padded=padded)
    batch = stack.batch(members, BATCHES)
    outputs = stack(batch)
    outputs.sin().sum().backward()
    sizes = [len(which) for which in BATCHES]
    trained, evaluated = outputs.split(sizes), stack.eval()(batch).split(sizes)

    for place, member in enumerate(members):
        alone = deepcopy(networks[member])
        nodes = Batcher(graphs, arch, CPU, torch.float64)(BATCHES[place])
        torch.manual_seed(member)
        expected = alone(nodes)
        expected.sin().sum().backward()
        gradients = [p.grad.flatten() for p in alone.parameters() if p.requires_grad]
        assert_close(trained[place], expected)
        assert_close(stack.weights[member].grad, torch.cat(gradients))
        assert_close(flat_state(stack.network(member)), flat_state(alone))
        assert_close(evaluated[place], alone.eval()(nodes))


@both_paths
@pytest.mark.parametrize("kind", ["plain", "edge labels", "continuous", "weighted and directed"])
@pytest.mark.parametrize("name", options_of("arch"))
def test_a_stacked_step_is_each_networks_own_step_on_nodes(name, kind, padded):
    assert_steps_as_alone(sample(kind), shipped(name), padded)


@both_paths
@pytest.mark.parametrize("kind", ["plain", "edge labels", "weighted and directed"])
@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({"aggregate": ["max", "mean"]}, {"recipe": replace(RECIPE, learn_eps=True)}),
        ({"aggregate": "max", "self_weight": 0}, {}),
        ({"aggregate": lambda graph, _: graph.adjacency / graph.offsets[-1]}, {}),
        ({"pool": "mean"}, {"recipe": replace(RECIPE, batch_norm=False, learn_eps=True)}),
        ({}, {"outputs": 1}),
        ({"aggregate": "mean"}, {"twin": True}),
        ({"blocks": 2, "bias_std": 0.5, "jumping_knowledge": False}, {"twin": True, "outputs": 1}),
        ({"blocks": 2, "bias_std": 0.5, "negative_slope": 0.3}, {"twin": True}),
    ],
    ids=[
        "max and eps",
        "empty max",
        "own rule",
        "no norm",
        "regression",
        "twin",
        "twin with bias",
        "leaky twin",
    ],
)
def test_every_option_of_a_network_is_kept_in_a_stack(changes, options, kind, padded):
    assert_steps_as_alone(sample(kind), replace(GIN, **changes), padded, **options)


def test_nodes_that_look_alike_share_a_row():
    batch = batcher_of(as_graph_set([clique(4), clique(5), clique(4)]), GIN)(np.arange(3))
    assert batch.counts.tolist() == [13, *[8, 5] * 4]


@both_paths
def test_an_example_may_be_any_row_of_a_readout(padded):
    graphs = sample()
    readout = csr_array(np.eye(graphs.offsets[-1])[[20, 5, 21]])
    network = networks_of(graphs, GIN, replace(RECIPE, dropout=0))[0]
    batcher = ColourBatcher(graphs, GIN, readout, CPU, torch.float64)
    stack = NetworkStack([network], batcher, generators([0]), padded=padded)

    read = np.r_[3:8, 14:23]  # the nodes of graphs 2 and 4
    nodes = Batcher(graphs, GIN, CPU, torch.float64)([2, 4])
    pool = torch.as_tensor(readout.toarray()[:, read])
    expected = network(Batch(nodes.features, nodes.rules, pool))
    assert_close(stack(stack.batch([0], [np.arange(3)])), expected)
    with pytest.raises(IndexError, match="outside the readout"):
        batcher(np.array([3]))


def test_a_network_that_does_not_match_the_batcher_is_refused():
    networks = networks_of(sample(), GIN)
    for graphs, arch in [(sample("edge labels"), GIN), (sample(), replace(GIN, blocks=2))]:
        with pytest.raises(ValueError, match="differ"):
            NetworkStack(networks, batcher_of(graphs, arch), generators(range(3)))


def test_a_pool_scale_changes_the_heads_gradients_and_not_the_function():
    graphs = sample()
    network = networks_of(graphs, GIN, replace(RECIPE, dropout=0))[0]
    stack = NetworkStack(
        [network, deepcopy(network)],
        batcher_of(graphs, GIN),
        generators([0, 1]),
        pool_scales=[1, 0.1],
    )
    outputs = stack(stack.batch([0, 1], [BATCHES[0]] * 2))
    outputs.sum().backward()
    plain, scaled = (stack.layout.tensors(w.grad)["heads.2.weight"] for w in stack.weights)
    assert_close(*outputs.chunk(2))
    assert_close(scaled, 0.1 * plain)
    assert_close(flat_state(stack.network(1)), flat_state(stack.network(0)))


@both_paths
def test_a_nan_stays_in_its_network(padded):
    graphs = sample()
    healthy = [network.float() for network in networks_of(graphs, GIN)]
    broken = deepcopy(healthy)
    broken[1].blocks[0][0][0].weight.data[0, 0] = torch.nan
    found = []
    for networks in (healthy, broken):
        batcher = batcher_of(graphs, GIN, torch.float32)
        stack = NetworkStack(networks, batcher, generators(range(3)), padded=padded)
        outputs = stack(stack.batch(range(3), BATCHES))
        outputs.square().sum().backward()
        found.append([(stack.weights[k].grad, stack.statistics[k]) for k in (0, 2)])
    assert outputs[5:8].isnan().all()
    torch.testing.assert_close(*found, rtol=0, atol=0)
