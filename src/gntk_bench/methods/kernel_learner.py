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

from gntk_bench.devices import free_memory
from gntk_bench.evaluation.bound import Bound
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Learner
from gntk_bench.evaluation.records import Candidate, Fitted, Problem, Screening, Trial
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.landmarks import Embedding
from gntk_bench.kernels.wrappers import Scaled
from gntk_bench.methods.classifiers import Classifier, Ridge
from gntk_bench.methods.closed_form import FACTOR_COPIES, ClosedForm
from gntk_bench.methods.scaled_gram import ScaledFeatures, ScaledGram
from gntk_bench.notes import Note
from gntk_bench.saved.kernel_models import LinearModel
from gntk_bench.saved.spread import Spread
from gntk_bench.threads import map_in_threads

_MOST_ROWS_FOR_BOUND = 6000  # it takes an eigendecomposition
_SCREENED_VALUES = 7
_PROMISING = 10.5  # a value within this factor of ridge's best is worth a try
_MANY_FAMILIES = 100
_SCREENING_FOLDS = 3
_LEAST_TRAINED = 0.55  # of the examples
_CLOSED_FORM_COPIES = FACTOR_COPIES + 4  # with itself, its eigenvectors, and two at work
_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


@dataclass(frozen=True, kw_only=True)
class KernelLearner(Learner):
    """Each family has one of `kernels`, and `gram_of` gives its matrix before scaling.

    Attributes:
        on_features: the graphs are too many for a square matrix. The classifier must be ridge.
    """

    graphs: GraphSet
    task: Task
    classifier: Classifier
    families: Sequence[dict[str, Any]]
    kernels: Sequence[Scaled]
    gram_of: Callable[[int], Gram]
    device: torch.device
    on_features: bool = False

    def screen(self, family: int, problems: Sequence[Problem]) -> list[Screening] | None:
        """By ridge's score on held-out training graphs."""
        classifier, grid = self.classifier, np.array(self.classifier.grid)
        is_cheap = isinstance(classifier, Ridge) and len(self.families) <= 2
        if is_cheap or self.on_features or len(grid) * len(self.families) == 1:
            return None
        values, reach = _values_to_screen(grid, len(self.families))
        penalties = list(map(classifier.as_penalty, values))
        held_out = self.held_out(family, problems, penalties, _SCREENING_FOLDS)
        found = []
        for problem, scores in zip(problems, held_out, strict=True):
            losses = self.task.score(problem.targets, scores).round(12)
            losses = losses if self.task.classes is None else 1 - losses
            best = values[losses == losses.min()]
            apart = np.abs(np.log(grid[:, None] / best)).min(axis=1)
            steps = np.flatnonzero(apart <= max(np.log(reach), apart.min()))
            found.append(Screening(losses.min(), range(steps[0], steps[-1] + 1), len(grid)))
        return found

    def search(self, family: int, problems: Sequence[Problem]) -> Iterator[Trial]:
        grid, name = self.classifier.grid, self.classifier.parameter
        if not problems:
            return

        def steps(problem: Problem) -> range:
            return problem.steps or range(len(grid))

        if isinstance(self.classifier, Ridge) and self._has_closed_form(family, problems):
            used = sorted(set().union(*map(steps, problems)))
            closed = ClosedForm(self._scaled(family), self.task)
            scores = closed.on_test(problems, [grid[k] for k in used])
            for problem, own in zip(problems, scores, strict=True):
                yield Trial(
                    [{name: grid[k]} for k in steps(problem)], own[np.isin(used, steps(problem))]
                )
            return

        gram = self.gram_of(family)

        def trial(problem: Problem) -> Trial:
            values = [grid[k] for k in steps(problem)]
            scaled = self._scaled(family, problem.train, gram)
            rows, solutions = scaled.path(self.classifier, problem, self.task, values)
            return Trial(
                [{name: value} for value in values],
                scaled.scores(problem.test, rows, solutions, self.task.outputs),
                fits_at_limit=sum(solution.at_limit for solution in solutions),
            )

        # libsvm and LAPACK both release the GIL, so each thread takes a problem and one core.
        with _counting_unconverged_fits(), _libraries().limit(limits=1, user_api="blas"):
            on_gpu = self.device.type != "cpu" and isinstance(self.classifier, Ridge)
            yield from map_in_threads(trial, problems, 1 if on_gpu else torch.get_num_threads())

    def held_out(
        self, family: int, problems: Sequence[Problem], penalties: list[float], folds: int
    ) -> list[np.ndarray]:
        """For each problem, ridge's `[penalties, training graphs, outputs]` scores.

        None comes from a fit that saw that graph, or its group. Each graph is left out alone
        where the closed form allows; otherwise there are `folds`.
        """
        if all(p.groups is None for p in problems) and self._has_closed_form(family, problems):
            return ClosedForm(self._scaled(family), self.task).left_out(problems, penalties)
        parts = [problem.split(self.task, folds) for problem in problems]
        ridge = replace(self, classifier=Ridge.at(penalties))
        trials = iter(list(ridge.search(family, [part for own in parts for part in own])))
        found = []
        for problem, own in zip(problems, parts, strict=True):
            scores = np.empty((len(penalties), len(self.graphs), self.task.outputs))
            for part in own:
                scores[:, part.test] = next(trials).scores
            found.append(scores[:, problem.train])
        return found

    def fit(self, candidates: Sequence[Candidate], problems: Sequence[Problem]) -> Iterator[Fitted]:
        return map(self._fit, candidates, problems)

    def edges(self, candidate: Candidate) -> list[Note]:
        return self.classifier.edges(candidate.step[self.classifier.parameter])

    def bound(self, family: int, labels: np.ndarray, log: RunLog) -> Bound | None:
        if self.on_features or self.graphs.level != "graph":
            return None
        if isinstance(gram := self.gram_of(family), Embedding):
            return None
        if len(gram.values) > _MOST_ROWS_FOR_BOUND:
            text = f"Theorem 4.1's term is left out beyond {_MOST_ROWS_FOR_BOUND} rows"
            log.note(Note("caveat", text))
            return None
        return Bound.of(self._scaled(family).whole(), gram.positions, labels)

    def _has_closed_form(self, family: int, problems: Sequence[Problem]) -> bool:
        """Balanced weights depend on each problem's labels, so no factorisation is shared.

        Nor does it pay where most examples are only ever tested, as on Cora.
        """
        are_few = all(len(p.train) < _LEAST_TRAINED * len(self.graphs) for p in problems)
        if self.on_features or self.task.balanced or (are_few and self.graphs.level != "graph"):
            return False
        return _CLOSED_FORM_COPIES * self.gram_of(family).values.nbytes < free_memory(self.device)

    def _scaled(
        self, family: int, train: np.ndarray | slice = slice(None), gram: Gram | None = None
    ) -> ScaledGram:
        gram = gram or self.gram_of(family)
        kernel = self.kernels[family].fit_scale(gram, train)
        if self.on_features and isinstance(gram, Embedding):
            return ScaledFeatures(kernel, gram, self.device)
        return ScaledGram(kernel, gram, self.device)

    def _fit(self, candidate: Candidate, problem: Problem) -> Fitted:
        scaled, outputs = self._scaled(candidate.family, problem.train), self.task.outputs
        value = candidate.step[self.classifier.parameter]
        with _counting_unconverged_fits():
            rows, solutions = scaled.path(self.classifier, problem, self.task, [value])

        def predict(graphs: np.ndarray) -> np.ndarray:
            return scaled.scores(graphs, rows, solutions, outputs)[0]

        def export() -> LinearModel:
            model = scaled.model(self.graphs, rows, solutions[0], outputs)
            if not isinstance(self.classifier, Ridge) or self.task.classes is not None:
                return model
            spread = Spread.of(self.graphs[problem.train], value)
            return model if model.kernel.depends_on_the_set else replace(model, spread=spread)

        return Fitted(predict, export, int(solutions[0].at_limit))


def _values_to_screen(grid: np.ndarray, families: int) -> tuple[np.ndarray, float]:
    """Some values, and the factor within which the grid's are worth a try beside the best."""
    values = np.geomspace(grid[0], grid[-1], min(len(grid), _SCREENED_VALUES))
    if families < _MANY_FAMILIES or len(values) < _SCREENED_VALUES:
        return values, _PROMISING
    # Among so many, each family has others much like it, whose best values fall elsewhere.
    step = max(values[1] / values[0], values[0] / values[1])
    return values[1::2], max(_PROMISING, 1.01 * step)


def _counting_unconverged_fits() -> warnings.catch_warnings:
    """They are counted in the result, which says more than a warning for each."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
