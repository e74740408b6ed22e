"""`method=second_order`: a network on pairs of nodes (Maron et al. 2018, 2019).

A state is `[graphs, nodes, nodes, channels]`. Graphs go through in groups of one size, so that
nothing is padded.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from gntk_bench.errors import require_integer
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.recipe import Recipe


def invariants(state: torch.Tensor) -> torch.Tensor:
    """The two invariant linear maps of each channel: the means of its diagonal, and of it all."""
    return torch.cat([state.diagonal(dim1=1, dim2=2).mean(dim=2), state.mean(dim=(1, 2))], dim=1)


class EquivariantLinear(nn.Module):
    """The 15 equivariant linear maps, and the 2 biases.

    Two keep the pairs: the matrix and its transpose. Nine spread a vector (the diagonal, the row
    means or the column means) over the rows, the columns or the diagonal. Four spread an invariant
    over everything or over the diagonal.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.pairs = nn.Linear(inputs, 2 * outputs, bias=False)
        self.vectors = nn.Linear(3 * inputs, 3 * outputs, bias=False)
        self.scalars = nn.Linear(2 * inputs, 2 * outputs)

    def forward(self, state: torch.Tensor) -> torch.Tensor:
        vectors = [state.diagonal(dim1=1, dim2=2).mT, state.mean(dim=2), state.mean(dim=1)]
        same, turned = self.pairs(state).chunk(2, dim=-1)
        rows, columns, diagonal = self.vectors(torch.cat(vectors, dim=-1)).chunk(3, dim=-1)
        everywhere, on_diagonal = self.scalars(invariants(state))[:, None].chunk(2, dim=-1)
        found = same + turned.transpose(1, 2) + (rows + everywhere)[:, :, None] + columns[:, None]
        return found + torch.diag_embed((diagonal + on_diagonal).mT, dim1=1, dim2=2)


class ProductBlock(nn.Module):
    """Linear layers stay within 1-WL. The matrix product gives the power of folklore 2-WL."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.factors = EquivariantLinear(inputs, 2 * width)
        self.mix = nn.Sequential(nn.Linear(inputs + width, width), nn.LayerNorm(width), nn.ReLU())

    def forward(self, state: torch.Tensor) -> torch.Tensor:
        left, right = self.factors(state).relu().movedim(3, 1).chunk(2, dim=1)
        product = (left @ right).movedim(1, 3) / state.shape[1] ** 0.5
        return self.mix(torch.cat([state, product], dim=-1))


class Groups(NamedTuple):
    """One state for each size, and where each graph of the batch is among their rows."""

    states: list[torch.Tensor]
    places: torch.Tensor


class SecondOrderNetwork(nn.Module):
    def __init__(self, channels: int, outputs: int, blocks: int, width: int) -> None:
        super().__init__()
        shapes = pairwise([channels, *[width] * blocks])
        self.blocks = nn.ModuleList(ProductBlock(*shape) for shape in shapes)
        self.head = nn.Sequential(
            nn.Linear(2 * blocks * width, 4 * width), nn.ReLU(), nn.Linear(4 * width, outputs)
        )

    def forward(self, groups: Groups) -> torch.Tensor:
        return self.head(torch.cat([self._read(state) for state in groups.states])[groups.places])

    def _read(self, state: torch.Tensor) -> torch.Tensor:
        read = []
        for block in self.blocks:
            state = block(state)
            read.append(invariants(state) * state.shape[1] ** 0.5)  # means alone would hide size
        return torch.cat(read, dim=1)


@dataclass(frozen=True)
class OnPairs(Blueprint):
    """The input has a channel for the edges, one for each edge label, and the nodes' features."""

    blocks: int
    width: int

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        channels = 1 + len(graphs.edge_types or ()) + graphs.features.shape[1]
        return SecondOrderNetwork(channels, outputs, self.blocks, self.width)

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        members = [
            [torch.as_tensor(array, dtype=dtype, device=device) for array in _dense(graph)]
            for graph in graphs
        ]

        def state(which: np.ndarray) -> torch.Tensor:
            edges, nodes = map(torch.stack, zip(*(members[k] for k in which), strict=True))
            return torch.cat([edges, torch.diag_embed(nodes.mT, dim1=1, dim2=2)], dim=-1)

        def batch(which: np.ndarray) -> Groups:
            sizes = graphs.sizes[which]
            places = np.argsort(np.argsort(sizes, kind="stable"))
            states = [state(which[sizes == size]) for size in np.unique(sizes)]
            return Groups(states, torch.as_tensor(places, device=device))

        return batch


class SecondOrder(NetworkMethod):
    unread = ("width", "batch_norm", "dropout", "learn_eps")

    def __init__(
        self,
        blocks: int,
        width: int,
        rate_factor: float,
        recipe: Recipe,
        trainer: Mapping[str, Any],
    ) -> None:
        super().__init__([{}], recipe, trainer, rate_factor)
        require_integer("method.blocks", blocks)
        require_integer("method.width", width)
        self._blueprint = OnPairs(blocks, width)

    def blueprint(self, family: int) -> OnPairs:
        return self._blueprint


def _dense(graph: GraphSet) -> tuple[np.ndarray, np.ndarray]:
    planes = [graph.adjacency, *(graph.edge_types or {}).values()]
    return np.stack([plane.toarray() for plane in planes], axis=-1), graph.features.toarray()
