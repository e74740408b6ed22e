"""Fitting a classifier on blocks of Gram matrices that are already computed."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from gntk_bench.evaluation.bound import Bound
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Learner
from gntk_bench.evaluation.records import Candidate, Fitted, Problem, Trial
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.solution import Solution
from gntk_bench.kernels.wrappers import Scaled
from gntk_bench.methods.classifiers import Classifier, Samples
from gntk_bench.notes import Note
from gntk_bench.saved.models import KernelModel
from gntk_bench.threads import map_in_threads

_MOST_ROWS_FOR_BOUND = 6000  # it takes an eigendecomposition
_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


@dataclass(frozen=True)
class _ScaledGram:
    """A family's matrix, scaled for one training set. Only the blocks in use are multiplied."""

    kernel: Scaled
    gram: Gram

    @property
    def scales(self) -> np.ndarray:
        return self.kernel.scales(self.gram.values.diagonal())

    def block(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        block, scales = self.gram.block(rows, cols), self.scales
        block *= scales[rows, None]
        block *= scales[cols]
        return block


@dataclass(frozen=True, kw_only=True)
class KernelLearner(Learner):
    """Each family has one of `kernels`, and `gram_of` gives its matrix before scaling."""

    graphs: GraphSet
    task: Task
    classifier: Classifier
    families: Sequence[dict[str, Any]]
    kernels: Sequence[Scaled]
    gram_of: Callable[[int], Gram]

    def search(self, family: int, problems: Sequence[Problem]) -> Iterator[Trial]:
        gram, grid = self.gram_of(family), self.classifier.grid
        steps = [{self.classifier.parameter: value} for value in grid]

        def trial(problem: Problem) -> Trial:
            scaled = _ScaledGram(self.kernels[family].fit_scale(gram, problem.train), gram)
            rows, solutions = self._path(scaled, problem, grid)
            cross = scaled.block(gram.positions[problem.test], rows)
            scores = np.stack([solution.scores(cross, self.task.outputs) for solution in solutions])
            return Trial(steps, scores, fits_at_limit=sum(s.at_limit for s in solutions))

        # libsvm and LAPACK both release the GIL, so each thread takes a problem and one core.
        with _counting_unconverged_fits(), _libraries().limit(limits=1, user_api="blas"):
            yield from map_in_threads(trial, problems, torch.get_num_threads())

    def fit(self, candidates: Sequence[Candidate], problems: Sequence[Problem]) -> Iterator[Fitted]:
        return map(self._fit, candidates, problems)

    def bound(self, family: int, labels: np.ndarray, log: RunLog) -> Bound | None:
        gram = self.gram_of(family)
        if len(gram.values) > _MOST_ROWS_FOR_BOUND:
            text = f"Theorem 4.1's term is left out beyond {_MOST_ROWS_FOR_BOUND} rows"
            log.note(Note("caveat", text))
            return None
        rows = np.arange(len(gram.values))
        scaled = _ScaledGram(self.kernels[family].fit_scale(gram), gram)
        return Bound.of(scaled.block(rows, rows), gram.positions, labels)

    def _fit(self, candidate: Candidate, problem: Problem) -> Fitted:
        gram = self.gram_of(candidate.family)
        scaled = _ScaledGram(self.kernels[candidate.family].fit_scale(gram, problem.train), gram)
        value = candidate.step[self.classifier.parameter]
        with _counting_unconverged_fits():
            rows, (solution,) = self._path(scaled, problem, [value])

        def predict(graphs: np.ndarray) -> np.ndarray:
            return solution.scores(scaled.block(gram.positions[graphs], rows), self.task.outputs)

        return Fitted(predict, lambda: self._model(scaled, rows, solution), int(solution.at_limit))

    def _path(
        self, scaled: _ScaledGram, problem: Problem, values: list[float]
    ) -> tuple[np.ndarray, list[Solution]]:
        """Each sample's row, and a solution for each value."""
        positions = scaled.gram.positions[problem.train]
        pairs = np.column_stack([positions, problem.targets])
        _, first, sample = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
        rows = positions[first]
        weights = np.bincount(sample.ravel(), self.task.weights(problem.targets))
        samples = Samples(scaled.block(rows, rows), rows, problem.targets[first], weights)
        return rows, self.classifier.path(samples, self.task, values)

    def _model(self, scaled: _ScaledGram, rows: np.ndarray, solution: Solution) -> KernelModel:
        kernel = replace(scaled.kernel, kernel=scaled.kernel.kernel.fit(self.graphs))
        graph_of_row = np.unique(scaled.gram.positions, return_index=True)[1]
        coefficients = np.zeros((len(self.graphs), solution.coefficients.shape[1]))
        np.add.at(
            coefficients, graph_of_row[rows], scaled.scales[rows, None] * solution.coefficients
        )
        used = np.flatnonzero(coefficients.any(axis=1) | kernel.depends_on_the_set)
        used = used if len(used) else np.array([0])
        solution = replace(solution, coefficients=coefficients[used])
        return KernelModel(kernel, self.graphs[used], solution, self.task.outputs)


def _counting_unconverged_fits() -> warnings.catch_warnings:
    """They are counted in the result, which says more than a warning for each."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
