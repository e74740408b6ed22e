import numpy as np
import pytest
import torch

from gntk_bench import Architecture, gntk
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.data.motifs import MotifSource
from gntk_bench.evaluation.bound import Bound
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.records import Problem
from gntk_bench.evaluation.tasks import Task, TaskOptions
from gntk_bench.kernels.backends import select_backend
from gntk_bench.methods.search import Search
from gntk_bench.methods.twin import TwinMethod
from gntk_bench.networks.recipe import Recipe
from gntk_bench.studies.theory import SIMPLE_GNN, Theory
from gntk_bench.studies.width import Width, kernel_descent
from tests.samples import assert_same_gram, random_graphs

GRAPHS = as_graph_set(random_graphs(0, (3, 4, 5, 6, 7, 8), continuous=True))
LABELS = np.array([1.0, -1, 1, 1, -1, 1])


def unit_rows(graph):
    summed = (graph.adjacency.toarray() + np.eye(graph.sizes[0])) @ graph.features.toarray()
    return summed / np.linalg.norm(summed, axis=1, keepdims=True)


def test_the_simple_gnns_kernel_is_section_3_2s_on_unit_rows():
    def value(first, second):
        cosine = (unit_rows(first) @ unit_rows(second).T).clip(-1, 1)
        angle = np.arccos(cosine)
        return ((np.sin(angle) + 2 * (np.pi - angle) * cosine) / np.pi).sum()

    assert_same_gram(gntk(GRAPHS, arch=SIMPLE_GNN), [[value(g, h) for h in GRAPHS] for g in GRAPHS])


def test_the_term_of_an_invertible_matrix_is_the_theorems():
    gram = gntk(GRAPHS, arch=Architecture()).numpy()
    found = Bound.of(gram, np.arange(6), LABELS)
    assert found.term == pytest.approx(
        np.sqrt(LABELS @ np.linalg.solve(gram, LABELS) * gram.trace()) / 6
    )
    assert (found.rank, found.unexplained) == (6, 0)


def test_duplicates_with_opposite_labels_are_the_unexplained_share():
    gram, rows = gntk(GRAPHS, arch=Architecture()).numpy(), np.array([0, 0, 1, 1, 2, 3])
    labels, whole = np.array([1.0, -1, 1, 1, -1, 1]), gram[np.ix_(rows, rows)]
    found = Bound.of(gram, rows, labels)
    assert (found.rank, found.unexplained) == (4, pytest.approx(2 / 6))
    assert found.norm**2 == pytest.approx(labels @ np.linalg.pinv(whole, rcond=1e-12) @ labels)
    assert found.trace == pytest.approx(whole.trace())


def test_the_labels_are_equation_3s():
    study = Theory(Search(SIMPLE_GNN, {}), select_backend(), 0, [2, -1, 3], [2], 2)
    betas = np.random.default_rng(5).normal(size=(3, 3))
    one, two, four = (betas / np.linalg.norm(betas, axis=0)).T
    expected = [
        sum(2 * (h @ one) - (h @ two) ** 2 + 3 * (h @ four) ** 4 for h in unit_rows(graph))
        for graph in GRAPHS
    ]
    np.testing.assert_allclose(study.labels(GRAPHS, np.random.default_rng(5)), expected)


def test_the_closed_form_is_the_kernels_gradient_descent():
    gram, train, test = gntk(GRAPHS, arch=Architecture()).numpy(), np.arange(4), np.array([4, 5])
    rate, outputs = 2 / gram.trace(), np.full(6, LABELS[train].mean())
    for _ in range(30):
        outputs -= rate / 4 * gram[:, train] @ (outputs[train] - LABELS[train])
    problem = Problem(train, LABELS[train], test, 0)
    _, found = kernel_descent(gram, Task(None, "rmse"), problem, rate, 30)
    np.testing.assert_allclose(found[:, 0], outputs[test])


def test_wider_twins_come_closer_to_the_kernels_descent():
    search, cpu = Search(Architecture(blocks=1, bias_std=1), {}), {"accelerator": "cpu"}
    twin = TwinMethod(search, Recipe(), cpu, select_backend(), step_size=0.25)
    study = Width(
        twin, TaskOptions(), search, cpu, select_backend(), 0, [8, 1024], seeds=4, steps=20
    )
    found = study.run(MotifSource(15).load().graphs, RunLog(torch.device("cpu")))
    assert found.metrics["slope"] < -0.3
    assert found.metrics["gap"] < 0.1
