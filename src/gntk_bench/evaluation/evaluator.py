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
from gntk_bench.evaluation.records import Choice, Fitted, Problem, Tally, Trial
from gntk_bench.evaluation.splits import Fold
from gntk_bench.evaluation.tasks import Task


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
        return Problem(fold.train, self.targets[fold.train], fold.test, seed)

    def select(self, groups: list[list[Problem]]) -> list[Choice]:
        """For each group, the candidate with the best mean score; the first among equals."""
        state, merit = self.found.selection, self.task.merit
        problems = [problem for group in groups for problem in group]
        families = len(self.learner.families)
        done = state.judged * len(problems) + len(state.trials)
        with self.bar("select", done, families * len(problems)) as bar:
            for family in range(state.judged, families):
                trials = iter(self._search(family, problems, bar))
                choices = [self._judge(family, g, [next(trials) for _ in g]) for g in groups]
                for number, choice in enumerate(choices):
                    if not family or merit(choice.value) > merit(state.best[number].value):
                        state.best[number] = choice
                state.candidates += choices[-1].values.shape[1]
                state.values.append(float(np.mean([choice.value for choice in choices])))
                state.judged, state.trials = family + 1, []
        return list(state.best.values())

    def fit(self, choices: Sequence[Choice], problems: Sequence[Problem]) -> Iterator[Fitted]:
        candidates = [choice.candidate for choice in choices]
        for fitted in self.log.lap("fit", self.learner.fit(candidates, problems)):
            self.found.fits_at_limit += fitted.fits_at_limit
            yield fitted

    def predict(self, fitted: Fitted, graphs: np.ndarray) -> np.ndarray:
        with self.log.stage("predict"):
            return _finite(fitted.predict(graphs))

    def settings(self, choice: Choice) -> dict[str, Any]:
        return self.learner.families[choice.family] | choice.candidate.step

    def bar(self, name: str, done: int, total: int) -> tqdm:
        return tqdm(desc=name, initial=done, total=total, leave=False, disable=not self.progress)

    def _search(self, family: int, problems: list[Problem], bar: tqdm) -> list[Trial]:
        trials = self.found.selection.trials
        for trial in self.log.lap("select", self.learner.search(family, problems[len(trials) :])):
            trials.append(trial)
            self.found.fits_at_limit += trial.fits_at_limit
            self.save()
            bar.update()
        return trials

    def _judge(self, family: int, problems: list[Problem], trials: list[Trial]) -> Choice:
        steps = min(len(trial.steps) for trial in trials)  # a trainer may stop early
        with self.log.stage("select"):
            values = np.stack(
                [
                    self.task.score(self.targets[problem.test], _finite(trial.scores[:steps]))
                    for problem, trial in zip(problems, trials, strict=True)
                ]
            )
        means = values.mean(axis=0).round(12)  # equal counts must tie, whatever their order
        step = int(self.task.merit(means).argmax())
        return Choice(family, step, means[step], trials, values)


def _finite(scores: np.ndarray) -> np.ndarray:
    if not np.isfinite(scores).all():
        raise InputError(
            "training diverged and predicts NaN or infinity: "
            "lower recipe.learning_rate (the twin's method.step_size), or scale the features"
        )
    return scores
