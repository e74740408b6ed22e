"""`.gntk-bench/`, in the folder where the command was typed: what jobs leave for later ones.

Locks are the operating system's, so a process that is killed lets go of its own.
"""

import hashlib
import json
import logging
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gntk_bench.app.records import read_result, write_record
from gntk_bench.app.tracking.run_lock import RunLock
from gntk_bench.results import Finished

log = logging.getLogger(__name__)

_RESULT_BYTES = 2**21


class Workspace:
    def __init__(self, folder: str | Path) -> None:
        self.root = Path(folder, ".gntk-bench")

    @contextmanager
    def turn(self, key: str) -> Iterator[None]:
        """Jobs with the same settings take turns, so that the second finds the first's result."""
        lock = FileLock(self._folder("locks") / key)
        with ExitStack() as held:
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                log.info("  waiting for another job with these settings")
                held.enter_context(lock)
            yield

    @contextmanager
    def slot(self, count: int) -> Iterator[int]:
        """The lowest number that no other running job holds, modulo `count`."""
        for number in range(2**16):
            lock = FileLock(self._folder("locks") / f"slot-{number}")
            with suppress(Timeout):
                lock.acquire(blocking=False)
                break
        try:
            yield number % count
        finally:
            lock.release()

    def run_lock(self) -> RunLock:
        return RunLock(self._folder("running") / uuid.uuid4().hex)

    def checkpoints(self, job: str) -> Path:
        return self.root / "checkpoints" / job

    @contextmanager
    def room_for_result(self, job: str) -> Iterator[None]:
        """Hold some disk while a job runs, so that its result fits even if the rest fills."""
        ballast = self._folder("checkpoints") / job / "ballast"
        with suppress(OSError):
            ballast.parent.mkdir(exist_ok=True)
            ballast.write_bytes(os.urandom(_RESULT_BYTES))  # zeros might be compressed away
        try:
            yield
        finally:
            ballast.unlink(missing_ok=True)

    def keep(self, result: Finished) -> None:
        """Hold a result until the store has it."""
        write_record(self._folder("unlogged") / f"{result.job}.json", result.to_dict())

    def has_kept(self, job: str) -> bool:
        return (self.root / f"unlogged/{job}.json").is_file()

    def forced(self, overrides: Sequence[str]) -> Path:
        """Where a command with `force=true` keeps its id, until it has run to its end."""
        return self._folder("forced") / hashlib.sha256(repr(list(overrides)).encode()).hexdigest()

    def mark_logged(self, job: str) -> None:
        with suppress(FileNotFoundError):
            (self.root / f"unlogged/{job}.json").replace(self._folder("logged") / f"{job}.json")
        shutil.rmtree(self.checkpoints(job), ignore_errors=True)

    def results(self, state: str, prefix: str = "") -> list[Finished]:
        """Those `logged` or `unlogged`, of the jobs whose identity starts with `prefix`."""
        found = []
        for path in sorted((self.root / state).glob(f"{prefix}*.json")):
            try:
                found.append(read_result(path))
            except (OSError, UnicodeError, json.JSONDecodeError) as error:
                log.warning("warning: %s is damaged, so its job must run again: %s", path, error)
        return found

    def _folder(self, name: str) -> Path:
        folder = self.root / name
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            (self.root / ".gitignore").write_text("*\n")
        return folder
