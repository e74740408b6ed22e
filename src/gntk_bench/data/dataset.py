"""What a data set's config builds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from gntk_bench.conversion.options import ReadOptions
from gntk_bench.graphs import GraphSet


@dataclass(frozen=True)
class Dataset:
    """Graphs; for one of the paper's sets, also its name and each published fold's test graphs.

    Attributes:
        reading: the options for any other table about these graphs, such as their folds.
        sampled_from: for a subsample, all the graphs and the positions of these among them.
    """

    graphs: GraphSet
    test_folds: list[np.ndarray] | None = None
    name: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    sampled_from: tuple[GraphSet, np.ndarray] | None = None


class Source(ABC):
    """Where a data set comes from. Building one is cheap; `load` does the work."""

    @abstractmethod
    def load(self) -> Dataset: ...


class LoadedSource(Source):
    """Loads once, for all the jobs that share it."""

    def __init__(self, load: Callable[[], Dataset]) -> None:
        self._load = cache(load)

    def load(self) -> Dataset:
        return self._load()


class FileSource(Source):
    """What `load_graphs` reads: a path, or the graphs that a function returns when it is needed."""

    def __init__(self, path: str | Callable[[], Any], **options: Any) -> None:
        from gntk_bench.data import load  # pandas and networkx, which other sources do without

        self._path, self._options, self._read = path, load.read_options(options), load.read_graphs

    def load(self) -> Dataset:
        found = self._path() if callable(self._path) else str(self._path)
        graphs = found if isinstance(found, GraphSet) else self._read(found, self._options)
        return Dataset(graphs, reading=self._options)
