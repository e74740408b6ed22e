import numpy as np
import pytest
from sklearn import linear_model
from sklearn.svm import SVC, SVR

from gntk_bench.evaluation.tasks import Task
from gntk_bench.methods.classifiers import SVM, Ridge, Samples


def problem(classes, conflicts=0):
    """40 points, of which the first `conflicts` come again with another class; and 200 to test."""
    random = np.random.default_rng(classes)
    points, targets = random.normal(size=(240, 4)), np.arange(40) % classes
    gram = np.exp(-np.square(points[:, None] - points).sum(axis=2) / 4)
    rows = np.r_[:40, :conflicts]
    targets = np.r_[targets, (targets[:conflicts] + 1) % classes]
    weights = random.integers(1, 4, len(rows)).astype(float)
    samples = Samples(gram[np.ix_(rows, rows)], rows, targets, weights)
    return samples, gram[40:, rows], Task(tuple(range(classes)), "accuracy")


@pytest.mark.parametrize("conflicts", [0, 6])
@pytest.mark.parametrize("classes", [2, 4])
def test_a_path_stops_early_and_still_equals_one_svc_for_each_c(classes, conflicts):
    samples, cross, task = problem(classes, conflicts)
    svm = SVM(smallest=1)
    machines = svm.path(samples, task, svm.grid)
    assert len(set(map(id, machines))) < len(machines) == svm.count
    repeats = np.repeat(np.arange(len(samples.rows)), samples.weights.astype(int))
    for c, machine in zip(svm.grid, machines, strict=True):
        plain = SVC(C=c, kernel="precomputed", break_ties=True)
        plain.fit(samples.gram[np.ix_(repeats, repeats)], samples.targets[repeats])
        ours = machine.scores(cross, classes).argmax(axis=1)
        assert (ours == plain.predict(cross[:, repeats])).mean() >= 0.99


@pytest.mark.filterwarnings("ignore:Solver terminated early")
def test_a_fit_at_the_iteration_limit_is_marked():
    samples, _, task = problem(2)
    machines = (SVM(max_iter=n, solver="libsvm") for n in (2, 10**5))
    limited, free = (machine.path(samples, task, [1.0])[0] for machine in machines)
    assert (limited.at_limit, free.at_limit) == (True, False)


def test_ridge_equals_scikit_learns_on_explicit_features_at_every_penalty():
    samples, _, task = problem(3, conflicts=4)
    points, new = np.random.default_rng(0).normal(1, size=(2, 44, 7))
    samples = Samples(points @ points.T, np.arange(44), samples.targets, samples.weights)
    grid = Ridge(smallest=1e-4).grid
    for penalty, machine in zip(grid, Ridge().path(samples, task, grid), strict=True):
        plain = linear_model.Ridge(penalty).fit(points, np.eye(3)[samples.targets], samples.weights)
        np.testing.assert_allclose(machine.scores(new @ points.T, 3), plain.predict(new), atol=1e-6)


def test_support_vector_regression_is_scikit_learns_on_standardised_targets():
    samples, cross, _ = problem(2)
    values = 100 + 7 * np.random.default_rng(0).normal(size=40)
    samples = Samples(samples.gram, samples.rows, values, np.ones(40))
    (machine,) = SVM().path(samples, Task(None, "rmse"), [3.0])
    plain = SVR(C=3, kernel="precomputed").fit(
        samples.gram, (values - values.mean()) / values.std()
    )
    expected = plain.predict(cross) * values.std() + values.mean()
    np.testing.assert_allclose(machine.scores(cross, 1)[:, 0], expected, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:Solver terminated early")
@pytest.mark.parametrize("classes", [None, 2, 4])
def test_the_interior_point_solver_finishes_what_libsvm_would(classes):
    samples, cross, task = problem(classes or 2, conflicts=6)
    task = task if classes else Task(None, "rmse")
    values = [0.1, 1.0, 30.0]
    ours = SVM(max_iter=2).path(samples, task, values)
    for found, slow in zip(ours, SVM(solver="libsvm").path(samples, task, values), strict=True):
        assert not found.at_limit
        decisions = (cross @ s.coefficients + s.intercepts for s in (found, slow))
        np.testing.assert_allclose(*decisions, atol=0.01)
