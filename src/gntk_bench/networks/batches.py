"""Batches of examples, cut from the whole set's matrices by index."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.readout import readout_of
from gntk_bench.sparse import csr_tensor, offsets_of, owners_of, ranges, sparse_product, to_torch

# Up to these sizes a dense product costs less than a sparse one: the examples of a pooling,
# and on a GPU the nodes of an aggregation.
_DENSE_POOL = 64
_DENSE_NODES = 4096
SCORING_BATCH = 512


class _Product(torch.autograd.Function):
    """Autograd would transpose the sparse matrix anew at every step."""

    @staticmethod
    def forward(context: Any, dense: torch.Tensor, operator: "Operator") -> torch.Tensor:
        context.transposed = operator.transposed
        return sparse_product(operator.matrix, dense)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return sparse_product(context.transposed, gradient.contiguous()), None


@dataclass(frozen=True)
class Operator:
    """A constant sparse matrix, with its transpose for the backward pass."""

    matrix: torch.Tensor
    transposed: torch.Tensor

    @classmethod
    def of(cls, matrix: csr_array, device: torch.device, dtype: torch.dtype) -> "Operator":
        return cls(to_torch(matrix, device, dtype), to_torch(matrix.T.tocsr(), device, dtype))

    def __matmul__(self, dense: torch.Tensor) -> torch.Tensor:
        return _Product.apply(dense.to(self.matrix.dtype), self)  # there is no half CSR product

    def maximum(self, dense: torch.Tensor) -> torch.Tensor:
        """The product, with each row's sum replaced by a maximum. An empty row gives zero."""
        sources, dense = self.matrix.col_indices(), dense.to(self.matrix.dtype)
        rows = torch.repeat_interleave(self.matrix.crow_indices().diff(), output_size=len(sources))
        terms = dense[sources] * self.matrix.values()[:, None]
        index = rows.long()[:, None].expand_as(terms)
        return dense.new_zeros(len(self.matrix), dense.shape[1]).scatter_reduce(
            0, index, terms, "amax", include_self=False
        )


class Batch:
    """`features` is `[nodes, width]`, each rule `[nodes, nodes]` and `pool` `[examples, nodes]`.

    It is no dataclass, so that Lightning's precision plugins do not look inside.
    """

    def __init__(
        self,
        features: torch.Tensor,
        rules: list[torch.Tensor | Operator],
        pool: torch.Tensor | Operator,
    ) -> None:
        self.features, self.rules, self.pool = features, rules, pool


class Batcher:
    """Applies an architecture's rules to all the graphs once, and then gives any batch of examples.

    A batch holds the graphs that its rows of `readout` read. By default, an example is a graph.
    """

    def __init__(
        self,
        graphs: GraphSet,
        arch: Architecture,
        device: torch.device,
        dtype: torch.dtype,
        readout: csr_array | None = None,
    ) -> None:
        self._graphs, self._device, self._dtype = graphs, device, dtype
        self._dense_rules = device.type == "cuda" and "max" not in arch.rules
        self._readout = readout_of(graphs, arch) if readout is None else readout
        self._owners = owners_of(graphs.offsets)
        self._rules = [(matrix, _transpose(matrix)) for matrix in arch.propagation(graphs)]

    def __call__(self, which: Sequence[int] | np.ndarray) -> Batch:
        rows = self._readout[np.asarray(which)]
        owners = self._owners[rows.indices]
        _, first, place = np.unique(owners, return_index=True, return_inverse=True)
        read, place = owners[np.sort(first)], first.argsort().argsort()[place]  # in the rows' order
        starts = self._graphs.offsets[read]
        sizes = self._graphs.offsets[read + 1] - starts
        nodes, offsets = ranges(starts, sizes), offsets_of(sizes)
        pooled = rows.indices + (offsets[:-1] - starts)[place]
        pool = csr_array((rows.data, pooled, rows.indptr), shape=(rows.shape[0], len(nodes)))

        def cut(matrix: csr_array) -> torch.Tensor:
            lengths = matrix.indptr[starts + sizes] - matrix.indptr[starts]
            entries = ranges(matrix.indptr[starts], lengths)
            columns = matrix.indices[entries] + np.repeat(offsets[:-1] - starts, lengths)
            pointers = offsets_of(matrix.indptr[nodes + 1] - matrix.indptr[nodes])
            return self._sparse(pointers, columns, matrix.data[entries], len(nodes))

        dense = self._dense_rules and len(nodes) <= _DENSE_NODES
        rules: list[torch.Tensor | Operator] = []
        for matrix, transposed in self._rules:
            forward = cut(matrix)
            if dense:
                rules.append(forward.to_dense())
            else:
                rules.append(
                    Operator(forward, forward if transposed is matrix else cut(transposed))
                )
        features = self._dense(self._graphs.features[nodes].toarray())
        return Batch(features, rules, self._pool(pool))

    def _pool(self, pool: csr_array) -> torch.Tensor | Operator:
        if pool.shape[0] <= _DENSE_POOL:
            return self._dense(pool.toarray())
        return Operator.of(pool, self._device, self._dtype)

    def _dense(self, values: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(values, dtype=self._dtype).to(self._device, non_blocking=True)

    def _sparse(
        self, pointers: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int
    ) -> torch.Tensor:
        return csr_tensor(pointers, columns, values, width, self._device, self._dtype)


def in_batches(batcher: Callable[[np.ndarray], Any], examples: np.ndarray) -> list[Any]:
    size = at_once(batcher)
    return [batcher(examples[start : start + size]) for start in range(0, len(examples), size)]


def at_once(batcher: Callable[[np.ndarray], Any]) -> int:
    """How many examples to score in one batch. A batcher may say."""
    return getattr(batcher, "at_once", SCORING_BATCH)


def _transpose(matrix: csr_array) -> csr_array:
    transposed = matrix.T.tocsr()
    return matrix if (matrix != transposed).nnz == 0 else transposed
