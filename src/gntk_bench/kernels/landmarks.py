"""Nystrom's approximation: a few features for each graph, in place of a square matrix."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.sparse import eye_array

from gntk_bench.conversion.sets import align
from gntk_bench.errors import InputError, require_integer
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.kernel import NodeKernel
from gntk_bench.kernels.vectors import distances
from gntk_bench.kernels.wrappers import Wrapper
from gntk_bench.sparse import inverse

_AT_ONCE = 4096
_MOST_PARTS = 16  # each sets up the landmarks again, and all of the graph that nodes lie in
_NEGLIGIBLE = 1e-10  # of a point's own variance, if the points before it explain the rest


@dataclass(frozen=True)
class Landmarks(Wrapper):
    """`kernel`, projected on the span of a few points (Williams and Seeger 2001).

    The points are the nodes of `count` graphs, drawn by `seed`. They do far better than those
    graphs would whole, at the same cost. A kernel that is no sum over nodes takes whole graphs, as
    many as those have nodes. Where the examples are nodes or pairs, the points are `count` of
    them. With every example drawn, this is `kernel` itself.

    Attributes:
        graphs, points: once fitted, the drawn graphs, and which of them or their nodes are in use.
        factor: the Cholesky factor of the kernel between the points.
    """

    count: int
    seed: int = 0
    graphs: GraphSet | None = None
    points: np.ndarray | None = None
    factor: np.ndarray | None = None

    def __post_init__(self) -> None:
        require_integer("landmarks", self.count)

    @staticmethod
    def first_drawn(graphs: GraphSet, count: int, seed: int) -> np.ndarray:
        return np.sort(np.random.default_rng(seed).permutation(graphs.present)[:count])

    def fit(self, graphs: GraphSet) -> Self:
        which = self.first_drawn(graphs, self.count, self.seed)
        pools = self._pools(graphs)
        if graphs.level == "graph" and not pools:
            which = self.first_drawn(graphs, graphs.sizes[which].sum(), self.seed)
        drawn = graphs[which].without_labels()
        kernel = self.kernel.fit(drawn)
        gram = (
            kernel.node_gram(drawn)
            if pools and isinstance(kernel, NodeKernel)
            else kernel.gram(drawn)
        )
        # With a unit diagonal, one threshold suits points of any size.
        lengths = np.sqrt(gram.diagonal.clip(min=0))
        unit = gram.values * inverse(lengths)[:, None] * inverse(lengths)
        factor, order, rank, _ = lapack.dpstrf(unit, tol=_NEGLIGIBLE, lower=True)
        if rank == 0:
            raise InputError("the kernel is zero on every landmark graph: raise landmarks")
        kept = order[:rank] - 1
        return replace(
            self,
            kernel=kernel,
            graphs=drawn,
            points=np.unique(gram.positions, return_index=True)[1][kept],
            factor=np.tril(factor[:rank, :rank]) * lengths[kept, None],
        )

    def embed(self, graphs: GraphSet) -> np.ndarray:
        """`[graphs, points]` features, whose inner products are this kernel."""
        features = np.empty((len(graphs), len(self._fitted[1])))
        size = max(_AT_ONCE, len(graphs) // _MOST_PARTS)
        for start in range(0, len(graphs), size):
            part = slice(start, start + size)
            features[part] = self._features(graphs[part], by_node=False)
        return features

    def embed_nodes(self, graphs: GraphSet) -> np.ndarray | None:
        """`[nodes, points]`, which add up to each graph's features; None if it is no such sum."""
        return self._features(graphs, by_node=True) if self._pools(graphs) else None

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        return self.embed(graphs) @ self.embed(others).T

    def by_node(self, graphs: GraphSet, others: GraphSet) -> np.ndarray | None:
        features = self.embed_nodes(graphs)
        return None if features is None else features @ self.embed(others).T

    def diagonal(self, graphs: GraphSet) -> np.ndarray:
        return squared_lengths(self.embed(graphs))

    def distances(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        down, across = self.embed(graphs), self.embed(others)
        return distances(down @ across.T, squared_lengths(down), squared_lengths(across))

    def gram(self, graphs: GraphSet) -> "Embedding":
        fitted = self.fit(graphs) if self.graphs is None else self
        return Embedding(fitted.embed(graphs), fitted)

    def _pools(self, graphs: GraphSet) -> bool:
        return isinstance(self.kernel, NodeKernel) and graphs.level == "graph"

    @property
    def _fitted(self) -> tuple[GraphSet, np.ndarray, np.ndarray]:
        if self.graphs is None or self.points is None or self.factor is None:
            raise InputError("this kernel takes its landmarks from the data: call its fit first")
        return self.graphs, self.points, self.factor

    def _features(self, graphs: GraphSet, *, by_node: bool) -> np.ndarray:
        drawn, points, factor = self._fitted
        graphs, drawn = align(graphs, drawn)
        if self._pools(graphs) and isinstance(self.kernel, NodeKernel):
            rows = self.kernel.node_readout(graphs) if by_node else self.kernel.readout(graphs)
            nodes = eye_array(drawn.offsets[-1], format="csr")[points]
            cross = self.kernel.pooled(graphs, drawn, rows, nodes)
        else:
            cross = self.kernel.between(graphs, drawn)[:, points]
        return solve_triangular(factor, cross.T, lower=True, check_finite=False).T


class Embedding(Gram):
    """The Gram matrix of `features`, which is formed only if its `values` are asked for."""

    def __init__(self, features: np.ndarray, kernel: Landmarks) -> None:
        self.features, self.kernel, self.positions = features, kernel, np.arange(len(features))

    @cached_property
    def values(self) -> np.ndarray:  # type: ignore[override]
        return self.features @ self.features.T

    @cached_property
    def diagonal(self) -> np.ndarray:
        return squared_lengths(self.features)


def squared_lengths(features: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", features, features)
