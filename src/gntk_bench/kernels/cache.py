"""Gram matrices on disk, found by the content that they were computed from."""

import json
import logging
import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from gntk_bench.errors import require_number
from gntk_bench.kernels.eviction import evict, hold
from gntk_bench.kernels.gram import Grams

log = logging.getLogger(__name__)

FORMAT = 1
_ARRAYS = ("values", "positions")
_NOT_CACHED = "the kernel could not be cached in %s: %s"


@dataclass(frozen=True)
class Entry:
    """Matrices, and in `origin` the seconds that they took to compute, on what, and by whom."""

    grams: Grams
    origin: dict[str, Any]


@dataclass(frozen=True)
class KernelCache:
    """An entry is the folder `v<FORMAT>/<key>/<depth>`, which appears whole or not at all.

    Attributes:
        max_gb: storing an entry evicts others until the cache is no larger; None evicts nothing.
    """

    folder: Path
    max_gb: float | None = None

    def __post_init__(self) -> None:
        if self.max_gb is not None:
            require_number("cache.max_gb", self.max_gb, above=0)

    def get(
        self,
        key: str,
        depth: int,
        compute: Callable[[], Entry],
        waiting: Callable[[], AbstractContextManager[Any]] = nullcontext,
    ) -> tuple[Entry, bool]:
        """An entry that reaches `depth` or further, and whether it was already there."""
        home = self._home(key)
        try:
            home.mkdir(parents=True, exist_ok=True)
            with waiting():  # for another job that computes it, and then this one reads
                lock = FileLock(home / "lock").acquire()
        except OSError as error:
            log.warning(_NOT_CACHED, self.folder, error)
            return compute(), False
        with lock:
            if path := _find(home, depth):
                return _open(path), True
            entry = self._store(compute(), key, depth)
        if self.max_gb is not None:
            evict(home.parent, self.max_gb * 1e9)
        return entry, False

    def has(self, key: str, depth: int) -> bool:
        return any(map(_is_intact, _entries(self._home(key), depth)))

    def tiles(self, key: str, depth: int) -> Path:
        """The folder for an entry's tiles, until it is stored whole."""
        return self._home(key) / f"tiles-{depth}"

    def _store(self, entry: Entry, key: str, depth: int) -> Entry:
        """Returns the entry from the disk if it could be stored, which frees its memory."""
        path = self._home(key) / str(depth)
        gigabytes = sum(getattr(entry.grams, name).nbytes for name in _ARRAYS) / 1e9
        if self.max_gb is not None and gigabytes > self.max_gb:
            reason = f"it takes {gigabytes:.3g} GB, and cache.max_gb is {self.max_gb:g}"
            log.warning(_NOT_CACHED, self.folder, reason)
        else:
            try:
                _write(entry, path)
            except OSError as error:
                log.warning(_NOT_CACHED, self.folder, error)
                return entry
            entry = _open(path)
        shutil.rmtree(self.tiles(key, depth), ignore_errors=True)
        return entry

    def _home(self, key: str) -> Path:
        return self.folder / f"v{FORMAT}" / key


StackCache = KernelCache  # the name that subclasses written for the first release import


def _entries(home: Path, depth: int) -> list[Path]:
    stored = sorted(int(path.name) for path in home.glob("*") if path.name.isdecimal())
    return [home / str(found) for found in stored if found >= depth]


def _find(home: Path, depth: int) -> Path | None:
    for path in _entries(home, depth):
        if _is_intact(path):
            return path
        log.warning("the cached kernel %s is damaged, and will be recomputed", path)
        shutil.rmtree(path)
    return None


def _write(entry: Entry, path: Path) -> None:
    draft = path.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir()
        for name in _ARRAYS:
            np.save(draft / f"{name}.npy", getattr(entry.grams, name))
        record = {"format": FORMAT, "origin": entry.origin, "checksum": _checksum(draft)}
        (draft / "stack.json").write_text(json.dumps(record))
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _open(path: Path) -> Entry:
    with suppress(OSError):  # another user's entry
        os.utime(path)  # eviction takes this for the time of its last use
    values, positions = np.load(path / "values.npy", mmap_mode="r"), np.load(path / "positions.npy")
    try:
        hold(path, values.base)  # the memory map, which every view of `values` keeps alive
    except OSError:
        values = np.array(values)
    return Entry(Grams(values, positions), json.loads((path / "stack.json").read_text())["origin"])


def _is_intact(path: Path) -> bool:
    try:
        record = json.loads((path / "stack.json").read_text())
        return "origin" in record and record["checksum"] == _checksum(path)
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _checksum(path: Path) -> int:
    checksum = 0
    for name in _ARRAYS:
        with (path / f"{name}.npy").open("rb") as file:
            while chunk := file.read(2**20):
                checksum = zlib.crc32(chunk, checksum)
    return checksum
