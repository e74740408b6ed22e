"""A sound initial scale. Sums over nodes feed a random head outputs as large as the graphs are."""

from typing import Any

import torch
from scipy.sparse import csr_array
from torch import nn

from gntk_bench.networks.gnn import GraphNetwork

_LARGEST_START = 0.25  # the outputs' root mean square; regression targets have 1


def zero_heads(network: GraphNetwork) -> None:
    for parameter in network.heads.parameters():
        nn.init.zeros_(parameter)


def pool_scale(readout: csr_array) -> float:
    """The factor that makes the average row of `readout` a mean.

    Adam moves every weight about equally far, so without it a head's step would move the outputs
    in proportion to the graphs' size.
    """
    return readout.shape[0] / (float(abs(readout).sum()) or 1.0)


class Shrunk(nn.Module):
    """A network's outputs, times a constant."""

    factor: float
    network: nn.Module

    def __init__(self, network: nn.Module, factor: float) -> None:
        super().__init__()
        self.network, self.factor = network, factor

    def forward(self, batch: Any) -> torch.Tensor:
        return self.factor * self.network(batch)


def with_small_outputs(network: nn.Module, batch: Any) -> nn.Module:
    """For a module whose heads are not known: itself, or `Shrunk` if it starts out too large."""
    with torch.no_grad():
        size = network(batch).square().mean().sqrt().item()
    return Shrunk(network, _LARGEST_START / size) if size > _LARGEST_START else network
