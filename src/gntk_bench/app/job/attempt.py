"""Doing only what earlier attempts at a job left undone."""

import logging
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gntk_bench.app.build import build_source
from gntk_bench.app.dashboard.labels import label_results
from gntk_bench.app.records import RESULT, SKIPPED, write_record
from gntk_bench.app.tracking.run import TrackedRun
from gntk_bench.comparison.job import Job, build_job
from gntk_bench.comparison.loading import Loaded, load
from gntk_bench.comparison.run import run, run_shard
from gntk_bench.comparison.targets import Settings
from gntk_bench.errors import InputError
from gntk_bench.evaluation.checkpoint import Checkpoint
from gntk_bench.reporting.summary import describe
from gntk_bench.results import Finished, Header
from gntk_bench.saved.prediction import SavedModel

log = logging.getLogger(__name__)


def attempt(settings: Settings, header: Header, folder: Path, tracked: TrackedRun) -> None:
    job = build_job(settings, build_source(settings["dataset"]), sys.stderr.isatty())
    data = load(job) if job.shard.count > 1 and not job.study else None
    if data and not run_shard(job, data):
        reason = "this shard is in the cache; the last to finish merges them and scores"
        log.info("  %s", reason)
        write_record(folder / SKIPPED, header.to_dict() | {"reason": reason, "shard": True})
        return
    with tracked.workspace.turn(job.key):
        earlier = _earlier_results(job, header, tracked)
        if not earlier:  # so that a job that fails or hangs on its data is seen
            tracked.start_job(header)
        data = data or load(job)
        if same := [result for result in earlier if result.job == job.identity(data.key)]:
            _reuse(same[0], job, header, folder, tracked)
        else:
            _compute(job, data, header, folder, tracked)


def _earlier_results(job: Job, header: Header, tracked: TrackedRun) -> list[Finished]:
    """The store says what is finished. While it is down, our own copies do."""
    logged = tracked.ask(lambda store: store.results(job.key))
    found = tracked.workspace.results("unlogged", job.key)
    found += tracked.workspace.results("logged", job.key) if logged is None else logged
    if job.settings["force"]:
        found = [result for result in found if result.invocation == header.invocation]
    return [result for result in found if not result.lacks_its_model]


def _reuse(result: Finished, job: Job, header: Header, folder: Path, tracked: TrackedRun) -> None:
    log.info("  already finished, so skipped (force=true redoes it): %s", describe(result))
    if result.model and not (folder / "model").exists():
        shutil.copytree(result.model, folder / "model")
    copy = replace(result, **header.header(), config=job.settings, reused=True)
    write_record(folder / RESULT, copy.to_dict())
    if tracked.workspace.has_kept(result.job):
        _log(replace(result, experiment=tracked.experiment), tracked)


def _compute(job: Job, data: Loaded, header: Header, folder: Path, tracked: TrackedRun) -> None:
    identity, workspace, model_folder = job.identity(data.key), tracked.workspace, folder / "model"
    if job.save_model and model_folder.exists():
        raise InputError(f"{model_folder} exists: remove it, or choose another hydra.run.dir")
    tracked.start_job(header)
    # A forced job starts afresh, but not each time that a cluster requeues it.
    series = str(header.invocation) if job.settings["force"] else "any"
    with workspace.room_for_result(identity):
        result, model = run(job, data, header, Checkpoint(workspace.checkpoints(identity) / series))
        if model:  # first, so that no stored result names a model that is not there
            _save(model, model_folder)
    result = replace(result, run_id=tracked.run_id, model=str(model_folder) if model else None)
    log.info("  %s", describe(result))
    unwritten = _write(result, folder, tracked)
    run_id = _log(result, tracked)
    if model:
        log.info("  saved %s, also as runs:/%s/model", os.path.relpath(model_folder), run_id)
    if unwritten:
        raise InputError(f"the result is in MLflow, but a copy could not be written: {unwritten}")


def _log(result: Finished, tracked: TrackedRun) -> str:
    """Its row is filled in now, since the rest of its sweep may take hours."""
    run_id = tracked.finish(result)
    tracked.ask(lambda store: label_results(store, [(store.client.get_run(run_id), result)]))
    return run_id


def _save(model: SavedModel, folder: Path) -> None:
    """Whole or not at all, since a job refuses to overwrite a model."""
    from gntk_bench.app.pyfunc import save_mlflow_model

    with TemporaryDirectory(dir=folder.parent) as scratch:
        save_mlflow_model(model, Path(scratch, "model"))
        Path(scratch, "model").rename(folder)


def _write(result: Finished, folder: Path, tracked: TrackedRun) -> OSError | None:
    """A full disk must not keep the result from the store, which may be on another."""
    failure = None
    try:
        tracked.workspace.keep(result)
    except OSError as error:
        failure = error
    try:
        write_record(folder / RESULT, result.to_dict())
    except OSError as error:
        failure = error
    return failure
