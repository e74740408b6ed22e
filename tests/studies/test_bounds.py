import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from gntk_bench import Architecture, Recipe
from gntk_bench.data.motifs import MotifSource
from gntk_bench.errors import ImpossibleError, InputError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.tasks import TaskOptions
from gntk_bench.methods.gnn import GNNMethod
from gntk_bench.methods.search import Search
from gntk_bench.studies import bounds
from gntk_bench.studies.bounds import GCN, Bounds, Sample, margins, terms

CPU = {"accelerator": "cpu"}


def study(arch=GCN, **changes):
    search = Search(arch, {})
    keys = {"blocks": [2], "widths": [4, 32], "train_size": 12, "seeds": 1, "steps": 60}
    keys |= {"learning_rate": 0.02, "margin": 1.0, "seed": 0} | changes
    method = GNNMethod(search, Recipe(), CPU)
    return Bounds(method=method, task=TaskOptions(), search=search, trainer=CPU, **keys)


def test_the_terms_of_matrices_whose_norms_are_known():
    """Spectral norms of 2, 3, 1/2 and 5; squared Frobenius norms of 4, 4, 4 and 1 times theirs."""
    weights = [2 * np.eye(4), 3 * np.eye(4), np.eye(4) / 2, np.array([[3.0, 4, 0, 0]])]
    found = terms(weights, Sample(graphs=100, neighbourhood=3, feature_norm=2, margin=0.5))
    xi = (9**3 - 1) / (9 - 1)
    rademacher = 4 * math.sqrt(math.log(4)) * 3 * 10 * 3 * xi * math.sqrt(math.log(90 * xi**2))
    pac_bayes = math.sqrt(2**2 * 3**3 * 4**2 * 4 * math.log(16) * 15**2 * 13 / (0.5**2 * 100))
    assert found == pytest.approx(
        {"vc": 25.6, "rademacher": 0.4 * rademacher, "pac_bayes": pac_bayes}
    )


def test_a_margin_is_the_lead_over_the_best_other_class():
    scores = np.array([[3.0, 1, 2], [3, 1, 2], [0, 0, -1]])
    assert margins(scores, np.array([0, 1, 0])).tolist() == [1, -2, 0]


def test_a_wide_gcn_that_learns_random_labels_has_a_gap_and_larger_terms(monkeypatch):
    def spy(weights, sample):
        seen.append(([matrix.shape for matrix in weights], sample))
        return terms(weights, sample)

    seen, random = [], np.random.default_rng(0)
    monkeypatch.setattr(bounds, "terms", spy)
    graphs = MotifSource(150).load().graphs
    features = type(graphs.features)(np.eye(40)[random.integers(40, size=graphs.offsets[-1])])
    graphs = replace(
        graphs, features=features, vocabulary=None, labels=random.integers(2, size=150)
    )
    narrow, wide = study().run(graphs, RunLog(torch.device("cpu"))).rows
    assert wide["train_error"] == 0
    assert wide["gap"] == wide["test_error"] == pytest.approx(0.5, abs=0.15)
    assert all(wide[term] > narrow[term] for term in bounds.TERMS)
    largest = graphs.adjacency.sum(axis=1).max()
    assert seen[1] == ([(32, 40), (32, 32), (2, 32)], Sample(12, largest + 1, 1, 1))


def test_what_the_bounds_are_not_about_is_refused():
    with pytest.raises(ImpossibleError, match="arch=kipf"):
        study(Architecture())
    with pytest.raises(InputError, match=r"study\.blocks"):
        study(blocks=[1, 2])
    graphs, log = MotifSource(30).load().graphs, RunLog(torch.device("cpu"))
    with pytest.raises(InputError, match="values"):
        study().run(replace(graphs, labels=np.linspace(0, 1, 30)), log)
    with pytest.raises(InputError, match="train_size"):
        study().run(graphs[:12], log)
