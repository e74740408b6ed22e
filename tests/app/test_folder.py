"""Results belong to their folder, wherever it goes, and outlive their store."""

import shutil

import pytest

from gntk_bench.app.tracking.address import Address
from gntk_bench.app.tracking.store import Store
from tests.app.conftest import SLOW, Done, in_process

JOBS = "dataset=file dataset.path=set.csv protocol.folds=2 classifier=ridge save_model=true"
SWEEP = "-m", "method=bag_of_nodes,wl", *JOBS.split()


@pytest.fixture(scope="module")
def template(tmp_path_factory, empty_store):
    folder = tmp_path_factory.mktemp("written")
    shutil.copy(empty_store, folder)
    rows = (f"{'C' * n}O,{n + 0.5}" for n in range(1, 17))
    (folder / "set.csv").write_text("\n".join(["smiles,size", *rows]))
    done = in_process(folder, *SWEEP, skipping=SLOW["reports"])
    assert done.status == 0, done.err
    yield folder.rename(f"{folder}-moved")
    assert not folder.exists()


@pytest.fixture
def first(template, tmp_path):
    """A folder that holds a finished sweep, and whose store knows where it is."""
    folder = shutil.copytree(template, tmp_path / "first")
    Store.open(None, "gntk-bench", folder)
    return Done(0, "", "", folder)


@pytest.fixture(autouse=True)
def reported(monkeypatch):
    """The results that `report` would draw."""
    drawn = []
    monkeypatch.setattr(
        "gntk_bench.reporting.report.write_report", lambda results, *_: drawn.extend(results)
    )
    return drawn


def contents(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def predicted(command, run_id, folder):
    done = command("predict", f"runs:/{run_id}/model", "set.csv", folder=folder)
    assert done.status == 0, done.err
    return done.out


def test_a_renamed_folder_keeps_its_runs_and_models(command, first, tmp_path, reported):
    run_id = first.results[0]["run_id"]
    before = predicted(command, run_id, first.folder)
    moved = first.folder.rename(tmp_path / "what? 100%20 é#")
    shutil.rmtree(moved / "multirun")
    assert predicted(command, run_id, moved) == before
    assert (command("report", folder=moved).status, len(reported)) == (0, 2)
    done = command(*SWEEP, "method=bag_of_nodes,wl,wl_oa", folder=moved)
    assert [result["reused"] for result in done.results] == [True, True, False]
    assert len(list(moved.glob("multirun/*/*/*/model/MLmodel"))) == 3
    assert len(list(moved.glob("mlartifacts/*/artifacts/result.json"))) == 3
    assert {path.name for path in tmp_path.iterdir()} == {moved.name}


def test_a_copy_leaves_the_original_alone_and_reading_writes_nothing(
    command, first, tmp_path, reported
):
    copy, before = shutil.copytree(first.folder, tmp_path / "copy"), contents(first.folder)
    command("report", "--out", tmp_path / "out", folder=copy)
    command("report", "--uri", "sqlite:///first/mlflow.db")
    predicted(command, first.results[0]["run_id"], copy)
    assert (len(reported), contents(copy)) == (4, before)
    assert command(*JOBS.split(), "method=wl_oa", folder=copy).status == 0
    assert contents(first.folder) == before


def test_a_database_that_moves_alone_still_finds_its_artifacts(command, first, tmp_path, reported):
    shutil.copy(first.folder / "mlflow.db", tmp_path)
    assert len(Store.open(None, "gntk-bench", tmp_path).results()) == 2
    (first.folder / "mlartifacts").rename(tmp_path / "mlartifacts")
    assert (command("report").status, len(reported)) == (0, 2)


@pytest.mark.parametrize(
    ("uri", "file", "options"),
    [
        (None, "mlflow.db", ""),
        ("sqlite:///a%20b/my.db", "a%20b/my.db", ""),
        ("sqlite:///c%20d/my.db", "c d/my.db", ""),
        ("sqlite:///my.db?timeout=9", "my.db", "timeout=9"),
    ],
)
def test_a_uri_is_read_as_one_but_for_folders_that_exist(tmp_path, uri, file, options):
    (tmp_path / "x?%41/a%20b").mkdir(parents=True)
    address = Address.of(uri, tmp_path / "x?%41")
    assert address.database == tmp_path / "x?%41" / file
    assert address.uri.partition("?")[2] == options


def summary(done):
    def of(run):
        tags = {k: v for k, v in run.data.tags.items() if k != "presence"}
        return run.info.status, run.data.params, run.data.metrics, tags

    return {run.info.run_id: of(run) for run in done.runs if "job" in run.data.tags}


@pytest.mark.parametrize("lost", ["mlflow.db", "mlartifacts", "mlflow.db mlartifacts .gntk-bench"])
def test_sync_restores_what_was_lost(command, first, tmp_path, lost):
    runs, run_id = summary(first), first.results[0]["run_id"]
    before, parent = predicted(command, run_id, first.folder), first.runs[0].info.run_id
    ignore = shutil.ignore_patterns(*lost.split())
    laptop = shutil.copytree(first.folder, tmp_path / "laptop", ignore=ignore)
    shutil.rmtree(first.folder)
    (laptop / "result.json").write_text('{"another": "program"}')
    done = command("sync", folder=laptop)
    assert "2 results logged" in done.out, done.err
    assert summary(done) == runs
    (sweep,) = [run for run in done.runs if run.info.run_id == parent]
    assert "set.csv" in sweep.data.tags["mlflow.note.content"]
    assert predicted(command, run_id, laptop) == before
    assert "0 results logged" in command("sync", folder=laptop).out


def test_a_damaged_store_is_named_kept_and_rebuilt(command, first, tmp_path):
    copy = shutil.copytree(first.folder, tmp_path / "copy")
    damaged = (copy / "mlflow.db").read_bytes()[:20_000]
    (copy / "mlflow.db").write_bytes(damaged)
    for arguments in (["report"], SWEEP):
        command(*arguments, folder=copy).assert_one_line_error("damaged", "gntk-bench sync")
    artifacts = contents(copy / "mlartifacts")
    done = command("sync", folder=copy)
    assert summary(done) == summary(first)
    assert (copy / "mlflow.db.damaged-1").read_bytes() == damaged
    assert contents(copy / "mlartifacts") == artifacts


def test_sync_brings_back_no_deleted_run_and_doubles_no_skipped_job(command, first):
    command(*SWEEP, folder=first.folder)
    Store.open(None, "gntk-bench", first.folder).client.delete_run(first.results[0]["run_id"])
    done = command("sync", folder=first.folder)
    assert ("0 results logged" in done.out, len(summary(done))) == (True, 1)
