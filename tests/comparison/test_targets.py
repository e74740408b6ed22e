"""Several targets, with gaps."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from gntk_bench import Architecture, Recipe, compare
from gntk_bench.errors import InputError
from gntk_bench.methods import gntk_passes
from gntk_bench.reporting.summary import closing_tables
from gntk_bench.saved.storage import load_model, save_model

PARTS = [(n, a, b) for n in range(1, 13) for a in ("O", "N") for b in ("F", "Cl")]
GAPS = np.random.default_rng(0).random((2, 48)) < 0.3
GAPS[1] &= ~GAPS[0]
FRAME = pd.DataFrame(
    {
        "smiles": [a + "C" * n + b for n, a, b in PARTS],
        "oxygen": pd.Series([int(a == "O") for _, a, _ in PARTS]).mask(GAPS[0]),
        "fluorine": pd.Series([int(b == "F") for *_, b in PARTS]).mask(GAPS[1]),
        "carbons": pd.Series([n + 0.5 for n, *_ in PARTS]).mask(GAPS[0]),
        "mass": pd.Series([1000.5 + 50 * (b == "Cl") for *_, b in PARTS]).mask(GAPS[1]),
        "half": np.random.default_rng(1).permutation(48) % 2 + 1,
    }
)
CLASSES, VALUES = ["oxygen", "fluorine"], ["carbons", "mass"]
RECIPE = Recipe(width=16, epochs=12, steps_per_epoch=15, dropout=0, halve_every=3, validation=0.2)
MEMBERS = {"method.members": [{"kernel": "gntk"}, {"kernel": "wl", "height": 0}]}
SETTINGS = {"blend": MEMBERS, "morgan_forest": {"method.trees": 30}}


def run(method, target, frame=FRAME, **settings):
    settings |= {"protocol.file": "half", "cache.enabled": False} | SETTINGS.get(method, {})
    arch = Architecture(blocks=1, jumping_knowledge=True)
    return compare(frame, [method], arch=arch, recipe=RECIPE, target=target, settings=settings)


@pytest.mark.parametrize("method", ["gntk", "gnn", "blend", "morgan_forest"])
@pytest.mark.parametrize("targets", [CLASSES, VALUES], ids=["classes", "values"])
def test_each_target_is_learnt_scored_and_predicted(tmp_path, method, targets):
    found = run(method, targets, save_model=True)
    result = found.results[method]
    each = [result.targets[name][result.metric] for name in targets]
    assert result.score == pytest.approx(np.mean(each))
    if targets is CLASSES:
        assert min(each) > 0.85
    else:
        assert (each < 0.7 * FRAME[targets].std()).all()

    save_model(found.models[method], tmp_path)
    table = load_model(tmp_path).predict(["OCCCCCCl", "NCCCCCCCCCF"])
    if targets is CLASSES:
        assert (
            table["oxygen_probability_1"].diff()[1] < 0 < table["fluorine_probability_1"].diff()[1]
        )
    else:
        assert table["mass_prediction"].diff()[1] < 0 < table["carbons_prediction"].diff()[1]
        assert (table["mass_lower_90"] < table["mass_upper_90"]).all()


def test_one_kernel_serves_them_all_and_a_gap_is_no_label(monkeypatch):
    passes, real = [], gntk_passes.run_pass
    monkeypatch.setattr(gntk_passes, "run_pass", lambda *a, **k: passes.append(1) or real(*a, **k))
    fixed = {"classifier": "ridge", "classifier.count": 1, "protocol.scalings": ["cosine"]}
    together = run("gntk", VALUES, **fixed).results["gntk"]
    assert len(passes) == 1
    for number, name in enumerate(VALUES):
        alone = run("gntk", name, FRAME.dropna(subset=name), **fixed).results["gntk"]
        assert together.targets[name] == pytest.approx(alone.metrics, abs=1e-4)
        gaps = [row[number] is None for fold in together.folds for row in fold.labels]
        assert sum(gaps) == GAPS[number].sum()


def test_a_score_is_taken_over_the_graphs_that_have_the_target():
    result = run("wl", CLASSES, **{"method.heights": [0], "classifier.largest": 0.01}).results["wl"]
    for fold in result.folds:
        labels, scores = np.array(fold.labels, dtype=float), np.reshape(fold.scores, (-1, 2, 2))
        known = ~np.isnan(labels)
        areas = [roc_auc_score(labels[k, t], scores[k, t, 1]) for t, k in enumerate(known.T)]
        assert fold.metrics["roc_auc"] == pytest.approx(np.mean(areas))


@pytest.mark.parametrize("method", ["gntk", "gnn"])
def test_a_folds_test_labels_change_nothing_that_it_predicts(method):
    altered = FRAME.copy()
    altered.loc[FRAME["half"] == 1, VALUES] *= -1
    before, after = (run(method, VALUES, f).results[method].folds for f in (FRAME, altered))
    assert (before[0].choice, before[0].predictions) == (after[0].choice, after[0].predictions)
    assert before[1].predictions != after[1].predictions


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy"])
def test_the_tables_and_the_verdict_cover_each_target_on_one_split(metric):
    frame = FRAME.assign(half=FRAME["half"].map({1: "train", 2: "test"}))
    tested = frame.loc[frame["half"] == "test", "oxygen"]
    frame.loc[[tested.idxmin(), tested.idxmax()], "oxygen"] = 1, 0  # so that resamples differ
    settings = {"protocol.file": "half", "task.metric": metric}
    found = compare(frame, ["wl", "constant"], target=CLASSES, settings=settings)
    assert "wl leads" in found.verdict
    lines = closing_tables(list(found.results.values()), []).splitlines()
    assert [line.split()[0] for line in lines if line.startswith(tuple(CLASSES))] == CLASSES


@pytest.mark.parametrize(
    ("frame", "targets", "message"),
    [
        (FRAME, ["oxygen", "mass"], "oxygen has classes and mass values"),
        (FRAME.assign(fluorine=1), CLASSES, "the target fluorine: every graph has the label 1"),
        (FRAME.assign(fluorine=FRAME["half"] - 1), CLASSES, "fluorine has too few labels"),
    ],
)
def test_targets_that_cannot_be_learnt_together_are_named(frame, targets, message):
    with pytest.raises(InputError, match=message):
        run("gntk", targets, frame)
