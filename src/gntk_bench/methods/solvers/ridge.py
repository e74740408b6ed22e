"""Ridge with a free intercept, on one training set, in torch."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor

from gntk_bench.kernels.solution import Solution

_BANDS = 6
_SMALLEST_BAND = 128


def on_gram(
    gram: Tensor, goals: Tensor, weights: Tensor, penalties: Sequence[float]
) -> list[Solution]:
    """Coefficients of the samples. `goals` is `[samples, outputs]`."""
    root = weights.sqrt()[:, None]
    sides = root * with_ones(goals)
    solutions = []
    for solved in _shifted_solves(root * gram * root.T, sides, penalties):
        duals = root * solved
        intercepts = duals[:, :-1].sum(dim=0) / duals[:, -1].sum()
        solutions.append(_solution(duals[:, :-1] - duals[:, -1:] * intercepts, intercepts))
    return solutions


def on_features(
    parts: Iterable[tuple[Tensor, Tensor, Tensor]], penalties: Sequence[float]
) -> list[Solution]:
    """Coefficients of the features, from `(features, goals, weights)` in parts."""
    moments, width = torch.zeros(()), 0
    for features, goals, weights in parts:
        columns = torch.cat([features, with_ones(goals)], dim=1).mul_(weights.sqrt()[:, None])
        moments, width = inner_products(columns.T).add_(moments), features.shape[1]
    means = moments[-1] / moments[-1, -1]
    centred = moments.addr_(moments[-1].clone(), means, alpha=-1)
    solved = _shifted_solves(centred[:width, :width], centred[:width, width:-1], penalties)
    return [_solution(x, means[width:-1] - means[:width] @ x) for x in solved]


def with_ones(goals: Tensor) -> Tensor:
    """The fit to a column of ones gives the intercept."""
    return torch.cat([goals, torch.ones_like(goals[..., :1])], dim=-1)


def inner_products(rows: Tensor) -> Tensor:
    """`rows @ rows.T`, in bands, since torch would compute both triangles."""
    count = len(rows)
    found = rows.new_empty(count, count)
    for start, stop in pairwise([*range(0, count, max(_SMALLEST_BAND, count // _BANDS)), count]):
        band = rows[start:stop] @ rows[start:].T
        found[start:stop, start:], found[start:, start:stop] = band, band.T
    return found


def shifted_factor(matrix: Tensor, penalty: float) -> Tensor | None:
    """Cholesky's, of `matrix + penalty I`.

    None where rounding has left an eigenvalue below zero, which an eigendecomposition can clip.
    """
    shifted = matrix.clone()
    shifted.diagonal().add_(penalty)
    factor, failed = torch.linalg.cholesky_ex(shifted)
    return None if failed else factor


def _shifted_solves(matrix: Tensor, sides: Tensor, penalties: Sequence[float]) -> list[Tensor]:
    """`(matrix + penalty I)^-1 sides` for each penalty."""
    if len(penalties) == 1 and (factor := shifted_factor(matrix, penalties[0])) is not None:
        return [torch.cholesky_solve(sides, factor)]
    values, vectors = torch.linalg.eigh(matrix)
    modes, values = vectors.T @ sides, values.clamp(min=0)[:, None]
    return [vectors @ (modes / (values + penalty)) for penalty in penalties]


def _solution(coefficients: Tensor, intercepts: Tensor) -> Solution:
    return Solution(coefficients.cpu().numpy(), intercepts.cpu().numpy())
