"""The rules of `propagation` in dense torch, for those that depend on what requires a gradient."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from gntk_bench import propagation
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet
from gntk_bench.propagation import RULES, Rule, propagation_matrix


class DenseGraph(NamedTuple):
    """One graph, with the `GraphSet`'s meaning of each."""

    features: Tensor
    adjacency: Tensor


def weighted_adjacency(edge_index: Tensor, weights: Tensor, nodes: int) -> Tensor:
    """A self-loop adds no weight. The copies of a repeated edge share its weight's gradient."""
    sources, targets = torch.as_tensor(edge_index).to(weights.device, torch.long)

    def added_up(values: Tensor) -> Tensor:
        return weights.new_zeros(nodes, nodes).index_put((targets, sources), values, True)

    return added_up(weights * (sources != targets)) / added_up(torch.ones_like(weights)).clamp(
        min=1
    )


def reads_features(rule: str | Rule, graphs: GraphSet, self_weight: float) -> bool:
    """Whether other features give another matrix."""
    others = csr_array(np.random.default_rng(0).random(graphs.features.shape))
    own, changed = (
        propagation_matrix(rule, x, self_weight) for x in (graphs, replace(graphs, features=others))
    )
    return (own != changed).nnz > 0


def in_torch(rule: str | Rule, learnt: str) -> Callable[[DenseGraph, float], Tensor]:
    """`learnt` names what requires a gradient, for the refusal of a user's own rule."""
    function = RULES[rule] if isinstance(rule, str) else rule
    plain = getattr(function, "func", function)
    for known, form in _FORMS:
        if plain is known:
            _, _, *keys = inspect.signature(function).parameters.values()
            return partial(form, **{key.name: key.default for key in keys})
    raise InputError(
        f"the rule {getattr(plain, '__name__', plain)} runs in SciPy, so no gradient can pass "
        f"through it to the {learnt}: detach them, or use one of gntk_bench's rules"
    )


def _identity(graph: DenseGraph, self_weight: float) -> Tensor:
    return torch.diag(graph.adjacency.new_ones(len(graph.adjacency)))


def _sum(graph: DenseGraph, self_weight: float) -> Tensor:
    return graph.adjacency + self_weight * _identity(graph, self_weight)


def _mean(graph: DenseGraph, self_weight: float) -> Tensor:
    matrix = _sum(graph, self_weight)
    return matrix / _degrees(matrix)


def _symmetric(graph: DenseGraph, self_weight: float) -> Tensor:
    matrix = _sum(graph, self_weight)
    shrink = _degrees(matrix).rsqrt()
    return shrink * matrix * shrink.T


def _unit_length(graph: DenseGraph, self_weight: float) -> Tensor:
    matrix = _sum(graph, self_weight)
    squares = (matrix @ graph.features).square().sum(dim=1, keepdim=True)
    return matrix * torch.where(squares > 0, squares, 1).rsqrt() * (squares > 0)


def _chebyshev(graph: DenseGraph, self_weight: float, order: int) -> Tensor:
    shifted = -_symmetric(graph, self_weight)
    term, following = _identity(graph, self_weight), shifted
    for _ in range(order):
        term, following = following, 2 * shifted @ following - term
    return term


def _pagerank(
    graph: DenseGraph, self_weight: float, teleport: float, steps: int, threshold: float
) -> Tensor:
    onward = (1 - teleport) * _symmetric(graph, self_weight)
    found = start = _identity(graph, self_weight)
    for _ in range(steps):
        found = onward @ found + teleport * start
        found = found * (found >= threshold)
    return found


def _degrees(matrix: Tensor) -> Tensor:
    degrees = matrix.sum(dim=1, keepdim=True)
    return torch.where(degrees == 0, 1, degrees)


_FORMS: tuple[tuple[Callable[..., csr_array], Callable[..., Tensor]], ...] = (
    (propagation.identity, _identity),
    (propagation.neighbourhood_sum, _sum),
    (propagation.neighbourhood_mean, _mean),
    (propagation.symmetric, _symmetric),
    (propagation.unit_length, _unit_length),
    (propagation.chebyshev, _chebyshev),
    (propagation.pagerank, _pagerank),
)
