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
    for what, size in _scarce(targets, task, groups).items():
        if size < count:
            raise InputError(f"{what} for {count} folds: lower {option}")

    splitters = (KFold, StratifiedKFold) if groups is None else (GroupKFold, StratifiedGroupKFold)
    splitter = splitters[task.stratifies](count, shuffle=True, random_state=seed)
    folds = [Fold(train, test) for train, test in splitter.split(targets, targets, groups)]
    if any(len(fold.test) == 0 for fold in folds):
        raise InputError(f"the groups are too uneven for {count} folds: lower {option}")
    return folds


def draw_at_most(
    targets: np.ndarray, task: Task, groups: np.ndarray | None, most: int, seed: int
) -> list[Fold]:
    """`draw`, with fewer folds where the graphs are few."""
    what, size = min(_scarce(targets, task, groups).items(), key=lambda item: item[1])
    if size < 2:
        raise InputError(f"in a training set {what}, so none can be held out")
    return draw(targets, task, groups, min(most, size), seed, "protocol.folds")


def _scarce(targets: np.ndarray, task: Task, groups: np.ndarray | None) -> dict[str, int]:
    """What limits the number of folds."""
    if task.classes is None or not task.stratifies:
        scarce = {f"there are only {len(targets)} graphs": len(targets)}
    else:
        classes, sizes = np.unique(targets, return_counts=True)
        name = task.classes[classes[sizes.argmin()]]
        scarce = {f"class {name} has only {sizes.min()} graphs": int(sizes.min())}
    if groups is not None:
        scarce[f"there are only {len(set(groups))} groups"] = len(set(groups))
    return scarce


def hold_out(
    targets: np.ndarray, task: Task, groups: np.ndarray | None, share: float, seed: int
) -> np.ndarray:
    """A mask of about `share` of the graphs, and at least one, to validate on.

    They are spread evenly over the classes or the values, or else are whole groups.
    """
    random, wanted = np.random.default_rng(seed), max(1, round(share * len(targets)))
    if groups is None:
        held = _evenly(targets, task, wanted, random)
    else:
        held = _whole_groups(np.unique(groups, return_inverse=True)[1], wanted, random)
    if held.all() or not held.any():
        raise InputError(
            "a training set is too small, or has too few groups, to spare graphs for validation: "
            "set recipe.validation=0 with recipe.epochs, or use recipe=short"
        )
    return held


def _evenly(
    targets: np.ndarray, task: Task, wanted: int, random: np.random.Generator
) -> np.ndarray:
    order = np.lexsort([random.random(len(targets)), *([] if task.targets else [targets])])
    if task.stratifies:  # one graph of each class is always trained on
        order = order[1:][np.diff(targets[order]) == 0]
    wanted, held = min(wanted, len(order)), np.zeros(len(targets), dtype=bool)
    held[
        order[((np.arange(wanted) + random.random()) * len(order) / (wanted or 1)).astype(int)]
    ] = True
    return held


def _whole_groups(groups: np.ndarray, wanted: int, random: np.random.Generator) -> np.ndarray:
    """In random order, each group that still fits; if none does, the smallest."""
    sizes, chosen = np.bincount(groups), []
    for group in random.permutation(len(sizes)):
        if sizes[group] <= wanted:
            chosen.append(group)
            wanted -= sizes[group]
    return np.isin(groups, chosen or [sizes.argmin()])
