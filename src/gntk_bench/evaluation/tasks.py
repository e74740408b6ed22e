"""What is being predicted, and how predictions are scored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from gntk_bench.errors import InputError, require_choice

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
_MEANS_OVER_GRAPHS = ("accuracy", "rmse", "mae")  # they take targets `[..., graphs]` too
_MOST_CLASSES = 20
_RESAMPLES, _RESAMPLES_AT_ONCE = 1000, 100


def resampled(name: str, targets: np.ndarray, scores: np.ndarray, seed: int = 0) -> np.ndarray:
    """A metric on bootstrap resamples of the graphs. One seed draws the same for every method."""
    metric = (METRICS["classification"] | METRICS["regression"])[name]
    random, values = np.random.default_rng(seed), list[np.ndarray]()
    while len(values) < _RESAMPLES:
        picks = random.integers(len(targets), size=(_RESAMPLES_AT_ONCE, len(targets)))
        if name in _MEANS_OVER_GRAPHS:
            values.extend(metric(targets[picks], scores[picks]))
        else:
            values.extend(metric(targets[pick], scores[pick]) for pick in picks)
    return np.array(values)


@dataclass(frozen=True)
class Task:
    """A method sees this, and never the labels that it came from.

    Attributes:
        classes: the names of the classes, in the order of a method's outputs; None for regression.
        metric: the metric that selection goes by.
        balanced: weight each class inversely to its frequency in training.
    """

    classes: tuple[str | int | float, ...] | None
    metric: str
    balanced: bool = False

    @property
    def kind(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def outputs(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def measure(self, targets: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        return {name: metric(targets, scores) for name, metric in METRICS[self.kind].items()}

    def score(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The selection metric."""
        values = METRICS[self.kind][self.metric](targets, scores)
        if np.isnan(values).any():
            raise InputError(
                f"{self.metric} is undefined on a split that holds one class only: "
                "use fewer folds, or another task.metric"
            )
        return values

    def merit(self, values: Any) -> Any:
        """Values of the selection metric, signed so that higher is better."""
        return -values if self.classes is None else values

    def weights(self, targets: np.ndarray) -> np.ndarray:
        """Each training graph's weight. The mean is 1."""
        if not self.balanced:
            return np.ones(len(targets))
        counts = np.bincount(targets)
        return len(targets) / np.count_nonzero(counts) / counts[targets]

    def labels(self, targets: np.ndarray) -> list:
        """Targets as the user wrote them."""
        return targets.tolist() if self.classes is None else [self.classes[t] for t in targets]

    def predictions(self, scores: np.ndarray) -> list:
        return self.labels(scores[:, 0] if self.classes is None else scores.argmax(axis=1))


@dataclass(frozen=True)
class TaskOptions:
    """`kind=auto` takes fractions for regression, and text or a few integers for classes."""

    kind: str = "auto"
    metric: str = "auto"
    class_weight: str | None = None

    def __post_init__(self) -> None:
        require_choice("task.kind", self.kind, ("auto", *METRICS))
        names = [name for metrics in METRICS.values() for name in metrics]
        require_choice("task.metric", self.metric, ("auto", *names))
        require_choice("task.class_weight", self.class_weight, (None, "balanced"))

    def resolve(self, labels: np.ndarray) -> tuple[Task, np.ndarray]:
        """The task, and each graph's target: its class's position, or its value."""
        distinct, positions = np.unique(labels, return_inverse=True)
        if len(distinct) < 2:
            raise InputError(f"every graph has the label {distinct[0]}: there is nothing to learn")
        kind = _guess_kind(distinct) if self.kind == "auto" else self.kind
        metric = next(iter(METRICS[kind])) if self.metric == "auto" else self.metric
        require_choice(f"task.metric, for {kind},", metric, METRICS[kind])
        if kind == "classification":
            return Task(tuple(distinct.tolist()), metric, self.class_weight is not None), positions
        if self.class_weight:
            raise InputError("task.class_weight needs classes, and this task is regression")
        if distinct.dtype.kind not in "iuf":
            raise InputError(f"regression needs numbers, and one label is {str(distinct[-1])!r}")
        return Task(None, metric), labels.astype(np.float64)


def _guess_kind(distinct: np.ndarray) -> str:
    if distinct.dtype.kind == "f" and (distinct % 1 != 0).any():
        return "regression"
    if distinct.dtype.kind in "iuf" and len(distinct) > _MOST_CLASSES:
        raise InputError(
            f"the labels are {len(distinct)} different integers: "
            "say task.kind=classification or task.kind=regression"
        )
    return "classification"
