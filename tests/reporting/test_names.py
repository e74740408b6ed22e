from dataclasses import replace

import pytest

from gntk_bench.reporting.contest import contests
from gntk_bench.reporting.names import names
from tests.reporting.made import LABELS, folds_of, made

FILE = {"dataset": "file", "dataset.path": "work/molecules.csv"}


def from_file(labels=LABELS, **changes):
    settings = FILE | {f"dataset.{key}": value for key, value in changes.items()}
    return made("wl", 0.9, labels, settings=settings, params={"dataset": "file"})


def titles(*results):
    return [name.title for name in names(results)]


def test_a_file_goes_by_its_name_and_its_target_whether_given_or_found():
    found = from_file(1 - LABELS)
    found.data.notes.append("the target is toxic")
    assert titles(from_file(target="active"), found) == [
        "molecules.csv (target active)",
        "molecules.csv (target toxic)",
    ]


def test_data_sets_of_one_name_say_what_differs():
    three, ten = (made("wl", 0.9, tests=folds_of(200, count)) for count in (3, 10))
    assert titles(three, ten) == ["motifs (3 folds)", "motifs (10 folds)"]
    assert titles(made("wl", 0.9), made("wl", 0.9, metric="roc_auc")) == [
        "motifs (by accuracy)",
        "motifs (by ROC-AUC)",
    ]
    assert titles(from_file(), from_file(1 - LABELS, path="other/molecules.csv")) == [
        "molecules.csv (folder work)",
        "molecules.csv (folder other)",
    ]


def test_an_edited_file_is_another_version():
    before, after = titles(from_file(), from_file(1 - LABELS))
    assert before != after
    assert before.startswith("molecules.csv (version ")


@pytest.mark.parametrize(
    ("method", "settings", "expected"),
    [
        ("gnn", {"recipe.epochs": 20, "trainer.max_epochs": 3}, ["until a plateau", "3 epochs"]),
        ("gnn", {"recipe.dropout": 0.5}, ["dropout 0.0", "dropout 0.5"]),
        ("gntk", {"arch.blocks": 1}, ["4 blocks", "1 block"]),
        (
            "gntk",
            {"arch.jumping_knowledge": False},
            ["with jumping knowledge", "no jumping knowledge"],
        ),
        ("gntk", {"search": "quick"}, ["1 architecture", "6 architectures"]),
        ("gntk", {"classifier": "ridge"}, ["SVM", "Ridge"]),
    ],
)
def test_runs_of_one_model_say_what_differs(method, settings, expected):
    found = names([made(method, 0.9), made(method, 0.8, settings=settings)])
    assert [name.model for name in found] == [f"{method} gin ({words})" for words in expected]


def test_a_setting_that_is_not_read_makes_no_other_model():
    results = [made("gntk", 0.9), made("gntk", 0.9, settings={"recipe.dropout": 0.5})]
    assert [name.model for name in names(results)] == ["gntk gin"] * 2


def test_a_seed_from_the_release_pools_with_one_from_today():
    released, new = (made("gnn", 0.9, seed=k, settings={"recipe": "short"}) for k in (0, 1))
    del released.config["recipe"]["weight_decay"], released.config["protocol"]["race"]
    (contest,) = contests([released, new])
    assert [run.results for run in contest.runs] == [[released, new]]


def test_a_verdicts_names_leave_out_what_only_other_data_sets_need():
    elsewhere = made("gntk", 0.9, 1 - LABELS, settings={"arch.blocks": 1}, params={"dataset": "x"})
    name, _ = names([made("gntk", 0.9), elsewhere])
    assert (name.model, name.short) == ("gntk gin (4 blocks)", "gntk gin")


def test_changed_code_is_another_model_and_not_another_seed():
    assert len({name.model for name in names([made("mine", 0.9), made("mine", 0.8)])}) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"labels": 1 - LABELS},
        {"tests": folds_of(200, 10, seed=1), "splits": "stratified"},
        {"params": {"protocol": "paper"}},
        {"settings": {"protocol.inner_folds": 5}},
        {"settings": {"task.class_weight": "balanced"}},
        {"metric": "balanced_accuracy"},
    ],
)
def test_runs_that_differ_are_never_paired_and_never_share_a_title(change):
    assert len(contests([made("gntk", 0.9), made("gnn", 0.8)])) == 1
    found = contests([made("gntk", 0.9), made("gnn", 0.8, **change)])
    assert len({contest.name.title for contest in found}) == 2


def test_subsamples_that_seeds_draw_are_pooled():
    results = [
        made("wl", 0.9, labels, seed=seed, settings={"subsample": 200})
        for seed, labels in enumerate((LABELS, 1 - LABELS))
    ]
    results = [replace(r, data=replace(r.data, subsample=[0])) for r in results]
    assert titles(*results) == ["motifs (200 graphs)"] * 2
