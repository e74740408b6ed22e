"""What happens round the jobs: the parent run before them, and the table after."""

import re
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from gntk_bench.app.interrupts import Interrupted, exiting_on_signals, stop_submitted_jobs
from gntk_bench.app.launchers import give_slurm_jobs_their_cores, hand_to_jobs
from gntk_bench.app.messages import explain
from gntk_bench.app.records import Endings
from gntk_bench.app.tracking.address import Address
from gntk_bench.app.tracking.database import require_sound
from gntk_bench.app.tracking.run import TrackedRun
from gntk_bench.app.tracking.store import Store
from gntk_bench.reporting.summary import closing_tables, describe_job
from gntk_bench.results import Finished


class Command:
    """One command: a job, or a sweep of them."""

    current: "Command | None" = None

    def __init__(self, config: DictConfig, is_sweep: bool) -> None:
        self._config, self._is_sweep, self._id = config, is_sweep, uuid.uuid4().hex
        hydra = config.hydra
        self._folder = Path(hydra.sweep.dir if is_sweep else hydra.run.dir)
        self._parent = parent = TrackedRun(config.tracking, hydra.runtime.cwd)
        self._forced = None
        # A sweep's own config lacks a key that is swept.
        if config.force or any(re.match(r"\+*force=.*,", typed) for typed in hydra.overrides.task):
            # Run again after an interruption, it is the same command, and keeps what it redid.
            self._forced = parent.workspace.forced(hydra.overrides.task)
            if self._forced.exists():
                self._id = self._forced.read_text() or self._id
            self._forced.write_text(self._id)
        address = Address.of(config.tracking.uri, hydra.runtime.cwd)
        _check_database(address)
        if not address.is_server:  # a server may come back; a bad path or scheme will not
            parent.store.close_abandoned()
        if is_sweep:
            self._start_sweep(address)
        hand_to_jobs(hydra, self._id, parent.run_id)

    def _start_sweep(self, address: Address) -> None:
        hydra = self._config.hydra
        give_slurm_jobs_their_cores(hydra.launcher)
        if "partition" in hydra.launcher and address.database:
            print(
                "warning: SQLite is not safe on a network file system; "
                "point tracking.uri at an MLflow server",
                file=sys.stderr,
            )
        self._parent.start(
            " ".join(["sweep", *public(hydra.overrides.task)]), {}, {"kind": "sweep"}
        )

    def end(self, error: BaseException | None) -> str | None:
        """Print the tables and close the runs. Returns what went wrong in the jobs."""
        interrupted = isinstance(error, Interrupted)
        if interrupted and self._is_sweep:
            stop_submitted_jobs(self._config.hydra.launcher)
        if self._forced and not error:
            self._forced.unlink(missing_ok=True)
        endings = Endings.read(self._folder, self._id, nested=self._is_sweep)
        failure, status = _failure(endings, self._is_sweep), "KILLED" if interrupted else "FAILED"
        tables = closing_tables(endings.results, endings.others if self._is_sweep else [])
        if tables:
            print(f"\nSaved in {self._folder}; `gntk-bench ui` opens the dashboard.")
        try:
            if self._is_sweep:
                self._parent.ask(Store.close_abandoned)  # of workers that were killed
                if endings.results and not interrupted:
                    self._attach_report(endings.results)
            status = status if error or failure else "FINISHED"
        finally:
            if tables:  # last, since they end in the verdict
                print(f"\n{tables}", flush=True)
            self._parent.close(status)
        if not interrupted and (self._parent.run_id or (endings.results and not failure)):
            self._parent.ask(lambda store: self._describe(store, endings.results, failure))
        return failure

    def _attach_report(self, results: list[Finished]) -> None:
        from gntk_bench.app.dashboard.report import attach_report
        from gntk_bench.reporting.report import write_report

        folder, run_id = self._folder / "report", self._parent.run_id
        print(f"Report: {write_report(results, folder)}")
        if run_id:
            self._parent.ask(lambda store: attach_report(store, run_id, folder, results))

    def _describe(self, store: Store, results: list[Finished], failure: str | None) -> None:
        from gntk_bench.app.dashboard.refresh import describe_sweep, refresh

        if self._parent.run_id:
            describe_sweep(store, self._parent.run_id, results, failure)
        refresh(store)


def _check_database(address: Address) -> None:
    if not (address.database and address.artifacts):
        return
    require_sound(address.database)
    if address.artifacts.is_dir() and not address.database.exists():
        print(
            f"warning: {address.database} is new, so finished jobs will be redone unless "
            "`gntk-bench sync` restores them",
            file=sys.stderr,
        )


def _failure(endings: Endings, is_sweep: bool) -> str | None:
    failures = endings.failures
    if not failures or not is_sweep:
        return failures[0].reason if failures else None
    count = f"{len(failures)} of {endings.jobs} jobs failed"
    return f"{count}; the first was {describe_job(failures[0])}: {failures[0].reason}"


class Start(Callback):
    """Hydra turns a callback's exception into a warning, so failure leaves by `sys.exit`."""

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        self._start(config, is_sweep=False)

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        self._start(config, is_sweep=True)

    def _start(self, config: DictConfig, is_sweep: bool) -> None:
        try:
            Command.current = Command(config, is_sweep)
        except Exception as error:
            sys.exit(f"error: {explain(error) or error}")


@contextmanager
def ending_the_command() -> Iterator[None]:
    """Not a callback, since Hydra skips `on_multirun_end` when it or its launcher fails."""
    error = None
    try:
        with exiting_on_signals():
            yield
    except BaseException as caught:
        error = caught
    command, Command.current = Command.current, None
    failure = command.end(error) if command else None
    if isinstance(error, Interrupted):
        print("interrupted: the same command goes on from here", file=sys.stderr)
    if error:
        raise error
    if failure:
        sys.exit(f"error: {failure}")


def public(overrides: Iterable[str]) -> list[str]:
    """Without the store's URI, which may hold a password."""
    return [override for override in overrides if "tracking.uri=" not in override]
