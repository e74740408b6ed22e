"""Gram stacks on disk, found by the content that they were computed from."""

import json
import logging
import shutil
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

log = logging.getLogger(__name__)

FORMAT = 1
_ARRAYS = ("values", "positions")
_NOT_CACHED = "the kernel could not be cached in %s: %s"


@dataclass(frozen=True)
class Stack:
    """One Gram matrix for each depth from 0, over distinct graphs.

    Attributes:
        values: `[depths, distinct, distinct]`.
        positions: `[depths, graphs]`, each graph's row at each depth.
        origin: the seconds that it took to compute, and on what.
    """

    values: np.ndarray
    positions: np.ndarray
    origin: dict[str, Any]


@dataclass(frozen=True)
class StackCache:
    """An entry is the folder `v<FORMAT>/<key>/<depth>`, which appears whole or not at all."""

    folder: Path

    def get(
        self,
        key: str,
        depth: int,
        compute: Callable[[], Stack],
        waiting: Callable[[], AbstractContextManager[Any]] = nullcontext,
    ) -> tuple[Stack, bool]:
        """A stack that reaches `depth` or further, and whether it was already there."""
        home = self._home(key)
        try:
            home.mkdir(parents=True, exist_ok=True)
            with waiting():  # for another job that computes it, and then this one reads
                lock = FileLock(home / "lock").acquire()
        except OSError as error:
            log.warning(_NOT_CACHED, self.folder, error)
            return compute(), False
        with lock:
            if entry := _find(home, depth):
                return _open(entry), True
            stack = compute()
            try:
                _write(stack, home / str(depth))
            except OSError as error:
                log.warning(_NOT_CACHED, self.folder, error)
                return stack, False
            shutil.rmtree(self.tiles(key, depth), ignore_errors=True)
            return _open(home / str(depth)), False

    def has(self, key: str, depth: int) -> bool:
        return any(map(_is_intact, _entries(self._home(key), depth)))

    def tiles(self, key: str, depth: int) -> Path:
        """The folder for a stack's tiles, until it is stored whole."""
        return self._home(key) / f"tiles-{depth}"

    def _home(self, key: str) -> Path:
        return self.folder / f"v{FORMAT}" / key


def _entries(home: Path, depth: int) -> list[Path]:
    stored = sorted(int(path.name) for path in home.glob("*") if path.name.isdecimal())
    return [home / str(found) for found in stored if found >= depth]


def _find(home: Path, depth: int) -> Path | None:
    for entry in _entries(home, depth):
        if _is_intact(entry):
            return entry
        log.warning("the cached kernel %s is damaged, and will be recomputed", entry)
        shutil.rmtree(entry)
    return None


def _write(stack: Stack, entry: Path) -> None:
    draft = entry.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir()
        for name in _ARRAYS:
            np.save(draft / f"{name}.npy", getattr(stack, name))
        record = {"format": FORMAT, "origin": stack.origin, "checksum": _checksum(draft)}
        (draft / "stack.json").write_text(json.dumps(record))
        draft.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _open(entry: Path) -> Stack:
    values, positions = (np.load(entry / f"{name}.npy", mmap_mode="r") for name in _ARRAYS)
    return Stack(values, positions, json.loads((entry / "stack.json").read_text())["origin"])


def _is_intact(entry: Path) -> bool:
    try:
        record = json.loads((entry / "stack.json").read_text())
        return "origin" in record and record["checksum"] == _checksum(entry)
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _checksum(entry: Path) -> int:
    checksum = 0
    for name in _ARRAYS:
        with (entry / f"{name}.npy").open("rb") as file:
            while chunk := file.read(2**20):
                checksum = zlib.crc32(chunk, checksum)
    return checksum
