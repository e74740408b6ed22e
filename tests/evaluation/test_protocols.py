from dataclasses import replace

import numpy as np
import pytest

from gntk_bench import Architecture, Recipe, compare, gntk
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.data.motifs import MotifSource
from gntk_bench.evaluation.log import RunLog
from gntk_bench.kernels.backends import select_backend
from gntk_bench.methods import gntk_passes
from gntk_bench.methods.classifiers import SVM
from gntk_bench.methods.gntk import GNTKMethod
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.methods.search import Search
from tests.samples import assert_same_gram, clique, graph, random_graphs

ARCH = Architecture(blocks=2, jumping_knowledge=True)
RECIPE = Recipe(width=8, epochs=4, steps_per_epoch=3)
METHODS = {
    "svm": {"method": "gntk", "classifier.largest": 100, "classifier.count": 5},
    "ridge": {"method": "gntk", "classifier": "ridge"},
    "unraced svm": {"method": "gntk", "classifier.count": 3, "protocol.race": False},
    "balanced": {"method": "gntk", "classifier.count": 3, "task.class_weight": "balanced"},
    "blend": {"method": "blend"},
    "landmarks": {"method": "gntk", "landmarks": 5},
    "gnn": {"method": "gnn"},
    "twin": {"method": "twin"},
}


