"""A kernel is a value: selection, saved models and the estimators all use the same one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from gntk_bench.conversion.sets import align
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram, Grams
from gntk_bench.kernels.vectors import distances
from gntk_bench.notes import Note

# Raised when a correction changes any kernel or score, so that stored ones are not reused.
FORMULA_VERSION = 1

_DIAGONAL_GRAPHS = 64
_DIAGONAL_NODES = 2048  # each block sets up all of their graph


@dataclass(frozen=True)
class Kernel(ABC):
    """A positive semi-definite function of two graphs. A subclass writes `between`.

    Its fields are all that a saved model stores of it, and every subclass must pass
    `tests/kernels/test_contract.py`.
    """

    @abstractmethod
    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        """`cross`, for sets that already have the same feature columns and edge labels."""

    def fit(self, graphs: GraphSet) -> Self:
        """A copy with its bandwidths or scales taken from `graphs`, if it has any."""
        return self

    def cross(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        """`[len(graphs), len(others)]`, of a fitted kernel. The sets may have been read apart."""
        return self.between(*align(graphs, others))

    def by_node(self, graphs: GraphSet, others: GraphSet) -> np.ndarray | None:
        """`[graphs' nodes, others]`, which add up to `between`; None if it is no such sum."""
        return None

    def diagonal(self, graphs: GraphSet) -> np.ndarray:
        """`[graphs]`: each graph's kernel with itself, from small blocks along the diagonal."""
        size = _DIAGONAL_GRAPHS if graphs.level == "graph" else _DIAGONAL_NODES
        blocks = (graphs[start : start + size] for start in range(0, len(graphs), size))
        return np.concatenate([self.gram(block).full().diagonal() for block in blocks])

    def gram(self, graphs: GraphSet) -> Gram:
        """The square matrix. A kernel that is not fitted is first fitted on these graphs."""
        return Gram(self.fit(graphs).between(graphs, graphs), np.arange(len(graphs)))

    @classmethod
    def grams(cls, kernels: Sequence[Self], graphs: GraphSet) -> Grams:
        """`gram` of kernels that differ in one setting. A subclass may share work among them."""
        values = np.stack([kernel.gram(graphs).full() for kernel in kernels])
        return Grams.with_rows(values, np.arange(len(graphs)))

    def distances(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        """Between aligned sets, in the kernel's feature space."""
        return distances(self.between(graphs, others), self.diagonal(graphs), self.diagonal(others))

    @property
    def ignores(self) -> tuple[str, ...]:
        """Which of `node features`, `edge labels` and `edge weights` it does not read."""
        return ()

    @property
    def depends_on_the_set(self) -> bool:
        """Whether a model must keep all its training graphs, in order, to get the same values."""
        return False

    def caveats(self, graphs: GraphSet) -> list[Note]:
        return []


@dataclass(frozen=True)
class NodeKernel(Kernel):
    """A kernel between nodes, which a readout pools."""

    @abstractmethod
    def readout(self, graphs: GraphSet) -> csr_array:
        """`[graphs, nodes]`."""

    @abstractmethod
    def pooled(
        self, graphs: GraphSet, others: GraphSet, down: csr_array, across: csr_array
    ) -> np.ndarray:
        """Between the rows of a readout of `graphs`, and those of one of `others`."""

    @abstractmethod
    def node_gram(self, graphs: GraphSet) -> Gram:
        """The square matrix of all the nodes."""

    def node_readout(self, graphs: GraphSet) -> csr_array:
        """A row for each node, with its weight in its graph."""
        return diags_array(self.readout(graphs).sum(axis=0), format="csr")

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        return self.pooled(graphs, others, self.readout(graphs), self.readout(others))

    def by_node(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        return self.pooled(graphs, others, self.node_readout(graphs), self.readout(others))
