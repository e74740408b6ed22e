import numpy as np
import pytest
from scipy import stats

from gntk_bench.reporting.paired import holm, over_folds, over_graphs
from tests.reporting.simulation import SETTINGS, Setting, rates

DIFFERENCES = np.array([[2.0, -1.0, 3.0, 0.5, 1.5]])


def test_without_overlap_it_is_the_paired_t_test():
    found, plain = over_folds(DIFFERENCES, 0), stats.ttest_1samp(DIFFERENCES[0], 0)
    assert found.p == pytest.approx(plain.pvalue)
    assert found.interval() == pytest.approx(plain.confidence_interval())


def test_five_overlapping_folds_widen_the_interval_by_half():
    """The variance grows from 1/5 to 1/5 + 1/4 of the folds'."""
    plain, corrected = (over_folds(DIFFERENCES, share) for share in (0, 1 / 4))
    assert corrected.error == pytest.approx(1.5 * plain.error)


def test_no_number_of_partitions_makes_the_error_vanish():
    found = over_folds(np.tile(DIFFERENCES, (1000, 1)), 1 / 4)
    assert found.error == pytest.approx(DIFFERENCES.std() / 2, rel=0.001)


@pytest.mark.parametrize("differences", [[[1.0]], [[1.0], [2.0]], [[0.0, 0.0]], [[0.1 + 0.2, 0.3]]])
def test_folds_with_no_spread_give_no_interval(differences):
    found = over_folds(np.array(differences), 0.1)
    assert (found.interval(), found.p) == (None, None)


def test_seeds_that_disagree_widen_the_bootstraps_interval():
    resampled = np.random.default_rng(0).normal(size=1000)
    alone, agreeing, differing = (
        over_graphs(0, resampled, 100, 0, [seeds, [5]]) for seeds in ([5], [5, 5], [3, 7])
    )
    assert agreeing == alone
    assert differing.error**2 == pytest.approx(alone.error**2 + 4)
    assert differing.freedom < 2


def test_holm_steps_down_and_stays_monotone():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, None, 0.01]) == [1.0, None, 0.03]


@pytest.mark.parametrize(
    "name",
    [
        "10 folds",
        "3 folds, drawn anew by 5 seeds",
        "one split, 50 test graphs",
        "10 folds, the best of 7 methods",
    ],
)
def test_equal_methods_seldom_differ_clearly(name):
    assert max(rates(SETTINGS[name], trials=100)) <= 0.05


@pytest.mark.parametrize("folds", [1, 10])
def test_a_better_method_wins(folds):
    assert rates(Setting(graphs=1000, folds=folds, methods=3), trials=10, lead=2)[0] >= 0.8
