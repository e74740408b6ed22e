"""The MLflow store: one run a job, under a parent run for a sweep."""

import json
import logging
import os
import re
import tempfile
import time
from collections.abc import Iterable, Mapping, Set
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from gntk_bench.app.records import RESULT, read_result, record_text
from gntk_bench.app.tracking.content import Point, metrics_of, params_of
from gntk_bench.app.tracking.run_lock import forget, is_abandoned
from gntk_bench.errors import InputError
from gntk_bench.reporting.settings import flatten
from gntk_bench.results import FORMAT, Finished, Header

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

log = logging.getLogger(__name__)

# Each stops MLflow from calling out, and is read when MLflow is imported.
OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_SQLITE = "sqlite:///"
_NAME_LENGTH = 250


def resolve_uri(uri: str | None, folder: str | Path) -> str:
    """`uri`, or `$MLFLOW_TRACKING_URI`, or `mlflow.db` in `folder`. A file's path is resolved."""
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
    if uri.startswith(_SQLITE):
        return _SQLITE + Path(folder, uri.removeprefix(_SQLITE)).resolve().as_posix()
    return uri


def database_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE)) if uri.startswith(_SQLITE) else None


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def first_line(error: Exception) -> str:
    """Without the password that a server's address may hold."""
    return re.sub(r"//[^/\s]*@", "//", str(error).partition("\n")[0])[:200]


def job_run(header: Header) -> tuple[str, Mapping[str, str], dict[str, str]]:
    """The name, params and tags with which a job's run starts."""
    parent = {"mlflow.parentRunId": header.parent_run_id} if header.parent_run_id else {}
    name = _typed_name(header)[:_NAME_LENGTH]
    return name, header.params, {"format": str(FORMAT), "name": name, **parent}


def _typed_name(header: Header) -> str:
    """A job that has no result is known only by what was typed."""
    typed = {k: v.strip("'\"") for k, _, v in (o.partition("=") for o in header.overrides)}
    params, path = header.params, typed.pop("dataset.path", None)
    model = typed.pop("entry", None) or header.entry or f"{params['method']} {params['arch']}"
    keys = sorted(typed, key=lambda key: not key.startswith("dataset."))
    others = ", ".join(f"{key}={typed[key]}" for key in keys)
    data = PurePath(path).name if path else params["dataset"]
    return f"{model} on {data}" + f" ({others})" * bool(others)


def download_artifact(address: str, uri: str | None, target: str) -> Path:
    """Fetch `runs:/ID/PATH` into `target`."""
    mlflow, uri = _import_mlflow(), resolve_uri(uri, Path.cwd())
    if (database := database_file(uri)) and not database.exists():
        raise InputError(f"there is no {database}: name the store with --uri")
    run_id, _, path = address.removeprefix("runs:/").partition("/")
    try:
        return Path(mlflow.MlflowClient(uri).download_artifacts(run_id, path, target))
    except (mlflow.MlflowException, OSError) as error:
        raise InputError(f"cannot fetch {address}: {error}") from None


def _import_mlflow() -> Any:
    os.environ.update(OFFLINE)
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # MLflow's own retries would hold each job for minutes while a server is down.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
    import mlflow

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # they also raise what they log
    return mlflow


