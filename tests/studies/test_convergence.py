import math
from dataclasses import replace

import pytest
import torch

from gntk_bench import Architecture, gntk
from gntk_bench.comparison.settings import compose, options_of
from gntk_bench.comparison.targets import architecture
from gntk_bench.kernels.backends import torch_backend
from gntk_bench.propagation import neighbourhood_mean
from gntk_bench.studies.convergence import check_convergence

JK = Architecture(blocks=2, aggregate="mean", jumping_knowledge=True)


def converges(arch, **options):
    return all(depth.passed for depth in check_convergence(arch, **options))


@pytest.mark.parametrize("name", options_of("arch"))
def test_every_shipped_architecture_converges(name):
    assert converges(architecture(**compose({"arch": name})["arch"]))


def test_the_extensions_converge():
    rules = ["self", "symmetric"]
    assert converges(replace(JK, aggregate=rules, self_weight=2, bias_std=1, pool="mean"))


def jk_without_the_input(graphs, arch):
    pooled = torch.stack([torch.as_tensor(g.features.sum(axis=0)) for g in graphs])
    return gntk(graphs, arch=arch) - pooled @ pooled.T


def transposed_mean(graphs, arch):
    return gntk(graphs, arch=replace(arch, aggregate=lambda g, w: neighbourhood_mean(g, w).T))


def doubled(graphs, arch):
    return 2 * gntk(graphs, arch=arch)


def input_counted_as_a_block(graphs, arch):
    return gntk(graphs, arch=replace(arch, blocks=max(1, arch.blocks - 1)))


def appendix_a_formula(graphs, arch):
    def without_the_cosine(correlation, share):
        angle = correlation.clamp(-1, 1).acos()
        return (angle.sin() + math.pi - angle) / math.pi, 1 - angle / math.pi

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch_backend, "relu_layer", without_the_cosine)
        return gntk(graphs, arch=arch, backend="torch")


@pytest.mark.parametrize(
    "bug",
    [jk_without_the_input, transposed_mean, doubled, input_counted_as_a_block, appendix_a_formula],
)
def test_a_planted_bug_fails_the_check(bug):
    assert not converges(JK, kernel=bug)


def test_a_leaky_twin_does_not_converge_to_the_plain_kernel():
    def plain(graphs, arch):
        return gntk(graphs, arch=replace(arch, negative_slope=0))

    assert not converges(Architecture(blocks=1, negative_slope=0.2), kernel=plain)


def test_gin_without_the_input_fails_though_that_moves_its_kernel_by_under_a_percent():
    gin = Architecture(blocks=1, mlp_layers=2, jumping_knowledge=True)  # the check's first row
    assert not converges(gin, kernel=jk_without_the_input)
