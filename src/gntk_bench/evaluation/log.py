"""The one record of a run's notes, seconds and cache credit."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from gntk_bench.devices import hardware, synchronise
from gntk_bench.notes import Note

STAGES = ("load", "compile", "kernel", "select", "fit", "predict")
Item = TypeVar("Item")


@dataclass
class RunLog:
    """Time outside every stage (imports, logging) is not counted.

    Attributes:
        author: names this run's work in the cache, so that it knows its own if it is resumed.
        cached: the origin of each piece of work that was read from the cache and not done.
        elsewhere: the hardware and threads of earlier attempts and shards whose time is counted.
    """

    device: torch.device
    author: str | None = None
    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(STAGES, 0.0))
    notes: list[Note] = field(default_factory=list)
    cached: list[dict[str, Any]] = field(default_factory=list)
    elsewhere: list[dict[str, Any]] = field(default_factory=list)

    def note(self, *notes: Note) -> None:
        """Each is kept once."""
        self.notes = list({str(note): note for note in (*self.notes, *notes)}.values())

    def now(self) -> float:
        """The time at which the device has finished all that it was given."""
        synchronise(self.device)
        return time.perf_counter()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = self.now()
        try:
            yield
        finally:
            self.seconds[name] += self.now() - start

    @contextmanager
    def paused(self, name: str) -> Iterator[None]:
        """Within the stage `name`, time that is not this run's work."""
        start = self.now()
        yield
        self.seconds[name] -= self.now() - start

    def lap(self, name: str, items: Iterable[Item]) -> Iterator[Item]:
        """Like a stage round a loop over `items`, but `seconds` is up to date at every item.

        Stages that the loop's body times are left out of it.
        """
        last = self._untimed()
        for item in items:
            self.seconds[name] += self._untimed() - last
            last = self._untimed()
            yield item

    def add_earlier_work(self, stage: str, origin: dict[str, Any]) -> None:
        """Count work that an earlier attempt, or a shard, did for this run."""
        self.seconds[stage] += origin["seconds"]
        self.elsewhere.append({name: origin[name] for name in ("hardware", "threads")})

    def add_cached(self, origin: dict[str, Any]) -> None:
        """A kernel came from the cache. It is this run's work if this run put it there."""
        if self.author and origin.get("by") == self.author:
            self.add_earlier_work("kernel", origin)
        else:
            self.cached.append(origin)

    def snapshot(self) -> dict[str, Any]:
        """What `restore` needs, perhaps on other hardware."""
        return {
            "seconds": self.seconds,
            "notes": self.notes,
            "cached": self.cached,
            "elsewhere": [*self.elsewhere, hardware(self.device)],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """An earlier attempt's times replace those of loading and preparing again."""
        self.seconds, self.notes = snapshot["seconds"], snapshot["notes"]
        self.cached, self.elsewhere = snapshot["cached"], snapshot["elsewhere"]

    def _untimed(self) -> float:
        """A clock that stands still while any stage counts."""
        return self.now() - sum(self.seconds.values())
