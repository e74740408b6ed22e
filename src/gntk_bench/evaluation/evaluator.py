"""Scoring a learner's candidates. Only this module and the protocols hold test labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from gntk_bench.errors import InputError
from gntk_bench.evaluation.checkpoint import Checkpoint, State
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Learner
from gntk_bench.evaluation.race import shortlist
from gntk_bench.evaluation.records import Candidate, Choice, Fitted, Outcome, Problem, Tally, Trial
from gntk_bench.evaluation.splits import Fold
from gntk_bench.evaluation.tasks import Task
from gntk_bench.notes import Note
from gntk_bench.progress import Meter

# What each stage does, and what it counts.
_WORDS = {
    "race": ("ruling out hopeless settings", "kernels"),
    "select": ("trying settings", "trials"),
    "fit": ("training and testing", "folds"),
}


@dataclass(frozen=True, kw_only=True)
class Evaluator:
    """A learner, and all that it takes to judge its candidates.

    Attributes:
        targets: every graph's, the test graphs' too.
        groups: every graph's, if the splits must keep groups whole.
        found: what is known so far, which may come from a checkpoint.
        progress: show progress bars.
        spares_validation: no model is fitted on a given validation set, as is usual on one graph.
    """

    learner: Learner
    task: Task
    targets: np.ndarray
    seed: int
    log: RunLog
    groups: np.ndarray | None = None
    checkpoint: Checkpoint | None = None
    found: Tally = field(default_factory=Tally)
    progress: bool = False
    spares_validation: bool = False

    @property
    def state(self) -> State:
        return State(self.found, self.log.snapshot())

    def save(self) -> None:
        if self.checkpoint:
            self.checkpoint.write_if_due(self.state)

    def problem(self, fold: Fold, *place: int) -> Problem:
        """The seed follows the split's place, so that no fold depends on what ran before it."""
        seed = int(np.random.SeedSequence([self.seed, len(place), *place]).generate_state(1)[0])
        if self.spares_validation and fold.validation is not None and not self.learner.validates:
            fold = Fold(np.setdiff1d(fold.train, fold.validation), fold.test)
        groups = None if self.groups is None else self.groups[fold.train]
        return Problem(
            fold.train, self.targets[fold.train], fold.test, seed, groups, fold.validation
        )

    def screen(self, problems: list[Problem]) -> None:
        """Race the families on the training set of each group that `select` will get."""
        state, families = self.found.selection, len(self.learner.families)
        if state.judged or state.trials:  # selection has begun, with or without a race
            return
        with self.bar("race", len(state.screenings), families) as bar:
            left = range(len(state.screenings), families)
            screenings = (self.learner.screen(family, problems) for family in left)
            for found in self.log.lap("select", screenings):
                if found is None:
                    return
                state.screenings += (found,)
                self.save()
                bar.update()

    def select(self, groups: list[list[Problem]]) -> list[Choice]:
        """For each group, the candidate with the best mean score; the first among equals.

        A family that diverged on one of a group's problems ranks last there.
        """
        state, plan = self.found.selection, self._plan(groups)
        sizes = [sum(map(len, own.values())) for own in plan]
        with self.bar("select", sum(sizes[: state.judged]) + len(state.trials), sum(sizes)) as bar:
            for family, own in list(enumerate(plan))[state.judged :]:
                trials = iter(self._search(family, list(chain(*own.values())), bar))
                choices = [self._judge(family, g, [next(trials) for _ in g]) for g in own.values()]
                for number, choice in zip(own, choices, strict=True):
                    best = state.best.get(number)
                    if best is None or self._rank(choice) > self._rank(best):
                        state.best[number] = choice
                if state.screenings:
                    state.candidates += state.screenings[family][0].of_steps
                else:
                    state.candidates += _candidates(choices[-1].trials)
                values = [choice.value for choice in choices]
                state.values.append(float(np.mean(values)) if values else np.nan)
                state.judged, state.trials = family + 1, []
        if any(np.isnan(choice.value) for choice in state.best.values()):
            raise diverged()
        return [state.best[number] for number in range(len(groups))]

    def fit(self, candidates: Sequence[Candidate], problems: Sequence[Problem]) -> Iterator[Fitted]:
        for fitted in self.log.lap("fit", self.learner.fit(candidates, problems)):
            self.found.fits_at_limit += fitted.fits_at_limit
            yield fitted

    def predict(self, fitted: Fitted, graphs: np.ndarray) -> np.ndarray:
        with self.log.stage("predict"):
            scores = fitted.predict(graphs)
        if not np.isfinite(scores).all():
            raise diverged()
        return scores

    def settings(self, candidate: Candidate, fit: Fitted | Outcome) -> dict[str, Any]:
        """The family's, the step, and what the fit chose for itself, such as a network's epoch."""
        epoch = {"epoch": fit.training.kept_epoch} if fit.training and fit.training.curves else {}
        own = epoch | (fit.settings or {})
        return self.learner.families[candidate.family] | candidate.step | own

    def bar(self, name: str, done: int, total: int) -> Meter:
        activity, unit = _WORDS[name]
        return Meter(activity, total, unit=unit, done=done, bar=self.progress)

    def _plan(self, groups: list[list[Problem]]) -> list[dict[int, list[Problem]]]:
        """For each family, the problems of each group that has not dropped it."""
        screenings = self.found.selection.screenings
        if not screenings:
            return [dict(enumerate(groups))] * len(self.learner.families)
        plan: list[dict[int, list[Problem]]] = [{} for _ in screenings]
        for number, own in enumerate(zip(*screenings, strict=True)):
            for family, steps in shortlist(own).items():
                plan[family][number] = [replace(problem, steps=steps) for problem in groups[number]]
        return plan

    def _rank(self, choice: Choice) -> float:
        return -np.inf if np.isnan(choice.value) else self.task.merit(choice.value)

    def _search(self, family: int, problems: list[Problem], bar: Meter) -> list[Trial]:
        trials = self.found.selection.trials
        for trial in self.log.lap("select", self.learner.search(family, problems[len(trials) :])):
            trials.append(trial)
            self.found.fits_at_limit += trial.fits_at_limit
            self.save()
            bar.update()
        return trials

    def _judge(self, family: int, problems: list[Problem], trials: list[Trial]) -> Choice:
        if any(trial.diverged for trial in trials):
            settings = " ".join(f"{k}={v}" for k, v in self.learner.families[family].items())
            self.log.note(Note("caveat", f"training diverged with {settings}, which ranks last"))
            return Choice(family, 0, np.nan, trials, np.empty((len(trials), 0)))
        steps = min(len(trial.steps) for trial in trials)  # a trainer may stop early
        with self.log.stage("select"):
            values = np.stack(
                [
                    self.task.score(self.targets[problem.test], trial.scores[:steps])
                    for problem, trial in zip(problems, trials, strict=True)
                ]
            )
        means = values.mean(axis=0).round(12)  # equal counts must tie, whatever their order
        step = int(self.task.merit(means).argmax())
        return Choice(family, step, means[step], trials, values)


def _candidates(trials: list[Trial]) -> int:
    """A family's steps. A network that chooses its own epoch chooses among those that it ran."""
    own = [trial.training.epochs for trial in trials if trial.training and trial.training.curves]
    return max(own) if own else min(len(trial.steps) for trial in trials)


def diverged() -> InputError:
    return InputError(
        "training diverged: lower recipe.learning_rate (the twin's method.step_size), "
        "or scale the features"
    )
