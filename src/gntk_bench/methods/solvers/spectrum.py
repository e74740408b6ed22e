"""Ridge for every training set and penalty, from one eigendecomposition that sees no labels.

A graph that is given its own prediction as its target has no effect on a fit. So ridge on some
graphs is ridge on them all, with those targets for the rest, and they solve a linear system of the
size of the rest. Below, the kernel and all vectors are weighted by the root of each row's count,
and B = penalty (K + penalty I)^-1 maps targets to residuals. Where all the sets share a few
penalties, each B is a plain inverse instead.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import torch
from torch import Tensor

from gntk_bench.methods.solvers.ridge import inner_products, shifted_factor, with_ones

_TOLERANCE = 1e-13
_MOST_INVERSES = 7  # for more penalties, an eigendecomposition is about as cheap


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


class Spectrum:
    """Of a Gram matrix whose rows stand for `counts` graphs each."""

    def __init__(self, gram: Tensor, counts: Tensor) -> None:
        self._counts, self._root = counts[:, None], counts.sqrt()[:, None]
        self._gram = self._root * gram * self._root.T

    def fit(self, sets: TrainingSets, penalties: Tensor) -> Tensor:
        """`[rows, sets, outputs]` predictions, with each set under its own one of `penalties`."""
        gains, rest = self._gains(penalties), _Rest(sets, self._counts)
        _, vectors = self._modes
        if sum(len(rows) ** 2 for rows in rest.rows) > len(gains) ** 2:
            # One matrix is then the cheaper. It is near enough to each set's for `_solve`.
            factors = rest.factors(self._residual_maker(self._gains(penalties.log().mean().exp())))
        else:
            factors = [
                rest.factor(number, self._residual_maker(gains[:, [number]], rows))
                for number, rows in enumerate(rest.rows)
            ]

        def residuals(targets: Tensor) -> Tensor:
            return _times(vectors, _times(vectors.T, targets) * gains[..., None])

        known = sets.sums / self._root[..., None]
        targets = known + _solve(
            lambda x: rest.mask * (residuals(x) + rest.shift[..., None] * x),
            partial(rest.solve, factors),
            rest.mask * (known - residuals(known)),
        )
        return self._with_intercepts(targets, residuals(targets))[0]

    def leave_one_out(
        self, sets: TrainingSets, penalties: Sequence[float]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """`fit` under each penalty; and `[rows, sets]`, 1 less each training graph's leverage."""
        rest, known = _Rest(sets, self._counts), sets.sums / self._root[..., None]
        for penalty in penalties:
            whole = self._whole(penalty, by_inverse=len(penalties) <= _MOST_INVERSES)
            targets, residuals, lost = known.clone(), _times(whole, known), []
            for number, rows in enumerate(rest.rows):
                band = whole.index_select(0, rows)
                factor = rest.factor(number, band.index_select(1, rows))
                identity = torch.eye(len(rows), dtype=band.dtype, device=band.device)
                whiten = torch.linalg.solve_triangular(factor, identity, upper=False)
                filled = whiten.T @ (whiten @ (known[rows, number] - residuals[rows, number]))
                targets[rows, number] += filled
                residuals[:, number] += (filled.T @ band).T
                band[torch.arange(len(rows)), rows] -= 1
                lost.append((whiten @ band).square_().sum(0))
            predictions, through_intercept = self._with_intercepts(targets, residuals)
            kept = self._counts - 1 + whole.diagonal()[:, None] - torch.stack(lost, 1)
            yield predictions, kept / self._counts - through_intercept

    @cached_property
    def _modes(self) -> tuple[Tensor, Tensor]:
        """The eigenvalues, as a column, and the eigenvectors."""
        values, vectors = torch.linalg.eigh(self._gram)
        return values.clamp(min=0)[:, None], vectors

    def _whole(self, penalty: float, *, by_inverse: bool) -> Tensor:
        """B under one penalty: from the eigendecomposition, unless an inverse will do."""
        if by_inverse and (factor := shifted_factor(self._gram, penalty)) is not None:
            return torch.cholesky_inverse(factor).mul_(penalty).T  # LAPACK's is by columns
        return self._residual_maker(self._gains(self._gram.new_tensor(penalty)))

    def _with_intercepts(self, targets: Tensor, residuals: Tensor) -> tuple[Tensor, Tensor]:
        """The predictions, and each row's leverage through the intercept."""
        root = self._root[..., None]
        duals, fitted = (root * residuals).sum(dim=0), (targets - residuals) / root
        unfitted = 1 - fitted[..., -1:]
        predictions = fitted[..., :-1] + unfitted * duals[:, :-1] / duals[:, -1:]
        return predictions, unfitted[..., 0].square() / duals[:, -1]

    def _gains(self, penalties: Tensor) -> Tensor:
        """B's eigenvalues: `[rows, penalties]`."""
        values, _ = self._modes
        return penalties / (values + penalties)

    def _residual_maker(self, gains: Tensor, rows: Tensor | slice = slice(None)) -> Tensor:
        """B, or its block at `rows`."""
        _, vectors = self._modes
        return inner_products(vectors[rows] * gains.sqrt().T)


class _Rest:
    """The graphs outside each training set. Their targets solve B's block, plus `shift`."""

    def __init__(self, sets: TrainingSets, counts: Tensor) -> None:
        outside = counts - sets.counts
        self.mask, self.shift = (outside > 0)[..., None], sets.counts / outside.clamp(min=1)
        self.rows = [column.nonzero()[:, 0] for column in outside.T]

    def factor(self, number: int, block: Tensor) -> Tensor:
        block.diagonal().add_(self.shift[self.rows[number], number])
        return torch.linalg.cholesky(block)

    def factors(self, whole: Tensor) -> list[Tensor]:
        blocks = (whole.index_select(0, rows).index_select(1, rows) for rows in self.rows)
        return [self.factor(number, block) for number, block in enumerate(blocks)]

    def solve(self, factors: list[Tensor], sides: Tensor) -> Tensor:
        found = torch.zeros_like(sides)
        for number, (rows, factor) in enumerate(zip(self.rows, factors, strict=True)):
            half = torch.linalg.solve_triangular(factor, sides[rows, number], upper=False)
            found[rows, number] = torch.linalg.solve_triangular(factor.T, half, upper=True)
        return found


def _times(matrix: Tensor, columns: Tensor) -> Tensor:
    return (matrix @ columns.flatten(1)).view(columns.shape)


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
