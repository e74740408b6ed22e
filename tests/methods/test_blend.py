"""The blend, the chemist's baselines, and richer atom features."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from rdkit import Chem

from gntk_bench import compare, load_graphs
from gntk_bench.conversion.atoms import with_atom_features
from gntk_bench.data.motifs import MotifSource
from gntk_bench.errors import ImpossibleError, InputError
from gntk_bench.fingerprints import fingerprint

ENDS = ("O", "N", "c1ccccc1", "C1CCCCC1")
SMILES = ["C" * n + end for n in range(1, 11) for end in ENDS]
MOLECULES = load_graphs(SMILES)
MOTIFS = MotifSource(45).load().graphs


def result(graphs, method, labels=None, **settings):
    graphs = graphs if labels is None else replace(graphs, labels=np.array(labels))
    return compare(graphs, [method], folds=2, settings=settings).results[method]


def test_the_weight_goes_to_the_member_that_can_see_the_answer():
    """Counts of elements cannot tell benzene from cyclohexane."""
    members = [{"kernel": "wl", "height": 0}, {"kernel": "gntk", "blocks": 2}]
    pairs = load_graphs([s for s in SMILES if "1" in s], edge_labels=True)
    found = result(pairs, "blend", ["arene", "alkane"] * 10, **{"method.members": members})
    assert found.score == 1
    for fold in found.folds:
        weights = fold.choice["weights"]
        assert sum(weights.values()) == pytest.approx(1, abs=1e-3)
        assert weights["gntk blocks=2"] > 0.9


def test_members_for_molecules_are_left_out_of_other_graphs_with_a_note():
    found = result(MOTIFS, "blend")
    assert found.score > 0.9
    assert "6 members are for molecules, and are left out" in found.notes
    with pytest.raises(ImpossibleError, match="needs molecules"):
        result(MOTIFS, "blend", **{"method.members": [{"kernel": "morgan"}]})


def test_a_blend_under_groups_does_not_reward_remembering_a_group():
    """Each molecule comes twice, and its value is its size with noise that both copies share."""
    graphs = replace(MOLECULES[np.r_[:40, :40]], columns={"id": np.r_[:40, :40].astype(str)})
    values = np.tile(MOLECULES.sizes + 3 * np.random.default_rng(0).normal(size=40), 2)
    members = [{"kernel": "wl", "height": 0}, {"kernel": "wl_oa", "height": 9}]

    def trust_in_memory(**settings):
        found = result(graphs, "blend", values, **{"method.members": members}, **settings)
        return np.mean([f.choice["weights"].get("wl_oa height=9", 0) for f in found.folds])

    assert trust_in_memory(**{"protocol.groups": "id"}) < 0.5 < trust_in_memory()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([], "must be a list"),
        (["wl"], "must be like"),
        ([{"kernel": "svm"}], "one of gntk"),
        ([{"kernel": "wl", "blocks": 2}], "a key of a wl member"),
        ([{"kernel": "gntk", "blocks": 0}], "blocks must be"),
        ([{"kernel": "wl"}] * 2, "twice"),
    ],
)
def test_a_bad_member_is_refused(members, message):
    with pytest.raises(InputError, match=message):
        result(MOTIFS, "blend", **{"method.members": members})


@pytest.mark.parametrize("method", ["morgan", "morgan_forest"])
def test_fingerprints_learn_a_group_and_need_molecules(method):
    assert result(MOLECULES, method, list(ENDS) * 10).score > 0.9
    with pytest.raises(ImpossibleError, match="needs molecules"):
        result(MOTIFS, method)


@pytest.mark.parametrize(("metric", "centre"), [("rmse", np.mean), ("mae", np.median)])
def test_constant_predicts_the_centre_of_the_training_values(metric, centre):
    values = np.arange(40) ** 2 + 0.5
    for fold in result(MOLECULES, "constant", values, **{"task.metric": metric}).folds:
        assert set(fold.predictions) == {centre(np.delete(values, fold.test))}


def test_constant_predicts_the_commonest_class():
    found = result(MOLECULES, "constant", ["rare"] * 10 + ["usual"] * 30)
    assert (found.score, found.metrics["roc_auc"]) == (0.75, 0.5)


def test_richer_features_describe_each_atom():
    graphs = load_graphs(["Cc1cc[nH]c1"], features="atoms")
    rows = graphs.features.toarray().astype(bool)
    methyl, nitrogen = (set(np.array(graphs.vocabulary)[rows[k]]) for k in (0, 4))
    assert methyl == {
        *("label=C", "hydrogens=3", "neighbours=1", "aromatic=0", "in ring=0", "hybridisation=sp3")
    }
    assert nitrogen == {
        *("label=N", "hydrogens=1", "neighbours=2", "aromatic=1", "in ring=1", "hybridisation=sp2")
    }
    with pytest.raises(InputError, match="needs molecules"):
        load_graphs([nx.path_graph(3)], features="atoms")


def test_richer_features_can_be_added_later_in_an_sdf_files_own_order(tmp_path):
    molecule = Chem.RenumberAtoms(Chem.MolFromSmiles("OCc1cc[nH]c1"), [3, 6, 0, 5, 1, 4, 2])
    with Chem.SDWriter(str(tmp_path / "one.sdf")) as writer:
        writer.write(molecule)
    plain, rich = (load_graphs(tmp_path / "one.sdf", features=f) for f in ("auto", "atoms"))
    assert fingerprint(with_atom_features(plain)) == fingerprint(rich) != fingerprint(plain)
