"""Weighing the members, inside each training set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from gntk_bench.evaluation.method import SingleLearner
from gntk_bench.evaluation.records import Candidate, Fitted, Problem
from gntk_bench.evaluation.tasks import Task
from gntk_bench.methods.blend.members import Member
from gntk_bench.methods.classifiers import goals_of
from gntk_bench.methods.kernel_learner import KernelLearner
from gntk_bench.progress import Meter
from gntk_bench.saved.kernel_models import BlendModel

_FOLDS = 5


@dataclass(frozen=True)
class _Vote:
    """One member on one problem: its scores for held-out training graphs, and for all graphs."""

    candidate: Candidate
    held_out: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class BlendLearner(SingleLearner):
    """Each member has one of `ridges`."""

    members: list[Member]
    ridges: list[KernelLearner]
    task: Task
    progress: bool

    def train(self, problems: Sequence[Problem]) -> Iterator[Fitted]:
        if not problems:
            return
        votes = []
        with Meter("weighing", len(self.ridges), unit="kernels", bar=self.progress) as meter:
            for ridge in self.ridges:
                votes.append(self._votes(ridge, problems))
                meter.update()
        for number, problem in enumerate(problems):
            yield self._blend(problem, [own[number] for own in votes])

    def _votes(self, ridge: KernelLearner, problems: Sequence[Problem]) -> list[_Vote]:
        gram, grid = ridge.gram_of(0), ridge.classifier.grid
        ridge, votes = replace(ridge, gram_of=lambda family: gram), []
        found = ridge.held_out(0, problems, grid, _FOLDS)
        for problem, held_out in zip(problems, found, strict=True):
            best = squared_errors(problem, held_out, self.task).argmin()
            candidate = Candidate(0, {ridge.classifier.parameter: grid[best]})
            (fitted,) = ridge.fit([candidate], [problem])
            scores = fitted.predict(np.arange(len(ridge.graphs)))
            votes.append(_Vote(candidate, held_out[best].copy(), scores))
        return votes

    def _blend(self, problem: Problem, votes: list[_Vote]) -> Fitted:
        weights = weigh(np.stack([vote.held_out for vote in votes]), problem, self.task)
        scores = np.tensordot(weights, [vote.scores for vote in votes], axes=1)
        used = np.argsort(-weights)[: np.count_nonzero(weights)]

        def export() -> BlendModel:
            fits = (next(self.ridges[k].fit([votes[k].candidate], [problem])) for k in used)
            on_atoms = [self.members[k].on_atoms for k in used]
            return BlendModel([fit.export() for fit in fits], weights[used].tolist(), on_atoms)

        shown = {self.members[k].name: round(float(weights[k]), 4) for k in used}
        return Fitted(scores.__getitem__, export, settings={"weights": shown})


def weigh(held_out: np.ndarray, problem: Problem, task: Task) -> np.ndarray:
    """Non-negative least squares on `[members, training graphs, outputs]`, scaled to sum to 1."""
    goals, weights = goals_of(problem.targets, task), task.weights(problem.targets)
    centre, root = np.average(goals, axis=0, weights=weights), np.sqrt(weights)[:, None]
    columns = (root * (held_out - centre)).reshape(len(held_out), -1).T
    found = nnls(columns, (root * (goals - centre)).ravel())[0]
    if not found.any():  # no member has learnt anything
        found[squared_errors(problem, held_out, task).argmin()] = 1
    return found / found.sum()


def squared_errors(problem: Problem, scores: np.ndarray, task: Task) -> np.ndarray:
    """Of `[..., training graphs, outputs]` scores: their weighted mean."""
    errors = np.square(scores - goals_of(problem.targets, task)).sum(axis=-1)
    return np.average(errors, axis=-1, weights=task.weights(problem.targets))
