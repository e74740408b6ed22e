"""Any module, with the interface of a stack that has one member."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn


class Unsupervised(nn.Module, ABC):
    """A network that is trained on a loss of its own, and only validated on labels."""

    @abstractmethod
    def loss(self, batch: Any) -> torch.Tensor: ...


class LoneNetwork(nn.Module):
    """See `NetworkStack`. `batcher` maps examples' positions to the network's input."""

    def __init__(self, network: nn.Module, batcher: Callable[[np.ndarray], Any]) -> None:
        super().__init__()
        self.module, self.batcher = network, batcher

    def batch(self, members: Sequence[int], positions: Sequence[np.ndarray]) -> Any:
        (which,) = positions
        return self.batcher(which)

    def forward(self, batch: Any) -> torch.Tensor:
        return self.module(batch)

    def parameters_of(self, member: int) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    def state_of(self, member: int) -> list[torch.Tensor]:
        statistics = [b for b in self.buffers() if b.is_floating_point() and not b.is_sparse]
        return [tensor.detach() for tensor in (*self.parameters_of(member), *statistics)]

    def network(self, member: int) -> nn.Module:
        return self.module
