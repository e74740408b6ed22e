"""Whether a network was still improving. Every curve here is signed so that higher is better."""

from collections.abc import Sequence

import numpy as np

# A gain counts if it is this share of all the progress made. No absolute tolerance would do
# alone: under a tiny learning rate every gain is tiny, and the network has not converged.
_SHARE_OF_PROGRESS = 0.02
_CLEAR_GAIN = 0.001
_FEWEST_EPOCHS = 10


def has_converged(merits: Sequence[float] | np.ndarray, rates: Sequence[float]) -> bool:
    """Whether the last third of a run was no better, on average, than its middle third.

    Thirds are of the summed learning rate, not of the epochs. So a curve that flattens only
    because its rate was annealed has not converged. Nor has one too short to tell.

    Args:
        merits: a score after each epoch, such as `task.merit` of a held-out metric.
        rates: each epoch's learning rate, as in `Trained.rates`.
    """
    merits, ends = np.asarray(merits, dtype=float), np.cumsum(rates)
    if len(merits) < _FEWEST_EPOCHS or not np.isfinite(merits).all():
        return False

    def mean_over(third: int) -> float:
        covered = ends.clip(third * ends[-1] / 3, (third + 1) * ends[-1] / 3)
        shares = np.diff(covered, prepend=third * ends[-1] / 3)
        return np.average(merits - merits[0], weights=shares)

    return bool(mean_over(2) - mean_over(1) <= _SHARE_OF_PROGRESS * np.ptp(merits))


def last_gain(merits: Sequence[float] | np.ndarray) -> int:
    """The last epoch, counted from 1, that clearly beat all before it. `merits` are of order 1."""
    epoch, level = 1, merits[0]
    for number, merit in enumerate(merits, start=1):
        if merit - level > min(_CLEAR_GAIN, _SHARE_OF_PROGRESS * (level - merits[0])):
            epoch, level = number, merit
    return epoch
