"""The finished tiles of an unfinished pass, on disk.

An interrupted job goes on from them, and shards meet through them.
"""

import json
import logging
import time
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from gntk_bench.devices import hardware
from gntk_bench.errors import InputError
from gntk_bench.files import whole_or_absent
from gntk_bench.kernels.engine.tiling import Limits

log = logging.getLogger(__name__)

SECONDS_BETWEEN_WRITES = 1.0
_DAMAGE = (ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile)


class TileLog:
    """Each file holds some tiles, by number, and the seconds that they took.

    Attributes:
        restored: for each file that `restore` used, its seconds and what it was computed on.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.restored: list[dict[str, Any]] = []
        self._unwritten: dict[str, torch.Tensor] = {}
        self._layout, self._since = "", time.perf_counter()

    def agree_on(self, limits: Limits, budget: int) -> Limits:
        """The first job's limits. They follow its thread count, and all must cut the same tiles."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / "limits.json"
        with FileLock(self.folder / "lock"):
            try:
                stored = json.loads(path.read_text())
                first_limits, first_budget = Limits(**stored["limits"]), stored["budget"]
            except (OSError, ValueError, TypeError, KeyError):
                pass
            else:
                if first_budget <= budget:
                    return first_limits
                self._on_smaller_budget(first_budget)
            path.write_text(json.dumps({"limits": asdict(limits), "budget": budget}))
        return limits

    def _on_smaller_budget(self, first_budget: int) -> None:
        raise InputError(
            f"other shards cut their tiles for backend.memory_gb={first_budget / 1e9:g}: "
            f"use that, or delete {self.folder} and run them all again"
        )

    def restore(self, layout: str) -> Iterator[tuple[int, np.ndarray]]:
        """Each stored tile of this layout. Tiles added from now on belong to it too."""
        self._layout, self.restored = layout, []
        seen: set[str] = set()
        for path in sorted(self.folder.glob(f"{layout}-*.npz")):
            try:
                with path.open("rb") as file, np.load(file) as stored:
                    tiles = dict(stored)  # a zip's checksums are tested as it is read
                origin = json.loads(str(tiles.pop("origin")))
            except (OSError, *_DAMAGE):
                log.warning("the cached tiles %s are damaged, and will be recomputed", path)
                path.unlink(missing_ok=True)
                continue
            if new := tiles.keys() - seen:
                seen |= new
                self.restored.append(
                    origin | {"seconds": origin["seconds"] * len(new) / len(tiles)}
                )
                yield from ((int(name), tiles[name]) for name in new)
        self._since = time.perf_counter()

    def add(self, number: int, values: torch.Tensor) -> None:
        self._unwritten[str(number)] = values
        if time.perf_counter() - self._since >= SECONDS_BETWEEN_WRITES:
            self.write()

    def write(self) -> None:
        unwritten, self._unwritten = self._unwritten, {}
        if not unwritten:
            return
        tiles: dict[str, Any] = {name: values.cpu().numpy() for name, values in unwritten.items()}
        since, self._since = self._since, time.perf_counter()
        device = next(iter(unwritten.values())).device
        origin = {"seconds": self._since - since, **hardware(device)}
        with whole_or_absent(self.folder / f"{self._layout}-{uuid.uuid4().hex}.npz") as file:
            np.savez(file, origin=json.dumps(origin), **tiles)


class OptionalTileLog(TileLog):
    """For a job that computes the whole pass: a full disk costs it only the means to resume."""

    def agree_on(self, limits: Limits, budget: int) -> Limits:
        with suppress(OSError):
            return super().agree_on(limits, budget)
        return limits

    def _on_smaller_budget(self, first_budget: int) -> None:
        """The earlier attempt may have died for want of memory, so this one cuts its own tiles."""

    def write(self) -> None:
        with suppress(OSError):  # the cache warns, when it fails to store the pass
            super().write()
