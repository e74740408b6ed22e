"""Whether two methods differ, from their scores on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

LEVEL = 0.95


@dataclass(frozen=True)
class Difference:
    """The mean over folds. `margin` and `p` are None if the folds give no spread to judge by."""

    mean: float
    margin: float | None
    p: float | None


def corrected_difference(differences: np.ndarray, test_over_train: float) -> Difference:
    """Nadeau and Bengio (2003): folds share training graphs, so the plain variance is too small."""
    folds, mean = len(differences), float(np.mean(differences))
    if folds < 2 or np.ptp(differences) <= 1e-12 * np.abs(differences).max():
        return Difference(mean, None, None)
    error = np.sqrt((1 / folds + test_over_train) * np.var(differences, ddof=1))
    student = stats.t(folds - 1)
    return Difference(mean, error * student.ppf((1 + LEVEL) / 2), 2 * student.sf(abs(mean) / error))


def holm(values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjusted p-values. A comparison that has none still counts among those made."""
    adjusted, largest = list(values), 0.0
    known = sorted((p, place) for place, p in enumerate(values) if p is not None)
    for rank, (p, place) in enumerate(known):
        adjusted[place] = largest = max(largest, min(1.0, (len(values) - rank) * p))
    return adjusted
