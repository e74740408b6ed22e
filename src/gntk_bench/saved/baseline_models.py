"""The models of `constant`, `last_value` and `morgan_forest`."""

from dataclasses import dataclass

import numpy as np

from gntk_bench.examples import Examples
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.morgan import morgan_counts
from gntk_bench.saved.model import Model, in_parts

_SMALLEST_SHARE = 1e-3  # a class that no tree votes for is not impossible


@dataclass(frozen=True)
class ConstantModel(Model):
    values: np.ndarray

    def scores(self, graphs: GraphSet) -> np.ndarray:
        return np.tile(self.values, (len(graphs), 1))


@dataclass(frozen=True)
class LastValueModel(Model):
    """A series' features are standardised by `mean` and `deviation`, and the latest is the last."""

    mean: float
    deviation: float

    def scores(self, graphs: GraphSet) -> np.ndarray:
        assert isinstance(graphs, Examples)
        return graphs.features[graphs.nodes[:, 0]].toarray()[:, -1:] * self.deviation + self.mean


@dataclass(frozen=True, kw_only=True)
class ForestModel(Model):
    """scikit-learn's trees, as arrays over all their nodes, so that saving needs no pickle.

    Attributes:
        roots: `[trees]`.
        children: `[nodes, 2]`: for a count up to the threshold, and above. A leaf has itself.
        values: `[nodes, outputs]`.
    """

    radius: int
    bits: int
    roots: np.ndarray
    children: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray

    def scores(self, graphs: GraphSet) -> np.ndarray:
        return np.concatenate(list(map(self._mean_leaf, in_parts(graphs))))

    def evidence(self, scores: np.ndarray) -> np.ndarray:
        return np.log(scores + _SMALLEST_SHARE)

    def _mean_leaf(self, graphs: GraphSet) -> np.ndarray:
        counts = morgan_counts(graphs, self.radius, self.bits).toarray()
        nodes = np.tile(self.roots, (len(graphs), 1))
        while True:
            above = np.take_along_axis(counts, self.columns[nodes], axis=1) > self.thresholds[nodes]
            nodes, before = self.children[nodes, above.astype(int)], nodes
            if np.array_equal(nodes, before):
                return self.values[nodes].mean(axis=1)
