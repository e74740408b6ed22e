"""Rebuilding a store from the result files in a folder."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gntk_bench.app.job.model_folder import MODEL, find_model, model_hash
from gntk_bench.app.records import RESULT, read_result
from gntk_bench.app.tracking import database
from gntk_bench.app.tracking.address import Address
from gntk_bench.app.tracking.client import connected, import_mlflow
from gntk_bench.app.tracking.store import Store, job_run
from gntk_bench.app.workspace import Workspace
from gntk_bench.results import Finished

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResultFile:
    path: Path
    result: Finished

    @property
    def is_artifact(self) -> bool:
        return self.path.parts[-3:-1] == (self.result.run_id, "artifacts")

    @property
    def ended(self) -> int:
        """In milliseconds, as MLflow counts."""
        return round(1000 * self.path.stat().st_mtime)

    @property
    def started(self) -> int:
        return self.ended - round(1000 * self.result.seconds["total"])


def result_files(workspace: Workspace, address: Address) -> list[ResultFile]:
    """One for each time that a job was computed and logged, the oldest first."""
    paths = [*_walk(workspace.root.parent), *workspace.root.glob("logged/*.json")]
    paths += address.artifacts.glob(f"*/artifacts/{RESULT}") if address.artifacts else ()
    files = []
    for path in dict.fromkeys(paths):
        try:
            files.append(ResultFile(path, read_result(path)))
        except (KeyError, TypeError):
            log.debug("%s is another program's", path)
        except (OSError, ValueError) as error:
            log.warning("warning: %s cannot be read: %s", path, error)
    # The store's own copy is the surest to name the run, and a skipped job's the least.
    files.sort(key=lambda file: (file.is_artifact, not file.result.reused))
    best = {_computation(file.result): file for file in files if file.result.experiment}
    for waiting in workspace.results("unlogged"):
        best.pop(_computation(waiting), None)
    return sorted(best.values(), key=lambda file: file.ended)


def _walk(root: Path) -> Iterator[Path]:
    """But for hidden folders, and those in which other commands were typed."""
    for folder, inner, names in os.walk(root):
        if folder != str(root) and ".gntk-bench" in inner:
            inner.clear()
            continue
        inner[:] = [name for name in inner if not name.startswith(".")]
        if RESULT in names:
            yield Path(folder, RESULT)


def _computation(result: Finished) -> tuple[str, float]:
    """The same for all the copies of a result, and not for a job that was redone."""
    return result.job, result.seconds["total"]


class Restorer:
    """Logs what a store lacks. In a SQLite store, each run gets its old id back.

    Attributes:
        stores: each experiment that was touched, by name.
        sweeps: the results under each parent run that was made anew, by its experiment and id.
    """

    def __init__(self, address: Address, root: Path) -> None:
        self._address, self._root = address, root
        self._parents: dict[str, str] = {}
        self.stores: dict[str, Store] = {}
        self.sweeps: dict[tuple[str, str], list[Finished]] = {}

    def restore(self, files: Sequence[ResultFile]) -> Iterator[Finished]:
        if not files:
            return
        with connected(self._address) as client:
            runs = [_run_of(client, file.result) for file in files]
        for file, run in zip(files, runs, strict=True):
            if run is None:
                yield self._log(self._store(file), file, self._start(file))
            elif run.info.lifecycle_stage == "active":  # what a user has deleted stays so
                store = Store(client, run.info.experiment_id, self._address)
                if run.info.status != "FINISHED" or self._lacks_files(store, file, run.info.run_id):
                    self.stores.setdefault(str(file.result.experiment), store)
                    yield self._log(store, file, run.info.run_id)

    def _store(self, file: ResultFile) -> Store:
        name = str(file.result.experiment)
        if name not in self.stores:
            self.stores[name] = Store.at(self._address, name)
        return self.stores[name]

    def _start(self, file: ResultFile) -> str:
        store, result = self._store(file), file.result
        if old := result.parent_run_id:
            result = replace(result, parent_run_id=self._parent(file, old))
        return self._with_id(store.start(*job_run(result), file.started), result.run_id)

    def _parent(self, file: ResultFile, old: str) -> str:
        store = self._store(file)
        if old not in self._parents:
            if _find(store.client, old):
                return old
            new = store.start("sweep (restored)", {}, {"kind": "sweep"}, file.started)
            self._parents[old] = new = self._with_id(new, old)
            if store.client.list_artifacts(new, "report"):
                store.client.set_tag(new, "report", "of unknown runs")
        parent = self._parents[old]
        store.client.set_terminated(parent, end_time=file.ended)
        self.sweeps.setdefault((str(file.result.experiment), parent), []).append(file.result)
        return parent

    def _with_id(self, run_id: str, wanted: str | None) -> str:
        """So that `runs:/ID/model` still works, and the run finds its artifacts."""
        if not (self._address.database and wanted and re.fullmatch("[0-9a-f]{32}", wanted)):
            return run_id
        database.change_run_id(self._address.database, run_id, wanted)
        return wanted

    def _model(self, file: ResultFile) -> Path | None:
        beside = file.path.with_name(MODEL)
        if file.is_artifact and model_hash(beside):
            return beside
        return find_model(file.result, self._root)

    def _missing_model(self, store: Store, file: ResultFile, run_id: str) -> Path | None:
        if not file.result.model or store.read_text(run_id, f"{MODEL}/MLmodel"):
            return None
        return self._model(file)

    def _lacks_files(self, store: Store, file: ResultFile, run_id: str) -> bool:
        return not store.has_result(run_id) or bool(self._missing_model(store, file, run_id))

    def _log(self, store: Store, file: ResultFile, run_id: str) -> Finished:
        """Artifacts that are there are left alone, since they may be the only copies."""
        result = replace(file.result, run_id=run_id, reused=False)
        store.log_numbers(result)
        if not store.has_result(run_id):
            store.log_record(result)
        if model := self._missing_model(store, file, run_id):
            store.client.log_artifacts(run_id, str(model), MODEL)
        store.client.set_terminated(run_id, "FINISHED", file.ended)
        return result


def _run_of(client: "MlflowClient", result: Finished) -> "Run | None":
    """Deleted or not. A result that was logged late has another id than its job's folder says."""
    from mlflow.entities import ViewType

    if result.run_id and (run := _find(client, result.run_id)):
        return run
    if (experiment := client.get_experiment_by_name(str(result.experiment))) is None:
        return None
    runs = client.search_runs(
        [experiment.experiment_id], f"tags.job = '{result.job}'", ViewType.ALL
    )
    seconds = result.seconds["total"]
    return next((run for run in runs if run.data.metrics.get("seconds.total") == seconds), None)


def _find(client: "MlflowClient", run_id: str) -> "Run | None":
    try:
        return client.get_run(run_id)
    except import_mlflow().MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
