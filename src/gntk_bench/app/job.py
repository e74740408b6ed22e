"""Hydra's task function: run one job, write its record, and mirror it in MLflow."""

import logging
import os
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from gntk_bench.app.messages import explain
from gntk_bench.app.records import FAILURE, RESULT, write_record
from gntk_bench.app.sweep import INVOCATION, PARENT_RUN, public
from gntk_bench.app.tracking import Store
from gntk_bench.errors import InputError
from gntk_bench.reporting.summary import describe, describe_job

log = logging.getLogger(__name__)
_file_log = logging.getLogger("traceback")  # outside gntk_bench, so the console does not show it

NAMED_GROUPS = ("dataset", "arch", "method", "protocol")


def run_job(config: DictConfig) -> None:
    """A failure is recorded and not raised, so that a sweep goes on and then reports them all."""
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    params = {group: hydra.runtime.choices[group] for group in NAMED_GROUPS}
    overrides = [o for o in public(hydra.overrides.task) if o.partition("=")[0] not in NAMED_GROUPS]
    header = {"params": params, "overrides": overrides, "invocation": os.environ.get(INVOCATION)}
    log.info("%s", describe_job(header))
    logging.captureWarnings(True)
    try:
        store = Store.open(config.tracking.uri, config.tracking.experiment, hydra.runtime.cwd)
        with store.run(params, os.environ.get(PARENT_RUN)) as run_id:
            settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
            del settings["tracking"]  # its URI may hold a password
            _run(settings, header | {"run_id": run_id}, folder, store)
    except Exception as error:
        _file_log.exception("the job failed")
        cause = explain(error) or f"{type(error).__name__}: {error} (see {folder / 'job.log'})"
        write_record(folder / FAILURE, header | {"error": cause})
    finally:
        logging.captureWarnings(False)


def _run(settings: dict[str, Any], header: dict[str, Any], folder: Path, store: Store) -> None:
    from gntk_bench.app.experiment import Experiment, using_threads

    if settings["save_model"] and (folder / "model").exists():
        raise InputError(f"{folder / 'model'} exists: remove it, or choose another hydra.run.dir")
    with using_threads(settings["threads"]):
        experiment = Experiment(settings)
        result = header | experiment.run() | {"config": settings}
        write_record(folder / RESULT, result)
        log.info("  %s", describe(result))
        store.log_result(header["run_id"], result, folder / RESULT)
        if settings["save_model"]:
            from gntk_bench.app.pyfunc import save_mlflow_model

            save_mlflow_model(experiment.final_model(), folder / "model")
            store.client.log_artifacts(header["run_id"], str(folder / "model"), "model")
            where = os.path.relpath(folder / "model"), header["run_id"]
            log.info("  saved %s, also as runs:/%s/model", *where)
