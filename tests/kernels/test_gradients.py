from types import SimpleNamespace

import pytest
import torch

from gntk_bench import Architecture, gntk
from tests.samples import assert_same_gram, clique, graph, random_graphs

ARCHS = [
    Architecture(blocks=2, mlp_layers=2, jumping_knowledge=True),
    Architecture(aggregate=["mean", "self"], bias_std=0.5, pool="mean", negative_slope=0.2),
]


def with_features(graphs, features):
    return [SimpleNamespace(**vars(g) | {"x": x}) for g, x in zip(graphs, features, strict=True)]


def leaves(graphs):
    return [torch.as_tensor(one.x).double().clone().requires_grad_() for one in graphs]


@pytest.mark.parametrize("level", ["graph", "node"])
@pytest.mark.parametrize("arch", ARCHS)
def test_features_that_require_a_gradient_get_the_same_kernel_and_its_gradient(arch, level):
    graphs, others = (random_graphs(seed, [3, 4], continuous=True) for seed in (0, 1))
    for second in (None, others):

        def kernel(*features, second=second):
            return gntk(with_features(graphs, features), second, arch=arch, level=level)

        assert_same_gram(
            kernel(*leaves(graphs)).detach(), gntk(graphs, second, arch=arch, level=level)
        )
        assert torch.autograd.gradcheck(kernel, leaves(graphs), atol=1e-4, fast_mode=True)


def test_gradients_are_finite_where_nodes_coincide_or_have_no_features():
    graphs = [clique(3), clique(3), graph([(0, 1)], torch.zeros(2, 3).numpy())]
    features = leaves(graphs)
    found = gntk(with_features(graphs, features), arch=ARCHS[0])
    assert_same_gram(found.detach(), gntk(graphs, arch=ARCHS[0]))
    found.sum().backward()
    assert all(x.grad.isfinite().all() for x in features)
    assert features[0].grad.abs().sum() > 0
