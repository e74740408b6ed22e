import numpy as np
import pytest
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight

from gntk_bench.errors import InputError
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
