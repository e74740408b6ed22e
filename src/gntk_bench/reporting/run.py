"""One model on one data set, with its seeds pooled: a row of a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from gntk_bench.evaluation.metrics import RANKING_METRICS
from gntk_bench.evaluation.tasks import Task
from gntk_bench.reporting.grouping import draw_of, group, seed_of
from gntk_bench.reporting.names import Name
from gntk_bench.results import FoldResult, Result

WARNED = "!"  # ASCII, which every terminal and LaTeX engine has
_RESAMPLED: dict[tuple[str, int, bytes], np.ndarray] = {}


@dataclass(frozen=True, eq=False)
class Run:
    """Scores of classes are in percent.

    Attributes:
        attempts: all the model's results. Two with one seed differ in nothing that bears on a
            score, such as `save_model`, so only the first counts.
    """

    name: Name
    attempts: Sequence[Result]

    @cached_property
    def results(self) -> list[Result]:
        """One for each seed."""
        return [same[0] for same in group(self.attempts, seed_of).values()]

    @property
    def jobs(self) -> list[str]:
        return [result.job for result in self.attempts]

    @property
    def result(self) -> Result:
        """The first, for what the seeds have in common."""
        return self.results[0]

    @property
    def model(self) -> str:
        return self.name.model

    @property
    def short(self) -> str:
        return self.name.short

    @property
    def method(self) -> str:
        return self.result.params["method"]

    @property
    def has_classes(self) -> bool:
        return self.result.data.classes is not None

    @property
    def unit(self) -> int:
        return 100 if self.has_classes else 1

    @property
    def folds(self) -> list[FoldResult]:
        return [fold for result in self.results for fold in result.folds]

    @property
    def partition(self) -> list[FoldResult]:
        """The folds of the first seed's first repeat."""
        return _partition(self.result)

    @cached_property
    def by_fold(self) -> np.ndarray:
        """`[partitions, folds]`. Seeds that had the same folds are averaged."""
        draws = group(self.results, draw_of)
        means = [np.mean([_by_fold(r) for r in draws[draw]], axis=0) for draw in sorted(draws)]
        return self.unit * np.reshape(means, (-1, len(self.partition)))

    @property
    def by_seed(self) -> list[float]:
        return [self.unit * result.score for result in self.results]

    @cached_property
    def by_resample(self) -> np.ndarray | None:
        """`[seeds, resamples]`: the score on bootstrap resamples of one partition's test graphs.

        None if the metric ranks scores, and the results are older than `FoldResult.scores`.
        """
        draw = min(map(draw_of, self.results))
        results, metric = [r for r in self.results if draw_of(r) == draw], self.result.metric
        if metric in RANKING_METRICS and any(r.folds[0].scores is None for r in results):
            return None
        values = [
            [
                _resampled(_task(r), *_arrays(fold, r), seed=k)
                for k, fold in enumerate(_partition(r))
            ]
            for r in results
        ]
        return self.unit * np.mean(values, axis=1)

    @property
    def score(self) -> float:
        return float(self.by_fold.mean())

    @property
    def merit(self) -> float:
        """The score, signed so that higher is better."""
        return self.score if self.has_classes else -self.score

    @property
    def deviation(self) -> float:
        """Over every seed's folds; for one split, over resamples of its test graphs."""
        if len(self.result.folds) == 1 and self.by_resample is not None:
            known = self.by_resample[~np.isnan(self.by_resample)]
            return float(known.std()) if len(known) else 0.0
        return self.unit * float(np.std(list(map(_by_fold, self.results))))

    def mean_text(self, metric: str, target: str | None = None) -> str:
        """Another metric's mean, perhaps for one target; empty unless every seed has it."""
        seeds = [(r.targets or {})[target] if target else r.metrics for r in self.results]
        if any(metric not in metrics for metrics in seeds):
            return ""
        return self.number(self.unit * float(np.mean([metrics[metric] for metrics in seeds])))

    def number(self, value: float, sign: str = "") -> str:
        """A score or a difference, to the digits that it is shown with."""
        if self.has_classes:
            return f"{value:{sign}z.1f}"
        return f"{value:{sign}.0f}" if abs(value) >= 99.95 else f"{value:{sign}#.3g}"

    @property
    def score_text(self) -> str:
        """With the deviation, unless it would read as zero, and with any warning's mark."""
        value = self.deviation
        if self.has_classes:
            spread = f" ± {value:.1f}" if value >= 0.05 else ""
        else:
            digits = ".0f" if value >= 9.95 else "#.2g"
            spread = f" ± {value:{digits}}" if value > 1e-9 * abs(self.score) else ""
        return self.number(self.score) + spread + WARNED * bool(self.warnings)

    @property
    def seconds(self) -> float:
        """Of one seed, on average, without loading and compiling."""
        return float(np.mean([result.method_seconds for result in self.results]))

    @property
    def stages(self) -> dict[str, float]:
        """The seconds of each, and what a `cached` kernel first cost."""
        each = [r.seconds | {"cached": r.cache.original_seconds} for r in self.results]
        names = [stage for stage in each[0] if stage != "total"]
        return {stage: float(np.mean([timed[stage] for timed in each])) for stage in names}

    @property
    def cached(self) -> bool:
        return any(result.cache.used for result in self.results)

    @property
    def machines(self) -> list[str]:
        """All that the seconds were measured on, the cached ones included."""
        found = [
            machine
            for r in self.results
            for machine in (r.provenance, *r.provenance.get("other_machines", ()), *r.cache.entries)
        ]
        return list(dict.fromkeys("{hardware} (threads: {threads})".format(**m) for m in found))

    @property
    def warnings(self) -> list[str]:
        """Why the score may not be what the method can do."""
        training = dict.fromkeys(result.warning for result in self.results)
        return [warning for warning in (*training, self.one_class) if warning]

    @property
    def one_class(self) -> str | None:
        """Says so if, in half of the folds or more, unlike graphs all get one class."""
        if not self.has_classes or self.method == "constant":
            return None
        folds = self.folds
        count = sum(_distinct(f.predictions) == 1 < _distinct(f.labels) for f in folds)
        if count == len(folds):
            return "predicts only one class"
        text = f"predicts only one class in {count} of {len(folds)} folds"
        return text if 2 * count >= len(folds) else None

    def as_constant(self) -> "Run":
        """What `method=constant` scores on these folds, as far as their labels tell."""
        results = [_constant(same[0]) for same in group(self.results, draw_of).values()]
        return Run(replace(self.name, model="constant", short="constant"), results)


