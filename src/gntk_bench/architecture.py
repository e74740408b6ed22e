"""The record from which a network, its twin and its kernel are all built."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.errors import (
    ImpossibleError,
    InputError,
    require_choice,
    require_integer,
    require_number,
)
from gntk_bench.graphs import GraphSet
from gntk_bench.propagation import RULES, Rule, propagation_matrix, split_by_edge_label


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """All that a GNTK depends on (Du et al. 2019, sections 2 and 3.2).

    Attributes:
        blocks: how many times nodes aggregate their neighbours; the paper's L.
        mlp_layers: ReLU layers after each aggregation; the paper's R.
        aggregate: a propagation rule (a name or a function), or several, each with its own weights.
        self_weight: a node's weight in its own neighbourhood; GIN's fixed 1 + eps.
        bias_std: standard deviation of the bias before each ReLU.
        negative_slope: of the ReLU, from 0 to 1. Above 0 it is leaky, and at 1 linear.
        pool: `sum` or `mean`, over a graph's nodes.
        jumping_knowledge: read out the input and every block, not only the last block.

    Example:
        >>> from gntk_bench import Architecture
        >>> gin = Architecture(blocks=4, mlp_layers=2, jumping_knowledge=True)
        >>> list(gin.readout_depths)
        [0, 1, 2, 3, 4]
    """

    blocks: int = 2
    mlp_layers: int = 1
    aggregate: str | Rule | Sequence[str | Rule] = "sum"
    self_weight: float = 1.0
    bias_std: float = 0.0
    negative_slope: float = 0.0
    pool: str = "sum"
    jumping_knowledge: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.aggregate, list):
            object.__setattr__(self, "aggregate", tuple(self.aggregate))
        require_integer("arch.blocks", self.blocks)
        require_integer("arch.mlp_layers", self.mlp_layers)
        require_number("arch.self_weight", self.self_weight, at_least=0)
        require_number("arch.bias_std", self.bias_std, at_least=0)
        require_number("arch.negative_slope", self.negative_slope, at_least=0, at_most=1)
        require_choice("arch.pool", self.pool, ("sum", "mean"))
        require_choice("arch.jumping_knowledge", self.jumping_knowledge, (True, False))
        if not self.rules:
            raise InputError("arch.aggregate must name at least one rule")
        for rule in self.rules:
            if not callable(rule):
                require_choice("arch.aggregate", rule, RULES)
        if "unit" in self.rules and self.blocks > 1:
            raise ImpossibleError("the unit rule scales the input features: set arch.blocks=1")

    @property
    def rules(self) -> tuple[str | Rule, ...]:
        several = isinstance(self.aggregate, tuple)
        return self.aggregate if several else (self.aggregate,)  # type: ignore[return-value]

    @property
    def readout_depths(self) -> range:
        """The depths that the output reads. Depth 0 is the input features."""
        return range(0 if self.jumping_knowledge else self.blocks, self.blocks + 1)

    @property
    def relu_share(self) -> float:
        """Sigma and Sigma-dot are this much the ReLU's, and for the rest a linear layer's."""
        slope = float(self.negative_slope)
        return (1 - slope) ** 2 / (1 + slope**2)

    def propagation(self, graphs: GraphSet) -> list[csr_array]:
        """One block-diagonal `[nodes, nodes]` matrix for each rule, or several with edge labels."""
        matrices = (propagation_matrix(rule, graphs, self.self_weight) for rule in self.rules)
        return [part for matrix in matrices for part in split_by_edge_label(matrix, graphs)]

    def pooling_weights(self, graphs: GraphSet) -> np.ndarray:
        """`[nodes]`: each node's weight in its graph's readout."""
        sizes = graphs.sizes
        return np.repeat(1 / sizes if self.pool == "mean" else np.ones(len(sizes)), sizes)

    def require_kernel(self) -> None:
        if "max" in self.rules:
            raise ImpossibleError(
                "max aggregation has no closed-form kernel: use method=gnn, "
                "or arch.aggregate=sum, mean or symmetric"
            )
