"""Hydra's task function: run one job, and leave a record of how it ended."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from gntk_bench.app.configs import report_hidden_configs
from gntk_bench.app.launchers import INVOCATION, PARENT_RUN
from gntk_bench.app.messages import explain
from gntk_bench.app.records import FAILURE, RESULT, SKIPPED, STARTED, write_record
from gntk_bench.app.sweep import public
from gntk_bench.app.tracking.run import TrackedRun
from gntk_bench.app.tracking.store import Store
from gntk_bench.errors import ImpossibleError, InputError
from gntk_bench.reporting.summary import describe_job
from gntk_bench.results import NAMED_GROUPS, Header

log = logging.getLogger(__name__)
_file_log = logging.getLogger("traceback")  # outside gntk_bench, so the console does not show it


def run_job(config: DictConfig) -> None:
    """A failure is recorded and not raised, so that a sweep goes on and then reports them all."""
    hydra = HydraConfig.get()
    folder, in_sweep = Path(hydra.runtime.output_dir), hydra.mode == RunMode.MULTIRUN
    tracked = TrackedRun(config.tracking, hydra.runtime.cwd)
    header = _header(hydra, tracked.experiment)
    log.info("%s", describe_job(header))
    for earlier in (RESULT, FAILURE, SKIPPED):
        (folder / earlier).unlink(missing_ok=True)
    write_record(folder / STARTED, header.to_dict())
    logging.captureWarnings(True)
    try:
        from gntk_bench.app.job.attempt import attempt
        from gntk_bench.app.job.resources import share_of_machine

        tracked.ask(Store.close_abandoned)  # a requeued job has no sweep start to do this
        report_hidden_configs(hydra.runtime)
        typed = {override.partition("=")[0] for override in hydra.overrides.task}
        if header.entry and typed & {"method", "arch"}:
            raise InputError(f"entry={header.entry} sets method and arch: drop it, or them")
        settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        del settings["tracking"], settings["presets"]  # the URI may hold a password
        with share_of_machine(settings["threads"], hydra.launcher, tracked.workspace):
            attempt(settings, header, folder, tracked)
    except Exception as error:
        if in_sweep and isinstance(error, ImpossibleError):
            log.info("  skipped: %s", error)
            tracked.discard()
            write_record(folder / SKIPPED, header.to_dict() | {"reason": str(error)})
        else:
            _fail(error, header, folder, tracked, aloud=in_sweep)
    finally:
        tracked.close("KILLED")
        logging.captureWarnings(False)
    (folder / STARTED).unlink(missing_ok=True)


def _header(hydra: Any, experiment: str) -> Header:
    choices, typed = hydra.runtime.choices, public(hydra.overrides.task)
    return Header(
        params={group: choices[group] for group in NAMED_GROUPS},
        entry=choices.get("entry"),
        overrides=[o for o in typed if o.partition("=")[0] not in NAMED_GROUPS],
        invocation=os.environ.get(INVOCATION),
        experiment=experiment,
        parent_run_id=os.environ.get(PARENT_RUN) or None,
    )


def _fail(error: Exception, header: Header, folder: Path, tracked: TrackedRun, aloud: bool) -> None:
    _file_log.exception("the job failed")
    cause = explain(error) or f"{type(error).__name__}: {error} (see {folder / 'job.log'})"
    if aloud:
        log.info("  failed: %s", cause)
    with suppress(OSError):  # a full disk must not hide the cause
        tracked.start_job(header)
    if run_id := tracked.run_id:
        from gntk_bench.app.dashboard.labels import label_failure

        tracked.ask(lambda store: label_failure(store, store.client.get_run(run_id), cause))
    tracked.close("FAILED", folder / "job.log")
    try:
        write_record(folder / FAILURE, header.to_dict() | {"error": cause})
    except OSError:
        raise error from None
