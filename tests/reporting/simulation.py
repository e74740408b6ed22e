"""How often the verdict finds a difference: `python -m tests.reporting.simulation [TRIALS]`.

Each trial draws a new data set, and really trains each method on each fold, so that folds share
their training examples. A method is a ridge on features of its own, from noisy weights if it has
seeds. The features are all drawn alike, so the methods are equal, unless one is given a `lead`.
"""

import sys
from dataclasses import dataclass

import numpy as np
from tabulate import tabulate

from gntk_bench.reporting.contest import contests
from tests.reporting.made import folds_of, made

METHODS = ("gntk", "gnn", "wl", "wl_oa", "morgan", "morgan_forest", "blend")
FEATURES, SIGNAL = 5, 0.3


@dataclass(frozen=True)
class Setting:
    graphs: int = 200
    folds: int = 10  # one: a quarter of the graphs is the test set
    seeds: int = 1
    redrawn: bool = False  # each seed draws its own folds
    methods: int = 2
    metric: str = "accuracy"


SETTINGS = {
    "10 folds": Setting(),
    "3 folds": Setting(folds=3),
    "10 folds, RMSE": Setting(metric="rmse"),
    "10 folds, 5 seeds on the same folds": Setting(seeds=5),
    "10 folds, drawn anew by 5 seeds": Setting(seeds=5, redrawn=True),
    "3 folds, drawn anew by 5 seeds": Setting(folds=3, seeds=5, redrawn=True),
    "one split, 50 test graphs": Setting(folds=1),
    "one split, 250 test graphs": Setting(graphs=1000, folds=1),
    "one split, RMSE": Setting(folds=1, metric="rmse"),
    "one split, ROC-AUC": Setting(folds=1, metric="roc_auc"),
    "one split, 3 seeds": Setting(folds=1, seeds=3),
    "10 folds, the best of 7 methods": Setting(methods=7),
    "one split, the best of 7 methods": Setting(folds=1, methods=7),
}


def trial(setting, random, lead=1.0):
    """The results of one comparison. The first method's signal is `lead` times the others'."""
    count, regression = setting.graphs, setting.metric == "rmse"
    labels = random.normal(size=count) if regression else random.integers(2, size=count)
    signs, offset = labels if regression else 2.0 * labels - 1, random.integers(2**31)
    results = []
    for place, method in enumerate(METHODS[: setting.methods]):
        signal = SIGNAL * (1 if place else lead)
        features = signal * signs[:, None] + random.normal(size=(count, FEATURES))
        for seed in range(setting.seeds):
            parts = setting.folds if setting.folds > 1 else 4
            tests = folds_of(count, parts, offset + seed * setting.redrawn)[: setting.folds]
            outputs = np.zeros(count)
            for test in tests:
                x, y = np.delete(features, test, axis=0), np.delete(signs, test)
                weights = np.linalg.solve(x.T @ x + np.eye(FEATURES), x.T @ y)
                weights += 0.1 * (setting.seeds > 1) * random.normal(size=FEATURES)
                outputs[test] = features[test] @ weights
            scores = outputs[:, None] if regression else np.stack([-outputs, outputs], axis=1)
            options = {"seed": seed, "metric": setting.metric, "only_its_metric": True}
            results.append(made(method, scores, labels, tests=tests, **options))
    return results


def rates(setting, trials, lead=1.0):
    """The shares of trials with a winner, and with any difference at all that is called clear."""
    random, winners, differences = np.random.default_rng(0), 0, 0
    for _ in range(trials):
        (contest,) = contests(trial(setting, random, lead))
        winners += not contest.tied
        differences += any(map(contest.is_clear, contest.pairs))
    return winners / trials, differences / trials


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    rows = [
        (name, *rates(setting, trials), rates(setting, trials // 5, lead=2)[0])
        for name, setting in SETTINGS.items()
    ]
    header = "setting", "a winner", "any clear difference", "a winner, if one has twice the signal"
    print(tabulate(rows, header, "pipe", floatfmt=".1%"))
