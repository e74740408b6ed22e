"""What MLflow offers no call for, done on a SQLite store's own file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gntk_bench.app.tracking.address import ARTIFACTS
from gntk_bench.errors import InputError

_WAIT_SECONDS = 30  # for another job's write


@contextmanager
def _transaction(database: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(database, timeout=_WAIT_SECONDS)) as link, link:
        yield link


def follow_folder(database: Path, artifacts: Path, experiment: str | None) -> None:
    """MLflow stores absolute addresses. After a move or a copy, point them at `artifacts`.

    That is done for `experiment`, and for any other that holds a job of ours.
    """
    new_runs = (database.parent / ARTIFACTS).as_uri()
    with _transaction(database) as link:
        ours = link.execute(
            "SELECT experiment_id, artifact_location FROM experiments "
            "WHERE artifact_location LIKE ? AND (name = ? OR experiment_id IN "
            "(SELECT experiment_id FROM runs JOIN tags USING (run_uuid) WHERE key = 'format'))",
            (f"file:%/{ARTIFACTS}", experiment),
        ).fetchall()
        for number, location in ours:
            _move_runs(link, number, artifacts)
            if location == new_runs:
                continue
            link.execute(
                "UPDATE tags SET value = replace(value, ?, ?) WHERE key = 'presence'",
                [str(folder.parent / ".gntk-bench") for folder in (_path(location), artifacts)],
            )
            link.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                (new_runs, number),
            )


def _move_runs(link: sqlite3.Connection, experiment_id: int, artifacts: Path) -> None:
    """But for those whose artifacts were left behind, as when the database alone has moved."""
    query = (
        "SELECT run_uuid, artifact_uri FROM runs "
        "WHERE experiment_id = ? AND artifact_uri != ? || '/' || run_uuid || '/artifacts'"
    )
    for run_id, address in link.execute(query, (experiment_id, artifacts.as_uri())).fetchall():
        here = artifacts / run_id / "artifacts"
        # Unlike pathlib, this does not raise for a folder that we may not enter.
        if here.is_dir() or not os.path.isdir(_path(address)):  # noqa: PTH112
            link.execute(
                "UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", (here.as_uri(), run_id)
            )


def _path(address: str) -> Path:
    return Path(url2pathname(urlsplit(address).path))


def copy(database: Path, target: Path) -> None:
    """Whole, even while a job writes to it."""
    with _transaction(database) as source, _transaction(target) as copied:
        source.backup(copied)


def is_damaged(database: Path) -> bool:
    if not database.is_file():
        return False
    try:
        with _transaction(database) as link:
            return link.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def require_sound(database: Path) -> None:
    if is_damaged(database):
        raise InputError(f"{database} is damaged: `gntk-bench sync` rebuilds it")


def set_aside(database: Path) -> Path:
    """With its journal, which SQLite would otherwise play into the new file."""
    names = (Path(f"{database}.damaged-{number}") for number in count(1))
    aside = next(name for name in names if not name.exists())
    for suffix in ("-journal", "-wal", "-shm", ""):
        if Path(f"{database}{suffix}").exists():
            Path(f"{database}{suffix}").rename(f"{aside}{suffix}")
    return aside


def change_run_id(database: Path, run_id: str, wanted: str) -> None:
    """Of a run that has only just started. Its artifacts are then those of `wanted`."""
    with _transaction(database) as link:
        link.execute(
            "UPDATE runs SET artifact_uri = replace(artifact_uri, ?1, ?2) WHERE run_uuid = ?1",
            (run_id, wanted),
        )
        for table in ("runs", "tags", "params"):
            link.execute(f"UPDATE {table} SET run_uuid = ? WHERE run_uuid = ?", (wanted, run_id))
