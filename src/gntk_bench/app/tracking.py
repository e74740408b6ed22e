"""The MLflow store: one run a job, under a parent run for a sweep."""

import json
import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from gntk_bench.app.records import FORMAT
from gntk_bench.errors import InputError

if TYPE_CHECKING:
    from mlflow import MlflowClient

# Each stops MLflow from calling out, and is read when MLflow is imported.
OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
VIEW = "gntk-bench"
_SQLITE = "sqlite:///"
_VIEW_COLUMNS = [
    *(f"params.`{name}`" for name in ("dataset", "arch", "method", "protocol")),
    *(f"metrics.`{name}`" for name in ("accuracy", "rmse", "seconds.total", "seconds.cached")),
]


def resolve_uri(uri: str | None, folder: str | Path) -> str:
    """`uri`, or `$MLFLOW_TRACKING_URI`, or `mlflow.db` in `folder`. A file's path is resolved."""
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
    if uri.startswith(_SQLITE):
        return _SQLITE + Path(folder, uri.removeprefix(_SQLITE)).resolve().as_posix()
    return uri


def database_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE)) if uri.startswith(_SQLITE) else None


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
    import mlflow

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    return mlflow


@dataclass(frozen=True)
class Store:
    client: "MlflowClient"
    experiment_id: str

    @classmethod
    def open(
        cls, uri: str | None, experiment: str, folder: str | Path, create: bool = True
    ) -> "Store":
        from filelock import FileLock  # `--help` imports this module, and should not wait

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
                    return cls(client, client.create_experiment(experiment, artifacts))
        except Exception as error:  # each kind of store has its own
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"cannot open the MLflow store: check tracking.uri ({cause})"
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

    def start_sweep(self, name: str) -> str:
        run = self.client.create_run(
            self.experiment_id, tags={"kind": "sweep"}, run_name=name[:250]
        )
        return run.info.run_id

    @contextmanager
    def run(self, params: Mapping[str, str], parent: str | None) -> Iterator[str]:
        tags = {"format": str(FORMAT)} | ({"mlflow.parentRunId": parent} if parent else {})
        name = " ".join(params.values())
        run_id = self.client.create_run(self.experiment_id, tags=tags, run_name=name).info.run_id
        status = "KILLED"
        try:
            self._log(run_id, params=params)
            yield run_id
            status = "FINISHED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            self.end(run_id, status)

    def end(self, run_id: str, status: str) -> None:
        self.client.set_terminated(run_id, status)

    def log_result(self, run_id: str, result: Mapping[str, Any], path: Path) -> None:
        values = {
            **result["metrics"],
            **_flatten(result["seconds"], "seconds."),
            "seconds.cached": result["cache"]["original_seconds"],
            "candidates": result["candidates"],
            "fits_at_iteration_limit": result["fits_at_iteration_limit"],
        }
        metrics = [(name, value, 0) for name, value in values.items()]
        for name in result["folds"][0]["curves"]:
            curves = [fold["curves"][name] for fold in result["folds"]]
            means = map(fmean, zip(*curves, strict=False))
            metrics += [(f"curve.{name}", mean, k) for k, mean in enumerate(means, start=1)]
        params = _flatten(result["config"]) | {"selected_on_test": result["selected_on_test"]}
        self._log(run_id, params, metrics, _flatten(result["provenance"]))
        self.client.log_artifact(run_id, str(path))

    def share_view(self) -> None:
        """Store the table layout that `gntk-bench ui` links to. MLflow's own shows no metrics."""
        view = {
            "selectedColumns": _VIEW_COLUMNS,
            "searchFilter": "params.method != ''",  # jobs, and not their sweeps
            "orderByKey": "attributes.end_time",  # by start time, jobs hide under their sweeps
            "orderByAsc": False,
        }
        key = f"mlflow.sharedViewState.{VIEW}"
        self.client.set_experiment_tag(self.experiment_id, key, json.dumps(view))

    def _log(
        self,
        run_id: str,
        params: Mapping[str, Any],
        metrics: list[tuple[str, float, int]] | None = None,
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


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        name = f"{prefix}{key}"
        flat |= _flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat
