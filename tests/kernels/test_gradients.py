from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from examples import distil
from gntk_bench import Architecture, gntk, load_graphs
from gntk_bench.errors import InputError
from gntk_bench.propagation import RULES, chebyshev, pagerank
from tests.samples import assert_same_gram, clique, graph, random_graphs

ARCHS = [
    Architecture(blocks=2, mlp_layers=2, jumping_knowledge=True),
    Architecture(aggregate=["mean", "self"], bias_std=0.5, pool="mean", negative_slope=0.2),
    Architecture(blocks=1, aggregate="unit"),
]
EVERY_RULE = {name: name for name in RULES if name != "max"} | {
    "chebyshev": partial(chebyshev, order=3),
    "pagerank": pagerank,
    "sparse pagerank": partial(pagerank, teleport=0.3, steps=3, threshold=0.05),
}
GRAPHS, OTHERS = (random_graphs(seed, [3, 4], continuous=True) for seed in (0, 1))


def having(graphs, name, values):
    return [SimpleNamespace(**vars(g) | {name: x}) for g, x in zip(graphs, values, strict=True)]


def leaves(graphs):
    return [one.x.clone().requires_grad_() for one in graphs]


def weight_leaves(graphs):
    """The two directions of an edge differ, so that a transposed rule is noticed."""
    random = np.random.default_rng(0)
    found = (random.uniform(0.5, 2, one.edge_index.shape[1]) for one in graphs)
    return [torch.tensor(weights, requires_grad=True) for weights in found]


def assert_differentiable(kernel, inputs):
    """The engine, which gets no gradient, gives the same values."""
    with torch.no_grad():
        expected = kernel(*inputs)
    assert_same_gram(kernel(*inputs).detach(), expected)
    assert torch.autograd.gradcheck(kernel, inputs, fast_mode=True)


@pytest.mark.parametrize("level", ["graph", "node"])
@pytest.mark.parametrize("arch", ARCHS)
def test_features_that_require_a_gradient_get_the_same_kernel_and_its_gradient(arch, level):
    for second in (None, OTHERS):

        def kernel(*features, second=second):
            return gntk(having(GRAPHS, "x", features), second, arch=arch, level=level)

        assert_differentiable(kernel, leaves(GRAPHS))


@pytest.mark.parametrize("level", ["graph", "node"])
@pytest.mark.parametrize("name", EVERY_RULE)
def test_every_rule_passes_a_gradient_to_the_edge_weights(name, level):
    rules = ["sum", "self"] if name == "self" else EVERY_RULE[name]
    arch = Architecture(blocks=1 if name == "unit" else 2, aggregate=rules, self_weight=0.5)

    def kernel(*weights):
        return gntk(having(GRAPHS, "edge_weight", weights), arch=arch, level=level)

    assert_differentiable(kernel, weight_leaves(GRAPHS))


@pytest.mark.parametrize("arch", ARCHS)
def test_features_and_weights_get_gradients_together_on_either_side(arch):
    def kernel(x, other_x, weights, other_weights):
        down = having(having(GRAPHS[1:], "x", [x]), "edge_weight", [weights])
        across = having(having(OTHERS[1:], "x", [other_x]), "edge_weight", [other_weights])
        return gntk(down, across, arch=arch)

    both = [GRAPHS[1], OTHERS[1]]
    assert_differentiable(kernel, [*leaves(both), *weight_leaves(both)])


def test_weights_are_used_if_asked_for_or_if_any_requires_a_gradient():
    weights, arch = weight_leaves(GRAPHS), ARCHS[0]
    learnt = having(GRAPHS, "edge_weight", weights)
    fixed = having(GRAPHS, "edge_weight", [own.detach() for own in weights])
    loaded = load_graphs(fixed, edge_weights=True, directed=True)
    assert_same_gram(
        gntk(fixed, OTHERS, arch=arch, edge_weights=True), gntk(loaded, OTHERS, arch=arch)
    )
    assert_same_gram(gntk(fixed, learnt, arch=arch).detach(), gntk(loaded, arch=arch))
    with pytest.warns(UserWarning, match="edge weights are unused"):
        assert_same_gram(gntk(fixed, arch=arch), gntk(GRAPHS, arch=arch))


