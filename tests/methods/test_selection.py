"""Ridge in closed form, racing, and notes on choices at an edge."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from gntk_bench import Architecture, compare
from gntk_bench.comparison.job import build_job
from gntk_bench.comparison.loading import load
from gntk_bench.comparison.run import run
from gntk_bench.comparison.settings import compose
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.data.motifs import MotifSource
from gntk_bench.evaluation.checkpoint import Checkpoint
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.race import shortlist
from gntk_bench.evaluation.records import Candidate, Problem, Screening
from gntk_bench.evaluation.tasks import Task
from gntk_bench.kernels.backends import select_backend
from gntk_bench.methods.classifiers import SVM, Ridge
from gntk_bench.methods.gntk import GNTKMethod
from gntk_bench.methods.kernel_learner import KernelLearner
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.methods.search import Search
from gntk_bench.methods.solvers.spectrum import Spectrum, TrainingSets
from gntk_bench.results import Header
from tests.samples import random_graphs

RIDGE = Ridge(smallest=1e-5, count=6)
# Of very uneven sizes, so that training sets differ in scale, and some of them twice or thrice.
GRAPHS = as_graph_set(random_graphs(0, [4, 6, 9] * 9 + [40], continuous=True))[np.r_[:28, :6, :2]]
TASKS = {
    "classes": (Task((0, 1, 2), "accuracy"), np.random.default_rng(0).integers(3, size=36)),
    "values": (Task(None, "rmse"), 5 + np.random.default_rng(0).normal(size=36)),
}
MOTIFS = MotifSource(60).load().graphs
WIDE = {"search": {"blocks": [1, 2, 3], "aggregate": ["sum", "mean"]}, "protocol.folds": 2}


def learner_for(task):
    method = GNTKMethod(Search(Architecture(), {}), KernelOptions(RIDGE), select_backend())
    return method.prepare(GRAPHS, task, RunLog(method.device))


def problems_for(targets, count, held):
    orders = [np.random.default_rng(seed).permutation(36) for seed in range(count)]
    return [Problem(o[held:], targets[o[held:]], o[: held - 1], seed=0) for o in orders]


def refit(learner, family, penalty, problem):
    (fitted,) = learner.fit([Candidate(family, {"penalty": penalty})], [problem])
    return fitted.predict(problem.test)


@pytest.mark.parametrize(("count", "held"), [(2, 4), (9, 15)], ids=["own blocks", "one matrix"])
@pytest.mark.parametrize("family", [0, 1], ids=["mean_diagonal", "cosine"])
@pytest.mark.parametrize("name", TASKS)
def test_one_factorisation_equals_refitting(name, family, count, held, monkeypatch):
    task, targets = TASKS[name]
    learner, problems = learner_for(task), problems_for(targets, count, held)
    calls, eigh = [], torch.linalg.eigh
    monkeypatch.setattr(torch.linalg, "eigh", lambda matrix: calls.append(1) or eigh(matrix))
    trials = list(learner.search(family, problems))
    assert len(calls) == 1
    for problem, trial in zip(problems, trials, strict=True):
        expected = [refit(learner, family, penalty, problem) for penalty in RIDGE.grid]
        np.testing.assert_allclose(trial.scores, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("count", [2, 8], ids=["inverses", "eigendecomposition"])
@pytest.mark.parametrize("name", TASKS)
def test_leaving_one_out_equals_refitting_without_it(name, count):
    task, targets = TASKS[name]
    learner, problems = learner_for(task), problems_for(targets, 2, 8)
    penalties = np.geomspace(1.0, 1e-3, count).tolist()
    for problem, found in zip(problems, learner.held_out(1, problems, penalties, 3), strict=True):
        for place, graph in enumerate(problem.train):
            rest = np.delete(problem.train, place)
            alone = Problem(rest, targets[rest], np.array([graph]), seed=0)
            expected = [refit(learner, 1, penalty, alone)[0] for penalty in penalties]
            np.testing.assert_allclose(found[:, place], expected, rtol=0, atol=1e-8)


def test_leaving_one_out_clips_an_eigenvalue_that_is_below_zero():
    random = torch.Generator().manual_seed(0)
    points = torch.randn(12, 3, dtype=torch.float64, generator=random)
    vectors = torch.linalg.svd(points).U
    clean, ones = points @ points.T, torch.ones(12, dtype=torch.float64)
    spoilt = clean - 0.1 * vectors[:, -1].outer(vectors[:, -1])
    sets = TrainingSets.of([torch.arange(9)], [points[:9, :1].square()], 12)
    found, expected = (
        next(Spectrum(gram, ones).leave_one_out(sets, [0.01])) for gram in (spoilt, clean)
    )
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("classifier", [SVM(), SVM(count=120), Ridge()], ids=repr)
@pytest.mark.parametrize(("families", "screened"), [(99, 7), (100, 3)])
def test_any_value_can_win_a_race_however_few_are_screened(
    classifier, families, screened, monkeypatch
):
    task, targets = TASKS["values"]
    learner = replace(learner_for(task), classifier=classifier, families=[{}] * families)
    problems = problems_for(targets, screened, 8)

    def each_problem_likes_another(learner, family, problems, penalties, folds):
        assert len(penalties) == screened
        errors = 1 - np.eye(screened)[..., None, None]
        return [p.targets[:, None] + own for p, own in zip(problems, errors, strict=True)]

    monkeypatch.setattr(KernelLearner, "held_out", each_problem_likes_another)
    kept = [screening.steps for screening in learner.screen(0, problems)]
    assert set().union(*kept) == set(range(classifier.count))
    assert max(map(len, kept)) < classifier.count / 2


def test_a_held_out_score_never_comes_from_its_own_group():
    task, targets = TASKS["values"]
    learner, groups = learner_for(task), np.arange(36) % 6
    problem = Problem(np.arange(36), targets, np.arange(0), seed=0, groups=groups)
    altered = replace(problem, targets=targets + 9 * (groups == 2))
    before, after = (learner.held_out(0, [p], [1.0], 3)[0][0] for p in (problem, altered))
    np.testing.assert_allclose(before[groups == 2], after[groups == 2], atol=1e-9)
    assert np.abs(before - after).max() > 0.1


def test_the_shortlist_keeps_few_and_none_that_is_far_behind():
    def kept(*losses):
        return sorted(shortlist([Screening(loss, range(1), 3) for loss in losses]))

    assert kept(1.1, 1.0) == [0, 1]
    assert kept(2.0, 1.0) == [1]
    assert kept(1.04, 1.03, 1.0, 1.02, 1.01) == [2, 3, 4]


def test_racing_counts_what_it_drops_and_only_nested_races():
    def result(**settings):
        return compare(MOTIFS, ["gntk"], settings=WIDE | settings).results["gntk"]

    raced, exhaustive = result(), result(**{"protocol.race": False})
    assert raced.candidates == exhaustive.candidates == 12 * 13
    assert raced.score >= exhaustive.score - 0.02 > 0.9
    tried = sum(family.get("folds", 0) for family in raced.families)
    assert (raced.dropped["of_families"], raced.dropped["of_candidates"]) == (24, 2 * 12 * 13)
    assert raced.dropped["families"] == 24 - tried >= 16
    assert 13 * raced.dropped["families"] < raced.dropped["candidates"] < 2 * 12 * 13
    assert all((f["score"] is None) == f.get("dropped", False) for f in raced.families)
    for other in (exhaustive, result(protocol="paper", **{"protocol.grid_size": 3})):
        assert other.dropped is None
        assert None not in [family["score"] for family in other.families]


@pytest.mark.parametrize(("step", "calls"), [("screen", 5), ("search", 2)])
def test_an_interrupted_race_goes_on_to_the_same_result(tmp_path, monkeypatch, step, calls):
    job = build_job(compose(WIDE), MotifSource(60))
    data, header, real, made = load(job), Header(params={}), getattr(KernelLearner, step), []
    whole, _ = run(job, data, header)

    def stopping(learner, family, problems):
        made.extend([family] if problems else [])
        if problems and len(made) == calls:
            raise KeyboardInterrupt
        return real(learner, family, problems)

    monkeypatch.setattr(KernelLearner, step, stopping)
    monkeypatch.setattr(Checkpoint, "write_if_due", Checkpoint.write)
    with pytest.raises(KeyboardInterrupt):
        run(job, data, header, Checkpoint(tmp_path))
    resumed, _ = run(job, data, header, Checkpoint(tmp_path))
    assert len(made) == len(set(made)) + 1
    assert (resumed.folds, resumed.families) == (whole.folds, whole.families)
    assert resumed.dropped == whole.dropped


def test_a_choice_at_the_edge_of_its_grid_is_noted():
    def notes(**settings):
        settings |= {"search": {"self_weight": [1000, 2000, 3000]}, "protocol.folds": 2}
        graphs = replace(MOTIFS, labels=MOTIFS.sizes + 0.5)
        return compare(graphs, ["gntk"], settings=settings).results["gntk"].notes

    tight = notes(**{"classifier.smallest": 1e-4, "classifier.largest": 1e-2})
    assert (
        "in 2 of 2 folds, the chosen C=0.01 is the largest tried: raise classifier.largest" in tight
    )
    assert any("self_weight=3000 is the largest tried" in note for note in tight)
    assert not any("C=" in note for note in notes(**{"classifier.largest": 1e6}))
