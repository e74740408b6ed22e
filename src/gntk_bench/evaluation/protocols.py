"""Selecting and scoring. Only this module holds test labels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from tqdm import tqdm

from gntk_bench.devices import machine
from gntk_bench.errors import InputError, require_integer
from gntk_bench.evaluation import splits
from gntk_bench.evaluation.checkpoint import Checkpoint, Progress
from gntk_bench.evaluation.method import Fitted, Method, Problem, Trial
from gntk_bench.evaluation.splits import Fold
from gntk_bench.evaluation.tasks import Task
from gntk_bench.evaluation.timing import Clock


@dataclass(frozen=True)
class Choice:
    """The best candidate on some splits, and the trials of its family there."""

    family: int
    step: int
    value: float
    trials: list[Trial]
    values: np.ndarray  # [splits, steps]: the selection metric


@dataclass(frozen=True)
class Outcome:
    """One fold: what was chosen, and its `[test graphs, outputs]` scores."""

    fold: Fold
    choice: Choice
    scores: np.ndarray
    curves: dict[str, list[float]]


@dataclass
class Contest:
    """A prepared method, and all that it takes to judge its candidates."""

    method: Method
    task: Task
    targets: np.ndarray
    seed: int
    clock: Clock
    progress: bool = False
    groups: np.ndarray | None = None
    checkpoint: Checkpoint | None = None
    done: Progress = field(default_factory=Progress, init=False)

    @property
    def candidates(self) -> int:
        return self.done.selection.candidates

    @property
    def fits_at_limit(self) -> int:
        return self.done.fits_at_limit

    def resume(self) -> bool:
        """Take up the checkpoint, if there is one. Its times replace those of preparing again."""
        saved = self.checkpoint.read() if self.checkpoint else None
        if saved:
            self.done, self.clock.seconds = saved, saved.seconds
            vars(self.method).update(saved.method)
        self.save()
        return saved is not None

    def save(self) -> None:
        if self.checkpoint:
            kept = {name: getattr(self.method, name) for name in ("families", "notes", "cached")}
            machines = [*self.method.machines, machine(self.method.device)]
            self.done.seconds, self.done.method = self.clock.seconds, kept | {"machines": machines}
            self.checkpoint.write_if_due(self.done)

    def problem(self, fold: Fold, *place: int) -> Problem:
        """The seed follows the split's place, so that no fold depends on what ran before it."""
        seed = int(np.random.SeedSequence([self.seed, len(place), *place]).generate_state(1)[0])
        return Problem(fold.train, self.targets[fold.train], fold.test, seed)

    def select(self, groups: list[list[Problem]]) -> list[Choice]:
        """For each group, the candidate with the best mean score; the first among equals."""
        state, merit = self.done.selection, self.task.merit
        problems = [problem for group in groups for problem in group]
        with tqdm(
            total=len(self.method.families) * len(problems),
            initial=state.judged * len(problems) + len(state.trials),
            desc="select",
            leave=False,
            disable=not self.progress,
        ) as bar:
            for family in range(state.judged, len(self.method.families)):
                trials = iter(self._search(family, problems, bar))
                choices = [self._judge(family, g, [next(trials) for _ in g]) for g in groups]
                for number, choice in enumerate(choices):
                    if not family or merit(choice.value) > merit(state.best[number].value):
                        state.best[number] = choice
                state.candidates += choices[-1].values.shape[1]
                state.values.append(float(np.mean([choice.value for choice in choices])))
                state.judged, state.trials = family + 1, []
        return list(state.best.values())

    def fit(self, choice: Choice, problem: Problem) -> Fitted:
        with self.clock.stage("fit"):
            fitted = self.method.fit(choice.family, choice.trials[0].steps[choice.step], problem)
        self.done.fits_at_limit += fitted.fits_at_limit
        return fitted

    def settings(self, choice: Choice) -> dict[str, Any]:
        return self.method.families[choice.family] | choice.trials[0].steps[choice.step]

    def _search(self, family: int, problems: list[Problem], bar: tqdm) -> list[Trial]:
        trials = self.done.selection.trials
        for trial in self.clock.lap("select", self.method.search(family, problems[len(trials) :])):
            trials.append(trial)
            self.done.fits_at_limit += trial.fits_at_limit
            self.save()
            bar.update()
        return trials

    def _judge(self, family: int, problems: list[Problem], trials: list[Trial]) -> Choice:
        steps = min(len(trial.steps) for trial in trials)  # a trainer may stop early
        with self.clock.stage("select"):
            values = np.stack(
                [
                    self.task.score(self.targets[problem.test], _finite(trial.scores[:steps]))
                    for problem, trial in zip(problems, trials, strict=True)
                ]
            )
        means = values.mean(axis=0).round(12)  # equal counts must tie, whatever their order
        step = int(self.task.merit(means).argmax())
        return Choice(family, step, means[step], trials, values)


