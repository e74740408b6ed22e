"""How unsure ridge is: its Gaussian process's standard deviation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gntk_bench.conversion.sets import align
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.saved.model import in_parts

_MOST_ANCHORS = 1000


@dataclass(frozen=True)
class Spread:
    """Given `anchors`, a sample of the training graphs, so that a model stays small and quick.

    Attributes:
        noise: the variance that `penalty` stands for.
    """

    anchors: GraphSet
    penalty: float
    noise: float

    @classmethod
    def of(cls, training: GraphSet, penalty: float, noise: float) -> Self:
        anchors = training[anchors_among(len(training))]
        return cls(anchors, penalty, max(float(noise), np.finfo(float).tiny))

    def std(self, kernel: Kernel, graphs: GraphSet) -> np.ndarray:
        graphs, anchors = align(graphs, self.anchors)
        gram = kernel.gram(anchors).full()
        parts = [
            relative_std(gram, kernel.between(part, anchors), kernel.diagonal(part), self.penalty)
            for part in in_parts(graphs)
        ]
        return np.sqrt(self.noise) * np.concatenate(parts)


def anchors_among(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, _MOST_ANCHORS)).astype(int)


def relative_std(
    gram: np.ndarray, cross: np.ndarray, diagonal: np.ndarray, penalty: float
) -> np.ndarray:
    """Of a new observation at each row of `cross`, in multiples of the noise's."""
    shifted = gram + penalty * np.eye(len(gram))
    solved = np.linalg.solve(shifted, np.column_stack([cross.T, np.ones(len(gram))]))
    unexplained = diagonal - (cross.T * solved[:, :-1]).sum(axis=0)
    intercept = np.square(1 - cross @ solved[:, -1]) / solved[:, -1].sum()
    return np.sqrt(1 + (unexplained + intercept).clip(min=0) / penalty)
