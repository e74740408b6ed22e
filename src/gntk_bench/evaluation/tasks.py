"""What is being predicted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gntk_bench.errors import InputError, require_choice, require_number
from gntk_bench.evaluation.metrics import METRICS, RANKING_METRICS

_MEANS_OVER_GRAPHS = ("accuracy", "rmse", "mae")  # they take targets `[..., graphs]` too
_MOST_CLASSES = 20
_RESAMPLES, _RESAMPLES_AT_ONCE = 1000, 100


@dataclass(frozen=True)
class Task:
    """A method sees this, and never the labels that it came from.

    A graph's target is its class's position, or its value. With several `targets`, those are a row
    of floats with NaN for a gap, and the targets' scores lie side by side.

    Attributes:
        classes: the names of the classes, in the order of a method's outputs; None for regression.
        metric: the metric that selection goes by.
        balanced: weight each class inversely to its frequency in training.
        targets: their names, if there are several.
    """

    classes: tuple[str | int | float, ...] | None
    metric: str
    balanced: bool = False
    targets: tuple[str, ...] | None = None

    @property
    def kind(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def heads(self) -> int:
        return len(self.targets) if self.targets else 1

    @property
    def outputs(self) -> int:
        return self.heads * (1 if self.classes is None else len(self.classes))

    @property
    def single(self) -> Self:
        """The task of any one of the targets."""
        return replace(self, targets=None)

    @property
    def stratifies(self) -> bool:
        return self.classes is not None and not self.targets

    def known(self, targets: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
        """A mask of the graphs that have one of the targets, and its values for those."""
        column = targets[:, number] if self.targets else targets
        known = ~np.isnan(column)
        return known, column[known].astype(float if self.classes is None else int)

    def scores_for(self, scores: np.ndarray, number: int) -> np.ndarray:
        return np.split(scores, self.heads, axis=-1)[number]

    def can_learn(self, targets: np.ndarray) -> bool:
        return all(len(np.unique(self.known(targets, k)[1])) > 1 for k in range(self.heads))

    def value(self, name: str, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """A metric; with several targets, its mean over those for which it is defined."""
        metric = METRICS[self.kind][name]
        if not self.targets:
            return metric(targets, scores)
        values = []
        for number in range(self.heads):
            known, own = self.known(targets, number)
            if len(np.unique(own)) > (name in RANKING_METRICS):
                values.append(metric(own, self.scores_for(scores, number)[..., known, :]))
        return np.mean(values, axis=0) if values else np.full(scores.shape[:-2], np.nan)

    def measure(self, targets: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        found = {name: self.value(name, targets, scores) for name in METRICS[self.kind]}
        if self.classes is None and not self.targets and targets.var() > 0:
            found["r2"] = 1 - found["rmse"] ** 2 / targets.var()
        return found

    def score(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The selection metric."""
        values = self.value(self.metric, targets, scores)
        if np.isnan(values).any():
            raise InputError(
                f"{self.metric} is undefined on a split that holds one class only: "
                "use fewer folds, or another task.metric"
            )
        return values

    def resampled(self, targets: np.ndarray, scores: np.ndarray, seed: int = 0) -> np.ndarray:
        """The metric on bootstrap resamples of the graphs. A seed draws the same for any method."""
        random, values = np.random.default_rng(seed), list[np.ndarray]()
        while len(values) < _RESAMPLES:
            picks = random.integers(len(targets), size=(_RESAMPLES_AT_ONCE, len(targets)))
            if self.metric in _MEANS_OVER_GRAPHS and not self.targets:
                values.extend(self.value(self.metric, targets[picks], scores[picks]))
            else:
                values.extend(self.value(self.metric, targets[p], scores[p]) for p in picks)
        return np.array(values)

    def merit(self, values: Any) -> Any:
        """Values of the selection metric, signed so that higher is better."""
        return -values if self.classes is None else values

    def weights(self, targets: np.ndarray) -> np.ndarray:
        """Of each of `targets`; zero for a gap. A graph's add up to 1, on average."""
        if self.targets:
            found = np.zeros(targets.shape)
            for number in range(self.heads):
                known, own = self.known(targets, number)
                found[known, number] = self.single.weights(own) if len(own) else []
            return found * len(found) / found.sum()
        if not self.balanced:
            return np.ones(len(targets))
        counts = np.bincount(targets)
        return len(targets) / np.count_nonzero(counts) / counts[targets]

    def moments(self, targets: np.ndarray) -> tuple[Any, Any]:
        """The mean and deviation to standardise values by; with several targets, of each."""
        if self.classes is not None:
            return 0.0, 1.0
        if not self.targets:
            return float(targets.mean()), float(targets.std()) or 1.0
        values = np.ma.masked_invalid(targets)
        stds = values.std(axis=0).filled(0)
        return values.mean(axis=0).filled(0), np.where(stds > 0, stds, 1)

    def labels(self, targets: np.ndarray) -> list:
        """Targets as the user wrote them, with None for a gap."""
        if self.targets:
            return [[None if np.isnan(t) else self._label(t) for t in row] for row in targets]
        return list(map(self._label, targets))

    def encode(self, labels: Sequence[Any] | np.ndarray) -> np.ndarray:
        """The inverse of `labels`."""
        places = {name: place for place, name in enumerate(self.classes or ())}
        cells = np.array(labels, dtype=object)
        found = [places.get(cell, cell) for cell in cells.flat]
        return np.array(found, dtype=int if self.stratifies else float).reshape(cells.shape)

    def predictions(self, scores: np.ndarray) -> list:
        by_head = scores.reshape(len(scores), self.heads, -1)
        found = by_head[..., 0] if self.classes is None else by_head.argmax(axis=-1)
        return self.labels(found if self.targets else found[:, 0])

    def _label(self, target: float) -> Any:
        return float(target) if self.classes is None else self.classes[int(target)]