@pytest.mark.filterwarnings("ignore:edge labels are unused")
def test_a_lone_column_of_edge_attr_is_a_weight():
    def kernel(*weights):
        return gntk(having(GRAPHS, "edge_attr", [own[:, None] for own in weights]), arch=ARCHS[0])

    assert_differentiable(kernel, weight_leaves(GRAPHS))


def test_a_repeated_edge_shares_its_gradient_and_a_self_loop_has_none():
    def gradient(edges):
        weights = torch.full((len(edges),), 0.5, requires_grad=True)
        one = SimpleNamespace(**vars(GRAPHS[0]) | {"edge_index": torch.tensor(edges).T})
        gntk(
            having([one, clique(1)], "edge_weight", [weights, None]), arch=ARCHS[0]
        ).sum().backward()
        return weights.grad.tolist()

    first, second = gradient([(0, 1), (1, 2)])
    found = gradient([(0, 1), (1, 2), (0, 1), (2, 2)])
    assert found == pytest.approx([first / 2, second, first / 2, 0])


def test_an_edge_of_weight_zero_has_a_gradient():
    def total(first):
        weights = torch.cat([first, torch.ones(GRAPHS[1].edge_index.shape[1] - 1)])
        return gntk(having(GRAPHS[1:], "edge_weight", [weights]), OTHERS, arch=ARCHS[1]).sum()

    zero = torch.zeros(1, dtype=torch.float64, requires_grad=True)
    (found,) = torch.autograd.grad(total(zero), zero)
    assert found.item() == pytest.approx((total(zero + 1e-7) - total(zero)).item() / 1e-7, rel=1e-4)


@pytest.mark.parametrize("rule", ["sum", "symmetric", "unit", pagerank])
def test_gradients_are_finite_where_nodes_coincide_or_have_no_features_or_neighbours(rule):
    graphs = [clique(3), clique(3), graph([(0, 1)], np.zeros((3, 3)))]
    arch = replace(ARCHS[0], aggregate=rule, self_weight=0, blocks=1 if rule == "unit" else 2)
    features = leaves(graphs)
    weights = [torch.ones(g.edge_index.shape[1], requires_grad=True) for g in graphs]
    found = gntk(having(having(graphs, "x", features), "edge_weight", weights), arch=arch)
    assert_same_gram(found.detach(), gntk(graphs, arch=arch))
    found.sum().backward()
    assert all(x.grad.isfinite().all() for x in (*features, *weights))
    assert features[0].grad.abs().sum() > 0


@pytest.mark.filterwarnings("ignore:attribute . is about 1e-06")
def test_the_linear_kernel_has_its_gradient_at_zero_features_too():
    def kernel(x):
        return gntk(having(GRAPHS[:1], "x", [x]), OTHERS, arch=Architecture(negative_slope=1))

    assert torch.autograd.gradcheck(kernel, [torch.zeros_like(GRAPHS[0].x, requires_grad=True)])


def test_a_users_rule_is_refused_only_where_a_gradient_would_have_to_pass_through_it():
    def two_hops(graph, self_weight):
        return graph.adjacency @ graph.adjacency

    def similar(graph, self_weight):
        return graph.features @ graph.features.T

    def kernel(*features, rule=two_hops):
        return gntk(having(GRAPHS, "x", features), arch=Architecture(aggregate=["self", rule]))

    assert_differentiable(kernel, leaves(GRAPHS))
    with pytest.raises(InputError, match=r"similar runs in SciPy.*features"):
        kernel(*leaves(GRAPHS), rule=similar)
    weighted = having(GRAPHS, "edge_weight", weight_leaves(GRAPHS))
    with pytest.raises(InputError, match=r"two_hops runs in SciPy.*edge weights"):
        gntk(weighted, arch=Architecture(aggregate=["sum", two_hops]))


def test_the_example_distils_graphs_that_beat_those_it_started_from(paper_set):
    torch.manual_seed(0)
    graphs, targets = distil.as_pyg(paper_set("MUTAG").graphs[::8])
    distilled = distil.Distilled(graphs[0].x.shape[1], targets.shape[1])
    losses = distil.fit(distilled, graphs, targets, steps=6)
    assert losses[-1] < 0.8 * losses[0]
    assert all(parameter.grad.any() for parameter in distilled.parameters())
