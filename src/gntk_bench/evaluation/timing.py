"""Wall-clock by stage."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

from gntk_bench.devices import synchronise

STAGES = ("load", "compile", "kernel", "select", "fit", "predict")
Item = TypeVar("Item")


class Clock:
    """Time outside every stage (imports, logging) is not counted."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.seconds = dict.fromkeys(STAGES, 0.0)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = self.now()
        try:
            yield
        finally:
            self.seconds[name] += self.now() - start

    @contextmanager
    def paused(self, name: str) -> Iterator[None]:
        """Within the stage `name`, time that is not this job's work."""
        start = self.now()
        yield
        self.seconds[name] -= self.now() - start

    def lap(self, name: str, items: Iterable[Item]) -> Iterator[Item]:
        """Like a stage round a loop over `items`, but `seconds` is up to date at every item."""
        last = self.now()
        for item in items:
            start, last = last, self.now()
            self.seconds[name] += last - start
            yield item

    def now(self) -> float:
        """The time at which the device has finished all that it was given."""
        synchronise(self._device)
        return time.perf_counter()
