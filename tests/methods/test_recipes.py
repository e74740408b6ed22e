"""Networks under a protocol: the default recipe, searches over recipes, Lightning's arguments."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from gntk_bench import Architecture, compare
from gntk_bench.comparison.settings import compose, options_of
from gntk_bench.data.motifs import MotifSource
from gntk_bench.errors import InputError
from gntk_bench.evaluation.splits import hold_out
from gntk_bench.evaluation.tasks import Task
from gntk_bench.methods import network_learner

MOTIFS = MotifSource(60).load().graphs
THIRDS = (np.arange(60) // 20).astype(str)
SMALL = {"recipe.width": 8, "recipe.steps_per_epoch": 4}
BRIEF = SMALL | {"recipe.epochs": 3}
CALLBACKS = "pytorch_lightning.callbacks"
NETWORKS = ["gnn", "twin", "dgcnn", "nn4g", "patchy_san", "recurrent", "sage_max", "second_order"]


def run(settings, method="gnn", graphs=MOTIFS, **columns):
    graphs = replace(graphs, columns=columns or {"fold": THIRDS})
    settings = ({} if columns else {"protocol.file": "fold"}) | settings
    arch = Architecture(mlp_layers=2, jumping_knowledge=True)
    return compare(graphs, [method], arch=arch, settings=settings).results[method]


@pytest.fixture
def lessons(monkeypatch):
    """Each call's lessons, after the warm-up's."""
    calls, train = [], network_learner.train
    monkeypatch.setattr(
        network_learner, "train", lambda *a, **k: calls.append(a[2]) or train(*a, **k)
    )
    return lambda: calls[1:]


def test_the_default_recipe_trains_one_stack_to_convergence(lessons):
    result = run({"recipe.width": 16, "recipe.steps_per_epoch": 10})
    assert [len(call) for call in lessons()] == [3]
    assert (result.converged, result.budget_key, result.notes) == (True, None, [])
    assert result.score > 0.85
    assert result.steps == max(fold.steps for fold in result.folds)
    for fold in result.folds:
        scores = fold.curves["validation_accuracy"]
        assert scores[fold.choice["epoch"] - 1] == max(scores)
        assert fold.steps == 10 * len(scores) > 10 * fold.choice["epoch"]


def test_a_network_that_cannot_run_in_mixed_precision_is_refused():
    with pytest.raises(InputError, match="cannot run in"):
        run(BRIEF | {"trainer.precision": "bf16-mixed"}, "sage_max")


@pytest.mark.parametrize("method", NETWORKS)
def test_every_network_validates_and_says_that_three_epochs_are_too_few(method):
    result = run(BRIEF | {"recipe.steps_per_epoch": 1, "recipe.width": 64}, method)
    assert (result.converged, result.steps) == (False, 3)
    assert [len(fold.curves["validation_loss"]) for fold in result.folds] == [3] * 3
    assert [note for note in result.notes if "not read" in note] == []
    assert "raise recipe.epochs" in result.notes[-1]


@pytest.mark.parametrize(
    ("settings", "key", "steps"),
    [
        ({"trainer.max_epochs": 2}, "trainer.max_epochs", 8),
        ({"trainer.max_steps": 6}, "trainer.max_steps", 6),
        ({"recipe": "short", "recipe.epochs": 1}, "recipe.epochs", 4),
        ({"recipe": "short", "recipe.epochs": 2, "protocol": "paper"}, "recipe.epochs", 8),
    ],
)
def test_the_key_to_raise_is_the_one_that_stopped_it(settings, key, steps):
    result = run(SMALL | settings)
    assert (result.warning, result.steps) == (f"not converged: raise {key}", steps)


@pytest.mark.parametrize("search", [{}, {"learning_rate": [0.001, 0.01]}])
def test_a_folds_test_labels_change_nothing_in_that_fold(search):
    """They move the other networks' stops, and so who is in the stack at each step."""
    settings = SMALL | {"recipe.patience": 3, "search": search, "protocol.inner_folds": 2}
    altered = MOTIFS.labels.copy()
    altered[:20] = np.roll(altered[:20], 1)
    before, after = (
        run(settings, graphs=replace(MOTIFS, labels=y)) for y in (MOTIFS.labels, altered)
    )
    for key in ("choice", "predictions", "curves", "steps", "converged"):
        assert getattr(before.folds[0], key) == getattr(after.folds[0], key)
    assert before.folds[1].curves != after.folds[1].curves


