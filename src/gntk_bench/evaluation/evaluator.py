"""Scoring a learner's candidates. Only this module and the protocols hold test labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from gntk_bench.errors import InputError
from gntk_bench.evaluation.checkpoint import Checkpoint, State
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Learner
from gntk_bench.evaluation.records import Candidate, Choice, Fitted, Problem, Tally, Training, Trial
from gntk_bench.evaluation.splits import Fold
from gntk_bench.evaluation.tasks import Task
from gntk_bench.notes import Note


@dataclass(frozen=True, kw_only=True)
class Evaluator:
    """A learner, and all that it takes to judge its candidates.

    Attributes:
        targets: every graph's, the test graphs' too.
        groups: every graph's, if the splits must keep groups whole.
        found: what is known so far, which may come from a checkpoint.
        progress: show progress bars.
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

    @property
    def state(self) -> State:
        return State(self.found, self.log.snapshot())

    def save(self) -> None:
        if self.checkpoint:
            self.checkpoint.write_if_due(self.state)

    def problem(self, fold: Fold, *place: int) -> Problem:
        """The seed follows the split's place, so that no fold depends on what ran before it."""
        seed = int(np.random.SeedSequence([self.seed, len(place), *place]).generate_state(1)[0])
        groups = None if self.groups is None else self.groups[fold.train]
        return Problem(
            fold.train, self.targets[fold.train], fold.test, seed, groups, fold.validation
        )

    def select(self, groups: list[list[Problem]]) -> list[Choice]:
        """For each group, the candidate with the best mean score; the first among equals.

        A family that diverged on one of a group's problems ranks last there.
        """
        state = self.found.selection
        problems = [problem for group in groups for problem in group]
        families = len(self.learner.families)
        done = state.judged * len(problems) + len(state.trials)
        with self.bar("select", done, families * len(problems)) as bar:
            for family in range(state.judged, families):
                trials = iter(self._search(family, problems, bar))
                choices = [self._judge(family, g, [next(trials) for _ in g]) for g in groups]
                for number, choice in enumerate(choices):
                    if not family or self._rank(choice) > self._rank(state.best[number]):
                        state.best[number] = choice
                state.candidates += _candidates(choices[-1].trials)
                state.values.append(float(np.mean([choice.value for choice in choices])))
                state.judged, state.trials = family + 1, []
        if any(np.isnan(choice.value) for choice in state.best.values()):
            raise diverged()
        return list(state.best.values())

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

    def settings(self, candidate: Candidate, training: Training | None) -> dict[str, Any]:
        """The family's, and the step; or the epoch that a network chose itself."""
        own = {"epoch": training.kept_epoch} if training and training.curves else {}
        return self.learner.families[candidate.family] | candidate.step | own

    def bar(self, name: str, done: int, total: int) -> tqdm:
        return tqdm(desc=name, initial=done, total=total, leave=False, disable=not self.progress)

    def _rank(self, choice: Choice) -> float:
        return -np.inf if np.isnan(choice.value) else self.task.merit(choice.value)

    def _search(self, family: int, problems: list[Problem], bar: tqdm) -> list[Trial]:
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
