"""Networks whose examples are the nodes, or pairs of nodes, of one graph."""

import math
import sys

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array
from torch import nn

from gntk_bench.architecture import Architecture
from gntk_bench.examples import Examples
from gntk_bench.networks.batches import Batch, Operator
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.readout import readout_of
from gntk_bench.sparse import to_torch

_SPARSE_SHARE = 0.1  # with fewer entries than this, a sparse product is the quicker


class WholeGraph(Batch):
    """`features` may be sparse, and `pool` has a row for each end of each example.

    Attributes:
        inputs: the features under each rule, side by side: what the first block reads.
    """

    def __init__(
        self, features: torch.Tensor, rules: list, pool: Operator, inputs: torch.Tensor
    ) -> None:
        super().__init__(features, rules, pool)
        self.inputs = inputs


class WholeGraphBatcher:
    """Every batch has all of the graph, so only the readout is cut."""

    at_once = sys.maxsize

    def __init__(
        self, examples: Examples, arch: Architecture, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._examples, self._arch, self._device, self._dtype = examples, arch, device, dtype
        matrices = arch.propagation(examples)
        self._rules = list(map(self._operator, matrices))
        self._features = self._inputs = constant(examples.features, device, dtype)
        if "max" not in arch.rules:
            inputs = sparse.hstack([matrix @ examples.features for matrix in matrices], "csr")
            self._inputs = constant(inputs, device, dtype)

    def __call__(self, which: np.ndarray) -> WholeGraph:
        pool = self._operator(readout_of(self._examples[which], self._arch))
        return WholeGraph(self._features, self._rules, pool, self._inputs)

    def _operator(self, matrix: csr_array) -> Operator:
        return Operator(
            *(to_torch(m, self._device, self._dtype) for m in (matrix, matrix.T.tocsr()))
        )


class NodeNetwork(nn.Module):
    """A `GraphNetwork` on a `WholeGraph`, with dropout on every block's input, as Kipf's has.

    Shapes:
        a batch of n nodes to `[n, outputs]`.
    """

    def __init__(self, network: GraphNetwork, dropout: float) -> None:
        super().__init__()
        self.network, self.dropout = network, nn.Dropout(dropout)

    def forward(self, batch: WholeGraph) -> torch.Tensor:
        network, states = self.network, [batch.features]
        is_constant = network.eps is None and "max" not in network.arch.rules
        for number, block in enumerate(network.blocks):
            if number == 0 and is_constant:
                inputs = self._dropped(batch.inputs)
            else:
                inputs = network.aggregate(batch, self.dropout(states[-1].to_dense()), number)
            states.append(block(inputs))
        read = (self._dropped(states[depth]) for depth in network.arch.readout_depths)
        outputs = torch.stack([head(h) for head, h in zip(network.heads, read, strict=True)])
        return batch.pool @ outputs.sum(dim=0)

    def _dropped(self, values: torch.Tensor) -> torch.Tensor:
        if not values.is_sparse_csr:
            return self.dropout(values)
        indices = values.crow_indices(), values.col_indices()
        kept = self.dropout(values.values())
        return torch.sparse_csr_tensor(*indices, kept, values.shape, check_invariants=False)


class PairNetwork(nn.Module):
    """A linear head on z(u) * z(v), or for directed pairs on z(u) * y(v); see `kernels.pairs`.

    Args:
        nodes: gives z for each end, with y beside it if the pairs are directed.
        twin: use the NTK parameterisation.

    Shapes:
        a batch of n pairs to `[n, outputs]`.
    """

    def __init__(
        self, nodes: NodeNetwork, width: int, outputs: int, *, directed: bool, twin: bool
    ) -> None:
        super().__init__()
        self.nodes, self.head = nodes, nn.Linear(width, outputs, bias=not twin)
        self._gain = 1 / math.sqrt(width) if twin else 1.0
        self._second = slice(width, None) if directed else slice(width)
        if twin:
            nn.init.normal_(self.head.weight)

    def forward(self, batch: WholeGraph) -> torch.Tensor:
        ends = self.nodes(batch)
        products = ends[0::2, : self.head.in_features] * ends[1::2, self._second]
        return self._gain * self.head(products)


def constant(matrix: csr_array, device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    """Sparse, if it is mostly zeros."""
    tensor = to_torch(matrix.sorted_indices(), device, dtype)
    return tensor if matrix.nnz < _SPARSE_SHARE * math.prod(matrix.shape) else tensor.to_dense()
