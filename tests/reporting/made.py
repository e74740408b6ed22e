"""Results made from given predictions, with no method run."""

from functools import cache

import numpy as np

from gntk_bench.comparison.settings import compose
from gntk_bench.evaluation.metrics import METRICS, RANKING_METRICS
from gntk_bench.evaluation.tasks import Task
from gntk_bench.fingerprints import fingerprint
from gntk_bench.results import CacheUse, FoldResult, Result, SplitDataSummary

READS = {"gnn": ["search", "recipe", "trainer"], "gntk": ["search", "kernel_options"]}
LABELS = np.arange(200) % 2


@cache
def _defaults():
    return compose({})


def folds_of(graphs, count, seed=0):
    """Each fold's test graphs."""
    return np.array_split(np.random.default_rng(seed).permutation(graphs), count)


def guesses(labels, accuracy, seed):
    """Scores of two classes, right for exactly that share of the graphs."""
    right = np.random.default_rng(seed).permutation(len(labels)) < round(accuracy * len(labels))
    return np.eye(2)[np.where(right, labels, 1 - labels)]


def made(
    method, scores, labels=LABELS, *, tests=None, seed=0, seconds=1.0, metric=None, settings=None,
    params=None, **fields,
):  # fmt: skip
    """`scores` is `[graphs, outputs]`, or an accuracy. Unless given, the seed draws ten folds."""
    if np.isscalar(scores):
        scores = guesses(labels, scores, [seed, *method.encode()])
    classes = None if scores.shape[1] == 1 else tuple(range(scores.shape[1]))
    task = Task(classes, metric or ("accuracy" if classes else "rmse"))
    names = [task.metric] if fields.pop("only_its_metric", False) else list(METRICS[task.kind])
    kind, tests = ("file", tests) if tests else ("stratified", folds_of(len(labels), 10, seed))
    folds = [
        FoldResult(
            choice={},
            metrics={n: float(METRICS[task.kind][n](labels[test], scores[test])) for n in names},
            train_size=len(labels) - len(test),
            test=test.tolist(),
            labels=labels[test].tolist(),
            predictions=task.predictions(scores[test]),
            scores=scores[test].tolist() if task.metric in RANKING_METRICS else None,
            curves={},
        )
        for test in tests
    ]
    values = {name: [fold.metrics[name] for fold in folds] for name in names}
    config = (compose(settings) if settings else _defaults()) | {"seed": seed}
    params = {"dataset": "motifs", "arch": "gin", "protocol": "nested"} | (params or {})
    stages = dict.fromkeys(("load", "compile", "kernel", "select", "predict"), 0.0)
    data = SplitDataSummary(
        graphs=len(labels),
        notes=[],
        fingerprint=fingerprint(labels),
        classes=classes and list(classes),
        skipped_rows={},
        subsample=None,
        splits=fields.pop("splits", kind),
        splits_fingerprint=fingerprint(*tests),
    )
    defaults = {
        "params": params | {"method": method},
        "job": fingerprint(method, seed, params, str(settings), scores, task.metric, *tests),
        "metric": task.metric,
        "metrics": {name: float(np.mean(x)) for name, x in values.items()}
        | {f"{name}_std": float(np.std(x)) for name, x in values.items()},
        "seconds": {"total": seconds, **stages, "fit": seconds},
        "cache": CacheUse(used=False, original_seconds=0.0, entries=[]),
        "provenance": {"device": "cpu", "hardware": "a CPU", "threads": 1},
        "reads": READS.get(method, ["kernel_options"]),
        "families": [{"score": 0.5}],
        **{"notes": [], "data": data, "config": config, "folds": folds, "bound": None},
        **{"selected_on_test": params["protocol"] == "paper", "resumed": False},
        **{"candidates": 1, "fits_at_iteration_limit": 0},
    }
    return Result(**defaults | fields)