def seconds_text(seconds: float) -> str:
    return f"{seconds:.1f}" if seconds >= 0.95 else f"{seconds:.2f}"


def _partition(result: Result) -> list[FoldResult]:
    return result.folds[: len(result.folds) // result.config["protocol"]["repeats"]]


def _by_fold(result: Result) -> list[Any]:
    return [fold.metrics[result.metric] for fold in result.folds]


def _distinct(labels: list[Any]) -> int:
    """With several targets, a graph's labels are a list."""
    return len(set(map(repr, labels)))


def _task(result: Result) -> Task:
    classes, names = result.data.classes, result.targets
    return Task(
        tuple(classes) if classes else None, result.metric, targets=tuple(names) if names else None
    )


def _arrays(fold: FoldResult, result: Result) -> tuple[np.ndarray, np.ndarray]:
    """The targets and scores that a metric takes."""
    task = _task(result)
    if fold.scores is not None:
        return task.encode(fold.labels), np.array(fold.scores)
    guesses = task.encode(fold.predictions)
    scores = guesses if task.classes is None else np.eye(len(task.classes))[guesses.astype(int)]
    return task.encode(fold.labels), scores.reshape(len(guesses), -1)


def _best_guess(labels: list[Any], task: Task) -> Any:
    """The mean value or the commonest class, of each target."""
    targets, guesses = task.encode(labels), []
    for number in range(task.heads):
        own = task.known(targets, number)[1].tolist() or [0]
        guesses.append(np.mean(own) if task.classes is None else Counter(own).most_common(1)[0][0])
    return task.labels(np.array([guesses] if task.targets else guesses))[0]


def _resampled(task: Task, targets: np.ndarray, scores: np.ndarray, seed: int) -> np.ndarray:
    """Kept, since the terminal, the report and the dashboard each ask, and ranking is slow."""
    key = task.metric, seed, sha256(targets.tobytes() + scores.tobytes()).digest()
    if key not in _RESAMPLED:
        _RESAMPLED[key] = task.resampled(targets, scores, seed)
    return _RESAMPLED[key]


def _constant(result: Result) -> Result:
    """A result holds test labels only. The other folds' stand for a fold's training labels.

    One split has no other fold, so there the constant is fitted to the test labels themselves.
    """
    task, metric = _task(result), result.metric
    known = {g: label for f in result.folds for g, label in zip(f.test, f.labels, strict=True)}
    folds, scores = [], []
    for fold in result.folds:
        labels = [known[graph] for graph in sorted(known.keys() - set(fold.test))] or fold.labels
        guess = _best_guess(labels, task)
        guessed = replace(fold, predictions=[guess] * len(fold.test), scores=None)
        targets, outputs = _arrays(guessed, result)
        scores.append(float(task.score(targets, outputs)))
        folds.append(replace(guessed, metrics={metric: scores[-1]}, scores=outputs.tolist()))
    params, metrics = result.params | {"method": "constant"}, {metric: float(np.mean(scores))}
    return replace(result, params=params, metrics=metrics, folds=folds, converged=None)
