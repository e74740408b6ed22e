"""Wall-clock by stage."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from gntk_bench.devices import synchronise

STAGES = ("load", "compile", "kernel", "select", "fit", "predict")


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

    def now(self) -> float:
        """The time at which the device has finished all that it was given."""
        synchronise(self._device)
        return time.perf_counter()
