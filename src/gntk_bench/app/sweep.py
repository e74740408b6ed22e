"""What happens round the jobs: the parent run before them, and the table after."""

import json
import os
import sys
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from gntk_bench.app.messages import explain
from gntk_bench.app.records import FAILURE, RESULT, read_record
from gntk_bench.app.tracking import Store
from gntk_bench.reporting.summary import describe_job, side_by_side

# Launchers hand the environment to their jobs, and nothing else of ours.
INVOCATION = "GNTK_BENCH_INVOCATION"
PARENT_RUN = "GNTK_BENCH_PARENT_RUN"
_STORE = "GNTK_BENCH_STORE"
_DASHBOARD = "`gntk-bench ui` opens the dashboard."


class Summary(Callback):
    """Hydra turns a callback's exception into a warning, so failure leaves by `sys.exit`."""

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        os.environ[INVOCATION] = uuid.uuid4().hex

    def on_run_end(self, config: DictConfig, **kwargs: Any) -> None:
        results, failures = _collect(Path(config.hydra.runtime.cwd, config.hydra.run.dir))
        for failure in failures:
            sys.exit(f"error: {failure['error']}")
        if results:
            print(f"\n{side_by_side(results)}\n\nSaved in {config.hydra.run.dir}; {_DASHBOARD}")

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        self.on_run_start(config)
        tracking = config.tracking
        try:
            store = Store.open(tracking.uri, tracking.experiment, config.hydra.runtime.cwd)
            parent = store.start_sweep(" ".join(["sweep", *public(config.hydra.overrides.task)]))
        except Exception as error:
            sys.exit(f"error: {explain(error) or error}")
        os.environ |= {PARENT_RUN: parent, _STORE: json.dumps([tracking.uri, tracking.experiment])}

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        results, failures = _collect(Path(config.hydra.runtime.cwd, config.hydra.sweep.dir))
        if results:
            print(f"\n{side_by_side(results)}\n\nSaved in {config.hydra.sweep.dir}; {_DASHBOARD}")
        close_sweep("FAILED" if failures else "FINISHED")
        if failures:
            lines = [f"error: {describe_job(f)}: {f['error']}" for f in failures]
            sys.exit("\n".join(lines))


def public(overrides: Iterable[str]) -> list[str]:
    """Without the store's URI, which may hold a password."""
    return [override for override in overrides if "tracking.uri=" not in override]


def close_sweep(status: str) -> None:
    """End the parent run, if one is open. Hydra skips `on_multirun_end` when it fails itself."""
    if parent := os.environ.pop(PARENT_RUN, None):
        uri, experiment = json.loads(os.environ.pop(_STORE))
        Store.open(uri, experiment, Path.cwd()).end(parent, status)


def _collect(folder: Path) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """This invocation's results and failures, in the order of their jobs."""

    def records(name: str) -> list[dict[str, Any]]:
        paths = sorted(folder.rglob(name), key=lambda path: (len(str(path)), path))
        return [r for r in map(read_record, paths) if r["invocation"] == os.environ[INVOCATION]]

    return records(RESULT), records(FAILURE)
