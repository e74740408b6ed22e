"""Dividing graphs into training and test sets."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from gntk_bench.errors import InputError
from gntk_bench.evaluation.tasks import Task


@dataclass(frozen=True)
class Fold:
    """Graphs' positions. `validation`, where the user's splits give one, is a part of `train`."""

    train: np.ndarray
    test: np.ndarray
    validation: np.ndarray | None = None


def complete(test_folds: list[np.ndarray], graphs: int) -> list[Fold]:
    """Each fold trains on every graph that it does not test."""
    return [Fold(np.setdiff1d(np.arange(graphs), test), test) for test in test_folds]


def draw(
    targets: np.ndarray, task: Task, groups: np.ndarray | None, count: int, seed: int, option: str
) -> list[Fold]:
    """Shuffled folds: stratified if there are classes, and with each group whole in one fold.

    `option` names the setting behind `count`.
    """
    if task.classes is None:
        scarce = {f"there are only {len(targets)} graphs": len(targets)}
    else:
        classes, sizes = np.unique(targets, return_counts=True)
        name = task.classes[classes[sizes.argmin()]]
        scarce = {f"class {name} has only {sizes.min()} graphs": sizes.min()}
    if groups is not None:
        scarce[f"there are only {len(set(groups))} groups"] = len(set(groups))
    for what, size in scarce.items():
        if size < count:
            raise InputError(f"{what} for {count} folds: lower {option}")

    splitters = (KFold, StratifiedKFold) if groups is None else (GroupKFold, StratifiedGroupKFold)
    splitter = splitters[task.classes is not None](count, shuffle=True, random_state=seed)
    folds = [Fold(train, test) for train, test in splitter.split(targets, targets, groups)]
    if any(len(fold.test) == 0 for fold in folds):
        raise InputError(f"the groups are too uneven for {count} folds: lower {option}")
    return folds
