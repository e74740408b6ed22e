"""What the twin needs beyond its parameterisation."""

from copy import deepcopy

import torch
from torch import nn

from gntk_bench.networks.batches import Batch


class Centred(nn.Module):
    """A network's output less its output at initialisation.

    The initial output is a random function, in the thousands under sum aggregation at any width.
    The kernel's gradient descent starts from zero, so the twin must too.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.initial = deepcopy(network).requires_grad_(False)
        self._last: tuple[Batch, torch.Tensor] | None = None

    def forward(self, batch: Batch) -> torch.Tensor:
        if not self.training:
            return self.network(batch) - self.initial(batch)
        if self._last is None or self._last[0] is not batch:  # full-batch descent repeats its batch
            self._last = batch, self.initial(batch)
        return self.network(batch) - self._last[1]


def empirical_ntk(network: nn.Module, batch: Batch) -> torch.Tensor:
    """`[graphs, graphs]`: inner products of the first output's gradients, over all parameters."""
    parameters = list(network.parameters())
    outputs = network(batch)[:, 0]
    gradients = [torch.autograd.grad(output, parameters, retain_graph=True) for output in outputs]
    jacobians = (torch.stack(rows).flatten(1) for rows in zip(*gradients, strict=True))
    return torch.stack([jacobian @ jacobian.T for jacobian in jacobians]).sum(dim=0)
