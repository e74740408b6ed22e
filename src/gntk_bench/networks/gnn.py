"""The finite network of an `Architecture`."""

import math
from typing import cast

import torch
from torch import nn

from gntk_bench.architecture import Architecture
from gntk_bench.networks.batches import Batch, Operator
from gntk_bench.networks.recipe import Recipe


class GraphNetwork(nn.Module):
    """Du et al. (2019), section 2. Each block computes

        h = MLP(the concatenation over rules of P h),

    and the output is the sum, over the depths read out, of a linear head on the pooled h.

    Args:
        arch: the architecture.
        recipe: gives the width, batch norm, dropout and learnable eps.
        features: the width of the input.
        outputs: the width of the output: the classes, or 1 for regression.
        edge_labels: how many edge labels are in use.
        twin: use the NTK parameterisation, whose infinite-width limit is `gntk`. The twin takes
            only its width from the recipe.

    Shapes:
        a `Batch` of n graphs to `[n, outputs]`.
    """

    def __init__(
        self,
        arch: Architecture,
        recipe: Recipe,
        features: int,
        outputs: int,
        edge_labels: int = 0,
        twin: bool = False,
    ) -> None:
        super().__init__()
        self.arch, self._regression = arch, outputs == 1
        self._rules = [rule for rule in arch.rules for _ in range(1 + edge_labels)]
        widths = [features, *[recipe.width] * arch.blocks]

        def layer(fan_in: int) -> nn.Module:
            if twin:
                return TangentLayer(fan_in, recipe.width, arch.bias_std, arch.negative_slope)
            norm = [nn.BatchNorm1d(recipe.width)] if recipe.batch_norm else []
            linear = nn.Linear(fan_in, recipe.width, bias=not norm)  # batch norm would cancel it
            return nn.Sequential(linear, *norm, _activation(arch.negative_slope))

        def head(fan_in: int) -> nn.Module:
            linear = nn.Linear(fan_in, outputs, bias=not twin)
            if twin:
                nn.init.normal_(linear.weight)
            return linear

        self.blocks = nn.ModuleList(
            nn.Sequential(
                layer(len(self._rules) * fan_in),
                *(layer(recipe.width) for _ in range(arch.mlp_layers - 1)),
            )
            for fan_in in widths[:-1]
        )
        self.heads = nn.ModuleList(head(widths[depth]) for depth in arch.readout_depths)
        self.dropout = nn.Dropout(0.0 if twin else recipe.dropout)
        learn_eps = recipe.learn_eps and not twin
        self.eps = nn.Parameter(torch.zeros(arch.blocks)) if learn_eps else None

    def forward(self, batch: Batch) -> torch.Tensor:
        states = [batch.features]
        for number, block in enumerate(self.blocks):
            states.append(block(self.aggregate(batch, states[-1], number)))
        pooled = [batch.pool @ states[depth] for depth in self.arch.readout_depths]
        # GIN drops the heads' outputs. Under a squared loss that would shrink every prediction.
        if self._regression:
            pooled = [self.dropout(h) for h in pooled]
        terms = torch.stack([head(h) for head, h in zip(self.heads, pooled, strict=True)])
        return (terms if self._regression else self.dropout(terms)).sum(dim=0)

    def aggregate(self, batch: Batch, h: torch.Tensor, block: int) -> torch.Tensor:
        parts = [
            cast(Operator, operator).maximum(h) if rule == "max" else operator @ h
            for rule, operator in zip(self._rules, batch.rules, strict=True)
        ]
        if self.eps is not None:
            parts[0] = parts[0] + self.eps[block] * h
        return parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)


class TangentLayer(nn.Module):
    """sqrt(2 / (1 + a^2) / width) relu(W h + `bias_std` b), with W and b standard normal.

    The ReLU's slope below zero is a.
    """

    negative_slope = 0.0  # of a layer that the first release pickled

    def __init__(self, fan_in: int, width: int, bias_std: float, negative_slope: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(width, fan_in))
        self.bias = nn.Parameter(torch.randn(width)) if bias_std else None
        self.bias_std, self.negative_slope = bias_std, negative_slope
        self.gain = math.sqrt(2 / (1 + negative_slope**2) / width)

    def forward(self, h: torch.Tensor) -> torch.Tensor:
        bias = None if self.bias is None else self.bias_std * self.bias
        return self.gain * rectify(nn.functional.linear(h, self.weight, bias), self.negative_slope)


def rectify(z: torch.Tensor, negative_slope: float) -> torch.Tensor:
    return nn.functional.leaky_relu(z, negative_slope) if negative_slope else z.relu()


def _activation(negative_slope: float) -> nn.Module:
    return nn.LeakyReLU(negative_slope, inplace=True) if negative_slope else nn.ReLU(inplace=True)
