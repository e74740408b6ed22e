"""One attempt at a job, which does only what earlier attempts left undone."""

import logging
import os
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Any

from gntk_bench.app.build import build_job
from gntk_bench.app.experiment import Experiment
from gntk_bench.app.mirror import Mirror
from gntk_bench.app.records import RESULT, SKIPPED, write_record
from gntk_bench.app.study_run import StudyRun
from gntk_bench.errors import InputError
from gntk_bench.evaluation.checkpoint import Checkpoint
from gntk_bench.reporting.summary import describe

log = logging.getLogger(__name__)

Record = dict[str, Any]


class Attempt:
    """A job's identity is its settings' key, a dash, and the key of its data and folds."""

    def __init__(self, settings: Record, header: Record, folder: Path, mirror: Mirror) -> None:
        self._settings, self._header, self._folder = settings, header, folder
        self._mirror, self._ledger = mirror, mirror.ledger
        progress = sys.stderr.isatty()
        job = self._job = build_job(settings, progress)
        self._experiment = StudyRun(job, job.study) if job.study else Experiment(job, progress)

    def run(self) -> None:
        if not self._experiment.prepare_shard():
            reason = "this shard is in the cache; the last to finish merges them and scores"
            log.info("  %s", reason)
            write_record(self._folder / SKIPPED, self._header | {"reason": reason, "shard": True})
            return
        key = self._job.key
        with self._ledger.turn(key):
            earlier = self._earlier_results(key)
            if not earlier:  # so that a job that fails or hangs on its data is seen
                self._mirror.start_job(self._header)
            job = f"{key}-{self._experiment.load()}"
            if found := [result for result in earlier if result["job"] == job]:
                self._reuse(found[0])
            else:
                self._compute(job)

    def _earlier_results(self, key: str) -> list[Record]:
        """The store says what is finished. While it is down, our own copies do."""
        logged = self._mirror.ask(lambda store: store.results(key))
        found: list[Record] = [
            result | {"unlogged": True} for result in self._ledger.results("unlogged", key)
        ]
        found += self._ledger.results("logged", key) if logged is None else logged
        if self._settings["force"]:
            found = [r for r in found if r["invocation"] == self._header["invocation"]]
        return [r for r in found if not r["model"] or Path(r["model"], "MLmodel").exists()]

    def _reuse(self, result: Record) -> None:
        log.info("  already finished, so skipped (force=true redoes it): %s", describe(result))
        unlogged = result.pop("unlogged", False)
        if result["model"] and not (self._folder / "model").exists():
            shutil.copytree(result["model"], self._folder / "model")
        copy = result | self._header | {"config": self._settings, "reused": True}
        write_record(self._folder / RESULT, copy)
        if unlogged:
            self._mirror.finish(result | {"experiment": self._mirror.experiment})

    def _compute(self, job: str) -> None:
        settings, model = self._settings, self._folder / "model"
        if settings["save_model"] and model.exists():
            raise InputError(f"{model} exists: remove it, or choose another hydra.run.dir")
        self._mirror.start_job(self._header)
        # A forced job starts afresh, but not each time that a cluster requeues it.
        attempt = self._header["invocation"] if settings["force"] else "any"
        with self._ledger.room_for_result(job):
            measured = self._experiment.run(Checkpoint(self._ledger.checkpoints(job) / attempt))
        result = {
            **self._header,
            "job": job,
            "run_id": self._mirror.run_id,
            "reused": False,
            **measured,
            "config": settings,
            "reads": self._job.reads,
            "model": str(model) if settings["save_model"] else None,
        }
        log.info("  %s", describe(result))
        unwritten = self._write(result)
        if settings["save_model"] and isinstance(self._experiment, Experiment):
            from gntk_bench.app.pyfunc import save_mlflow_model

            save_mlflow_model(self._experiment.final_model(), model)
        self._mirror.finish(result)
        if settings["save_model"]:
            log.info("  saved %s, also as runs:/%s/model", os.path.relpath(model), result["run_id"])
        if unwritten:
            raise InputError(
                f"the result is in MLflow, but a copy could not be written: {unwritten}"
            )

    def _write(self, result: Record) -> OSError | None:
        """A full disk must not keep the result from the store, which may be on another."""
        failure = None
        for write in (self._ledger.keep, partial(write_record, self._folder / RESULT)):
            try:
                write(result)
            except OSError as error:
                failure = error
        return failure
