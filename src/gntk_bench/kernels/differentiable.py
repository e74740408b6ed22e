"""The GNTK in plain torch, for gradients with respect to the node features.

Nodes of one colour cannot be merged here, since each has a gradient of its own.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import torch
from scipy.sparse import csr_array
from torch import Tensor

from gntk_bench.architecture import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.sparse import block_of

BYTES_PER_PAIR_AND_LAYER = 16 * 8  # what autograd keeps
_ALIGNED = 1 - 1e-13  # a correlation beyond this is 1 but for rounding


@dataclass(frozen=True)
class Side:
    """One set's features, rules and readout, and its nodes' deviations before each ReLU."""

    features: Tensor
    rules: list[Tensor]
    readout: Tensor
    stds: list[Tensor]

    @classmethod
    def of(cls, graphs: GraphSet, features: Tensor, arch: Architecture, readout: csr_array) -> Self:
        matrices, each_graph = arch.propagation(graphs), []
        for span in (range(*ends) for ends in pairwise(graphs.offsets)):
            own = [features.new_tensor(block_of(m, span, span).toarray()) for m in matrices]
            each_graph.append(list(_stds(features[span.start : span.stop], own, arch)))
        return cls(
            features,
            [_sparse(matrix, features) for matrix in matrices],
            _sparse(readout, features),
            [torch.cat(parts) for parts in zip(*each_graph, strict=True)],
        )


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


def _stds(features: Tensor, rules: list[Tensor], arch: Architecture) -> Iterator[Tensor]:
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


def _on_both_sides(left: Sequence[Tensor], values: Tensor, right: Sequence[Tensor]) -> Tensor:
    first, *others = ((b @ (a @ values).T).T for a, b in zip(left, right, strict=True))
    return sum(others, first)


def _sparse(matrix: csr_array, like: Tensor) -> Tensor:
    entries = matrix.tocoo()
    places = torch.stack([torch.as_tensor(x, dtype=torch.long) for x in entries.coords])
    found = torch.sparse_coo_tensor(places, entries.data, matrix.shape, check_invariants=False)
    return found.to(like).coalesce()
