"""Keeping the kernel cache within its size, beside jobs that read and write it.

Each key's folder has a lock, which a job holds while it finds, computes or opens an entry. The
lock's file is never removed, since a job that waits for it would then hold another than the next.
"""

import shutil
import time
import uuid
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

#: Until then, an unfinished pass's tiles may be waiting for a shard in a queue.
SECONDS_TO_KEEP_TILES = 7 * 24 * 3600


class _Stored(NamedTuple):
    last_used: float
    size: int
    path: Path


def hold(entry: Path, reader: object) -> None:
    """Spare `entry` while `reader` lives. Call it under the key's lock.

    On a network file system, removing a file breaks other machines' memory maps of it. The mark
    is a lock of its own, so a job that is killed leaves nothing held.
    """
    path = entry.with_name(f"reader-{entry.name}-{uuid.uuid4().hex}")
    mark = FileLock(path, thread_local=False)
    mark.acquire()

    def let_go() -> None:
        with suppress(OSError):
            mark.release()
            path.unlink()

    weakref.finalize(reader, let_go)


def evict(root: Path, limit: float) -> None:
    """Remove what was used longest ago and is not in use, until `root` holds `limit` bytes."""
    stored = sorted(_survey(root))
    excess = sum(found.size for found in stored) - limit
    for found in stored:
        if excess <= 0:
            break
        # A lock that is held raises an OSError too. The next job to store an entry tries again.
        with suppress(OSError), FileLock(found.path.with_name("lock"), timeout=0):
            if not found.path.exists() or _remove(found):
                excess -= found.size


def _survey(root: Path) -> Iterator[_Stored]:
    for path in root.glob("*/*"):
        if path.name.isdecimal() or path.name == "draft" or path.name.startswith("tiles-"):
            with suppress(OSError):  # another job has just moved it
                size = sum(file.stat().st_size for file in path.iterdir())
                yield _Stored(path.stat().st_mtime, size, path)


def _remove(found: _Stored) -> bool:
    path = found.path
    if path.name.startswith("tiles-"):
        abandoned = time.time() - path.stat().st_mtime > SECONDS_TO_KEEP_TILES
        # Shards do not take the key's lock, so the folder stays for one that starts just now.
        for file in path.glob("*.npz") if abandoned else ():
            file.unlink()
        return abandoned
    if _is_held(path):
        return False
    draft = path.with_name("draft")  # so that the entry goes at once, even if this job is killed
    if path != draft:
        shutil.rmtree(draft, ignore_errors=True)
        path.rename(draft)
    shutil.rmtree(draft)
    return True


def _is_held(entry: Path) -> bool:
    for path in entry.parent.glob(f"reader-{entry.name}-*"):
        try:
            with FileLock(path, timeout=0):
                pass
        except TimeoutError:
            return True
        path.unlink(missing_ok=True)
    return False
