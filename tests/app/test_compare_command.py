import doctest
import re

import pytest

from gntk_bench.app.commands.compare import FOR_MOLECULES, METHODS
from gntk_bench.comparison import estimate
from gntk_bench.comparison.job import build_job
from gntk_bench.comparison.loading import load
from gntk_bench.comparison.settings import compose
from gntk_bench.data.dataset import LoadedSource
from gntk_bench.data.motifs import MotifSource
from tests.app.conftest import SMALL

QUICK = "protocol.folds=2", *SMALL[2:]
MANY_GRAPHS = LoadedSource(MotifSource(4000))


@pytest.fixture
def molecules(tmp_path):
    rows = [f"{'C' * n}{end},{end}" for n in range(1, 11) for end in ("O", "N")]
    (tmp_path / "my set (2).csv").write_text("\n".join(["smiles,kind", *rows]))
    return "my set (2).csv"


def planned(done):
    return dict(re.findall(r"^  (\w.*?)  +(.*)", done.out.partition("In all")[0], re.MULTILINE))


@pytest.mark.reports
def test_one_command_goes_from_a_file_through_a_plan_to_the_verdict(command, molecules):
    done = command("compare", molecules, "dataset.target=kind", *QUICK)
    assert done.status == 0, done.err
    assert done.out.startswith("20 graphs, in 2 classes; 2 folds")
    assert "-m dataset=file 'dataset.path=my set (2).csv' dataset.target=kind " in done.out
    assert list(planned(done)) == [*METHODS, *FOR_MOLECULES]
    assert all(re.fullmatch(r"about \d+ (s|min)", time) for time in planned(done).values())
    assert [result["params"]["method"] for result in done.results] == list(planned(done))
    assert len(done.runs) == 1 + 7  # the trials leave none
    assert not any(result["cache"]["used"] for result in done.results[:2])
    assert done.out.split("\n\n")[-1].startswith("Verdict on my set (2).csv (target kind):")

    again = command("compare", molecules, "dataset.target=kind", "method=gntk,constant", *QUICK)
    assert planned(again) == dict.fromkeys(["gntk", "constant"], "already finished")


def test_other_graphs_get_no_fingerprints_and_a_sweep_is_planned_whole(
    command, tmp_path, monkeypatch
):
    monkeypatch.setattr("gntk_bench.app.commands.compare.METHODS", ("gntk", "wl_oa"))
    (tmp_path / "mine/arch").mkdir(parents=True)
    (tmp_path / "mine/arch/top.yaml").write_text("aggregate: max")
    done = command("compare", "motifs", "--config-dir", "mine", "arch=top,gcn", *SMALL)
    assert done.status == 0, done.err
    plan = planned(done)
    assert plan.pop("arch=top gntk").startswith("skipped: ")
    assert plan.pop("arch=gcn wl_oa") == "the same work as one above"
    assert list(plan) == ["arch=top wl_oa", "arch=gcn gntk"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.csv", "no file absent.csv"),
        ("FILE dataset.target=kin", "kin kind"),
        ("FILE arch.blokcs=1", "blokcs"),
        ("FILE protocol.folds=11", "protocol.folds"),
        ("FILE experiment=quickstart", "experiment"),
    ],
)
def test_a_mistake_stops_it_before_anything_runs(command, molecules, tmp_path, arguments, words):
    done = command("compare", *(molecules if a == "FILE" else a for a in arguments.split()))
    done.assert_one_line_error(*words.split())
    assert not (tmp_path / "multirun").exists()


@pytest.mark.parametrize(
    ("settings", "seconds"),
    [
        ({"method": "gntk"}, 1e-6 * 4000**2 + 10 * 1e-6 * 3600**2),
        ({"method": "gnn", "recipe.epochs": 50}, 10 * 50 * 0.5),
        ({"method": "gnn", "search": {"width": [8, 16]}}, 10 * 80 * 0.5 * 2 * 3),
    ],
)
def test_the_estimate_scales_its_trials_up_to_the_job(monkeypatch, settings, seconds):
    """On a clock by which a kernel and a fit are quadratic, and an epoch takes half a second."""

    class Timed:
        def __init__(self, job, data):
            folds, epochs = data.labels.splits.folds, job.settings["trainer"]["max_epochs"]
            self.seconds = {"kernel": 1e-6 * len(data.graphs) ** 2}
            fits = sum(1e-6 * len(fold.train) ** 2 for fold in folds)
            self.method_seconds = (
                0.5 * epochs * len(folds) if epochs else self.seconds["kernel"] + fits
            )

    monkeypatch.setattr(estimate, "_timed", Timed)
    job = build_job(compose(settings), MANY_GRAPHS)
    assert estimate.estimate_seconds(job, load(job)) == pytest.approx(seconds, rel=0.02)
    assert doctest.testmod(estimate) == (0, 1)