@dataclass(frozen=True)
class Store:
    client: "MlflowClient"
    experiment_id: str

    @classmethod
    def open(
        cls, uri: str | None, experiment: str, folder: str | Path, create: bool = True
    ) -> "Store":
        mlflow = _import_mlflow()
        uri = resolve_uri(uri, folder)
        database, artifacts = database_file(uri), None
        lock: AbstractContextManager[Any] = nullcontext()
        if database:  # processes that create a store at the same time crash
            lock = FileLock(f"{database}.lock")
            artifacts = (database.parent / "mlartifacts").as_uri()
        try:
            with lock:
                client = mlflow.MlflowClient(uri)
                found = client.get_experiment_by_name(experiment)
                if found is None and create:
                    with suppress(mlflow.MlflowException):  # another job may just have
                        return cls(client, client.create_experiment(experiment, artifacts))
                    found = client.get_experiment_by_name(experiment)
                    if found is None:
                        return cls(client, client.create_experiment(experiment, artifacts))
        except Exception as error:  # each kind of store has its own
            raise InputError(
                f"cannot open the MLflow store: check tracking.uri ({first_line(error)})"
            ) from error
        if found is None:
            raise InputError(
                f"the store has no experiment {experiment}: name one with --experiment"
            )
        if found.lifecycle_stage != "active":
            raise InputError(
                f"the MLflow experiment {experiment} is deleted: "
                "restore it, or name another with tracking.experiment"
            )
        return cls(client, found.experiment_id)

    @classmethod
    def existing(cls, uri: str | None, experiment: str) -> "Store":
        """For the commands that only read, which must not make an empty store."""
        if (database := database_file(resolve_uri(uri, Path.cwd()))) and not database.exists():
            raise InputError(f"there is no {database}: run an experiment here first, or pass --uri")
        return cls.open(uri, experiment, Path.cwd(), create=False)

    def start(self, name: str, params: Mapping[str, str], tags: Mapping[str, str]) -> str:
        run = self.client.create_run(
            self.experiment_id, tags=dict(tags), run_name=name[:_NAME_LENGTH]
        )
        self.log(run.info.run_id, params)
        return run.info.run_id

    def runs(self, condition: str) -> list["Run"]:
        """The newest first."""
        found: list[Run] = []
        token = None
        while True:
            page = self.client.search_runs([self.experiment_id], condition, page_token=token)
            found += page
            if not (token := page.token):
                return found

    def close_abandoned(self) -> None:
        for run in self.runs("attributes.status = 'RUNNING'"):
            lock = Path(run.data.tags.get("presence", ""))
            if is_abandoned(lock):
                if self.client.get_run(run.info.run_id).info.status == "RUNNING":  # still
                    self.client.set_terminated(run.info.run_id, "KILLED")
                forget(lock)

    def results(self, prefix: str = "", among: Set[str] | None = None) -> list[Finished]:
        """Of the finished jobs whose identity starts with `prefix`, the newest first.

        `among` keeps to the runs with those ids.
        """
        runs = self.runs(f"attributes.status = 'FINISHED' and tags.job LIKE '{prefix}%'")
        wanted = [run for run in runs if among is None or run.info.run_id in among]
        return [result for _, result in self.with_results(wanted)]

    def with_results(self, runs: Iterable["Run"]) -> list[tuple["Run", Finished]]:
        """Those that are finished jobs, each with its result."""
        found = []
        for run in runs:
            if run.info.status != "FINISHED" or "job" not in run.data.tags:
                continue
            with tempfile.TemporaryDirectory() as folder:
                try:
                    path = self.client.download_artifacts(run.info.run_id, RESULT, folder)
                    found.append((run, read_result(Path(path))))
                except (_import_mlflow().MlflowException, OSError, json.JSONDecodeError) as error:
                    message = "warning: run %s is left out, since its %s cannot be read: %s"
                    log.warning(message, run.info.run_id, RESULT, first_line(error))
        return found

    def read_text(self, run: "Run", artifact: str) -> str | None:
        """None if the run lacks it."""
        missing = suppress(_import_mlflow().MlflowException, OSError)
        with tempfile.TemporaryDirectory() as folder, missing:
            path = self.client.download_artifacts(run.info.run_id, artifact, folder)
            return Path(path).read_text(errors="replace")
        return None

    def log_result(self, result: Finished) -> str:
        """Finish the result's run, or a new one if this store lacks it. Returns its id."""
        if not self._has(result.run_id):
            if not self._has(result.parent_run_id):
                result = replace(result, parent_run_id=None)
            result = replace(result, run_id=self.start(*job_run(result)))
        run_id = str(result.run_id)
        tags = flatten(result.provenance) | {"job": result.job}
        self.log(run_id, params_of(result), metrics_of(result), tags)
        self.client.log_text(run_id, record_text(result.to_dict()), RESULT)
        if result.model:
            self.client.log_artifacts(run_id, result.model, "model")
        self.client.set_terminated(run_id, "FINISHED")
        return run_id

    def _has(self, run_id: str | None) -> bool:
        return bool(run_id and self.runs(f"attributes.run_id = '{run_id}'"))

    def log(
        self,
        run_id: str,
        params: Mapping[str, Any],
        metrics: list[Point] | None = None,
        tags: Mapping[str, Any] | None = None,
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        now = int(time.time() * 1000)
        self.client.log_batch(
            run_id,
            [Metric(name, value, now, step) for name, value, step in metrics or []],
            [Param(name, str(value)) for name, value in params.items()],
            [RunTag(name, str(value)) for name, value in (tags or {}).items()],
        )