def run(graphs, labels, settings):
    """On two folds: the first half of the graphs, and the second."""
    halves = (2 * np.arange(len(graphs)) // len(graphs)).astype(str)
    settings = {
        "arch": ARCH,
        "search": {"blocks": [1, 2]},
        "recipe": RECIPE,
        "protocol.file": "half",
        "cache.enabled": False,
        **({} if settings.get("protocol") == "paper" else {"protocol.inner_folds": 2}),
        **settings,
    }
    method = settings.pop("method", "gntk")
    labelled = replace(graphs, labels=labels, columns={"half": halves})
    return compare(labelled, [method], settings=settings).results[method]


@pytest.fixture(scope="module")
def motifs():
    return MotifSource(60).load().graphs


@pytest.mark.parametrize("name", METHODS)
def test_a_folds_test_labels_change_nothing_that_it_chooses_or_predicts(name, motifs):
    altered = motifs.labels.copy()
    altered[:30] = np.roll(altered[:30], 1)
    before, after = (run(motifs, y, METHODS[name]).folds for y in (motifs.labels, altered))
    for key in ("choice", "predictions", "curves"):
        assert getattr(before[0], key) == getattr(after[0], key)
    assert before[0].labels != after[0].labels
    # In the other fold they are training labels, and do matter.
    assert (before[1].predictions, before[1].curves) != (after[1].predictions, after[1].curves)


def test_random_labels_score_at_chance_when_nested_and_above_it_when_chosen_on_test():
    graphs = as_graph_set(random_graphs(0, [8] * 80, continuous=True))
    settings = {
        "search": {"blocks": [1, 2, 3], "aggregate": ["sum", "mean"]},
        "classifier": "ridge",
        "protocol.grid_size": 13,
    }
    scores = []
    for seed in range(8):
        labels = np.random.default_rng(seed).integers(2, size=80)
        protocols = ({"protocol": name} for name in ("nested", "paper"))
        scores.append([run(graphs, labels, settings | protocol).score for protocol in protocols])
    nested, paper = np.mean(scores, axis=0)
    assert abs(nested - 0.5) < 0.06  # three standard errors of 640 coin tosses
    assert paper > nested + 0.04


@pytest.mark.parametrize("name", ["svm", "gnn", "twin"])
def test_the_same_seed_gives_the_same_result_and_zero_is_a_seed(name, motifs):
    """The outer folds are fixed, so a seed reaches the SVM through the inner ones alone."""
    runs = (run(motifs, motifs.labels, METHODS[name] | {"seed": seed}) for seed in (0, 0, 1))
    first, again, other = ((result.families, result.folds) for result in runs)
    assert first == again != other


@pytest.mark.parametrize("name", ["svm", "ridge"])
def test_threads_change_nothing_that_a_kernel_chooses(name, motifs):
    one, two = (run(motifs, motifs.labels, METHODS[name] | {"threads": n}) for n in (1, 2))
    assert (one.folds, two.provenance["threads"]) == (two.folds, 2)


def test_the_paper_protocol_gives_appendix_bs_accuracy_on_imdb_binary(shared, monkeypatch):
    monkeypatch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
    arch = Architecture(blocks=1, mlp_layers=2, jumping_knowledge=True)
    result = compare("imdb_binary", ["gntk"], arch=arch, protocol="paper").results["gntk"]
    assert result.metrics["accuracy"] == pytest.approx(0.767, abs=0.003)
    assert result.candidates == 240


@pytest.mark.parametrize("first", ["mean_diagonal", "smallest_entry"])
@pytest.mark.parametrize("blank", [False, True])
def test_the_svm_finishes_on_degenerate_graphs(first, blank):
    odd = [clique(20), clique(1), graph([(0, 1)], np.eye(3))]
    odd += [graph([(0, 1)], np.zeros((2, 3))) if blank else clique(2)]
    settings = {"search": {"blocks": [14]}, "protocol.scalings": [first, "cosine"]}
    result = run(as_graph_set(odd * 4), np.array([0, 1, 1, 1] * 4), settings)
    assert result.metrics["accuracy"] == 1
    assert any("stood in" in note for note in result.notes) == (first == "smallest_entry")
    assert result.families[0]["scaling"] == "mean_diagonal"


def test_ridge_gives_the_same_graph_with_two_labels_their_mean():
    graphs = as_graph_set([clique(3), clique(3), clique(4), clique(4)] * 2)
    settings = {"classifier": "ridge", "protocol": "paper"}
    result = run(graphs, np.array([0.5, 1.5, 4.5, 7.5] * 2), settings)
    for fold in result.folds:
        assert fold.predictions == pytest.approx([1, 1, 6, 6], abs=1e-3)


def test_each_searched_architecture_gets_its_own_kernel_from_few_passes(motifs, monkeypatch):
    grid = {"aggregate": ["sum", "mean"], "blocks": [1, 3], "jumping_knowledge": [False, True]}
    search, passes, real = Search(ARCH, grid), [], gntk_passes.run_pass
    method = GNTKMethod(search, KernelOptions(SVM()), select_backend())
    monkeypatch.setattr(gntk_passes, "run_pass", lambda *a, **k: passes.append(a) or real(*a, **k))
    gram_of = method.compute(motifs, RunLog(method.device))
    assert len(passes) == 2
    for variant, arch in enumerate(search.architectures()):
        assert_same_gram(gram_of(variant).full(), gntk(motifs, arch=arch))


def test_only_a_change_to_the_kernel_misses_the_cache(motifs):
    def result(change, graphs=motifs, cached=True):
        usual = {"search": {}, "protocol.grid_size": 2, "classifier.largest": 10}
        return run(graphs, graphs.labels, usual | change | {"cache.enabled": cached})

    first = result({})
    assert not first.cache.used
    hits = {"classifier.largest": 1, "classifier": "ridge", "protocol": "paper", "arch.blocks": 1}
    for key, value in (hits | {"arch.jumping_knowledge": False}).items():
        cached = result({key: value})
        assert 0 < cached.cache.original_seconds <= first.seconds["kernel"]
        assert cached.folds == result({key: value}, cached=False).folds
    misses = {"blocks": 3, "mlp_layers": 2, "aggregate": "mean", "self_weight": 2, "bias_std": 1}
    for field, value in (misses | {"pool": "mean", "negative_slope": 0.1}).items():
        assert not result({f"arch.{field}": value}).cache.used
    assert not result({}, motifs[::-1]).cache.used


@pytest.mark.parametrize("name", [name for name in METHODS if name != "balanced"])
def test_every_method_does_regression_in_the_targets_own_units(name, motifs):
    values = 1000.5 + 10 * motifs.sizes
    recipe = replace(RECIPE, width=32, steps_per_epoch=30, dropout=0)
    result = run(motifs, values, METHODS[name] | {"recipe": recipe})
    errors = np.array([np.subtract(fold.predictions, values[fold.test]) for fold in result.folds])
    rmse, mae = np.sqrt(np.square(errors).mean(axis=1)), np.abs(errors).mean(axis=1)
    r2 = 1 - rmse**2 / [values[fold.test].var() for fold in result.folds]
    expected = {"rmse": rmse, "mae": mae, "r2": r2}
    assert result.metrics == pytest.approx(
        {name: by_fold.mean() for name, by_fold in expected.items()}
        | {f"{name}_std": by_fold.std() for name, by_fold in expected.items()}
    )
    assert rmse.mean() < values.std()
