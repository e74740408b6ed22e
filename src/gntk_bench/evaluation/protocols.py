"""On which splits to select, and what to report."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from gntk_bench.errors import InputError, require_choice, require_integer
from gntk_bench.evaluation import splits
from gntk_bench.evaluation.evaluator import Evaluator, diverged
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.records import (
    Choice,
    Fitted,
    Outcome,
    Problem,
    Tally,
    Training,
    Trial,
)
from gntk_bench.evaluation.splits import Fold
from gntk_bench.notes import Note

_OWN_EPOCH = (
    "the network chose its epoch on validation graphs; under recipe=paper or short, "
    "protocol=paper chooses it on the test folds"
)
_CALIBRATION_FOLDS = 5


@dataclass(frozen=True)
class HeldOut:
    """Scores for `graphs` from a fit that never saw them, and that fit if it is at hand."""

    graphs: np.ndarray
    scores: np.ndarray
    fitted: Fitted | None = None


class Protocol(ABC):
    selects_on_test: ClassVar[bool]

    @abstractmethod
    def evaluate(self, evaluator: Evaluator, folds: list[Fold]) -> list[Outcome]: ...

    @abstractmethod
    def _final_choice(
        self, evaluator: Evaluator, everything: Fold, outcomes: list[Outcome]
    ) -> Choice: ...

    def refit(
        self, evaluator: Evaluator, outcomes: list[Outcome]
    ) -> tuple[Fitted, dict[str, Any], list[HeldOut]]:
        """Choose once more, with every label in hand, and train that on all the graphs.

        Returns it, its settings, and held-out scores like its own, to calibrate it on.
        This is no part of the run's times or its checkpoint.
        """
        graphs = np.arange(len(evaluator.targets))
        everything, log = Fold(graphs, graphs[:0]), RunLog(evaluator.log.device)
        afresh = replace(evaluator, found=Tally(), checkpoint=None, log=log)
        candidate = self._final_choice(afresh, everything, outcomes).candidate
        whole, parts, held_out = afresh.problem(everything), [], []
        if outcomes[0].training:  # networks are dear, and the folds' own will do
            held_out = [HeldOut(outcome.fold.test, outcome.scores) for outcome in outcomes]
        else:
            with suppress(InputError):  # the model then says that it had too few graphs
                parts = whole.split(afresh.task, _CALIBRATION_FOLDS)
            parts = [part for part in parts if afresh.task.can_learn(part.targets)]
        *others, fitted = afresh.fit([candidate] * (len(parts) + 1), [*parts, whole])
        for part, other in zip(parts, others, strict=True):
            held_out.append(HeldOut(part.test, other.predict(part.test), other))
        return fitted, afresh.settings(candidate, fitted), held_out


@dataclass(frozen=True)
class Nested(Protocol):
    """Choose on inner splits of each fold's training set, refit on all of it, and test once.

    A lone network that validation stops has chosen already, so it is trained once for each fold.

    Attributes:
        race: first drop the candidates that each training set shows to be hopeless.
    """

    inner_folds: int = 3
    race: bool = True
    selects_on_test = False

    def __post_init__(self) -> None:
        require_integer("protocol.inner_folds", self.inner_folds, minimum=2)
        require_choice("protocol.race", self.race, (True, False))

    def evaluate(self, evaluator: Evaluator, folds: list[Fold]) -> list[Outcome]:
        choices, outcomes = (
            self._choose(evaluator, dict(enumerate(folds))),
            evaluator.found.outcomes,
        )
        left = range(len(outcomes), len(folds))
        candidates = [choices[k].candidate for k in left]
        refits = evaluator.fit(candidates, [evaluator.problem(folds[k], k) for k in left])
        with evaluator.bar("fit", left.start, left.stop) as bar:
            for k, fitted in zip(left, refits, strict=True):
                scores, choice = evaluator.predict(fitted, folds[k].test), choices[k]
                training = _judged_in_search(fitted.training, choice)
                name = f"validation_{evaluator.task.metric}"
                curves = _curves(training, choice.trials, choice.values, name)
                outcomes.append(
                    Outcome(folds[k], choice, scores, curves, training, fitted.settings)
                )
                evaluator.save()
                bar.update()
        if evaluator.learner.only_candidate:
            _tally_validation(evaluator, outcomes)
        return outcomes

    def _choose(self, evaluator: Evaluator, folds: dict[int, Fold]) -> list[Choice]:
        """For each fold, by its place."""
        if only := evaluator.learner.only_candidate:
            untried = Trial([only.step], np.empty((1, 0, evaluator.task.outputs)))
            return [Choice(only.family, 0, np.nan, [untried], np.empty((0, 1)))] * len(folds)
        groups = [self.inner(evaluator, fold, k) for k, fold in folds.items()]
        if self.race:
            evaluator.screen([evaluator.problem(fold, k) for k, fold in folds.items()])
        return evaluator.select(groups)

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
        return self._choose(evaluator, {len(outcomes): everything})[0]


@dataclass(frozen=True)
class Paper(Protocol):
    """Report the candidate with the best mean test score, as Du et al. do. That is optimistic."""

    selects_on_test = True

    def evaluate(self, evaluator: Evaluator, folds: list[Fold]) -> list[Outcome]:
        (choice,) = evaluator.select([[evaluator.problem(fold, k) for k, fold in enumerate(folds)]])
        name, outcomes = f"test_{evaluator.task.metric}", []
        for fold, trial, values in zip(folds, choice.trials, choice.values, strict=True):
            curves = _curves(trial.training, [trial], values[None], name)
            scores = trial.scores[choice.step]
            outcomes.append(Outcome(fold, choice, scores, curves, trial.training, trial.settings))
            if trial.training and trial.training.curves:
                evaluator.log.note(Note("caveat", _OWN_EPOCH))
        return outcomes

    def _final_choice(
        self, evaluator: Evaluator, everything: Fold, outcomes: list[Outcome]
    ) -> Choice:
        return outcomes[0].choice


def _judged_in_search(refit: Training | None, choice: Choice) -> Training | None:
    """A refit to a chosen epoch is cut short on purpose, so the whole budget's runs must judge."""
    if refit is None or refit.curves:
        return refit
    searched = [trial.training for trial in choice.trials if trial.training]
    if not searched:  # they come from a checkpoint of format 1
        return None
    converged = all(training.converged for training in searched) and not refit.diverged
    return replace(refit, converged=converged, budget=searched[0].budget)


def _tally_validation(evaluator: Evaluator, outcomes: list[Outcome]) -> None:
    """Where no inner split was tried, the networks' own validation stands for the selection."""
    trainings = [outcome.training for outcome in outcomes if outcome.training]
    if any(training.diverged for training in trainings):
        raise diverged()
    name, selection = f"validation_{evaluator.task.metric}", evaluator.found.selection
    scores = [t.curves[name][t.kept_epoch - 1] for t in trainings if t.curves]
    selection.values = [float(np.mean(scores))] if scores else []
    selection.candidates = max((training.epochs for training in trainings), default=1)


def _curves(
    training: Training | None, trials: list[Trial], values: np.ndarray, name: str
) -> dict[str, list[float]]:
    """A network's own; or else the trials' mean, with the held-out score beside it."""
    if training and training.curves:
        return training.curves
    steps = values.shape[1]
    curves = {
        key: np.mean([trial.curves[key][:steps] for trial in trials], axis=0).tolist()
        for key in trials[0].curves
    }
    return curves | {name: values.mean(axis=0).tolist()} if curves else {}
