"""Reaching a store through MLflow, quietly and without long waits."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from gntk_bench.app.tracking import database
from gntk_bench.app.tracking.address import Address, without_password
from gntk_bench.errors import InputError

if TYPE_CHECKING:
    from mlflow import MlflowClient

# Each stops MLflow from calling out, and is read when MLflow is imported.
OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_TIMEOUT = "MLFLOW_HTTP_REQUEST_TIMEOUT"


def import_mlflow() -> Any:
    os.environ.update(OFFLINE)
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # MLflow's own waits and retries would hold each job for minutes while a server is down.
    os.environ.setdefault(_TIMEOUT, "20")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
    import mlflow

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # they also raise what they log
    return mlflow


def first_line(error: Exception) -> str:
    return without_password(str(error).partition("\n")[0])[:200]


def require_answer(address: Address) -> None:
    """One quick question, since MLflow would wait long for a silent server, and then ask again."""
    if not address.is_server:
        return
    import requests

    seconds = int(os.environ[_TIMEOUT]) / 4
    question = f"{address.uri.rstrip('/')}/api/2.0/mlflow/experiments/get?experiment_id=0"
    with suppress(requests.RequestException):  # any other failure is for MLflow to retry and word
        try:
            requests.get(question, timeout=seconds, allow_redirects=False)
        except requests.Timeout:
            text = f"no answer in {seconds:g} s; for a slow server, raise {_TIMEOUT}"
            raise InputError(text) from None


@contextmanager
def connected(address: Address, experiment: str | None = None) -> Iterator["MlflowClient"]:
    """A SQLite store is locked meanwhile, since processes that create one together crash."""
    mlflow = import_mlflow()
    try:
        if address.database and address.artifacts:
            with FileLock(f"{address.database}.lock"):
                client = mlflow.MlflowClient(address.uri)
                database.follow_folder(address.database, address.artifacts, experiment)
                yield client
        else:
            require_answer(address)
            yield mlflow.MlflowClient(address.uri)
    except Exception as error:  # each kind of store has its own
        text = f"cannot open the MLflow store: check tracking.uri ({first_line(error)})"
        raise InputError(text) from error


@contextmanager
def existing(uri: str | None, *, to_write: bool = False) -> Iterator[Address]:
    """For the commands that must not make an empty store.

    They get a copy of a SQLite store's database, so that its folder may be read-only. With
    `to_write`, they get that only if it is.
    """
    address = Address.of(uri, Path.cwd())
    if (file := address.database) and not file.is_file():
        raise InputError(
            f"there is no {file}: run an experiment here first, or name the store with --uri; "
            "`gntk-bench sync` rebuilds one that was lost"
        )
    if file:
        database.require_sound(file)
    if not file or (to_write and all(os.access(path, os.W_OK) for path in (file, file.parent))):
        yield address
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        copy = Address.of("sqlite:///mlflow.db", scratch)
        database.copy(file, Path(str(copy.database)))
        yield replace(copy, artifacts=address.artifacts)


def download_artifact(name: str, uri: str | None, target: str) -> Path:
    """Fetch `runs:/ID/PATH` into `target`."""
    run_id, _, path = name.removeprefix("runs:/").partition("/")
    with existing(uri) as address, connected(address) as client:
        try:
            return Path(client.download_artifacts(run_id, path, target))
        except (import_mlflow().MlflowException, OSError) as error:
            cause = first_line(error)
    raise InputError(f"cannot fetch {name}: {cause}")