def test_validation_is_the_users_own_or_else_whole_groups(lessons):
    roles = np.resize(["train", "train", "valid", "test"], 60)
    run(BRIEF | {"protocol.file": "role"}, role=roles)
    ((lesson,),) = lessons()
    assert lesson.validation.tolist() == np.flatnonzero(roles == "valid").tolist()
    assert lesson.train.tolist() == np.flatnonzero(roles == "train").tolist()
    groups = np.arange(60) // 2
    run(BRIEF | {"protocol.groups": "group", "protocol.folds": 2}, group=groups.astype(str))
    for lesson in lessons()[-1]:
        assert len(lesson.validation) == 2
        assert not set(groups[lesson.validation]) & set(groups[lesson.train])


def test_a_hold_out_is_stratified_and_spares_a_class_of_one():
    targets = np.repeat([0, 1, 2], [80, 20, 1])
    for seed in range(20):
        held = hold_out(targets, Task((0, 1, 2), "accuracy"), None, 0.1, seed)
        assert np.bincount(targets[held], minlength=3).tolist() in ([8, 2, 0], [9, 1, 0])
    with pytest.raises(InputError, match="too few groups"):
        hold_out(targets, Task(None, "rmse"), np.zeros(101), 0.1, seed=0)


@pytest.mark.parametrize("recipe", ["default", "short"])
def test_a_candidate_that_diverges_ranks_last(recipe):
    settings = BRIEF | {"recipe": recipe, "protocol.inner_folds": 2}
    result = run(settings | {"search": {"learning_rate": [1e30, 0.01]}})
    assert [fold.choice["learning_rate"] for fold in result.folds] == [0.01] * 3
    assert [family["score"] is None for family in result.families] == [True, False]
    assert "training diverged with learning_rate=1e+30, which ranks last" in result.notes
    with pytest.raises(InputError, match="training diverged"):
        run(settings | {"recipe.learning_rate": 1e30})


def test_each_method_searches_the_fields_that_it_reads():
    search = {"blocks": [1], "width": [4, 8], "dropout": [0.0, 0.2]}
    settings = {"search": search, "recipe.epochs": 1, "recipe.steps_per_epoch": 1}
    settings |= {"protocol": "paper", "protocol.grid_size": 1}
    results = {name: run(settings, name) for name in ("gnn", "twin", "dgcnn", "gntk")}
    searched = {
        name: (len(r.families), set(r.families[0]) & set(search)) for name, r in results.items()
    }
    assert searched == {
        "gnn": (4, {"blocks", "width", "dropout"}),
        "twin": (2, {"blocks", "width"}),
        "dgcnn": (2, {"dropout"}),
        "gntk": (2, {"blocks"}),  # its two scalings
    }
    assert "DGCNN does not read search.width" in results["dgcnn"].notes
    assert results["gntk"].job == run(settings | {"search": {"blocks": [1]}}, "gntk").job
    assert results["dgcnn"].job != run(settings | {"search": {}}, "dgcnn").job


def test_the_tuned_search_has_the_four_recipe_fields():
    assert "tuned" in options_of("search")
    fields = {"learning_rate", "width", "dropout", "weight_decay"}
    assert fields < set(compose({"search": "tuned"})["search"])


@pytest.mark.parametrize("method", ["gnn", "recurrent", "dgcnn"])
def test_each_precision_trains_in_its_own_arithmetic(method):
    def loss(precision):
        settings = {"recipe.epochs": 1, "trainer.precision": precision}
        return run(SMALL | settings, method).folds[0].curves["train_loss"][0]

    single, double, mixed = map(loss, (32, 64, "bf16-mixed"))
    assert len({single, double, mixed}) == 3
    assert [double, mixed] == pytest.approx([single] * 2, rel=0.05)


def test_callbacks_and_loggers_come_by_target_and_see_each_fold(tmp_path):
    stop = {"_target_": f"{CALLBACKS}.EarlyStopping", "monitor": "val_loss", "min_delta": 9}
    logger = {"_target_": "pytorch_lightning.loggers.CSVLogger", "save_dir": str(tmp_path)}
    settings = {"trainer.callbacks": [stop | {"patience": 1}], "trainer.logger": logger}
    result = run(SMALL | settings | {"trainer.deterministic": True})
    assert [fold.steps for fold in result.folds] == [8] * 3
    assert len(list(tmp_path.rglob("metrics.csv"))) == 3
    assert not torch.are_deterministic_algorithms_enabled()
    with pytest.raises(InputError, match=r"trainer\.callbacks: EarlyStopping.*monitor"):
        run({"trainer.callbacks": {"stop": {"_target_": stop["_target_"]}}})


def test_on_a_mac_auto_takes_the_cpu_and_says_so(monkeypatch):
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    assert any("ran on the CPU" in note for note in run(BRIEF).notes)
