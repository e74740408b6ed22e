"""The paper's SVM grid for one IMDB-B kernel, against a plain serial loop over `SVC`."""

import warnings

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from benchmarks.workloads import TARGETS, load, timed
from gntk_bench import gntk
from gntk_bench.evaluation.protocols import Contest
from gntk_bench.evaluation.splits import Fold, complete
from gntk_bench.evaluation.tasks import TaskOptions, accuracy
from gntk_bench.evaluation.timing import Clock
from gntk_bench.kernels.backends import select_backend
from gntk_bench.methods.classifiers import SVM
from gntk_bench.methods.gntk import GNTKMethod
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.methods.search import Search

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
    arch, dataset = TARGETS[0].arch, load("IMDBBINARY")
    task, targets = TaskOptions().resolve(dataset.graphs.labels)
    folds = complete(dataset.test_folds, len(targets))
    options = KernelOptions(GRID, ("smallest_entry", "cosine"))
    method = GNTKMethod(Search(arch, {}), options, select_backend())
    contest = Contest(method, task, targets, 0, Clock(method.device))
    method.prepare(dataset.graphs.without_labels(), task, contest.clock)
    problems = [contest.problem(fold, k) for k, fold in enumerate(folds)]
    gram = gntk(dataset.graphs, arch=arch).numpy()

    our_seconds, trials = timed(lambda: [list(method.search(s, problems)) for s in range(2)])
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
    print(f"best accuracy {plain.max():.2%} and {ours.max():.2%}")
    print(f"largest gap in points: {gaps[free].max():.2f} over the {free.sum()} settings", end=" ")
    print(f"with a free support vector in every fold, {gaps.max():.2f} over all {gaps.size}")
    print(f"fits at the iteration limit: {sum(t.fits_at_limit for row in trials for t in row)}")


if __name__ == "__main__":
    main()
