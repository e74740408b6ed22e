"""A LightningModule and a LightningDataModule for graph-level prediction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import nn

from gntk_bench.networks.batches import in_batches
from gntk_bench.networks.recipe import Recipe

#: Maps outputs `[graphs, outputs]` and targets `[graphs]` to each graph's loss.
Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

_BURST = 25


def cross_entropy(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return nn.functional.cross_entropy(outputs, targets, reduction="none")


def squared_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Half the squared distance to a value, or to a class's one-hot code less its mean."""
    if targets.is_floating_point():
        return (outputs[:, 0] - targets).square() / 2
    classes = outputs.shape[1]
    goals = nn.functional.one_hot(targets, classes).to(outputs.dtype) - 1 / classes
    return (outputs - goals).square().sum(dim=1) / 2


@dataclass(frozen=True)
class Example:
    """A training batch: what the network takes, and each graph's target and weight."""

    inputs: Any
    targets: torch.Tensor
    weights: torch.Tensor


class GraphDataModule(pl.LightningDataModule):
    """Epochs of `steps` random batches, as GIN's authors draw them.

    Args:
        batcher: maps graphs' positions to a network's input, on the training device.
        train, test: graphs' positions.
        targets, weights: `[len(train)]`, on the training device.
        batch_size: None for the whole training set at every step.
    """

    def __init__(
        self,
        batcher: Callable[[np.ndarray], Any],
        train: np.ndarray,
        targets: torch.Tensor,
        weights: torch.Tensor,
        test: np.ndarray,
        *,
        batch_size: int | None,
        steps: int,
        seed: int,
    ) -> None:
        super().__init__()
        self._batcher, self._train, self._test = batcher, train, test
        self._targets, self._weights = targets, weights
        self._batch_size, self._steps = batch_size, steps
        self._random = np.random.default_rng(seed)
        self._whole = None if batch_size else self._example(np.arange(len(train)))

    def train_dataloader(self) -> "_Epoch":
        return _Epoch(self._draw, self._steps)

    def predict_dataloader(self) -> list[Any]:
        return in_batches(self._batcher, self._test)

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch  # it was built there

    def _draw(self) -> Example:
        return self._whole or self._example(
            self._random.permutation(len(self._train))[: self._batch_size]
        )

    def _example(self, picks: np.ndarray) -> Example:
        index = torch.as_tensor(picks).to(self._targets.device, non_blocking=True)
        return Example(
            self._batcher(self._train[picks]), self._targets[index], self._weights[index]
        )


@dataclass(frozen=True)
class _Epoch:
    draw: Callable[[], Example]
    steps: int

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Example]:
        # Built in a burst, batches cost a third of what they do between steps, with cold caches.
        for done in range(0, self.steps, _BURST):
            yield from [self.draw() for _ in range(min(_BURST, self.steps - done))]


class GraphModule(pl.LightningModule):
    """Trains `network` by Adam on the recipe's schedule or, given `step_size`, by plain descent.

    Attributes:
        losses: each finished epoch's mean training loss. `self.log` would cost a fifth of a step.
    """

    def __init__(
        self, network: nn.Module, loss: Loss, recipe: Recipe, step_size: float | None = None
    ) -> None:
        super().__init__()
        self.network, self._loss, self._recipe, self._step_size = network, loss, recipe, step_size
        self.losses: list[float] = []
        self._epoch_losses: list[torch.Tensor] = []

    def forward(self, inputs: Any) -> torch.Tensor:
        return self.network(inputs)

    def training_step(self, example: Example, index: int) -> torch.Tensor:
        outputs = self.network(example.inputs)
        loss = (self._loss(outputs, example.targets) * example.weights).mean()
        self._epoch_losses.append(loss.detach())
        return loss

    def on_train_epoch_end(self) -> None:
        self.losses.append(torch.stack(self._epoch_losses).mean().item())
        self._epoch_losses.clear()

    def configure_optimizers(self) -> Any:
        parameters = [p for p in self.network.parameters() if p.requires_grad]
        if self._step_size is not None:
            return torch.optim.SGD(parameters, lr=self._step_size)
        adam = torch.optim.Adam(parameters, lr=self._recipe.learning_rate, fused=True)
        return [adam], [torch.optim.lr_scheduler.StepLR(adam, self._recipe.halve_every, gamma=0.5)]
