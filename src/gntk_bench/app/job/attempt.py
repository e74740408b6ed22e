"""Doing only what earlier attempts at a job left undone."""

import logging
import os
import shutil
import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gntk_bench.app.build import build_source
from gntk_bench.app.dashboard.labels import label_results
from gntk_bench.app.job.model_folder import MODEL, find_model, model_hash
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
    # Paths start from where the command was typed, even under hydra.job.chdir=true.
    typed_in = tracked.workspace.root.parent
    with chdir(typed_in):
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
        with chdir(typed_in):
            data = data or load(job)
        for result in earlier:
            if result.job == job.identity(data.key) and _brings_its_model(result, folder, tracked):
                _reuse(result, job, header, folder, tracked)
                return
        _compute(job, data, header, folder, tracked)


def _earlier_results(job: Job, header: Header, tracked: TrackedRun) -> list[Finished]:
    """The store says what is finished. While it is down, our own copies do."""
    logged = tracked.ask(lambda store: store.results(job.key))
    found = tracked.workspace.results("unlogged", job.key)
    found += tracked.workspace.results("logged", job.key) if logged is None else logged
    if job.settings["force"]:
        found = [result for result in found if result.invocation == header.invocation]
    return found


def _brings_its_model(result: Finished, folder: Path, tracked: TrackedRun) -> bool:
    """Put the result's model, if it has one, in `folder`. False if it is nowhere to be found."""
    if result.model is None:
        return True
    with TemporaryDirectory(dir=folder) as scratch:
        if source := find_model(result, tracked.workspace.root.parent):
            copy: Path | None = shutil.copytree(source, Path(scratch, MODEL))
        else:
            copy = tracked.ask(lambda store: store.download(str(result.run_id), MODEL, scratch))
        found = model_hash(copy) if copy else None
        if not (copy and found) or result.model_hash not in (None, found):
            return False
        if model_hash(folder / MODEL) != found:
            _require_no_model(folder)
            copy.rename(folder / MODEL)
    return True


def _require_no_model(folder: Path) -> None:
    if (folder / MODEL).exists():
        raise InputError(f"{folder / MODEL} exists: remove it, or choose another hydra.run.dir")


def _reuse(result: Finished, job: Job, header: Header, folder: Path, tracked: TrackedRun) -> None:
    log.info("  already finished, so skipped (force=true redoes it): %s", describe(result))
    copy = replace(result, **header.header(), config=job.settings, reused=True)
    if result.model:
        copy = _with_model(copy, folder / MODEL)
    write_record(folder / RESULT, copy.to_dict())
    if tracked.workspace.has_kept(result.job):
        _log(replace(result, experiment=tracked.experiment), tracked)


def _compute(job: Job, data: Loaded, header: Header, folder: Path, tracked: TrackedRun) -> None:
    identity, workspace, model_folder = job.identity(data.key), tracked.workspace, folder / MODEL
    if job.save_model:
        _require_no_model(folder)
    tracked.start_job(header)
    # A forced job starts afresh, but not each time that a cluster requeues it.
    series = str(header.invocation) if job.settings["force"] else "any"
    with workspace.room_for_result(identity):
        result, model = run(job, data, header, Checkpoint(workspace.checkpoints(identity) / series))
        if model:  # first, so that no stored result names a model that is not there
            _save(model, model_folder)
            result = _with_model(result, model_folder)
    result = replace(result, run_id=tracked.run_id)
    log.info("  %s", describe(result))
    unwritten = _write(result, folder, tracked)
    run_id = _log(result, tracked)
    if model:
        shown = os.path.relpath(model_folder, workspace.root.parent)
        log.info("  saved %s, also as runs:/%s/model", shown, run_id)
    if unwritten:
        raise InputError(f"the result is in MLflow, but a copy could not be written: {unwritten}")


def _with_model(result: Finished, folder: Path) -> Finished:
    return replace(result, model=str(folder), model_hash=model_hash(folder))


def _log(result: Finished, tracked: TrackedRun) -> str:
    """Its row is filled in now, since the rest of its sweep may take hours."""
    run_id = tracked.finish(result)
    tracked.ask(lambda store: label_results(store, [(store.client.get_run(run_id), result)]))
    return run_id


def _save(model: SavedModel, folder: Path) -> None:
    """Whole or not at all, since a job refuses to overwrite a model."""
    from gntk_bench.app.pyfunc import save_mlflow_model

    with TemporaryDirectory(dir=folder.parent) as scratch:
        save_mlflow_model(model, Path(scratch, MODEL))
        Path(scratch, MODEL).rename(folder)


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
