"""Ridge's predictions on a protocol's problems, with no refitting."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from gntk_bench.evaluation.records import Problem
from gntk_bench.evaluation.tasks import Task
from gntk_bench.methods.classifiers import goals_of
from gntk_bench.methods.scaled_gram import ScaledGram
from gntk_bench.methods.solvers.spectrum import Spectrum, TrainingSets

FACTOR_COPIES = 5  # of the matrix, at most, for the problems that are solved together
_LEAST_KEPT = 1e-14  # a graph that alone decides its prediction must not divide by zero


class ClosedForm:
    """One factorisation of a family's matrix. It serves problems without class weights."""

    def __init__(self, scaled: ScaledGram, task: Task) -> None:
        self._scaled, self._task, self._positions = scaled, task, scaled.gram.positions
        counts = np.bincount(self._positions).astype(np.float64)
        self._spectrum = Spectrum(self._upload(scaled.whole()), self._upload(counts))

    def on_test(self, problems: Sequence[Problem], penalties: Sequence[float]) -> list[np.ndarray]:
        """For each problem, `[penalties, test graphs, outputs]`, under its own training scale."""
        return [x for some in self._batches(problems) for x in self._on_test(some, penalties)]

    def left_out(self, problems: Sequence[Problem], penalties: Sequence[float]) -> list[np.ndarray]:
        """`[penalties, training graphs, outputs]`: each from the other training graphs."""
        fits = self._spectrum.leave_one_out(self._sets(problems), penalties)
        fitted, kept = (torch.stack(parts).cpu().numpy() for parts in zip(*fits, strict=True))
        found = []
        for number, problem in enumerate(problems):
            rows, goals = self._positions[problem.train], goals_of(problem.targets, self._task)
            share = kept[:, rows, number, None].clip(min=_LEAST_KEPT)
            found.append(goals - (goals - fitted[:, rows, number]) / share)
        return found

    def _batches(self, problems: Sequence[Problem]) -> Iterator[Sequence[Problem]]:
        """Each problem holds a square factor of the graphs that it does not train on."""
        rest = len(self._positions) - min(len(problem.train) for problem in problems)
        size = max(1, int(FACTOR_COPIES * (len(self._positions) / max(rest, 1)) ** 2))
        return (problems[start : start + size] for start in range(0, len(problems), size))

    def _on_test(self, problems: Sequence[Problem], penalties: Sequence[float]) -> list[np.ndarray]:
        kernel, gram = self._scaled.kernel, self._scaled.gram
        # To scale the kernel is to divide the penalty.
        own = [kernel.fit_scale(gram, problem.train).scale for problem in problems]
        ratios = [(kernel.scale / scale) ** 2 if kernel.scale and scale else 1.0 for scale in own]
        sets, factors = self._sets(problems), self._upload(np.array(ratios))
        found = [self._spectrum.fit(sets, penalty * factors) for penalty in penalties]
        scores = torch.stack(found).cpu().numpy()
        return [scores[:, self._positions[p.test], k] for k, p in enumerate(problems)]

    def _sets(self, problems: Sequence[Problem]) -> TrainingSets:
        return TrainingSets.of(
            [self._upload(self._positions[problem.train]) for problem in problems],
            [self._upload(goals_of(problem.targets, self._task)) for problem in problems],
            len(self._scaled.scales),
        )

    def _upload(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self._scaled.device)
