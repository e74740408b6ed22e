"""How far a protocol has come, kept on disk so that an interrupted job can go on."""

import logging
import pickle
import time
import uuid
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gntk_bench.evaluation.records import Outcome, Selection, Tally
from gntk_bench.files import whole_or_absent
from gntk_bench.notes import Note

log = logging.getLogger(__name__)

FORMAT = 2
_WORK_PER_WRITE = 50  # so writing takes 2% of a job's time at most


@dataclass(frozen=True)
class State:
    """What a job has found, and its `RunLog`'s snapshot, which has none of the work it lost."""

    tally: Tally
    log: dict[str, Any]


class Checkpoint:
    """One file, rewritten whole: a checksum, and then a pickled `State`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._due, self._warned = 0.0, False

    def author(self) -> str | None:
        """A name that lasts from a job's first attempt until it has finished."""
        path = self._folder / "author"
        with suppress(OSError):
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(uuid.uuid4().hex)
            return path.read_text()
        return None

    def read(self) -> State | None:
        path = next((p for p in (self._path(FORMAT), self._path(1)) if p.exists()), None)
        if path is None:
            return None
        content = path.read_bytes()
        if len(content) <= 4 or content[:4] != _checksum(content[4:]):
            log.warning("  the checkpoint %s is damaged, so the job starts again", path)
            return None
        stored = pickle.loads(content[4:])
        return stored.upgraded() if isinstance(stored, Progress) else stored

    def write_if_due(self, state: State) -> None:
        if time.perf_counter() >= self._due:
            self.write(state)

    def write(self, state: State) -> None:
        start, content = time.perf_counter(), pickle.dumps(state)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with whole_or_absent(self._path(FORMAT)) as file:
                file.write(_checksum(content) + content)
        except OSError as error:
            if not self._warned:
                log.warning("  going on without checkpoints: %s", error)
            self._warned = True
        self._due = start + _WORK_PER_WRITE * (time.perf_counter() - start)

    def _path(self, version: int) -> Path:
        return self._folder / f"progress-v{version}"


@dataclass
class Progress:
    """What format 1 pickles.

    It names `Selection` in this module, `Trial` in `method`, and `Choice` and `Outcome` in
    `protocols`, so those must go on importing them.
    """

    selection: Selection
    outcomes: list[Outcome]
    fits_at_limit: int
    seconds: dict[str, float]
    method: dict[str, Any]

    def upgraded(self) -> State:
        snapshot = {
            "seconds": self.seconds,
            "notes": [Note("caveat", text) for text in self.method["notes"]],
            "cached": self.method["cached"],
            "elsewhere": self.method["machines"],
        }
        return State(Tally(self.selection, self.outcomes, self.fits_at_limit), snapshot)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "big")
