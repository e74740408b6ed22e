"""Every method and study, through the command."""

import pytest

from gntk_bench.app.configs import CONFIG_FOLDER
from gntk_bench.data.pairs import PAIRS
from tests.app.conftest import SMALL

BASELINES = [
    path.stem
    for path in sorted(CONFIG_FOLDER.glob("method/*.yaml"))
    if "baselines" in path.read_text()
]


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_learns_mutag(command, monkeypatch, shared, name):
    """Guessing the larger class gives 50."""
    monkeypatch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
    budget = (
        "protocol.folds=2",
        "protocol.grid_size=5",
        "recipe.epochs=8",
        "recipe.steps_per_epoch=8",
    )
    fewer = ["method.samples=500"] if name == "awl" else []
    done = command(
        *("dataset=mutag", f"method={name}", "protocol=paper", "task.metric=roc_auc"),
        *budget,
        *fewer,
    )
    assert done.status == 0, done.err
    assert done.results[0]["metrics"]["roc_auc"] > 0.8


def test_a_method_that_reads_no_architecture_runs_once_for_all(command):
    done = command("-m", "arch=gin,gcn", "method=wl", *SMALL)
    assert [result["reused"] for result in done.results] == [False, True]
    assert len(done.runs) == 2  # the sweep's and one job's


def test_saving_a_baseline_is_refused_before_any_work(command):
    done = command("method=wl", "save_model=true", *SMALL)
    done.assert_one_line_error("save_model=false")
    assert not done.results


def test_a_method_says_what_it_does_not_read(command, tmp_path):
    (tmp_path / "m.csv").write_text("smiles,y\n" + "CC=O,1\nCCO,0\nCCC=O,1\nCCCO,0\n" * 2)
    data = "dataset=file", "dataset.path=m.csv", "protocol=paper", "protocol.folds=2"
    assert "RetGK does not read edge labels" in command(*data, "method=retgk").out
    done = command(*data, "method=dgcnn", "recipe.width=8", "recipe.dropout=0", "recipe.epochs=1")
    unread = [note for note in done.results[-1]["notes"] if "recipe" in note]
    assert unread == ["DGCNN does not read recipe.width"]


def test_the_expressivity_study_gives_the_primers_verdicts(command):
    command("experiment=expressivity", "arch=gin", "method=gntk,gnn,sage_max,second_order,awl")
    done = command("experiment=expressivity", "arch=gcn", "method=gntk,gnn")
    gntk, gin, maximum, second_order, walks, mean_gntk, mean = (r["rows"][0] for r in done.results)
    names = list(PAIRS)
    assert gntk["fails_on"] == gin["fails_on"] == "; ".join(names[3:])
    assert mean_gntk["fails_on"] == mean["fails_on"] == "; ".join([names[0], *names[2:]])
    assert maximum["fails_on"] == "; ".join(names)
    assert (second_order["fails_on"], second_order["beyond_wl1"]) == ("rook, Shrikhande", 3)
    assert (gin["wl1"], gin["folklore_wl2"], second_order["copies_split"]) == (4, 1, 0)
    assert walks["copies_split"] == 2 * len(names)
    assert done.runs[-1].data.metrics["together"] == mean["together"] == 6


def test_theorem_4_1s_term_is_logged_for_binary_kernel_runs_alone(command, monkeypatch, shared):
    monkeypatch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
    assert command(*SMALL).results[0]["bound"] is None  # three classes
    done = command("dataset=mutag", "subsample=40", "protocol.folds=2")
    assert done.runs[-1].data.metrics["bound.term"] == done.results[-1]["bound"]["term"] > 0
    assert len(done.results[-1]["data"]["subsample"]) == done.results[-1]["data"]["graphs"] == 40
