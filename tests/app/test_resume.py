import errno
import itertools
import json
import os

import pytest

from gntk_bench.app.interrupts import Interrupted
from gntk_bench.app.tracking.store import Store
from gntk_bench.app.workspace import Workspace
from gntk_bench.evaluation import checkpoint
from gntk_bench.evaluation.evaluator import Evaluator
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.records import Tally
from gntk_bench.kernels import cache
from gntk_bench.methods.gntk_passes import GNTKPasses
from gntk_bench.methods.kernel_learner import KernelLearner
from gntk_bench.methods.scaled_gram import ScaledGram
from tests.app.conftest import SMALL, outcome


def reused(done):
    return done.results[-1]["reused"]


def test_only_settings_that_a_method_reads_make_another_job(command):
    assert not reused(command(*SMALL))
    again = command(*SMALL, "recipe.width=8", "trainer.max_epochs=1")
    assert reused(again)
    assert len(again.runs) == 1
    for change in ("seed=1", "arch.blocks=2", "classifier.count=2", "protocol.inner_folds=2"):
        assert not reused(command(*SMALL, change)), change


def test_jobs_that_are_the_same_work_run_once_even_when_forced(command):
    for sweeps in (1, 2):
        done = command("-m", "arch=gcn,jk", "search=quick", "force=true", *SMALL)
        assert [r["reused"] for r in done.results[-2:]] == [False, True]
        assert len(done.runs) == 2 * sweeps
    assert [r["params"]["arch"] for r in done.results[-2:]] == ["gcn", "jk"]


def test_changed_data_a_new_formula_or_a_deleted_run_is_not_finished(
    command, tmp_path, shared, monkeypatch
):
    text = (shared / "data/paper/MUTAG/MUTAG.txt").read_text()
    (tmp_path / "graphs.txt").write_text(text)
    job = "dataset=file", "dataset.path=graphs.txt", "protocol.folds=2", "classifier=ridge"
    assert [reused(command(*job)) for _ in range(2)] == [False, True]
    count, header, rest = text.split("\n", 2)
    (tmp_path / "graphs.txt").write_text(f"{count}\n{header.split()[0]} 0\n{rest}")
    assert not reused(command(*job))
    monkeypatch.setattr("gntk_bench.comparison.identity.FORMULA_VERSION", 0)
    done = command(*job)
    assert not reused(done)
    Store.open(None, "gntk-bench", tmp_path).client.delete_run(done.results[-1]["run_id"])
    assert not reused(command(*job))


def test_a_skipped_job_still_gives_its_saved_model(command, tmp_path):
    for _ in range(2):
        done = command("save_model=true", *SMALL)
    assert reused(done)
    assert len(list(tmp_path.glob("outputs/*/*/model/MLmodel"))) == 2


@pytest.mark.parametrize(
    ("protocol", "stage", "calls"),
    [("nested", "search", 4), ("nested", "_fit", 2), ("paper", "search", 6)],
)
def test_a_resumed_job_reports_the_uninterrupted_result_and_time(
    command, monkeypatch, protocol, stage, calls
):
    """The clock moves one second for each family searched and each refit."""
    now, left = [0.0], {stage: calls}
    monkeypatch.setattr(RunLog, "now", lambda self: now[0])
    monkeypatch.setattr(checkpoint, "_WORK_PER_WRITE", 0)

    def ticking(name, real):
        def run(method, family, *arguments):
            if left.get(name) == 0:
                raise RuntimeError("cut short")
            left[name] = left.get(name, -1) - 1
            for_real = real(method, family, *arguments)
            if name == "_fit":
                now[0] += 1
                return for_real
            return (now.__setitem__(0, now[0] + 1) or trial for trial in for_real)

        monkeypatch.setattr(KernelLearner, name, run)

    ticking("search", KernelLearner.search)
    ticking("_fit", KernelLearner._fit)
    job = f"protocol={protocol}", "search=quick", *SMALL
    assert command(*job).status != 0
    left.clear()
    before = now[0]
    (resumed,) = command(*job).results
    spent = now[0] - before
    whole = command(*job, "force=true").results[-1]
    assert spent == whole["seconds"]["total"] - before
    assert (outcome(resumed), resumed["seconds"]) == (outcome(whole), whole["seconds"])
    assert not resumed["cache"]["used"]  # it computed the kernel itself


def stop_at(monkeypatch, owner, name, call, error):
    real, calls = getattr(owner, name), itertools.count(1)

    def stopping(*arguments):
        if next(calls) == call:
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, name, stopping)


def test_networks_stopped_between_folds_resume_to_the_same_result(command, monkeypatch):
    """The first fold's network is kept, so the others train in a smaller stack than before."""
    monkeypatch.setattr(checkpoint, "_WORK_PER_WRITE", 0)
    stop_at(monkeypatch, Evaluator, "predict", 2, RuntimeError())
    assert command("method=gnn", *SMALL).status != 0
    (resumed,) = command("method=gnn", *SMALL).results
    assert resumed["resumed"]
    assert outcome(resumed) == outcome(command("method=gnn", "force=true", *SMALL).results[-1])


