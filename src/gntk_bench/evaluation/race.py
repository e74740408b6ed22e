"""Dropping hopeless candidates before selection, by a learner's cheap estimates."""

import math
from collections.abc import Sequence

import numpy as np

from gntk_bench.evaluation.records import Screening

_HOPELESS = 1.25  # times the best family's estimated loss


def shortlist(screenings: Sequence[Screening]) -> dict[int, range]:
    """The steps still worth a try in each family that is, from every family's on one training set.

    At most the square root of the families stay, so a search a hundred times as wide costs ten.
    """
    losses = np.array([screening.loss for screening in screenings])
    best = np.argsort(losses, kind="stable")[: math.ceil(math.sqrt(len(losses)))]
    return {int(k): screenings[k].steps for k in best if losses[k] <= _HOPELESS * losses[best[0]]}


def count_dropped(screenings: Sequence[Sequence[Screening]]) -> dict[str, int]:
    """From `[families][folds]` screenings. Each fold counts its own."""
    folds = list(zip(*screenings, strict=True))
    kept = [steps for fold in folds for steps in shortlist(fold).values()]
    families = len(folds) * len(screenings)
    candidates = sum(screening.of_steps for fold in folds for screening in fold)
    return {
        "families": families - len(kept),
        "of_families": families,
        "candidates": candidates - sum(map(len, kept)),
        "of_candidates": candidates,
    }