class Protocol(ABC):
    selects_on_test: ClassVar[bool]

    @abstractmethod
    def evaluate(self, contest: Contest, folds: list[Fold]) -> list[Outcome]: ...

    @abstractmethod
    def _final_choice(
        self, contest: Contest, everything: Fold, outcomes: list[Outcome]
    ) -> Choice: ...

    def refit(self, contest: Contest, outcomes: list[Outcome]) -> tuple[Fitted, dict[str, Any]]:
        """Choose once more, with every label in hand, and train that on all the graphs."""
        graphs = np.arange(len(contest.targets))
        everything = Fold(graphs, graphs[:0])
        contest.done, contest.checkpoint = Progress(), None
        choice = self._final_choice(contest, everything, outcomes)
        return contest.fit(choice, contest.problem(everything)), contest.settings(choice)


@dataclass(frozen=True)
class Nested(Protocol):
    """Choose on inner splits of each fold's training set, refit on all of it, and test once."""

    inner_folds: int = 3
    selects_on_test = False

    def __post_init__(self) -> None:
        require_integer("protocol.inner_folds", self.inner_folds, minimum=2)

    def evaluate(self, contest: Contest, folds: list[Fold]) -> list[Outcome]:
        groups = [
            [contest.problem(inner, k, j) for j, inner in enumerate(self._inner(contest, fold))]
            for k, fold in enumerate(folds)
        ]
        choices = contest.select(groups)
        outcomes = contest.done.outcomes
        left = range(len(outcomes), len(folds))
        for k in tqdm(left, desc="fit", leave=False, disable=not contest.progress):
            fold, choice = folds[k], choices[k]
            fitted = contest.fit(choice, contest.problem(fold, k))
            with contest.clock.stage("predict"):
                scores = _finite(fitted.predict(fold.test))
            curves = _curves(choice.trials, choice.values, f"validation_{contest.task.metric}")
            outcomes.append(Outcome(fold, choice, scores, curves))
            contest.save()
        return outcomes

    def _final_choice(self, contest: Contest, everything: Fold, outcomes: list[Outcome]) -> Choice:
        inner = enumerate(self._inner(contest, everything))
        return contest.select([[contest.problem(fold, len(outcomes), j) for j, fold in inner]])[0]

    def _inner(self, contest: Contest, fold: Fold) -> list[Fold]:
        if fold.validation is not None:
            return [Fold(np.setdiff1d(fold.train, fold.validation), fold.validation)]
        groups = None if contest.groups is None else contest.groups[fold.train]
        drawn = splits.draw(
            contest.targets[fold.train],
            contest.task,
            groups,
            self.inner_folds,
            contest.seed,
            "protocol.inner_folds",
        )
        return [Fold(fold.train[inner.train], fold.train[inner.test]) for inner in drawn]


@dataclass(frozen=True)
class Paper(Protocol):
    """Report the candidate with the best mean test score, as Du et al. do. That is optimistic."""

    selects_on_test = True

    def evaluate(self, contest: Contest, folds: list[Fold]) -> list[Outcome]:
        (choice,) = contest.select([[contest.problem(fold, k) for k, fold in enumerate(folds)]])
        name = f"test_{contest.task.metric}"
        return [
            Outcome(
                fold,
                choice,
                trial.scores[choice.step],
                _curves([trial], values[None], name),
            )
            for fold, trial, values in zip(folds, choice.trials, choice.values, strict=True)
        ]

    def _final_choice(self, contest: Contest, everything: Fold, outcomes: list[Outcome]) -> Choice:
        return outcomes[0].choice


def _curves(trials: list[Trial], values: np.ndarray, name: str) -> dict[str, list[float]]:
    """Learning curves, averaged over the trials, with the held-out score beside them."""
    steps = values.shape[1]
    curves = {
        key: np.mean([trial.curves[key][:steps] for trial in trials], axis=0).tolist()
        for key in trials[0].curves
    }
    return curves | {name: values.mean(axis=0).tolist()} if curves else {}


def _finite(scores: np.ndarray) -> np.ndarray:
    if not np.isfinite(scores).all():
        raise InputError(
            "training diverged and predicts NaN or infinity: "
            "lower recipe.learning_rate (the twin's method.step_size), or scale the features"
        )
    return scores