def test_a_job_stopped_between_kernel_passes_counts_its_own_as_its_time(
    command, monkeypatch, tmp_path
):
    stop_at(monkeypatch, GNTKPasses, "_each_depth", 2, RuntimeError())
    job = *SMALL, "+search.mlp_layers=[1,2]"
    assert command(*job).status != 0
    (path,) = tmp_path.rglob("stack.json")
    record = json.loads(path.read_text())
    record["origin"]["seconds"] = 1000
    path.write_text(json.dumps(record))
    (result,) = command(*job).results
    assert (result["seconds"]["kernel"] > 1000, result["cache"]["used"]) == (True, False)


def test_waiting_for_another_jobs_kernel_is_not_timed(command, monkeypatch):
    class Busy(cache.FileLock):
        def acquire(self):
            late[0] += 1000
            return super().acquire()

    late, now = [0], RunLog.now
    monkeypatch.setattr(RunLog, "now", lambda clock: now(clock) + late[0])
    monkeypatch.setattr(cache, "FileLock", Busy)
    assert command(*SMALL).results[0]["seconds"]["total"] < 1000 == late[0]


@pytest.mark.parametrize("force", ["force=true", "++force=yes"])
def test_an_interrupted_forced_sweep_keeps_what_it_redid(command, monkeypatch, force):
    sweep = "-m", "seed=0,1", force, *SMALL
    stop_at(monkeypatch, GNTKPasses, "_each_depth", 2, Interrupted(130))
    assert command(*sweep).status == 130
    assert [result["reused"] for result in command(*sweep).results] == [False, True, False]


def test_a_failure_while_saving_the_model_keeps_the_folds(command, monkeypatch):
    stop_at(monkeypatch, ScaledGram, "model", 1, RuntimeError())
    assert command("save_model=true", *SMALL).status != 0
    assert "0 results logged" in command("sync").out
    assert command("save_model=true", *SMALL).results[-1]["resumed"]


def test_sync_does_not_finish_a_run_whose_model_is_missing(command, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr("mlflow.MlflowClient.log_text", full_disk)
        command("save_model=true", "hydra.run.dir=job", *SMALL)
    (tmp_path / "job/model").rename(tmp_path / "aside")
    done = command("sync")
    done.assert_one_line_error("0 results logged", "lack their models")
    assert [run.info.status for run in done.runs] == ["FAILED"]
    (tmp_path / "aside").rename(tmp_path / "job/model")
    assert [run.info.status for run in command("sync").runs] == ["FINISHED"]


def test_a_damaged_checkpoint_is_not_used(tmp_path, caplog):
    checkpoint.Checkpoint(tmp_path).write_if_due(checkpoint.State(Tally(fits_at_limit=7), {}))
    assert checkpoint.Checkpoint(tmp_path).read().tally.fits_at_limit == 7
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes().replace(b"K\x07", b"K\x08"))
    assert checkpoint.Checkpoint(tmp_path).read() is None
    assert "damaged" in caplog.text


def test_an_impossible_combination_is_skipped_with_its_reason(command):
    done = command("-m", "arch.aggregate=max,sum", *SMALL)
    assert done.status == 0
    (line,) = [line for line in done.out.splitlines() if line.startswith("skipped")]
    assert "arch.aggregate=max" in line
    assert "no closed-form kernel" in line
    assert [run.info.status for run in done.runs] == ["FINISHED"] * 2


def test_only_runs_whose_process_has_gone_are_closed(command, tmp_path):
    command(*SMALL)
    store, workspace = Store.open(None, "gntk-bench", tmp_path), Workspace(tmp_path)
    alive, dead, foreign = workspace.run_lock(), workspace.run_lock(), tmp_path / "thesis.tex"
    dead.leave(closed=False)
    foreign.touch()
    for path in (alive.path, dead.path, dead.path.with_name("0" * 32), foreign):
        store.start("run", {}, {"presence": str(path)})
    found = [run.info.status for run in command(*SMALL).runs[1:]]
    assert found == ["RUNNING", "KILLED", "RUNNING", "RUNNING"]
    assert foreign.exists()


def full_disk(*arguments, **options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_result_that_a_full_store_refused_is_logged_by_the_next_run(command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("mlflow.MlflowClient.log_text", full_disk)
        done = command(*SMALL)
    done.assert_one_line_error("not in MLflow", "No space left", "gntk-bench sync")
    assert len(done.results) == 1
    again = command(*SMALL)
    assert reused(again)
    assert [run.info.status for run in again.runs] == ["FINISHED"]


def test_a_result_that_a_full_disk_refused_still_reaches_the_store(command, monkeypatch):
    with monkeypatch.context() as patch:
        for module in ("evaluation.checkpoint.whole_or_absent", "app.workspace.write_record"):
            patch.setattr(f"gntk_bench.{module}", full_disk)
        done = command(*SMALL)
    done.assert_one_line_error("is in MLflow", "No space left")
    assert "going on without checkpoints" in done.err
    assert reused(command(*SMALL))
