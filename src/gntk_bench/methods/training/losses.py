"""Losses. Each example's depends on its own row alone."""

from collections.abc import Callable

import torch
from torch import nn

#: Maps outputs `[examples, outputs]` and targets `[examples]` to each example's loss.
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def cross_entropy(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return nn.functional.cross_entropy(outputs, targets, reduction="none")


def squared_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Half the squared distance to a value, or to a class's one-hot code less its mean."""
    if targets.is_floating_point():
        return (outputs[:, 0] - targets).square() / 2
    classes = outputs.shape[1]
    goals = nn.functional.one_hot(targets, classes).to(outputs.dtype) - 1 / classes
    return (outputs - goals).square().sum(dim=1) / 2


def weighted(
    loss: Loss, outputs: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """`[examples]`. With several heads, `targets` and `weights` have a column for each."""
    each = loss(outputs.reshape(targets.numel(), -1), targets.flatten()) * weights.flatten()
    return each.view(len(outputs), -1).sum(dim=1)
