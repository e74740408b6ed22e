"""Several targets, for a method that learns one at a time. All that it prepared serves them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import numpy as np

from gntk_bench.errors import InputError
from gntk_bench.evaluation.method import Learner
from gntk_bench.evaluation.records import Candidate, Fitted, Problem, Screening, Trial
from gntk_bench.evaluation.tasks import Task
from gntk_bench.notes import OPTION, Note
from gntk_bench.saved.model import EachTargetModel

Answer = TypeVar("Answer")


class EachTarget(Learner):
    """Each problem becomes one for each target, without the graphs that lack it.

    `learner` gets them all at once. One candidate is chosen for all the targets.
    """

    def __init__(self, learner: Learner, task: Task) -> None:
        assert task.targets
        self._learner, self._task, self._names = learner, task, task.targets
        self.families = learner.families

    @property
    def only_candidate(self) -> Candidate | None:
        return self._learner.only_candidate

    def screen(self, family: int, problems: Sequence[Problem]) -> list[Screening] | None:
        found = self._learner.screen(family, self._apart(problems))
        return found and list(map(_mean_screening, self._together(iter(found))))

    def search(self, family: int, problems: Sequence[Problem]) -> Iterator[Trial]:
        for trials in self._together(self._learner.search(family, self._apart(problems))):
            yield Trial(
                trials[0].steps,
                np.concatenate([trial.scores for trial in trials], axis=-1),
                fits_at_limit=sum(trial.fits_at_limit for trial in trials),
                settings=self._settings(trials),
            )

    def fit(self, candidates: Sequence[Candidate], problems: Sequence[Problem]) -> Iterator[Fitted]:
        repeated = [candidate for candidate in candidates for _ in self._names]
        return map(self._joined, self._together(self._learner.fit(repeated, self._apart(problems))))

    def edges(self, candidate: Candidate) -> list[Note]:
        return self._learner.edges(candidate)

    def _joined(self, fits: list[Fitted]) -> Fitted:
        return Fitted(
            lambda graphs: np.hstack([fitted.predict(graphs) for fitted in fits]),
            lambda: EachTargetModel([fitted.export() for fitted in fits]),
            fits_at_limit=sum(fitted.fits_at_limit for fitted in fits),
            settings=self._settings(fits),
        )

    def _settings(self, parts: Sequence[Trial | Fitted]) -> dict | None:
        own = {name: part.settings for name, part in zip(self._names, parts, strict=True)}
        return {"by_target": own} if parts[0].settings else None

    def _apart(self, problems: Sequence[Problem]) -> list[Problem]:
        return [self._for_target(p, k) for p in problems for k in range(len(self._names))]

    def _for_target(self, problem: Problem, number: int) -> Problem:
        known, targets = self._task.known(problem.targets, number)
        if len(np.unique(targets)) < 2:
            raise InputError(
                f"in a training set, {self._names[number]} has too few labels to learn from: "
                f"leave it out of {OPTION}",
                "dataset.target",
            )
        train, validation = problem.train[known], problem.validation
        return replace(
            problem,
            train=train,
            targets=targets,
            groups=None if problem.groups is None else problem.groups[known],
            validation=None if validation is None else np.intersect1d(validation, train),
        )

    def _together(self, answers: Iterator[Answer]) -> Iterator[list[Answer]]:
        while found := list(islice(answers, len(self._names))):
            yield found


def _mean_screening(found: list[Screening]) -> Screening:
    """The steps that suit the middle half of the targets."""
    start = np.quantile([one.steps.start for one in found], 0.25, method="lower")
    stop = np.quantile([one.steps.stop for one in found], 0.75, method="higher")
    loss = float(np.mean([one.loss for one in found]))
    return Screening(loss, range(int(start), int(stop)), found[0].of_steps)
