"""Ridge for every training set and penalty, from one eigendecomposition that sees no labels.

A graph that is given its own prediction as its target has no effect on a fit. So ridge on some
graphs is ridge on them all, with those targets for the rest, and they solve a linear system of the
size of the rest. Below, the kernel and all vectors are weighted by the root of each row's count,
and B = penalty (K + penalty I)^-1 maps targets to residuals.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from gntk_bench.methods.solvers.ridge import inner_products, with_ones

_TOLERANCE = 1e-13


@dataclass(frozen=True)
class TrainingSets:
    """Several subsets of the graphs, by the rows of their Gram matrix.

    Attributes:
        counts: `[rows, sets]`, how many of a row's graphs each set has.
        sums: `[rows, sets, outputs + 1]`, the sum of their goals, and then `counts` again.
    """

    counts: Tensor
    sums: Tensor

    @classmethod
    def of(cls, rows: Sequence[Tensor], goals: Sequence[Tensor], size: int) -> Self:
        """From each set's graphs: their rows, of `size`, and their `[graphs, outputs]` goals."""
        sums = goals[0].new_zeros(size, len(rows), goals[0].shape[1] + 1)
        for number, (own_rows, own_goals) in enumerate(zip(rows, goals, strict=True)):
            sums[:, number].index_add_(0, own_rows, with_ones(own_goals))
        return cls(sums[..., -1], sums)


@dataclass(frozen=True)
class Fits:
    """One penalty's.

    Attributes:
        predictions: `[rows, sets, outputs]`.
        kept: `[rows, sets]`: a training graph's residual, over its residual when it is left out.
    """

    predictions: Tensor
    kept: Tensor | None


class Spectrum:
    """Of a Gram matrix whose rows stand for `counts` graphs each."""

    def __init__(self, gram: Tensor, counts: Tensor) -> None:
        self._counts, self._root = counts[:, None], counts.sqrt()[:, None]
        values, self._vectors = torch.linalg.eigh(self._root * gram * self._root.T)
        self._values = values.clamp(min=0)[:, None]

    def fit(self, sets: TrainingSets, penalties: Tensor) -> Fits:
        """Each set under its own one of `penalties`."""
        gains, is_held = self._gains(penalties), sets.counts < self._counts
        held = [column.nonzero()[:, 0] for column in is_held.T]
        if sum(len(rows) ** 2 for rows in held) > len(gains) ** 2:
            # One matrix is then the cheaper. It is near enough to each set's for `_solve`.
            whole = self._residual_maker(self._gains(penalties.log().mean().exp()))
            blocks = [whole[rows[:, None], rows] for rows in held]
        else:
            blocks = [self._residual_maker(gains[:, [k]], rows) for k, rows in enumerate(held)]
        return self._fit(sets, gains, held, blocks)[0]

    def leave_one_out(self, sets: TrainingSets, penalty: float) -> Fits:
        """All the sets under one penalty, with `kept`."""
        gains = self._gains(self._values.new_full(sets.counts.shape[1:], penalty))
        held = [column.nonzero()[:, 0] for column in (sets.counts < self._counts).T]
        whole = self._residual_maker(gains[:, :1])
        fits, factors, constant = self._fit(sets, gains, held, [whole[r[:, None], r] for r in held])
        lost = []
        for rows, factor in zip(held, factors, strict=True):
            hat = -whole[rows]
            hat[torch.arange(len(rows)), rows] += 1
            lost.append(torch.linalg.solve_triangular(factor, hat, upper=False).square().sum(dim=0))
        kept = (self._counts - 1 + whole.diagonal()[:, None] - torch.stack(lost, 1)) / self._counts
        return Fits(fits.predictions, kept - constant)

    def _fit(
        self, sets: TrainingSets, gains: Tensor, held: list[Tensor], blocks: list[Tensor]
    ) -> tuple[Fits, list[Tensor], Tensor]:
        """Also each set's Cholesky factor, and each row's leverage through the intercept."""
        others = self._counts - sets.counts
        is_held, root = (others > 0)[..., None], self._root[..., None]
        shift = sets.counts / others.clamp(min=1)
        for number, (rows, block) in enumerate(zip(held, blocks, strict=True)):
            block.diagonal().add_(shift[rows, number])
        factors = list(map(torch.linalg.cholesky, blocks))

        def residuals(targets: Tensor) -> Tensor:
            modes = (self._vectors.T @ targets.flatten(1)).view(targets.shape) * gains[..., None]
            return (self._vectors @ modes.flatten(1)).view(targets.shape)

        def nearly_solve(sides: Tensor) -> Tensor:
            found = torch.zeros_like(sides)
            for number, (rows, factor) in enumerate(zip(held, factors, strict=True)):
                half = torch.linalg.solve_triangular(factor, sides[rows, number], upper=False)
                found[rows, number] = torch.linalg.solve_triangular(factor.T, half, upper=True)
            return found

        known = sets.sums / root
        targets = known + _solve(
            lambda x: is_held * (residuals(x) + shift[..., None] * x),
            nearly_solve,
            is_held * (known - residuals(known)),
        )
        left = residuals(targets)
        duals = (root * left).sum(dim=0)  # times the penalty
        fitted = (targets - left) / root
        unfitted = 1 - fitted[..., -1:]
        predictions = fitted[..., :-1] + unfitted * duals[:, :-1] / duals[:, -1:]
        return Fits(predictions, None), factors, unfitted[..., 0].square() / duals[:, -1]

    def _gains(self, penalties: Tensor) -> Tensor:
        """B's eigenvalues: `[rows, penalties]`."""
        return penalties / (self._values + penalties)

    def _residual_maker(self, gains: Tensor, rows: Tensor | slice = slice(None)) -> Tensor:
        """B, or its block at `rows`."""
        return inner_products(self._vectors[rows] * gains.sqrt().T)


def _solve(
    multiply: Callable[[Tensor], Tensor], nearly_solve: Callable[[Tensor], Tensor], sides: Tensor
) -> Tensor:
    """Preconditioned conjugate gradients, for each column. It takes one step if they agree."""
    found, residual = torch.zeros_like(sides), sides
    direction = nearly_solve(residual)
    error = (residual * direction).sum(dim=0)
    enough = _TOLERANCE**2 * error
    while (active := error > enough).any():
        product = multiply(direction)
        step = torch.where(active, error / (direction * product).sum(dim=0), 0)
        found, residual = found + step * direction, residual - step * product
        better = nearly_solve(residual)
        error, before = (residual * better).sum(dim=0), error
        direction = better + torch.where(active, error / before, 0) * direction
    return found
