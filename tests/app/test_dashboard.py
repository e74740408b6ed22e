"""What the dashboard is given to show. test_ui.py looks at it in a browser."""

import base64
import html
import json
import zlib

import pytest

from gntk_bench.app.dashboard.curves import curves_figure
from gntk_bench.app.dashboard.refresh import refresh
from gntk_bench.app.dashboard.text import DESCRIPTION, described, escaped
from gntk_bench.app.tracking.store import Store
from gntk_bench.reporting.verdict import verdicts
from gntk_bench.results import result_from
from tests.app.conftest import SMALL
from tests.release.test_stored import stored  # noqa: F401

RELEASED_LOG = """\
[2026-01-01 12:00:00,000][traceback][ERROR] - the job failed
Traceback (most recent call last):
  File "task.py", line 49, in run_job
    attempt(settings, header, folder, tracked)
gntk_bench.errors.InputError: x.csv has no 'y'
[2026-01-01 12:00:00,001][gntk_bench.app.task][INFO] -   failed: x.csv has no 'y'
"""


def store_in(folder):
    return Store.open(None, "gntk-bench", folder)


def experiment_tags(store):
    return store.client.get_experiment(store.experiment_id).tags


def test_the_verdict_ends_a_sweep_and_describes_it_and_the_experiment(sweep):
    (verdict,) = verdicts([result_from(result) for result in sweep.results]).values()
    assert " ".join(sweep.out.split()).endswith(verdict)
    parent = sweep.runs[0]
    for tags in (parent.data.tags, experiment_tags(store_in(sweep.folder))):
        assert verdict in html.unescape(tags[DESCRIPTION])
        assert f"[Report](#/experiments/1/runs/{parent.info.run_id}/" in tags[DESCRIPTION]


def test_curves_mark_each_folds_chosen_epoch(sweep):
    result = result_from(sweep.results[0])
    axes = curves_figure(result).axes[0]
    dots = [tuple(line.get_xydata()[0]) for line in axes.lines if line.get_marker() == "o"]
    epochs = [fold.choice["epoch"] for fold in result.folds]
    curves = [fold.curves["validation_accuracy"] for fold in result.folds]
    assert dots == [(k, curve[k - 1]) for k, curve in zip(epochs, curves, strict=True)]
    client = store_in(sweep.folder).client
    counts = client.get_metric_history(result.run_id, "folds_that_chose_this_epoch")
    assert {point.step: point.value for point in counts} == {k: epochs.count(k) for k in (1, 2)}


def test_a_run_lists_only_the_settings_that_it_read(command):
    search = "+search.blocks=[1]", "+search.width=[4]"
    runs = command("-m", "method=gntk,twin,bag_of_nodes", *search, *SMALL).runs[1:]
    keys = {"arch.pool", "arch.blocks", "search.blocks", "search.width", "classifier.largest"}
    keys |= {"recipe.dropout", "recipe.epochs", "recipe.width", "protocol.scalings"}
    assert [keys & run.data.params.keys() for run in runs] == [
        {"arch.pool", "search.blocks", "classifier.largest", "protocol.scalings"},
        {"arch.pool", "search.blocks", "search.width", "recipe.epochs"},
        {"classifier.largest", "protocol.scalings"},
    ]


@pytest.mark.dashboard
def test_names_follow_later_jobs_and_what_a_user_wrote_stays(command, tmp_path):
    job = "method=bag_of_nodes", *SMALL
    (first,) = command(*job).runs
    assert first.info.run_name == "bag_of_nodes on motifs"
    store = store_in(tmp_path)
    own = f"My plan.\n\n{experiment_tags(store)[DESCRIPTION]}"
    store.client.set_experiment_tag(store.experiment_id, DESCRIPTION, own)
    second = command(*job, "protocol.folds=2").runs[1]
    store.client.update_run(second.info.run_id, name="my favourite")
    command(*job, "seed=1")
    assert [run.info.run_name for run in command(*job, "force=true").runs] == [
        "bag_of_nodes on motifs (3 folds), seed 0, an earlier run",
        "my favourite",
        "bag_of_nodes on motifs (3 folds), seed 1",
        "bag_of_nodes on motifs (3 folds), seed 0",
    ]
    description = experiment_tags(store)[DESCRIPTION]
    assert description.startswith("My plan.")
    assert (description.count("motifs (2 folds):"), description.count("motifs:")) == (1, 0)


def test_a_store_from_the_first_release_gets_the_same_dashboard(stored, tmp_path):  # noqa: F811
    store = store_in(tmp_path)
    before = {run.info.run_id: run.data for run in store.runs("")}
    (stopped, *_) = store.runs("attributes.status = 'FAILED'")
    store.client.log_text(stopped.info.run_id, RELEASED_LOG, "job.log")  # the archive has no logs
    refresh(store)
    runs = store.runs("")
    for run in runs:
        assert run.data.params == before[run.info.run_id].params
        assert before[run.info.run_id].metrics.items() <= run.data.metrics.items()
    finished = [run for run in runs if run.info.status == "FINISHED"]
    assert len({run.info.run_name for run in finished}) == len(finished) > 10
    network = store.client.get_run(stored("gnn")["run_id"])
    assert network.info.run_name == "gnn gin on molecules.csv (target kind)"
    accuracy = 100 * stored("gnn")["metrics"]["accuracy"]
    assert network.data.metrics["score"] == pytest.approx(accuracy, abs=0.05)
    assert "curves.png" in network.data.tags[DESCRIPTION]
    failures = {run.data.tags["warning"] for run in runs if run.info.status == "FAILED"}
    assert failures == {"failed: x.csv has no 'y'", "failed: the cause was not recorded"}
    tags = experiment_tags(store)
    assert "**molecules.csv (target size" in tags[DESCRIPTION]
    packed = tags["mlflow.sharedViewState.gntk-bench"].removeprefix("deflate;")
    sections = json.loads(zlib.decompress(base64.b64decode(packed)))["compareRunSections"]
    assert "molecules.csv (target kind)" in [section["name"] for section in sections]

    refresh(store)
    assert [run.data.tags for run in store.runs("")] == [run.data.tags for run in runs]


def test_a_users_words_are_not_markup_and_a_long_description_says_that_it_is_cut():
    name = "<b>*my* [set](x) _a_ wl_oa &amp;"
    assert html.unescape(escaped(name)) == name
    assert not set("<>*[]") & set(escaped(name))
    text = described("", ["x" * 900] * 20)
    assert len(text) < 5000
    assert "see the report" in text
