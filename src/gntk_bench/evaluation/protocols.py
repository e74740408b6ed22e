"""On which splits to select, and what to report."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from gntk_bench.errors import require_integer
from gntk_bench.evaluation import splits
from gntk_bench.evaluation.evaluator import Evaluator
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.records import Choice, Fitted, Outcome, Problem, Tally, Trial
from gntk_bench.evaluation.splits import Fold


class Protocol(ABC):
    selects_on_test: ClassVar[bool]

    @abstractmethod
    def evaluate(self, evaluator: Evaluator, folds: list[Fold]) -> list[Outcome]: ...

    @abstractmethod
    def _final_choice(
        self, evaluator: Evaluator, everything: Fold, outcomes: list[Outcome]
    ) -> Choice: ...

    def refit(self, evaluator: Evaluator, outcomes: list[Outcome]) -> tuple[Fitted, dict[str, Any]]:
        """Choose once more, with every label in hand, and train that on all the graphs.

        This is no part of the run's times or its checkpoint.
        """
        graphs = np.arange(len(evaluator.targets))
        everything, log = Fold(graphs, graphs[:0]), RunLog(evaluator.log.device)
        afresh = replace(evaluator, found=Tally(), checkpoint=None, log=log)
        choice = self._final_choice(afresh, everything, outcomes)
        (fitted,) = afresh.fit([choice], [afresh.problem(everything)])
        return fitted, afresh.settings(choice)


@dataclass(frozen=True)
class Nested(Protocol):
    """Choose on inner splits of each fold's training set, refit on all of it, and test once."""

    inner_folds: int = 3
    selects_on_test = False

    def __post_init__(self) -> None:
        require_integer("protocol.inner_folds", self.inner_folds, minimum=2)

    def evaluate(self, evaluator: Evaluator, folds: list[Fold]) -> list[Outcome]:
        choices = evaluator.select([self.inner(evaluator, f, k) for k, f in enumerate(folds)])
        outcomes, name = evaluator.found.outcomes, f"validation_{evaluator.task.metric}"
        left = range(len(outcomes), len(folds))
        refits = evaluator.fit(
            choices[left.start :], [evaluator.problem(folds[k], k) for k in left]
        )
        with evaluator.bar("fit", left.start, left.stop) as bar:
            for k, fitted in zip(left, refits, strict=True):
                scores, choice = evaluator.predict(fitted, folds[k].test), choices[k]
                curves = _curves(choice.trials, choice.values, name)
                outcomes.append(Outcome(folds[k], choice, scores, curves))
                evaluator.save()
                bar.update()
        return outcomes

    def inner(self, evaluator: Evaluator, fold: Fold, place: int) -> list[Problem]:
        """The splits of one fold's training set."""
        if fold.validation is not None:
            parts = [Fold(np.setdiff1d(fold.train, fold.validation), fold.validation)]
        else:
            drawn = splits.draw(
                evaluator.targets[fold.train],
                evaluator.task,
                groups=None if evaluator.groups is None else evaluator.groups[fold.train],
                count=self.inner_folds,
                seed=evaluator.seed,
                option="protocol.inner_folds",
            )
            parts = [Fold(fold.train[part.train], fold.train[part.test]) for part in drawn]
        return [evaluator.problem(part, place, j) for j, part in enumerate(parts)]

    def _final_choice(
        self, evaluator: Evaluator, everything: Fold, outcomes: list[Outcome]
    ) -> Choice:
        return evaluator.select([self.inner(evaluator, everything, len(outcomes))])[0]


@dataclass(frozen=True)
class Paper(Protocol):
    """Report the candidate with the best mean test score, as Du et al. do. That is optimistic."""

    selects_on_test = True

    def evaluate(self, evaluator: Evaluator, folds: list[Fold]) -> list[Outcome]:
        (choice,) = evaluator.select([[evaluator.problem(fold, k) for k, fold in enumerate(folds)]])
        name = f"test_{evaluator.task.metric}"
        return [
            Outcome(fold, choice, trial.scores[choice.step], _curves([trial], values[None], name))
            for fold, trial, values in zip(folds, choice.trials, choice.values, strict=True)
        ]

    def _final_choice(
        self, evaluator: Evaluator, everything: Fold, outcomes: list[Outcome]
    ) -> Choice:
        return outcomes[0].choice


def _curves(trials: list[Trial], values: np.ndarray, name: str) -> dict[str, list[float]]:
    """Learning curves, averaged over the trials, with the held-out score beside them."""
    steps = values.shape[1]
    curves = {
        key: np.mean([trial.curves[key][:steps] for trial in trials], axis=0).tolist()
        for key in trials[0].curves
    }
    return curves | {name: values.mean(axis=0).tolist()} if curves else {}
