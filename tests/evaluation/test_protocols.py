from dataclasses import replace

import numpy as np
import pytest

from gntk_bench import Architecture, gntk
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.data.motifs import MotifSource
from gntk_bench.evaluation.protocols import Contest, Nested, Paper
from gntk_bench.evaluation.result import summarise
from gntk_bench.evaluation.splits import complete
from gntk_bench.evaluation.tasks import TaskOptions
from gntk_bench.evaluation.timing import Clock
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.cache import StackCache
from gntk_bench.methods import gntk as gntk_method
from gntk_bench.methods.classifiers import SVM, Ridge
from gntk_bench.methods.gnn import GNNMethod
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.methods.search import Search
from gntk_bench.methods.twin import TwinMethod
from gntk_bench.networks.recipe import Recipe
from tests.samples import assert_same_gram, clique, graph, random_graphs

ARCH = Architecture(blocks=2, jumping_knowledge=True)
SEARCH = Search(ARCH, {"blocks": [1, 2]})
RECIPE, CPU = Recipe(width=8, epochs=4, steps_per_epoch=3), {"accelerator": "cpu"}
PAPER_SCALINGS = ("smallest_entry", "cosine")


def kernel(search=SEARCH, classifier=None, scalings=("mean_diagonal", "cosine"), cache=None):
    options = KernelOptions(classifier or SVM(), scalings)
    return gntk_method.GNTKMethod(search, options, select_backend(), cache)


METHODS = {
    "svm": kernel,
    "ridge": lambda: kernel(classifier=Ridge()),
    "gnn": lambda: GNNMethod(SEARCH, RECIPE, CPU),
    "twin": lambda: TwinMethod(SEARCH, RECIPE, CPU, select_backend()),
}


def run(method, graphs, labels, protocol=None, seed=0, folds=2):
    task, targets = TaskOptions().resolve(labels)
    contest = Contest(method, task, targets, seed, Clock(method.device))
    method.prepare(graphs.without_labels(), task, contest.clock)
    tests = np.array_split(np.arange(len(graphs)), folds)
    outcomes = (protocol or Nested(2)).evaluate(contest, complete(tests, len(graphs)))
    return summarise(contest, outcomes)


@pytest.fixture(scope="module")
def motifs():
    return MotifSource(60).load().graphs


@pytest.mark.parametrize("name", METHODS)
def test_a_folds_test_labels_change_nothing_that_it_chooses_or_predicts(name, motifs):
    altered = motifs.labels.copy()
    altered[:30] = np.roll(altered[:30], 1)
    before, after = (run(METHODS[name](), motifs, y)["folds"] for y in (motifs.labels, altered))
    for key in ("choice", "predictions", "curves"):
        assert before[0][key] == after[0][key]
    assert before[0]["labels"] != after[0]["labels"]
    # In the other fold they are training labels, and do matter.
    assert any(before[1][key] != after[1][key] for key in ("predictions", "curves"))


def test_random_labels_score_at_chance_when_nested_and_above_it_when_chosen_on_test():
    graphs = as_graph_set(random_graphs(0, [8] * 80, continuous=True))
    search = Search(ARCH, {"blocks": [1, 2, 3], "aggregate": ["sum", "mean"]})
    scores = []
    for seed in range(8):
        labels = np.random.default_rng(seed).integers(2, size=80)
        results = (run(kernel(search, Ridge()), graphs, labels, p) for p in (Nested(), Paper()))
        scores.append([result["metrics"]["accuracy"] for result in results])
    nested, paper = np.mean(scores, axis=0)
    assert abs(nested - 0.5) < 0.06  # three standard errors of 640 coin tosses
    assert paper > nested + 0.04


@pytest.mark.parametrize("name", ["svm", "gnn", "twin"])
def test_the_same_seed_gives_the_same_result_and_zero_is_a_seed(name, motifs):
    first, again, other = (run(METHODS[name](), motifs, motifs.labels, seed=s) for s in (0, 0, 1))
    assert first["folds"] == again["folds"]
    assert name == "svm" or first["folds"] != other["folds"]


