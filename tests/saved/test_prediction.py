"""Probabilities, intervals, training graphs and explanations."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from gntk_bench import Architecture, GNTKClassifier, GNTKRegressor, Recipe, compare
from gntk_bench.errors import InputError
from gntk_bench.saved.calibration import Probabilities
from gntk_bench.saved.storage import load_model, save_model

ENDS = ("O", "N", "Cl")
SMILES = ["C" * n + end for n in range(1, 9) for end in ENDS]
KINDS, SIZES = list(ENDS) * 8, [len(smiles) + 0.5 for smiles in SMILES]
NEW = ["OCC", "CC(C)CN", "c1ccccc1Br", "C#CO"]
MEMBERS = [{"kernel": "gntk", "laplacian": True}, {"kernel": "gntk"}, {"kernel": "morgan"}]
ARCH = Architecture(jumping_knowledge=True)


def model_of(method, labels, smiles=SMILES, **settings):
    settings |= {"save_model": True, "recipe": Recipe(width=8, epochs=2, steps_per_epoch=2)}
    found = compare(smiles, [method], arch=ARCH, folds=2, labels=labels, settings=settings)
    return found.models[method]


@pytest.fixture(scope="module")
def esol(shared):
    table = pd.read_csv(shared / "data/molecules/delaney-processed.csv")
    table = table.sample(frac=1, random_state=0)
    smiles = table["smiles"].str.strip().str.replace(r"[/\\]", "", regex=True).tolist()
    return smiles, table["measured log solubility in mols per litre"].to_numpy()


def test_calibration_recovers_the_true_probabilities():
    random = np.random.default_rng(0)
    evidence = random.normal(size=(20_000, 3))
    truth = softmax(2 * evidence + [1, 0, -1], axis=1)
    targets = (random.random((20_000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    np.testing.assert_allclose(Probabilities.fit(evidence, targets).of(evidence), truth, atol=0.03)


@pytest.mark.filterwarnings("ignore:stereochemistry")
@pytest.mark.parametrize("kind", ["saved", "estimator"])
def test_probabilities_match_how_often_new_molecules_have_the_class(esol, kind):
    smiles, soluble = esol[0], esol[1] > -3
    if kind == "saved":
        table = model_of("gntk", soluble[:300].astype(int), smiles[:300]).predict(smiles[300:])
        found = table["probability_1"].to_numpy()
    else:
        found = GNTKClassifier(C=100).fit(smiles[:300], soluble[:300]).predict_proba(smiles[300:])
        found = found[:, 1]
    for band in np.array_split(np.argsort(found), 4):
        assert found[band].mean() == pytest.approx(soluble[300:][band].mean(), abs=0.1)
    assert found.std() > 0.3


@pytest.mark.filterwarnings("ignore:stereochemistry")
@pytest.mark.parametrize("kind", ["gntk", "blend", "estimator"])
def test_intervals_cover_new_values_and_are_wider_where_errors_are_larger(esol, kind):
    smiles, values = esol
    if kind == "estimator":
        fitted = GNTKRegressor(jumping_knowledge=True).fit(smiles[:300], values[:300])
        found, std = fitted.predict(smiles[300:], return_std=True)
        lower, upper = found - 1.645 * std, found + 1.645 * std
    else:
        settings = {"method.members": MEMBERS} if kind == "blend" else {"classifier": "ridge"}
        model = model_of(kind, values[:300], smiles[:300], **settings)
        table = model.predict(smiles[300:])
        found, std, lower, upper = table[["prediction", "std", "lower_90", "upper_90"]].values.T
    assert 0.85 <= np.mean((lower <= values[300:]) & (values[300:] <= upper)) <= 0.95
    errors, is_wide = np.abs(found - values[300:]), std > np.median(std)
    assert errors[is_wide].mean() > 1.2 * errors[~is_wide].mean()


@pytest.mark.parametrize("method", ["gntk", "gnn", "constant"])
def test_a_saved_model_marks_the_graphs_that_it_was_trained_on(tmp_path, method):
    save_model(model_of(method, KINDS), tmp_path)
    saved = load_model(tmp_path)
    found = saved.predict_with_notes(saved.read([*NEW, "CC=O", "CC.O", "CCCCCl"]))
    assert found.table["in_training"].tolist() == [True, *[False] * 5, True]
    assert "trained on 2 of these 7 graphs" in str(found.notes[-1])
    assert found.table.filter(like="probability_").sum(axis=1).tolist() == pytest.approx([1] * 7)


@pytest.mark.parametrize(
    ("method", "labels", "settings"),
    [
        ("gntk", SIZES, {"classifier": "ridge"}),
        ("gntk", KINDS, {"protocol.scalings": ["cosine"], "arch.pool": "mean"}),
        ("gntk", SIZES, {"landmarks": 3, "protocol.scalings": ["cosine"]}),
        ("wl_oa", KINDS, {"classifier": "ridge"}),
        ("blend", np.sqrt(SIZES), {}),
    ],
)
def test_node_shares_and_the_intercept_add_up_to_the_prediction(method, labels, settings):
    table = model_of(method, labels, **settings).predict(NEW, explain=True)
    assert table["node_shares"].map(len).tolist() == [3, 5, 7, 3]
    total = table["node_shares"].map(sum) + table["intercept"]
    np.testing.assert_allclose(total, table.get("decision", table["prediction"]), 1e-5, 1e-9)


def test_the_atom_that_decides_the_class_has_the_largest_share():
    table = model_of("gntk", KINDS, **{"arch.blocks": 1}).predict(["CCCCN", "ClCCCC"], explain=True)
    assert table["node_shares"].map(np.argmax).tolist() == [4, 0]


@pytest.mark.parametrize("method", ["gnn", "morgan"])
def test_a_model_that_is_no_sum_over_nodes_cannot_be_explained(method):
    with pytest.raises(InputError, match="no sum over nodes"):
        model_of(method, SIZES).predict(NEW, explain=True)


def test_too_few_graphs_give_no_probabilities_and_an_error_that_says_so():
    fitted = GNTKClassifier().fit(["CO", "CCO", "CN"], [0, 0, 1])
    with pytest.raises(InputError, match="two training graphs of each class"):
        fitted.predict_proba(["CO"])
