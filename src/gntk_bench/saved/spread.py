"""How unsure ridge is: its Gaussian process's standard deviation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gntk_bench.conversion.sets import align
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.saved.model import in_parts

_MOST_ANCHORS = 1000
_ROUNDING = 1e-13  # a penalty below this share of the kernel would vanish in it


@dataclass(frozen=True)
class Spread:
    """Given `anchors`, a sample of the training graphs, so that a model stays small and quick."""

    anchors: GraphSet
    penalty: float

    @classmethod
    def of(cls, training: GraphSet, penalty: float) -> Self:
        return cls(training[anchors_among(len(training))], penalty)

    def at(self, kernel: Kernel, graphs: GraphSet) -> np.ndarray:
        graphs, anchors = align(graphs, self.anchors)
        gram = kernel.gram(anchors).full()
        parts = [
            relative_std(gram, kernel.between(part, anchors), kernel.diagonal(part), self.penalty)
            for part in in_parts(graphs)
        ]
        return np.concatenate(parts)


def anchors_among(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, _MOST_ANCHORS)).astype(int)


def relative_std(
    gram: np.ndarray, cross: np.ndarray, diagonal: np.ndarray, penalty: float
) -> np.ndarray:
    """Of a new value at each row of `cross`, over that of a typical anchor given the others."""
    precision = np.linalg.inv(gram + (penalty + _ROUNDING * gram.max()) * np.eye(len(gram)))
    weights = cross @ precision
    intercept = np.square(1 - weights.sum(axis=1)) / precision.sum()
    variances = (diagonal - (weights * cross).sum(axis=1) + intercept).clip(min=0) + penalty
    return np.sqrt(variances * np.median(np.abs(precision.diagonal())))
