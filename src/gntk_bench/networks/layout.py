"""A `GraphNetwork`'s weights as one flat vector, which an optimiser updates in one pass."""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import nn

from gntk_bench.networks.gnn import GraphNetwork, TangentLayer


class Layer(NamedTuple):
    """The names of the parameters of a ReLU layer, or of a head."""

    weight: str
    bias: str | None
    scale: str | None = None  # batch norm's
    shift: str | None = None


class Layout:
    """What the networks of a stack have in common.

    Attributes:
        blocks: each block's layers. Without batch norm, one gives
            `gain * relu(W h + bias_factor * b)`.
        negative_slope: every ReLU's.
        heads: by the depths that are read out.
        places: where each parameter lies in the flat vector, from start to stop.
    """

    def __init__(self, network: GraphNetwork) -> None:
        self.shapes = {name: tuple(p.shape) for name, p in network.named_parameters()}
        self._sizes = [math.prod(shape) for shape in self.shapes.values()]
        bounds = pairwise(accumulate(self._sizes, initial=0))
        self.places = dict(zip(self.shapes, bounds, strict=True))
        arch, first = network.arch, network.get_submodule("blocks.0.0")
        self.gain, self.bias_factor, self.negative_slope = 1.0, 1.0, arch.negative_slope
        if isinstance(first, TangentLayer):
            self.gain, self.bias_factor = first.gain, first.bias_std

        def present(name: str) -> str | None:
            return name if name in self.shapes else None

        def layer(block: int, position: int) -> Layer:
            prefix = f"blocks.{block}.{position}"
            if isinstance(first, TangentLayer):
                return Layer(f"{prefix}.weight", present(f"{prefix}.bias"))
            others = (present(f"{prefix}.{name}") for name in ("0.bias", "1.weight", "1.bias"))
            return Layer(f"{prefix}.0.weight", *others)

        self.blocks = [[layer(b, k) for k in range(arch.mlp_layers)] for b in range(arch.blocks)]
        self.heads = {
            depth: Layer(f"heads.{number}.weight", present(f"heads.{number}.bias"))
            for number, depth in enumerate(arch.readout_depths)
        }
        self.outputs = self.shapes["heads.0.weight"][0]
        self.dropout = network.dropout.p

    def tensors(self, flat: torch.Tensor) -> dict[str, torch.Tensor]:
        """Views of `[..., parameters]`, by name."""
        parts = zip(self.shapes.items(), flat.split(self._sizes, dim=-1), strict=True)
        return {name: part.unflatten(-1, shape) for (name, shape), part in parts}


def running_statistics(network: nn.Module) -> list[torch.Tensor]:
    """Each batch norm's running mean, followed by its running variance."""
    return [buffer for buffer in network.buffers() if buffer.is_floating_point()]
