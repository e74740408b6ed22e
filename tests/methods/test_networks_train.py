from dataclasses import replace

import numpy as np
import pytest
import torch

from gntk_bench import Architecture, gntk
from gntk_bench.data.motifs import MotifSource
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.metrics import accuracy, roc_auc
from gntk_bench.evaluation.records import Candidate, Problem
from gntk_bench.evaluation.tasks import TaskOptions
from gntk_bench.kernels.backends import select_backend
from gntk_bench.methods.gnn import GNNMethod
from gntk_bench.methods.search import Search
from gntk_bench.methods.twin import TwinMethod
from gntk_bench.networks.recipe import Recipe

GIN = Architecture(blocks=2, mlp_layers=2, jumping_knowledge=True)
RECIPE = Recipe(width=16, epochs=6, steps_per_epoch=15)
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def prepared(method, graphs=90):
    data = MotifSource(graphs).load().graphs
    task, targets = TaskOptions().resolve(data.labels)
    learner = method.prepare(data.without_labels(), task, RunLog(method.device))
    train, test = np.split(np.arange(graphs), [2 * graphs // 3])
    return learner, Problem(train, targets[train], test, seed=0), targets[test]


def fit(learner, step, problem):
    (fitted,) = learner.fit([Candidate(0, step)], [problem])
    return fitted


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("aggregate", ["sum", "mean", "max"])
def test_sum_learns_the_motifs_where_mean_and_max_learn_only_the_size(device, aggregate):
    search = Search(replace(GIN, aggregate=aggregate), {})
    # Under a mean every node is the same, and batch norm would magnify their rounding errors.
    recipe = replace(RECIPE, batch_norm=aggregate == "sum")
    method = GNNMethod(search, recipe, {"accelerator": device})
    learner, problem, answers = prepared(method)
    scores = fit(learner, {"epoch": RECIPE.epochs}, problem).predict(problem.test)
    if aggregate == "sum":
        assert accuracy(answers, scores) >= 0.9
        return
    assert 0.15 < accuracy(answers, scores) < 0.6  # a third, within three standard errors
    is_large = (learner.graphs.sizes > 13).astype(int)
    problem = replace(problem, targets=is_large[problem.train])
    scores = fit(learner, {"epoch": RECIPE.epochs}, problem).predict(problem.test)
    assert roc_auc(is_large[problem.test], scores[:, :2]) > 0.95


def test_refitting_to_an_epoch_gives_the_network_that_the_search_saw_there():
    method = GNNMethod(Search(GIN, {}), replace(RECIPE, halve_every=1), {"accelerator": "cpu"})
    learner, problem, _ = prepared(method)
    (trial,) = learner.search(0, [problem])
    assert len(trial.curves["train_loss"]) == len(trial.steps) == RECIPE.epochs
    refitted = fit(learner, trial.steps[2], problem).predict(problem.test)
    np.testing.assert_array_equal(refitted, trial.scores[2])


@pytest.mark.parametrize("device", DEVICES)
def test_a_wider_twin_follows_the_kernels_gradient_descent_more_closely(device):
    arch, steps, gaps = Architecture(blocks=1, bias_std=1.0), 40, []
    for width in (8, 2048):
        recipe = Recipe(width=width, epochs=1, steps_per_epoch=steps)
        backend = select_backend(device=device)
        method = TwinMethod(Search(arch, {}), recipe, {"accelerator": device}, backend)
        learner, problem, _ = prepared(method, graphs=15)
        gram = gntk(learner.graphs, arch=arch).numpy()[:, problem.train]
        rate = 0.5 / np.linalg.eigvalsh(gram[problem.train])[-1]
        goals, outputs = np.eye(3)[problem.targets] - 1 / 3, np.zeros((15, 3))
        for _ in range(steps):
            outputs -= rate * gram @ (outputs[problem.train] - goals)
        found = fit(learner, {"epoch": 1}, problem).predict(np.arange(15))
        gaps.append(np.linalg.norm(found - outputs) / np.linalg.norm(outputs))
    assert gaps[1] < 0.1
    assert gaps[1] < gaps[0] / 3