def test_the_paper_protocol_gives_appendix_bs_accuracy_on_imdb_binary(paper_set):
    dataset = paper_set("IMDBBINARY")
    arch = Architecture(blocks=1, mlp_layers=2, jumping_knowledge=True)
    method = kernel(Search(arch, {}), SVM(count=120), PAPER_SCALINGS)
    task, targets = TaskOptions().resolve(dataset.graphs.labels)
    contest = Contest(method, task, targets, 0, Clock(method.device))
    method.prepare(dataset.graphs.without_labels(), task, contest.clock)
    result = summarise(contest, Paper().evaluate(contest, complete(dataset.test_folds, 1000)))
    assert result["metrics"]["accuracy"] == pytest.approx(0.767, abs=0.003)
    assert result["candidates"] == 240


@pytest.mark.parametrize("scalings", [("mean_diagonal", "cosine"), PAPER_SCALINGS])
@pytest.mark.parametrize("blank", [False, True])
def test_the_svm_finishes_on_degenerate_graphs(scalings, blank):
    odd = [clique(20), clique(1), graph([(0, 1)], np.eye(3))]
    odd += [graph([(0, 1)], np.zeros((2, 3))) if blank else clique(2)]
    method = kernel(Search(replace(ARCH, blocks=14), {}), scalings=scalings)
    result = run(method, as_graph_set(odd * 4), np.array([0, 1, 1, 1] * 4))
    assert result["metrics"]["accuracy"] == 1
    assert any("stood in" in note for note in result["notes"]) == (scalings == PAPER_SCALINGS)


def test_the_same_graph_twice_with_opposite_labels_gives_finite_ridge_predictions():
    graphs = as_graph_set([clique(3), clique(3), clique(4), clique(4)] * 2)
    result = run(kernel(classifier=Ridge()), graphs, np.array([0, 1] * 4), Paper())
    assert result["metrics"]["accuracy"] == 0.5


def test_each_searched_architecture_gets_its_own_kernel_from_few_passes(motifs, monkeypatch):
    grid = {"aggregate": ["sum", "mean"], "blocks": [1, 3], "jumping_knowledge": [False, True]}
    method, passes, real = kernel(Search(ARCH, grid)), [], gntk_method.gram_stack
    monkeypatch.setattr(gntk_method, "gram_stack", lambda *a: passes.append(a) or real(*a))
    method.compute(motifs, Clock(method.device))
    assert len(passes) == 2
    for variant, arch in enumerate(Search(ARCH, grid).architectures()):
        gram = method.gram(variant)
        assert_same_gram(gram.values[np.ix_(*[gram.positions] * 2)], gntk(motifs, arch=arch))


def test_only_a_change_to_the_kernel_misses_the_cache(motifs, tmp_path):
    def result(graphs=motifs, classifier=None, protocol=None, cache=StackCache(tmp_path), **fields):  # noqa: B008
        method = kernel(Search(replace(ARCH, **fields), {}), classifier, cache=cache)
        return run(method, graphs, graphs.labels, protocol)

    first = result()
    assert not first["cache"]["used"]
    hits = [{"classifier": SVM(largest=1)}, {"classifier": Ridge()}, {"protocol": Paper()}]
    for change in [*hits, {"blocks": 1}, {"jumping_knowledge": False}]:
        cached = result(**change)
        assert 0 < cached["cache"]["original_seconds"] <= first["seconds"]["kernel"]
        assert cached["folds"] == result(cache=None, **change)["folds"]
    misses = [{"blocks": 3}, {"mlp_layers": 2}, {"aggregate": "mean"}, {"self_weight": 2}]
    for change in [*misses, {"bias_std": 1}, {"pool": "mean"}, {"graphs": motifs[::-1]}]:
        assert not result(**change)["cache"]["used"]


@pytest.mark.parametrize("name", METHODS)
def test_every_method_does_regression_in_the_targets_own_units(name, motifs):
    values = 1000.5 + 10 * motifs.sizes
    method = METHODS[name]()
    if name in ("gnn", "twin"):
        method.recipe = replace(RECIPE, width=32, steps_per_epoch=30, dropout=0)
    result = run(method, motifs, values)
    assert set(result["metrics"]) == {"rmse", "rmse_std", "mae", "mae_std"}
    assert result["metrics"]["mae"] <= result["metrics"]["rmse"] < values.std()
