"""The GNTK in plain torch, for gradients with respect to node features and edge weights.

Nodes of one colour cannot be merged here, since each has a gradient of its own.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self, TypeAlias

import torch
from scipy.sparse import csr_array
from torch import Tensor

from gntk_bench.architecture import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.differentiable_rules import DenseGraph, in_torch, reads_features
from gntk_bench.propagation import Rule
from gntk_bench.sparse import block_of

BYTES_PER_PAIR_AND_LAYER = 16 * 8  # what autograd keeps
_ALIGNED = 1 - 1e-13  # a correlation beyond this is 1 but for rounding


#: A block-diagonal matrix, as its blocks. One block may stand for many graphs, and be sparse.
Blocks: TypeAlias = list[Tensor]


@dataclass(frozen=True)
class Side:
    """One set's features, rules and readout, and its nodes' deviations before each ReLU."""

    features: Tensor
    rules: list[Blocks]
    readout: Blocks
    stds: list[Tensor]

    @classmethod
    def of(
        cls,
        graphs: GraphSet,
        features: Tensor,
        adjacencies: list[Tensor] | None,
        arch: Architecture,
        readout: csr_array,
    ) -> Self:
        """`adjacencies` has each graph's, if its edge weights require a gradient."""
        rules = [x for rule in arch.rules for x in _rule(rule, graphs, features, adjacencies, arch)]
        each_graph = [
            list(_stds(own, [[dense[number]] for dense, _ in rules], arch))
            for number, own in enumerate(features.split(graphs.sizes.tolist()))
        ]
        return cls(
            features,
            [whole for _, whole in rules],
            [_sparse(readout, features)],
            [torch.cat(parts) for parts in zip(*each_graph, strict=True)],
        )


def _rule(
    rule: str | Rule,
    graphs: GraphSet,
    features: Tensor,
    adjacencies: list[Tensor] | None,
    arch: Architecture,
) -> list[tuple[Blocks, Blocks]]:
    """Each of its matrices: with a dense block for each graph, and in its quickest form."""
    spans = [range(*ends) for ends in pairwise(graphs.offsets)]

    def dense(matrix: csr_array) -> Blocks:
        return [features.new_tensor(block_of(matrix, span, span).toarray()) for span in spans]

    matrices = replace(arch, aggregate=rule).propagation(graphs)  # which checks the rule's keys
    if adjacencies is not None:
        form = in_torch(rule, "edge weights")
    elif features.requires_grad and reads_features(rule, graphs, arch.self_weight):
        form, adjacencies = in_torch(rule, "features that it reads"), dense(graphs.adjacency)
    else:
        return [(dense(matrix), [_sparse(matrix, features)]) for matrix in matrices]
    members = map(DenseGraph, features.split(graphs.sizes.tolist()), adjacencies)
    blocks = [form(graph, arch.self_weight) for graph in members]
    return [(blocks, blocks)]


def differentiable_gntk(down: Side, across: Side, arch: Architecture) -> Tensor:
    sigma = theta = down.features @ across.features.T
    read, stds = [theta], zip(down.stds, across.stds, strict=True)
    for _ in range(arch.blocks):
        sigma, theta = (_on_both_sides(down.rules, x, across.rules) for x in (sigma, theta))
        for _ in range(arch.mlp_layers):
            sigma, slope = _relu(sigma + arch.bias_std**2, *next(stds), arch.relu_share)
            theta = (theta + arch.bias_std**2) * slope + sigma
        read.append(theta)
    total = torch.stack([read[depth] for depth in arch.readout_depths]).sum(dim=0)
    return _on_both_sides([down.readout], total, [across.readout])


def _stds(features: Tensor, rules: list[Blocks], arch: Architecture) -> Iterator[Tensor]:
    sigma = features @ features.T
    for _ in range(arch.blocks):
        sigma = _on_both_sides(rules, sigma, rules)
        for _ in range(arch.mlp_layers):
            sigma = sigma + arch.bias_std**2
            is_alive = sigma.diagonal() > 0
            yield (std := torch.where(is_alive, sigma.diagonal(), 1).sqrt() * is_alive)
            sigma = _relu(sigma, std, std, arch.relu_share)[0]


def _relu(sigma: Tensor, down: Tensor, across: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """The next Sigma, and Sigma-dot. Its cusp at a correlation of 1 or -1 gets no gradient."""
    scale = down[:, None] * across
    correlation = sigma / torch.where(scale > 0, scale, 1)
    is_aligned = correlation.abs() > _ALIGNED
    angle = torch.where(is_aligned, 0, correlation).acos()
    angle = torch.where(is_aligned, correlation.detach().sign().acos(), angle)
    slope = 1 - share * torch.where(scale > 0, angle / math.pi, 1)
    return share * scale * angle.sin() / math.pi + sigma * slope, slope


def _on_both_sides(left: Sequence[Blocks], values: Tensor, right: Sequence[Blocks]) -> Tensor:
    first, *others = (_times(b, _times(a, values).T).T for a, b in zip(left, right, strict=True))
    return sum(others, first)


def _times(blocks: Blocks, values: Tensor) -> Tensor:
    if len(blocks) == 1:
        return blocks[0] @ values
    parts = values.split([block.shape[1] for block in blocks])
    return torch.cat([block @ part for block, part in zip(blocks, parts, strict=True)])


def _sparse(matrix: csr_array, like: Tensor) -> Tensor:
    entries = matrix.tocoo()
    places = torch.stack([torch.as_tensor(x, dtype=torch.long) for x in entries.coords])
    found = torch.sparse_coo_tensor(places, entries.data, matrix.shape, check_invariants=False)
    return found.to(like).coalesce()
