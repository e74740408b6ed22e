import networkx as nx
import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from gntk_bench import (
    Architecture,
    GNTKClassifier,
    GNTKRegressor,
    GNTKTransformer,
    gntk,
    load_graphs,
)
from gntk_bench.data.motifs import MotifSource
from gntk_bench.errors import InputError
from tests.samples import assert_same_gram, random_graphs


@pytest.fixture(scope="module")
def motifs():
    return MotifSource(60).load().graphs


def test_the_transformer_gives_the_kernel_with_the_training_graphs():
    graphs = random_graphs(0)
    joint = gntk(graphs, arch=Architecture(blocks=3)).numpy()
    norms = np.sqrt(joint.diagonal())
    scaled = {None: joint, "cosine": joint / np.outer(norms, norms)}
    for scaling, expected in (
        scaled | {"mean_diagonal": joint / joint.diagonal()[:3].mean()}
    ).items():
        transformer = GNTKTransformer(blocks=3, scaling=scaling)
        assert_same_gram(transformer.fit_transform(graphs[:3]), expected[:3, :3])
        assert_same_gram(transformer.transform(graphs[3:]), expected[3:, :3])


def test_a_grid_search_over_a_pipeline_or_the_classifier_finds_sum(motifs):
    options = {"blocks": 1, "jumping_knowledge": True}
    pipeline = make_pipeline(GNTKTransformer(**options), SVC(kernel="precomputed", C=1e4))
    searches = [
        GridSearchCV(pipeline, {"gntktransformer__aggregate": ["mean", "sum"]}, cv=3),
        GridSearchCV(GNTKClassifier(C=1e4, **options), {"aggregate": ["mean", "sum"]}, cv=3),
    ]
    for search in searches:
        search.fit(motifs, motifs.labels)
        assert list(search.best_params_.values()) == ["sum"]
        assert search.best_score_ > 0.9


def test_a_prediction_does_not_depend_on_the_other_graphs_in_its_batch():
    paths = [nx.path_graph(nodes) for nodes in (2, 3, 4, 5)]
    for path, atom in zip(paths, "CCCN", strict=True):
        nx.set_node_attributes(path, atom, "atom")
    transformer = GNTKTransformer().fit(paths[:2])
    assert_same_gram(transformer.transform(paths[2:])[:1], transformer.transform(paths[2:3]))


def test_the_regressor_learns_the_number_of_edges(motifs):
    edges = np.diff(motifs.adjacency.indptr[motifs.offsets]) / 2
    regressor = GNTKRegressor(blocks=1, bias_std=1.0, jumping_knowledge=True)
    assert cross_val_score(regressor, list(motifs), edges, cv=3).min() > 0.9


@pytest.mark.parametrize("kind", [GNTKTransformer, GNTKClassifier, GNTKRegressor])
def test_a_clone_keeps_the_parameters_and_not_the_fit(kind, motifs):
    fitted = kind(blocks=1, aggregate=["sum", "self"]).fit(motifs, np.arange(60) % 2)
    fresh = clone(fitted)
    assert fresh.get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        (fresh.transform if kind is GNTKTransformer else fresh.predict)(motifs)


def test_the_estimators_take_molecules_in_any_form():
    old, new = ["CCO", "CC=O", "CCCN"], ["ClCC#N", "CO"]
    expected = gntk(load_graphs(new), load_graphs(old), arch=Architecture())
    forms = [list, pd.Series, pd.DataFrame, lambda smiles: list(map(Chem.MolFromSmiles, smiles))]
    for fitted_on, given in zip(forms, forms[1:] + forms[:1], strict=True):
        transformer = GNTKTransformer(scaling=None).fit(fitted_on(old))
        assert_same_gram(transformer.transform(given(new)), expected)
    with pytest.raises(InputError, match="several graphs or molecules"):
        transformer.transform("CCO")


@pytest.mark.parametrize("kind", [GNTKClassifier, GNTKRegressor])
def test_a_graph_of_weight_zero_is_as_good_as_absent(kind):
    smiles = np.array(["C" * n + end for n in range(1, 9) for end in ("O", "N")])
    labels, weights = np.arange(16) % 2, np.array([0, 0, 1, 2, 1, 0, 1, 1] * 2)
    kept = weights > 0
    weighted = kind().fit(smiles, labels, weights)
    without = kind().fit(smiles[kept], labels[kept], weights[kept])
    score = "decision_function" if kind is GNTKClassifier else "predict"
    np.testing.assert_allclose(*(getattr(x, score)(smiles) for x in (weighted, without)), atol=1e-9)
