"""Telling the runs that a kill left open from those whose process still lives."""

import re
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

FOLDER = ".gntk-bench/running"


class RunLock:
    """A file that says a run is open, and whose lock says that its process lives."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, _lock_of(path)
        self._lock.acquire()
        path.touch()

    def leave(self, closed: bool) -> None:
        """A run that could not be `closed` keeps its file, for the next start to find."""
        self._lock.release()
        if closed:
            forget(self.path)


def is_abandoned(path: Path) -> bool:
    """False for a file that cannot be seen from here, since its process may live elsewhere."""
    with suppress(Timeout, OSError):
        # The path comes from a store that others may write to, and `forget` will delete it.
        if re.search(rf"/{re.escape(FOLDER)}/[0-9a-f]{{32}}$", path.as_posix()) and path.is_file():
            with _lock_of(path).acquire(blocking=False):
                return True
    return False


def forget(path: Path) -> None:
    for file in (path, Path(_lock_of(path).lock_file)):
        file.unlink(missing_ok=True)


def _lock_of(path: Path) -> FileLock:
    return FileLock(f"{path}.lock")