@dataclass(frozen=True)
class TaskOptions:
    """`kind=auto` takes fractions for regression, and text or a few integers for classes."""

    kind: str = "auto"
    metric: str = "auto"
    class_weight: str | None = None
    level: str = "auto"
    hidden_links: float = 0.15

    def __post_init__(self) -> None:
        require_choice("task.level", self.level, ("auto", "graph", "node", "edge", "link"))
        require_number("task.hidden_links", self.hidden_links, above=0, below=1)
        require_choice("task.kind", self.kind, ("auto", *METRICS))
        names = [name for metrics in METRICS.values() for name in metrics]
        require_choice("task.metric", self.metric, ("auto", *names))
        require_choice("task.class_weight", self.class_weight, (None, "balanced"))

    def resolve_several(self, labels: np.ndarray, names: Sequence[str]) -> tuple[Task, np.ndarray]:
        """`resolve`, for `[graphs, targets]` labels. Classes are judged by ROC-AUC by default."""
        tasks = {}
        for name, column in zip(names, labels.T, strict=True):
            try:
                tasks[name] = self.resolve(np.array([x for x in column if x is not None]))[0]
            except InputError as error:
                raise InputError(f"the target {name}: {error}") from None
        examples = {task.kind: name for name, task in tasks.items()}
        if len(examples) > 1:
            raise InputError(
                "the targets must be of one kind, but {classification} has classes and "
                "{regression} values: set task.kind=regression, or run them apart".format(
                    **examples
                )
            )
        task = replace(tasks[names[0]], targets=tuple(names))
        if task.classes is not None:
            classes = dict.fromkeys(name for own in tasks.values() for name in own.classes or ())
            metric = "roc_auc" if self.metric == "auto" else self.metric
            task = replace(task, classes=tuple(classes), metric=metric)
        return task, task.encode(labels)

    def resolve(self, labels: np.ndarray) -> tuple[Task, np.ndarray]:
        """The task, and each graph's target: its class's position, or its value."""
        if labels.ndim > 1:
            raise InputError("this takes one target, and the graphs have several")
        if len(labels) == 0:
            raise InputError("no graph has a label")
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
