import numpy as np
import pytest
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight

from gntk_bench.errors import InputError
from gntk_bench.evaluation.metrics import average_precision
from gntk_bench.evaluation.tasks import Task, TaskOptions


@pytest.mark.parametrize("classes", [2, 3])
def test_class_metrics_and_weights_equal_scikit_learns(classes):
    random = np.random.default_rng(0)
    targets = random.choice(classes, 60, p=[0.7, 0.3] if classes == 2 else [0.6, 0.3, 0.1])
    scores = random.dirichlet(np.ones(classes), size=(2, 60))
    task = Task(tuple(range(classes)), "accuracy", balanced=True)
    found, guesses = task.measure(targets, scores), scores[1].argmax(axis=1)
    area = metrics.roc_auc_score(np.eye(classes)[targets], scores[1])
    assert found["roc_auc"][1] == pytest.approx(area)
    assert found["accuracy"][1] == metrics.accuracy_score(targets, guesses)
    assert found["balanced_accuracy"][1] == pytest.approx(
        metrics.balanced_accuracy_score(targets, guesses)
    )
    np.testing.assert_allclose(task.weights(targets), compute_sample_weight("balanced", targets))


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.2, 0.8], [0.6, 0.3, 0.1]])
def test_average_precision_is_the_rarer_classs_or_the_mean_and_allows_for_ties(shares):
    random, count = np.random.default_rng(0), len(shares)
    targets = random.choice(count, 60, p=shares)
    scores = random.multinomial(6, np.full(count, 1 / count), size=(2, 60))
    each = metrics.average_precision_score(np.eye(count)[targets], scores[1], average=None)
    expected = each[np.argmin(shares)] if count == 2 else each.mean()
    offsets = random.integers(9, size=(2, 60, 1))  # as a network's logits have
    assert average_precision(targets, scores + offsets)[1] == pytest.approx(expected)
    assert np.isnan(average_precision(0 * targets, scores)).all()


def test_resamples_have_the_binomial_spread_and_are_the_same_for_every_method():
    targets = np.arange(200) % 2
    scores = np.eye(2)[np.where(np.arange(200) < 160, targets, 1 - targets)]
    for name in ("accuracy", "balanced_accuracy"):
        right, wrong = (Task((0, 1), name).resampled(targets, s) for s in (scores, -scores))
        assert right.std() == pytest.approx(np.sqrt(0.8 * 0.2 / 200), rel=0.1)
        np.testing.assert_allclose(right + wrong, 1)


def test_regression_metrics_and_their_direction():
    task = Task(None, "rmse")
    found = task.measure(np.array([0.0, 0.0]), np.array([[1.0], [-7.0]]))
    assert (found["rmse"], found["mae"]) == (5, 4)
    assert task.merit(np.array([5.0, 1.0])).argmax() == 1


@pytest.mark.parametrize(
    ("labels", "classes"),
    [([0, 2, 2], (0, 2)), (["b", "a"], ("a", "b")), ([0.5, 1.0], None), ([0.0, 1.0], (0, 1))],
)
def test_the_kind_of_task_follows_the_labels(labels, classes):
    assert TaskOptions().resolve(np.array(labels))[0].classes == classes


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({}, [1, 1], "every graph has the label 1"),
        ({}, range(30), "say task.kind"),
        ({"kind": "regression"}, ["a", "b"], "regression needs numbers"),
        ({"metric": "rmse"}, [0, 1], "task.metric, for classification"),
        ({"class_weight": "balanced"}, [0.5, 1], "needs classes"),
    ],
)
def test_an_impossible_task_is_refused(options, labels, message):
    with pytest.raises(InputError, match=message):
        TaskOptions(**options).resolve(np.array(labels))
