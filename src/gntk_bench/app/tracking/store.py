"""The MLflow store: one run a job, under a parent run for a sweep."""

import logging
import tempfile
import time
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from gntk_bench.app.job.model_folder import MODEL
from gntk_bench.app.records import RESULT, read_result, record_text
from gntk_bench.app.tracking.address import Address
from gntk_bench.app.tracking.client import connected, first_line, import_mlflow
from gntk_bench.app.tracking.content import Point, metrics_of, params_of
from gntk_bench.app.tracking.run_lock import forget, is_abandoned
from gntk_bench.errors import InputError
from gntk_bench.reporting.settings import flatten
from gntk_bench.results import FORMAT, Finished, Header

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

log = logging.getLogger(__name__)

_NAME_LENGTH = 250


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


@dataclass(frozen=True)
class Store:
    client: "MlflowClient"
    experiment_id: str
    address: Address

    @classmethod
    def open(cls, uri: str | None, experiment: str, folder: str | Path) -> "Store":
        """As `tracking.uri` and `tracking.experiment` name it, in a command typed in `folder`."""
        return cls.at(Address.of(uri, folder), experiment)

    @classmethod
    def at(cls, address: Address, experiment: str, create: bool = True) -> "Store":
        artifacts = address.artifacts.as_uri() if address.artifacts else None
        with connected(address, experiment) as client:
            found = client.get_experiment_by_name(experiment)
            if found is None and create:
                try:
                    return cls(client, client.create_experiment(experiment, artifacts), address)
                except import_mlflow().MlflowException:  # another job may just have
                    if (found := client.get_experiment_by_name(experiment)) is None:
                        raise
        if found is None:
            raise InputError(
                f"the store has no experiment {experiment}: name one with --experiment, or "
                "restore lost runs with `gntk-bench sync`"
            )
        if found.lifecycle_stage != "active":
            raise InputError(
                f"the MLflow experiment {experiment} is deleted: "
                "restore it, or name another with tracking.experiment"
            )
        return cls(client, found.experiment_id, address)

    def start(
        self,
        name: str,
        params: Mapping[str, str],
        tags: Mapping[str, str],
        start_time: int | None = None,
    ) -> str:
        run = self.client.create_run(
            self.experiment_id, start_time, dict(tags), name[:_NAME_LENGTH]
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
            try:
                found.append((run, self._result(run.info.run_id)))
            except (import_mlflow().MlflowException, OSError, ValueError) as error:
                message = "warning: run %s is left out until `gntk-bench sync` restores its %s: %s"
                log.warning(message, run.info.run_id, RESULT, first_line(error))
        return found

    def has_result(self, run_id: str) -> bool:
        with suppress(import_mlflow().MlflowException, OSError, ValueError):
            return bool(self._result(run_id))
        return False

    def _result(self, run_id: str) -> Finished:
        local = self.address.artifacts and self.address.artifacts / run_id / "artifacts" / RESULT
        if local and local.is_file():  # MLflow would ask its database about each run, twice
            return read_result(local)
        with tempfile.TemporaryDirectory() as folder:
            return read_result(Path(self.client.download_artifacts(run_id, RESULT, folder)))

    def download(self, run_id: str, artifact: str, folder: str) -> Path | None:
        """None if the run lacks it."""
        with suppress(import_mlflow().MlflowException, OSError):
            return Path(self.client.download_artifacts(run_id, artifact, folder))
        return None

    def read_text(self, run_id: str, artifact: str) -> str | None:
        with tempfile.TemporaryDirectory() as folder:
            path = self.download(run_id, artifact, folder)
            return path.read_text(errors="replace") if path else None

    def log_result(self, result: Finished, model: Path | None) -> str:
        """Finish the result's run, or a new one if this store lacks it. Returns its id."""
        if not self._has(result.run_id):
            if not self._has(result.parent_run_id):
                result = replace(result, parent_run_id=None)
            result = replace(result, run_id=self.start(*job_run(result)))
        run_id = str(result.run_id)
        self.log_numbers(result)
        self.log_record(result)
        if model:
            self.client.log_artifacts(run_id, str(model), MODEL)
        self.client.set_terminated(run_id, "FINISHED")
        return run_id

    def log_numbers(self, result: Finished) -> None:
        tags = flatten(result.provenance) | {"job": result.job}
        self.log(str(result.run_id), params_of(result), metrics_of(result), tags)

    def log_record(self, result: Finished) -> None:
        self.client.log_text(str(result.run_id), record_text(result.to_dict()), RESULT)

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
