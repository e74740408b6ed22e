import numpy as np
import pytest
from scipy import stats

from gntk_bench.reporting.paired import corrected_difference, holm

DIFFERENCES = np.array([2.0, -1.0, 3.0, 0.5, 1.5])


def test_without_overlap_it_is_the_paired_t_test():
    found, plain = corrected_difference(DIFFERENCES, 0), stats.ttest_1samp(DIFFERENCES, 0)
    assert found.p == pytest.approx(plain.pvalue)
    assert found.mean + found.margin == pytest.approx(plain.confidence_interval().high)


def test_five_overlapping_folds_widen_the_interval_by_half():
    """The variance grows from 1/5 to 1/5 + 1/4 of the folds'."""
    plain, corrected = (corrected_difference(DIFFERENCES, share) for share in (0, 1 / 4))
    assert corrected.margin == pytest.approx(1.5 * plain.margin)


@pytest.mark.parametrize("differences", [[1.0], [0.0, 0.0], [0.1 + 0.2, 0.3]])
def test_folds_with_no_spread_give_no_verdict(differences):
    found = corrected_difference(np.array(differences), 0.1)
    assert (found.margin, found.p) == (None, None)


def test_holm_steps_down_and_stays_monotone():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, None, 0.01]) == [1.0, None, 0.03]
