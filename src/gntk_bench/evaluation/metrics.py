"""How one target's predictions are scored."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

# A metric maps targets `[graphs]` and scores `[..., graphs, outputs]` to values `[...]`.
Metric = Callable[[np.ndarray, np.ndarray], np.ndarray]


def accuracy(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return (scores.argmax(axis=-1) == targets).mean(axis=-1)


def balanced_accuracy(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The mean recall of the classes that occur."""
    hits = scores.argmax(axis=-1) == targets
    return np.mean([hits[..., targets == c].mean(axis=-1) for c in np.unique(targets)], axis=0)


def roc_auc(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The mean over the classes that occur, each against the rest; NaN if only one occurs."""
    classes = np.unique(targets)
    if len(classes) < 2:
        return np.full(scores.shape[:-2], np.nan)
    ranks = rankdata(_centred(scores), axis=-2)
    areas = []
    for c in classes:
        inside = targets == c
        areas.append(
            (ranks[..., inside, c].mean(axis=-1) - (inside.sum() + 1) / 2) / (~inside).sum()
        )
    return np.mean(areas, axis=0)


def average_precision(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of the rarer of two classes, or the mean over more; NaN if only one occurs."""
    classes, counts = np.unique(targets, return_counts=True)
    if len(classes) < 2:
        return np.full(scores.shape[:-2], np.nan)
    if scores.shape[-1] == 2:
        classes = classes[:1] if counts[0] < counts[1] else classes[1:]
    precisions = []
    for c in classes:
        inside, falling = targets == c, -_centred(scores)[..., c]
        retrieved = rankdata(falling, "max", axis=-1)[..., inside]
        relevant = rankdata(falling[..., inside], "max", axis=-1)
        precisions.append((relevant / retrieved).mean(axis=-1))
    return np.mean(precisions, axis=0)


def _centred(scores: np.ndarray) -> np.ndarray:
    """A network's logits have an arbitrary offset for each graph, which would spoil a ranking."""
    return scores - scores.mean(axis=-1, keepdims=True)


def rmse(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(scores[..., 0] - targets).mean(axis=-1))


def mae(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.abs(scores[..., 0] - targets).mean(axis=-1)


METRICS: dict[str, dict[str, Metric]] = {
    "classification": {
        metric.__name__: metric
        for metric in (accuracy, balanced_accuracy, roc_auc, average_precision)
    },
    "regression": {metric.__name__: metric for metric in (rmse, mae)},
}
#: These need each graph's scores. For the others, its prediction is enough.
RANKING_METRICS = ("roc_auc", "average_precision")
