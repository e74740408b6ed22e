"""Every packaged method can be saved, and predicts for new graphs."""

import json

import networkx as nx
import numpy as np
import pytest

from gntk_bench import Architecture, Recipe, compare, load_graphs
from gntk_bench.comparison.settings import options_of
from gntk_bench.errors import InputError
from gntk_bench.evaluation.protocols import Protocol
from gntk_bench.saved.storage import load_model, save_model

SMILES = ["C" * n + end for n in range(1, 9) for end in ("O", "=N")]
KINDS, SIZES = ["ol", "imine"] * 8, [len(smiles) + 0.5 for smiles in SMILES]
NEW = ["ClC#Cc1ccccc1", "CCO", "[Na+]", "C" * 30]
OWN = "examples.own_methods.my_methods"
NEEDS = {
    "own_kernel": {"method.kernel": {"_target_": f"{OWN}.degree_kernel", "largest": 3}},
    "own_network": {"method.network": {"_target_": f"{OWN}.AttentionNetwork", "width": 4}},
    "morgan_forest": {"method.trees": 5},
    "awl": {"method.length": 3, "method.samples": 20_000, "method.widths": [4]},
}
MEMBERS = [{"kernel": "gntk", "features": "atoms", "laplacian": True}, {"kernel": "morgan"}]
RULES = ["sum", {"_target_": "gntk_bench.propagation.identity"}]
ON_GRAPHS = [name for name in options_of("method") if name not in ("gae", "stgnn", "last_value")]
CASES = [(name, SIZES, NEEDS.get(name, {})) for name in ON_GRAPHS] + [
    ("gntk", KINDS, {"protocol.scalings": ["cosine"], "task.metric": "roc_auc"}),
    ("gntk", SIZES, {"classifier": "ridge", "search": "quick", "arch.aggregate": RULES}),
    ("gntk", KINDS, {"classifier": "ridge", "task.class_weight": "balanced"}),
    ("gntk", SIZES, {"protocol": "nested", "protocol.scalings": ["mean_diagonal"]}),
    ("gnn", KINDS, {"protocol": "nested", "task.class_weight": "balanced"}),
    ("gntk", KINDS, {"landmarks": 3}),
    ("nngp", SIZES, {"landmarks": 3, "classifier": "ridge", "protocol.scalings": ["cosine"]}),
    ("blend", KINDS, {"landmarks": 2, "method.members": MEMBERS}),
    ("morgan_forest", KINDS, {"method.trees": 5}),
    ("retgk", KINDS, {"method.exact_up_to": 0}),
]


@pytest.fixture
def saved(tmp_path):
    def through_its_files(data, method, settings=None, **reading):
        usual = {
            "save_model": True,
            "protocol": "paper",
            "protocol.grid_size": 3,
            "classifier.largest": 10,
            "recipe": Recipe(width=8, epochs=2, steps_per_epoch=2),
        }
        arch, settings = Architecture(jumping_knowledge=True), usual | (settings or {})
        found = compare(data, [method], arch=arch, folds=2, settings=settings, **reading)
        save_model(found.models[method], tmp_path / "model")
        return load_model(tmp_path / "model")

    return through_its_files


@pytest.mark.parametrize(("method", "labels", "settings"), CASES)
def test_a_saved_model_scores_as_the_refitted_one_did(saved, monkeypatch, method, labels, settings):
    refits, refit = [], Protocol.refit
    monkeypatch.setattr(Protocol, "refit", lambda *a: refits.append(refit(*a)) or refits[0])
    model = saved(SMILES, method, settings, labels=labels)

    def scores(smiles):
        table = model.predict(smiles)
        return (table.filter(like="score_") if labels is KINDS else table[["prediction"]]).values

    expected = refits[0][0].predict(np.arange(16))
    assert (np.ptp(expected) > 0) == (method != "constant")
    sampling = 0.1 * np.ptp(expected) if method == "awl" else 0  # it walks each new graph anew
    np.testing.assert_allclose(scores(SMILES[::-1])[::-1], expected, 1e-5, 1e-6 + sampling)
    alone = np.vstack([scores([smiles]) for smiles in NEW])
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(scores(NEW), alone, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(("method", "is_an_edge"), [("gnn", False), ("dgcnn", True)])
def test_an_unseen_bond_type_counts_only_where_bond_types_are_not_read(saved, method, is_an_edge):
    model = saved(SMILES, method, labels=SIZES)
    unseen, absent, seen = model.predict(["CC#N", "CC.N", "CC=N"])["prediction"]
    assert unseen == pytest.approx(seen if is_an_edge else absent, rel=1e-6)
    assert absent != pytest.approx(seen, rel=1e-6)
    assert bool(model.model.notes(model.read(["CC#N"]))) != is_an_edge


def test_cosine_scaling_uses_the_features_that_the_kernel_sees(saved):
    """Read alone, graphs with one label get degrees in its place."""

    def paths(*atoms):
        found = [nx.path_graph(len(chain)) for chain in atoms]
        for path, chain in zip(found, atoms, strict=True):
            nx.set_node_attributes(path, dict(enumerate(chain)), "atom")
        return found

    chains = ["C" * n + "O" for n in range(1, 13)]
    settings = {"protocol.scalings": ["cosine"], "classifier": "ridge"}
    model = saved(paths(*chains), "gntk", settings, labels=np.arange(12) + 0.5).model
    alone, together = (load_graphs(paths(*atoms)) for atoms in (["CCCC"], ["CCCC", "CO"]))
    assert alone.vocabulary != together.vocabulary
    np.testing.assert_allclose(model.scores(alone), model.scores(together)[:1], rtol=1e-6)


def test_a_file_cannot_build_a_class_that_is_no_kernel_or_network(saved, tmp_path):
    saved(SMILES, "wl", labels=SIZES)
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".npz"}
    document = {"format": 2, "saved": {"collections:Counter": {}}}
    (tmp_path / "model/model.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="neither a kernel nor a network"):
        load_model(tmp_path / "model")
