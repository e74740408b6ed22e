"""What passes between a protocol and a method, and what a protocol finds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gntk_bench.evaluation.splits import Fold, draw_at_most
from gntk_bench.evaluation.tasks import Task


@dataclass(frozen=True)
class Problem:
    """Learn from the graphs at `train` and their `targets`; predict for those at `test`.

    Attributes:
        groups: each training graph's, if a split of them must keep groups whole.
        validation: the part of `train` that the user has set aside for validation, if any.
        steps: which of a family's steps to try, if racing has dropped the others.
    """

    train: np.ndarray
    targets: np.ndarray
    test: np.ndarray
    seed: int
    groups: np.ndarray | None = None
    validation: np.ndarray | None = None
    steps: range | None = None

    def split(self, task: Task, most: int) -> list["Problem"]:
        """Folds of the training set."""
        return [
            Problem(
                train=self.train[fold.train],
                targets=self.targets[fold.train],
                test=self.train[fold.test],
                seed=self.seed,
                groups=None if self.groups is None else self.groups[fold.train],
            )
            for fold in draw_at_most(self.targets, task, self.groups, most, self.seed)
        ]


@dataclass(frozen=True)
class Screening:
    """A cheap estimate of one family's `loss` on one training set, and its promising `steps`."""

    loss: float
    steps: range
    of_steps: int


@dataclass(frozen=True)
class Candidate:
    """One setting that selection can choose: a family's number, and one of its steps."""

    family: int
    step: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Training:
    """How one network's training went.

    Attributes:
        converged: false if it diverged, or was still improving when its budget ended.
        budget: the config key that would let it train for longer.
        curves: over the epochs, if it chose `kept_epoch` itself, on validation graphs of its own.
    """

    steps: int
    epochs: int
    kept_epoch: int
    converged: bool
    diverged: bool
    budget: str
    curves: dict[str, list[float]] | None


@dataclass(frozen=True)
class Trial:
    """One family's predictions on one problem.

    Attributes:
        steps: what varies within the family, such as `{"epoch": 3}` or `{"C": 0.1}`.
        scores: `[steps, test graphs, outputs]`.
        curves: series over the steps, such as the training loss.
        fits_at_limit: how many fits stopped at their solver's iteration limit.
        settings: as in `Fitted`.
    """

    steps: list[dict[str, Any]]
    scores: np.ndarray
    curves: dict[str, list[float]] = field(default_factory=dict)
    fits_at_limit: int = 0
    training: Training | None = None
    settings: dict[str, Any] | None = None

    @property
    def diverged(self) -> bool:
        return bool(self.training and self.training.diverged) or not np.isfinite(self.scores).all()


@dataclass(frozen=True)
class Fitted:
    """One candidate, trained.

    Attributes:
        predict: maps graphs' positions to `[graphs, outputs]` scores.
        export: gives a model that stands alone.
        settings: what it chose for itself, such as a blend's weights.
    """

    predict: Callable[[np.ndarray], np.ndarray]
    export: Callable[[], Any]
    fits_at_limit: int = 0
    training: Training | None = None
    settings: dict[str, Any] | None = None


@dataclass(frozen=True)
class Choice:
    """The best candidate on some splits, and the trials of its family there.

    `value` is NaN if the family diverged.
    """

    family: int
    step: int
    value: float
    trials: list[Trial]
    values: np.ndarray  # [splits, steps]: the selection metric

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.family, self.trials[0].steps[self.step])


@dataclass(frozen=True)
class Outcome:
    """One fold: what was chosen, and its `[test graphs, outputs]` scores."""

    fold: Fold
    choice: Choice
    scores: np.ndarray
    curves: dict[str, list[float]]
    training: Training | None = None
    settings: dict[str, Any] | None = None


@dataclass
class Selection:
    """A selection under way: the best of the families `judged`, and the next one's `trials`.

    `values` has each judged family's best score, averaged over the groups of splits that tried
    it. Under racing, `screenings` has each screened family's, for each group.
    """

    judged: int = 0
    candidates: int = 0
    best: dict[int, Choice] = field(default_factory=dict)
    values: list[float] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    screenings: tuple[list[Screening], ...] = ()


@dataclass
class Tally:
    """All that a protocol has found so far."""

    selection: Selection = field(default_factory=Selection)
    outcomes: list[Outcome] = field(default_factory=list)
    fits_at_limit: int = 0
