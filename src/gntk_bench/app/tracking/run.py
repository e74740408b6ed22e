"""One MLflow run, in a store that may fail at any time."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from gntk_bench.app.job.model_folder import find_model
from gntk_bench.app.tracking.client import first_line, require_answer
from gntk_bench.app.tracking.run_lock import RunLock
from gntk_bench.app.tracking.store import Store, job_run
from gntk_bench.app.workspace import Workspace
from gntk_bench.errors import InputError
from gntk_bench.results import Finished, Header

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")


class TrackedRun:
    """After the store's first failure, only `finish` and `close` try it again."""

    def __init__(self, tracking: Mapping[str, Any], folder: str | Path) -> None:
        self.experiment, self.workspace = tracking["experiment"], Workspace(folder)
        self._address = tracking["uri"], self.experiment, folder
        self._store: Store | None = None
        self._lock: RunLock | None = None
        self.run_id: str | None = None
        self.failed = self._started = False

    @property
    def store(self) -> Store:
        """Hours may pass between two uses, so each checks that a server still answers."""
        if self._store is None:
            self._store = Store.open(*self._address)
        else:
            require_answer(self._store.address)
        return self._store

    def ask(self, action: Callable[[Store], Answer]) -> Answer | None:
        """None if the store fails, or has failed."""
        try:
            return None if self.failed else action(self.store)
        except Exception as error:  # each kind of store has its own
            log.warning("warning: going on without MLflow: %s", first_line(error))
            self.failed = True
            return None

    def start(self, name: str, params: Mapping[str, str], tags: Mapping[str, str]) -> None:
        """Only the first call counts."""
        if not self._started:
            self._started, self._lock = True, self.workspace.run_lock()
            tags = {**tags, "presence": str(self._lock.path)}
            self.run_id = self.ask(lambda store: store.start(name, params, tags))

    def start_job(self, header: Header) -> None:
        self.start(*job_run(header))

    def finish(self, result: Finished) -> str:
        """Returns the id of the run that now holds the result."""
        try:
            run_id = self.store.log_result(result, find_model(result, self.workspace.root.parent))
        except Exception as error:
            kept = self.workspace.has_kept(result.job)
            way = (
                "`gntk-bench sync` will log it" if kept else "the same command will resume the job"
            )
            raise InputError(f"the result is not in MLflow ({first_line(error)}): {way}") from error
        self.workspace.mark_logged(result.job)
        if run_id == self.run_id:
            self._leave(closed=True)
        return run_id

    def close(self, status: str, attachment: Path | None = None) -> None:
        """End the run, if it is still open."""
        if self._lock is None:
            return
        closed = self.run_id is None
        if self.run_id:
            try:
                client = self.store.client
                client.set_terminated(self.run_id, status)
                closed = True
                if attachment and attachment.is_file():
                    client.log_artifact(self.run_id, str(attachment))
            except Exception as error:
                log.debug("the run could not be closed: %s", error)
        self._leave(closed)

    def discard(self) -> None:
        """For a job that turns out to be impossible only once it has its data."""
        self.close("KILLED")
        if run_id := self.run_id:
            self.ask(lambda store: store.client.delete_run(run_id))

    def _leave(self, closed: bool) -> None:
        if self._lock:
            self._lock.leave(closed)
        self._lock = None
