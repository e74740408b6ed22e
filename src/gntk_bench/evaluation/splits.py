"""Dividing graphs into training and test sets."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from gntk_bench.errors import InputError, require_integer
from gntk_bench.evaluation.tasks import Task


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    test: np.ndarray


def complete(test_folds: list[np.ndarray], graphs: int) -> list[Fold]:
    """Each fold trains on every graph that it does not test."""
    return [Fold(np.setdiff1d(np.arange(graphs), test), test) for test in test_folds]


def draw(targets: np.ndarray, task: Task, count: int, seed: int, option: str) -> list[Fold]:
    """Shuffled folds, stratified if there are classes. `option` is the setting behind `count`."""
    if task.classes is None:
        what, size = "there are", len(targets)
    else:
        classes, sizes = np.unique(targets, return_counts=True)
        what, size = f"class {task.classes[classes[sizes.argmin()]]} has", sizes.min()
    if size < count:
        raise InputError(f"{what} only {size} graphs for {count} folds: lower {option}")
    splitter = (KFold if task.classes is None else StratifiedKFold)(
        count, shuffle=True, random_state=seed
    )
    return [Fold(train, test) for train, test in splitter.split(targets, targets)]


@dataclass(frozen=True)
class SplitOptions:
    """`folds` is how many; the published ones are used unless it asks for another number."""

    folds: int | None = None

    def __post_init__(self) -> None:
        if self.folds is not None:
            require_integer("protocol.folds", self.folds, minimum=2)

    def make(
        self, targets: np.ndarray, task: Task, published: list[np.ndarray] | None, seed: int
    ) -> tuple[str, list[Fold]]:
        """A description of the folds, and the folds."""
        if published is not None and self.folds in (None, len(published)):
            return "published", complete(published, len(targets))
        kind = "shuffled" if task.classes is None else "stratified"
        return kind, draw(targets, task, self.folds or 10, seed, "protocol.folds")
