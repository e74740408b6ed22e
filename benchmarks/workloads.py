"""The workloads, and the stopwatch that every benchmark uses."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import torch

from gntk_bench import Architecture
from gntk_bench.data.catalogue import PaperSource
from gntk_bench.data.dataset import Dataset
from gntk_bench.graphs import GraphSet

T = TypeVar("T")


@cache
def load(name: str) -> Dataset:
    return PaperSource(name).load()


@dataclass(frozen=True)
class Workload:
    """Graphs `start` to `stop` of a set, at Appendix B's settings but for `blocks`."""

    dataset: str
    blocks: int
    start: int = 0
    stop: int | None = None
    target: int | None = None  # on one CPU thread, as a multiple of the padded baseline's speed

    @property
    def name(self) -> str:
        part = f"[{self.start}:{self.stop}]" if self.stop else ""
        return f"{self.dataset}{part}, {self.blocks} block{'s' * (self.blocks > 1)}"

    @property
    def arch(self) -> Architecture:
        social = self.dataset.startswith(("IMDB", "COLLAB"))
        layers, rule = (2, "sum") if social else (1, "mean")
        return Architecture(
            blocks=self.blocks, mlp_layers=layers, aggregate=rule, jumping_knowledge=True
        )

    def graphs(self) -> GraphSet:
        return load(self.dataset).graphs[self.start : self.stop]


TARGETS = [
    Workload("IMDBBINARY", 1, target=60),
    Workload("IMDBBINARY", 4, target=120),
    Workload("PTC", 9, target=30),
    Workload("NCI1", 9, stop=400, target=18),
    Workload("PROTEINS", 9, stop=150, target=50),
    Workload("COLLAB", 1, stop=250, target=35),
]
# The baseline's padding, and so the ratio, depends on the slice.
OTHER_SLICES = [
    Workload("MUTAG", 9),
    Workload("NCI1", 9, 3000, 3300),
    Workload("PROTEINS", 9, 900, 1050),
    Workload("COLLAB", 1, 3000, 3150),
]
WHOLE_SETS = [Workload("NCI1", 9), Workload("PROTEINS", 9), Workload("COLLAB", 1)]


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """Seconds until `work` and all that it gave the GPU are done, and what it returned."""
    synchronise = torch.cuda.synchronize if torch.cuda.is_available() else lambda: None
    synchronise()
    start = time.perf_counter()
    value = work()
    synchronise()
    return time.perf_counter() - start, value


def largest_error(found: torch.Tensor, expected: torch.Tensor) -> float:
    """The largest relative error of any entry. NaN anywhere gives NaN."""
    return (found.cpu() / expected.cpu() - 1).abs().max().item()
