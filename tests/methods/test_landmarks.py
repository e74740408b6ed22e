from dataclasses import replace

import numpy as np
import pytest

from gntk_bench import compare
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.data.motifs import MotifSource
from gntk_bench.errors import InputError
from gntk_bench.kernels.engine import passes, tiling
from gntk_bench.methods import embeddings, memory
from gntk_bench.methods.scaled_gram import ScaledGram
from tests.samples import random_graphs

MOTIFS = MotifSource(45).load().graphs
SIZED = as_graph_set(random_graphs(0, [4, 6, 9] * 15, continuous=True))
SIZED = replace(SIZED, labels=SIZED.sizes + np.random.default_rng(0).normal(size=45))
MEMBERS = [
    {"kernel": "gntk", "blocks": 3},
    {"kernel": "gntk", "laplacian": True},
    {"kernel": "wl_oa"},
]
RIDGE = {"classifier": "ridge", "classifier.smallest": 1e-3}


def run(graphs, method, settings):
    settings = settings | ({"method.members": MEMBERS} if method == "blend" else {})
    return compare(graphs, [method], folds=2, settings=settings)


def predictions(found):
    (result,) = found.results.values()
    return np.concatenate([fold.predictions for fold in result.folds])


@pytest.mark.parametrize("method", ["gntk", "nngp", "blend"])
def test_with_every_graph_a_landmark_a_job_is_the_exact_one(method):
    exact, every, few = (run(SIZED, method, RIDGE | {"landmarks": n}) for n in (None, 45, 1))
    np.testing.assert_allclose(predictions(every), predictions(exact), rtol=1e-3)
    assert np.abs(predictions(few) - predictions(exact)).max() > 0.01
    said = [any("approximate" in n for n in f.results[method].notes) for f in (exact, every, few)]
    assert said == [False, False, True]


@pytest.mark.parametrize(
    ("graphs", "settings"), [(SIZED, {}), (MOTIFS, {"task.class_weight": "balanced"})]
)
def test_many_graphs_get_the_same_model_without_a_square_matrix(monkeypatch, graphs, settings):
    settings = RIDGE | settings | {"landmarks": 4, "save_model": True, "protocol.race": False}
    square = run(graphs, "gntk", settings)
    monkeypatch.setattr(embeddings, "_MOST_GRAPHS_IN_A_MATRIX", 10)
    monkeypatch.setattr(ScaledGram, "whole", lambda *a: pytest.fail("a matrix was formed"))
    monkeypatch.setattr(ScaledGram, "block", lambda *a: pytest.fail("a matrix was formed"))
    linear = run(graphs, "gntk", settings)
    scores = (found.models["gntk"].model.scores(graphs) for found in (square, linear))
    np.testing.assert_allclose(*scores, atol=1e-6)
    assert linear.results["gntk"].score == pytest.approx(square.results["gntk"].score)


@pytest.mark.parametrize("method", ["gntk", "blend"])
def test_many_graphs_are_classified_by_ridge_and_an_svm_is_not_dropped_silently(
    monkeypatch, method
):
    monkeypatch.setattr(embeddings, "_MOST_GRAPHS_IN_A_MATRIX", 10)
    by_size = replace(MOTIFS, labels=MOTIFS.sizes > np.median(MOTIFS.sizes))
    result = run(by_size, method, {"landmarks": 8}).results[method]
    assert result.score > 0.85
    assert any("ridge was used" in note for note in result.notes) == (method == "gntk")


@pytest.mark.parametrize("method", ["gntk", "blend", "wl"])
def test_a_job_too_large_is_refused_before_the_set_up_with_landmarks_as_advice(monkeypatch, method):
    for module in (tiling, memory):
        monkeypatch.setattr(module, "free_memory", lambda device: 1000)
    monkeypatch.setattr(passes, "compress", lambda *a: pytest.fail("the set-up began"))
    with pytest.raises(InputError, match="landmarks=100"):
        run(MOTIFS, method, {})


def test_a_method_that_has_no_landmarks_says_so_and_is_the_same_job():
    plain, given = (run(MOTIFS, "wl", {"landmarks": n}).results["wl"] for n in (None, 5))
    assert "only gntk, nngp and blend read landmarks" in given.notes
    assert plain.job == given.job
    jobs = {run(MOTIFS, "gntk", RIDGE | {"landmarks": n}).results["gntk"].job for n in (None, 2, 3)}
    assert len(jobs) == 3
    with pytest.raises(InputError, match="landmarks must be a whole number"):
        run(MOTIFS, "gntk", {"landmarks": 0})
