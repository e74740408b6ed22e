"""The paper's SVM grid for one IMDB-B kernel, against a plain serial loop over `SVC`."""

import warnings

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from benchmarks.workloads import TARGETS, timed
from gntk_bench import compare, gntk
from gntk_bench.comparison.job import build_job
from gntk_bench.comparison.loading import load
from gntk_bench.comparison.settings import compose
from gntk_bench.data.catalogue import PaperSource
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.metrics import accuracy
from gntk_bench.evaluation.records import Problem
from gntk_bench.evaluation.splits import Fold
from gntk_bench.methods.classifiers import SVM

GRID = SVM(count=120)


def plain_loop(
    gram: np.ndarray, targets: np.ndarray, folds: list[Fold]
) -> tuple[np.ndarray, np.ndarray]:
    """`[scalings, C]`: mean accuracy, and whether every fold has a free support vector."""
    norms = np.sqrt(gram.diagonal())
    scores, free = np.zeros((2, 2, GRID.count, len(folds)))
    for s, scaled in enumerate((gram / gram.min(), gram / np.outer(norms, norms))):
        for k, fold in enumerate(folds):
            train, test = (scaled[np.ix_(rows, fold.train)] for rows in (fold.train, fold.test))
            for i, c in enumerate(GRID.grid):
                model = SVC(C=c, kernel="precomputed", max_iter=GRID.max_iter)
                model.fit(train, targets[fold.train])
                scores[s, i, k] = (model.predict(test) == targets[fold.test]).mean()
                free[s, i, k] = (np.abs(model.dual_coef_) < c * (1 - 1e-9)).any()
    return scores.mean(axis=2), free.all(axis=2)


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    settings = {"arch": TARGETS[0].arch, "protocol": "paper", "cache.enabled": False}
    result = compare("imdb_binary", ["gntk"], settings=settings).results["gntk"]
    our_seconds = result.seconds["select"]

    # A result has only the best setting, so the same job's learner is asked for them all.
    job = build_job(compose(settings), PaperSource("IMDBBINARY"))
    data = load(job)
    targets, folds = data.labels.targets, data.labels.splits.folds
    learner = job.method.prepare(data.graphs, data.labels.task, RunLog(job.method.device))
    problems = [Problem(fold.train, targets[fold.train], fold.test, seed=0) for fold in folds]
    trials = [list(learner.search(scaling, problems)) for scaling in range(2)]

    gram = gntk(data.graphs, arch=settings["arch"]).numpy()
    plain_seconds, (plain, free) = timed(lambda: plain_loop(gram, targets, folds))
    ours = np.mean(
        [
            [accuracy(targets[fold.test], t.scores) for fold, t in zip(folds, row, strict=True)]
            for row in trials
        ],
        axis=1,
    )
    gaps = 100 * np.abs(ours - plain)
    print(f"plain loop {plain_seconds:.1f} s; ours {our_seconds:.1f} s", end=" ")
    print(f"on {torch.get_num_threads()} threads: {our_seconds / plain_seconds:.0%} (target 25%)")
    print(f"best accuracy {plain.max():.2%} and {result.score:.2%}")
    print(f"largest gap in points: {gaps[free].max():.2f} over the {free.sum()} settings", end=" ")
    print(f"with a free support vector in every fold, {gaps.max():.2f} over all {gaps.size}")
    print(f"fits at the iteration limit: {result.fits_at_iteration_limit}")


if __name__ == "__main__":
    main()
