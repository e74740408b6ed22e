"""What users stored with a release opens, reports and predicts the same."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from tests.release.record import FINISHED, FOLDER, STOPPED
from tests.release.surface import key_paths

RELEASE = Path(__file__).parent / "0fcb99d"
JOBS = json.loads((RELEASE / "surface.json").read_text())["jobs"]
MODELS = [name for name, command in JOBS.items() if "save_model" in command]
AS_RELEASED = ["protocol.race=false"]
KERNELS = [name for name in FINISHED if name not in ("gnn", "twin", "study")]


@pytest.fixture
def stored(tmp_path):
    """The release's folder, moved here: its files still name the place where it was written."""
    with zipfile.ZipFile(RELEASE / "stored.zip") as packed:
        packed.extractall(tmp_path)
    old = tmp_path / "old place"
    for path in tmp_path.rglob("result.json"):
        path.write_text(path.read_text().replace(FOLDER, str(old)))
    script = (tmp_path / "mlflow.sql").read_text().replace(f"file://{FOLDER}", old.as_uri())
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as store:
        store.execute("PRAGMA synchronous = OFF")
        store.executescript(script.replace(FOLDER, str(old)))
    yield lambda name: json.loads((tmp_path / f"jobs/{name}/result.json").read_text())
    assert not old.exists()


@pytest.fixture
def again(stored, command, tmp_path):
    def run(name, *more):
        # The release's default recipe now goes by this name.
        done = command("recipe=short", *JOBS[name].split(), *more, f"hydra.run.dir=again/{name}")
        assert done.status == 0, done.err
        return json.loads((tmp_path / f"again/{name}/result.json").read_text())

    return run


def is_constant_on_motifs(family):
    """From one feature, one depth's kernel has rank one. Its cosines are 1 but for rounding."""
    return (family.get("jumping_knowledge"), family.get("scaling")) == (False, "cosine")


def assert_same_scores(found, released):
    """libsvm stops within 1e-3, at a point that depends on a kernel's last bits, so on the CPU."""
    is_svm = "C" in found["folds"][0]["choice"]
    rel = 1e-3 if is_svm and not found["cache"]["used"] else 1e-6
    assert found["candidates"] == released["candidates"]
    for ours, theirs in zip(found["folds"], released["folds"], strict=True):
        assert (ours["test"], ours["choice"]) == (theirs["test"], theirs["choice"])
        if found["data"]["classes"]:
            assert ours["predictions"] == theirs["predictions"]
        else:
            assert ours["predictions"] == pytest.approx(theirs["predictions"], rel=rel)
    noisy = found["params"]["dataset"] == "motifs" and not found["cache"]["used"]
    scores = (
        [f["score"] for f in result["families"] if not (noisy and is_constant_on_motifs(f))]
        for result in (found, released)
    )
    assert next(scores) == pytest.approx(next(scores), rel=rel)


def test_every_finished_job_keeps_its_identity_and_is_not_redone(stored, again):
    for name in FINISHED:
        found, released = again(name), stored(name)
        assert (found["reused"], found["job"]) == (True, released["job"]), name
        assert (
            bool(found["model"]) == bool(released["model"]) == Path(f"again/{name}/model").exists()
        )
        assert found["data"].pop("level", "graph") == "graph"
        for key in released.keys() - {
            "config",
            "overrides",
            "invocation",
            "reused",
            "folds",
            "model",
        }:
            assert found[key] == released[key], (name, key)
        for ours, theirs in zip(found.get("folds", ()), released.get("folds", ()), strict=True):
            assert {key: ours[key] for key in theirs} == theirs, name


def test_the_report_has_the_same_tables_and_figures_in_them(stored, command, tmp_path):
    """Labels and the order of rows may change, and no deviation of zero is shown."""

    def tables(name):
        for folder in ("expected/report", "report"):
            yield pd.read_csv(tmp_path / folder / "tables" / name, dtype=str, na_filter=False)

    assert command("report").status == 0
    same = {
        "baselines.csv": {"A less B": "difference", "low": "interval from", "high": "interval to"},
        "matched.csv": {"score A": "model's score", "score B": "other's score"},
        "bounds.csv": {key: key for key in ("term", "rank", "unexplained")},
        "budgets.csv": {"candidates": "candidates"},
        "runs.csv": {key: key for key in ("hash of data/folds", "overrides", "MLflow run")},
        "times.csv": {"hardware": "hardware"},
        "study-1.csv": {key: key for key in next(tables("study-1.csv"))},
    }
    for name, columns in same.items():
        released, found = tables(name)
        rows = sorted(released[list(columns)].values.tolist())
        assert sorted(found[list(columns.values())].values.tolist()) == rows, name
    for name in ("scores-1.csv", "scores-2.csv"):
        released, found = (filter(None, table.values[:, 1:].flat) for table in tables(name))
        scores = sorted(cell.removesuffix(" ± 0.0") for cell in released)
        assert sorted(cell.removesuffix("!") for cell in found) == scores


def test_a_lost_store_is_rebuilt_from_the_releases_files(stored, command, tmp_path):
    (tmp_path / "mlflow.db").unlink()
    done = command("sync")
    assert f"{len(JOBS)} results logged" in done.out
    assert {run.info.run_id for run in done.runs} == {stored(name)["run_id"] for name in FINISHED}
    assert command("predict", f"runs:/{stored('svm')['run_id']}/model", "new.csv").status == 0


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_predicts_the_same(stored, command, tmp_path, name):
    import mlflow.pyfunc

    released = pd.read_csv(tmp_path / f"expected/{name}.csv").drop(columns="error")
    model = f"runs:/{stored(name)['run_id']}/model"
    typed = pd.read_csv(io.StringIO(command("predict", model, "new.csv").out))
    served = mlflow.pyfunc.load_model(f"jobs/{name}/model").predict(pd.read_csv("new.csv"))
    for found in (typed, served):
        pd.testing.assert_frame_equal(
            found[released.columns], released, rtol=1e-5, atol=1e-6, check_dtype=False
        )


@pytest.mark.parametrize("cached", [True, False])
def test_kernels_score_the_same_from_the_releases_cache_and_without_it(stored, again, cached):
    for name in KERNELS:
        exhaustive = [] if stored(name)["selected_on_test"] else AS_RELEASED
        found = again(
            name, "force=true", "save_model=false", f"cache.enabled={cached}", *exhaustive
        )
        if name != "ridge":  # its key holds powers, whose last bit depends on the CPU
            assert found["cache"]["used"] == cached, name
        assert_same_scores(found, stored(name))


@pytest.mark.parametrize("name", ["svm", "gnn", "study"])
def test_a_new_result_has_every_released_key(stored, again, name):
    def keys(result):
        """Cache entries depend on what ran before, and versions on what is installed."""
        varying = ("cache.entries.", "provenance.versions.")
        return {key for key in key_paths(result) if not key.startswith(varying)}

    assert keys(stored(name)) <= keys(again(name, "force=true", "save_model=false"))


@pytest.mark.parametrize("name", STOPPED)
def test_a_stopped_job_goes_on_from_the_releases_checkpoint(stored, again, name):
    found, whole = again(name), stored(name)
    assert (found["resumed"], found["job"]) == (True, whole["job"])
    assert_same_scores(found, whole)
