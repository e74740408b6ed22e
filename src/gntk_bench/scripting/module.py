"""An architecture's network, for a user's own Trainer."""

from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch

from gntk_bench.methods.training.losses import cross_entropy, squared_loss
from gntk_bench.networks.batches import Batch
from gntk_bench.networks.blueprint import GNN
from gntk_bench.scripting.split import GraphSplit, LabelledBatch


class GNNModule(pl.LightningModule):
    """The network of `split.arch`. Logs `train_loss`, and test metrics under `network/`.

    Attributes:
        losses: each finished epoch's mean training loss. `self.log` would cost a fifth of a step.

    Example:
        >>> import pytorch_lightning as pl
        >>> from gntk_bench import Architecture, GNNModule, GraphSplit, load_graphs
        >>> graphs = load_graphs(["CO", "CN", "CCO", "CCN"], labels=[0, 1, 0, 1])
        >>> split = GraphSplit(graphs, Architecture(), train=[0, 1], test=[2, 3])
        >>> module = GNNModule(split)
        >>> pl.Trainer(max_epochs=2, barebones=True).fit(module, split)
        >>> len(module.losses)
        2
    """

    def __init__(self, split: GraphSplit) -> None:
        super().__init__()
        self.network = GNN(split.arch).network(split.graphs, split.task.outputs, split.recipe)
        self.losses: list[float] = []
        self._split = split
        self._loss = squared_loss if split.task.classes is None else cross_entropy
        self._epoch_losses: list[torch.Tensor] = []
        self._outputs: list[torch.Tensor] = []

    def forward(self, inputs: Batch) -> torch.Tensor:
        return self.network(inputs)

    def training_step(self, example: LabelledBatch, index: int) -> torch.Tensor:
        loss = self._loss(self(example.inputs), example.targets).mean()
        self._epoch_losses.append(loss.detach())
        return loss

    def on_train_epoch_end(self) -> None:
        self.losses.append(torch.stack(self._epoch_losses).mean().item())
        self._epoch_losses.clear()
        self.log("train_loss", self.losses[-1])

    def configure_optimizers(self) -> Any:
        recipe = self._split.recipe
        adam = torch.optim.AdamW(
            self.parameters(),
            lr=recipe.learning_rate,
            weight_decay=recipe.weight_decay,
            fused=self._trainer is None or self.trainer.precision != "16-mixed",
        )
        if recipe.halve_every is None:
            return adam
        return [adam], [torch.optim.lr_scheduler.StepLR(adam, recipe.halve_every, gamma=0.5)]

    def test_step(self, inputs: Batch, index: int) -> None:
        self._outputs.append(self(inputs))

    def on_test_epoch_end(self) -> None:
        split, outputs, self._outputs = self._split, self._outputs, []
        scores = torch.cat(outputs).cpu().double().numpy() * split.std + split.mean
        measured = split.task.measure(split.targets[split.fold.test], scores)
        self.log_dict({f"network/{k}": float(x) for k, x in measured.items() if not np.isnan(x)})
