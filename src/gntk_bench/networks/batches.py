"""Batches of graphs, cut from the whole set's matrices by index."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.sparse import csr_tensor, offsets_of, owners_of, ranges, sparse_product

# Up to these sizes a dense product costs less than a sparse one: the graphs of a pooling,
# and on a GPU the nodes of an aggregation.
_DENSE_POOL = 64
_DENSE_NODES = 4096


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

    def __matmul__(self, dense: torch.Tensor) -> torch.Tensor:
        return _Product.apply(dense, self)

    def maximum(self, dense: torch.Tensor) -> torch.Tensor:
        """The product, with each row's sum replaced by a maximum. An empty row gives zero."""
        sources = self.matrix.col_indices()
        rows = torch.repeat_interleave(self.matrix.crow_indices().diff(), output_size=len(sources))
        terms = dense[sources] * self.matrix.values()[:, None]
        index = rows.long()[:, None].expand_as(terms)
        return torch.zeros_like(dense).scatter_reduce(0, index, terms, "amax", include_self=False)


@dataclass(frozen=True)
class Batch:
    """`features` is `[nodes, width]`, each rule `[nodes, nodes]` and `pool` `[graphs, nodes]`."""

    features: torch.Tensor
    rules: list[torch.Tensor | Operator]
    pool: torch.Tensor | Operator


class Batcher:
    """Applies an architecture's rules to all the graphs once, and then gives any batch of them."""

    def __init__(
        self, graphs: GraphSet, arch: Architecture, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._graphs, self._device, self._dtype = graphs, device, dtype
        self._dense_rules = device.type == "cuda" and "max" not in arch.rules
        self._pooling = arch.pooling_weights(graphs)
        self._rules = [(matrix, _transpose(matrix)) for matrix in arch.propagation(graphs)]

    def __call__(self, which: Sequence[int] | np.ndarray) -> Batch:
        starts = self._graphs.offsets[which]
        sizes = self._graphs.offsets[np.add(which, 1)] - starts
        nodes, offsets = ranges(starts, sizes), offsets_of(sizes)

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
        return Batch(features, rules, self._pool(self._pooling[nodes], offsets))

    def _pool(self, weights: np.ndarray, offsets: np.ndarray) -> torch.Tensor | Operator:
        graphs, steps = len(offsets) - 1, np.arange(len(weights) + 1)
        if graphs <= _DENSE_POOL:
            pool = np.zeros((graphs, len(weights)))
            pool[owners_of(offsets), steps[:-1]] = weights
            return self._dense(pool)
        return Operator(
            self._sparse(offsets, steps[:-1], weights, len(weights)),
            self._sparse(steps, owners_of(offsets), weights, graphs),
        )

    def _dense(self, values: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(values, dtype=self._dtype).to(self._device, non_blocking=True)

    def _sparse(
        self, pointers: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int
    ) -> torch.Tensor:
        return csr_tensor(pointers, columns, values, width, self._device, self._dtype)


def _transpose(matrix: csr_array) -> csr_array:
    transposed = matrix.T.tocsr()
    return matrix if (matrix != transposed).nnz == 0 else transposed
