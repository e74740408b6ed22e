"""What a data set's config builds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import numpy as np

from gntk_bench.conversion.options import ReadOptions
from gntk_bench.errors import ImpossibleError
from gntk_bench.graphs import GraphSet


@dataclass(frozen=True)
class Dataset:
    """Graphs; for one of the paper's sets, also its name and each published fold's test graphs.

    Attributes:
        reading: the options for any other table about these graphs, such as their folds.
        sampled_from: for a subsample, all the graphs and the positions of these among them.
        metric: what its published scores go by, if that is not its task's default.
    """

    graphs: GraphSet
    test_folds: list[np.ndarray] | None = None
    name: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    sampled_from: tuple[GraphSet, np.ndarray] | None = None
    metric: str | None = None


class Source(ABC):
    """Where a data set comes from. Building one is cheap; `load` does the work."""

    @abstractmethod
    def load(self) -> Dataset: ...

    def at_level(self, level: str) -> "Source":
        """One whose examples are what `task.level` says."""
        return self._only_at(level, "graph")

    def _only_at(self, level: str, *offered: str) -> Self:
        if level not in ("auto", *offered):
            raise ImpossibleError(f"this data set takes task.level={' or '.join(offered)}")
        return self


class LoadedSource(Source):
    """Loads once at each level, for all the jobs that share it."""

    def __init__(self, source: Source) -> None:
        self._load = cache(source.load)
        self._source, self._levels = source, dict[str, Source]()

    def load(self) -> Dataset:
        return self._load()

    def at_level(self, level: str) -> Source:
        if level not in self._levels:
            source = self._source.at_level(level)
            self._levels[level] = self if source is self._source else LoadedSource(source)
        return self._levels[level]


@dataclass(frozen=True)
class GivenSource(Source):
    """What has been read already."""

    graphs: GraphSet

    def load(self) -> Dataset:
        return Dataset(self.graphs)

    def at_level(self, level: str) -> Source:
        return self._only_at(level, self.graphs.origin.options.get("level", "graph"))


class FileSource(Source):
    """What `load_graphs` reads: a path, or the graphs that a function returns when it is needed."""

    def __init__(self, path: str | Callable[[], Any], **options: Any) -> None:
        from gntk_bench.data import load  # pandas and networkx, which other sources do without

        self._path, self._options, self._read = path, load.read_options(options), load.read_graphs

    def load(self) -> Dataset:
        found = self._path() if callable(self._path) else str(self._path)
        graphs = found if isinstance(found, GraphSet) else self._read(found, self._options)
        return Dataset(graphs, reading=self._options)

    def at_level(self, level: str) -> Source:
        if level in ("auto", self._options.level):
            return self
        source = copy(self)
        source._options = replace(self._options, level=level)
        return source
