"""How far a protocol has come, kept on disk so that an interrupted job can go on."""

import logging
import pickle
import time
import uuid
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gntk_bench.evaluation.method import Trial
from gntk_bench.files import whole_or_absent

if TYPE_CHECKING:
    from gntk_bench.evaluation.protocols import Choice, Outcome

log = logging.getLogger(__name__)

FORMAT = 1
_WORK_PER_WRITE = 50  # so writing takes 2% of a job's time at most


@dataclass
class Selection:
    """A selection in progress: the best of the families `judged`, and the next one's `trials`.

    `values` has each judged family's best score, averaged over the groups of splits.
    """

    judged: int = 0
    candidates: int = 0
    best: dict[int, "Choice"] = field(default_factory=dict)
    values: list[float] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)


@dataclass
class Progress:
    """All that a job has found, and what it cost.

    Attributes:
        seconds: the clock's stages. Work that an interruption lost is not among them.
        method: the method's `families`, `notes`, `cached` and `machines`.
    """

    selection: Selection = field(default_factory=Selection)
    outcomes: list["Outcome"] = field(default_factory=list)
    fits_at_limit: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    method: dict[str, Any] = field(default_factory=dict)


class Checkpoint:
    """One file, rewritten whole: a checksum, and then a pickle."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"progress-v{FORMAT}"
        self._due, self._warned = 0.0, False

    def author(self) -> str | None:
        """A name that lasts from a job's first attempt until it has finished."""
        path = self._path.with_name("author")
        with suppress(OSError):
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(uuid.uuid4().hex)
            return path.read_text()
        return None

    def read(self) -> Progress | None:
        if not self._path.exists():
            return None
        content = self._path.read_bytes()
        if len(content) > 4 and content[:4] == _checksum(content[4:]):
            return pickle.loads(content[4:])
        log.warning("  the checkpoint %s is damaged, so the job starts again", self._path)
        return None

    def write_if_due(self, progress: Progress) -> None:
        start = time.perf_counter()
        if start < self._due:
            return
        content = pickle.dumps(progress)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with whole_or_absent(self._path) as file:
                file.write(_checksum(content) + content)
        except OSError as error:
            if not self._warned:
                log.warning("  going on without checkpoints: %s", error)
            self._warned = True
        self._due = start + _WORK_PER_WRITE * (time.perf_counter() - start)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "big")
