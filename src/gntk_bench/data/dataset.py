"""What a data set's config builds."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gntk_bench.data.load import load_graphs
from gntk_bench.graphs import GraphSet


@dataclass(frozen=True)
class Dataset:
    """Labelled graphs, and the test graphs of each published fold if there are such folds."""

    graphs: GraphSet
    test_folds: list[np.ndarray] | None = None


class Source(Protocol):
    """Where a data set comes from. Building one is cheap; `load` does the work."""

    def load(self) -> Dataset: ...


@dataclass(frozen=True)
class FileSource:
    path: str
    features: str | list[str] = "auto"

    def load(self) -> Dataset:
        return Dataset(load_graphs(self.path, features=self.features))
