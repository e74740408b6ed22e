"""Networks whose examples are the nodes, or pairs of nodes, of one graph."""

import math
import sys
from typing import Any, TypeAlias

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

_SPARSE_SHARE = 0.1  # with fewer entries than this, a sparse product is the quicker


class SparseFeatures:
    """Mostly zeros, for a linear layer. Given a CSR tensor, torch would sort it at every step.

    Attributes:
        order: where each entry of the transposed matrix is in the matrix.
    """

    def __init__(self, operator: Operator, order: torch.Tensor) -> None:
        self.operator, self.order = operator, order

    @classmethod
    def __torch_function__(
        cls, function: Any, _: Any, arguments: tuple, options: Any = None
    ) -> Any:
        if function is not nn.functional.linear:
            return NotImplemented
        features, weight, bias = arguments
        product = features.operator @ weight.T.contiguous()
        return product if bias is None else product + bias

    def to_dense(self) -> torch.Tensor:
        return self.operator.matrix.to_dense()

    def after(self, dropout: nn.Module) -> "SparseFeatures":
        def filled(matrix: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
            indices = matrix.crow_indices(), matrix.col_indices()
            return torch.sparse_csr_tensor(*indices, values, matrix.shape, check_invariants=False)

        matrix, transposed = self.operator.matrix, self.operator.transposed
        kept = dropout(matrix.values())
        both = filled(matrix, kept), filled(transposed, kept.index_select(0, self.order))
        return SparseFeatures(Operator(*both), self.order)


Features: TypeAlias = torch.Tensor | SparseFeatures


def features_of(matrix: csr_array, device: torch.device, dtype: torch.dtype) -> Features:
    if matrix.nnz >= _SPARSE_SHARE * math.prod(matrix.shape):
        return torch.as_tensor(matrix.toarray(), dtype=dtype, device=device)
    matrix = matrix.sorted_indices()
    order = torch.as_tensor(np.argsort(matrix.indices, kind="stable"), device=device)
    return SparseFeatures(Operator.of(matrix, device, dtype), order)


class WholeGraph(Batch):
    """`pool` has a row for each end of each example.

    Attributes:
        inputs: the features under each rule, side by side: what the first block reads.
    """

    def __init__(self, features: Any, rules: list, pool: Operator, inputs: Features) -> None:
        super().__init__(features, rules, pool)
        self.inputs = inputs


class WholeGraphBatcher:
    """Every batch has all of the graph, so only the readout is cut."""

    at_once = sys.maxsize

    def __init__(
        self, examples: Examples, arch: Architecture, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._examples, self._arch, self._place = examples, arch, (device, dtype)
        matrices = arch.propagation(examples)
        inputs = sparse.hstack([matrix @ examples.features for matrix in matrices], "csr")
        self._rules = [Operator.of(matrix, device, dtype) for matrix in matrices]
        self._features = features_of(examples.features, device, dtype)
        self._inputs = features_of(inputs, device, dtype)

    def __call__(self, which: np.ndarray) -> WholeGraph:
        pool = Operator.of(readout_of(self._examples[which], self._arch), *self._place)
        return WholeGraph(self._features, self._rules, pool, self._inputs)


class NodeNetwork(nn.Module):
    """A `GraphNetwork` on a `WholeGraph`, with dropout on every block's input, as Kipf's has.

    Shapes:
        a batch of n nodes to `[n, outputs]`.
    """

    def __init__(self, network: GraphNetwork, dropout: float) -> None:
        super().__init__()
        self.network, self.dropout = network, nn.Dropout(dropout)
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm1d):
                layer.momentum = 1.0  # each batch has every node, and an average would only lag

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

    def _dropped(self, values: Features) -> Features:
        if isinstance(values, SparseFeatures):
            return values.after(self.dropout) if self.training and self.dropout.p else values
        return self.dropout(values)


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
