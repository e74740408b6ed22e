"""A data module, a module and a callback for a user's own Lightning script."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch

from gntk_bench.architecture import Architecture
from gntk_bench.devices import synchronise
from gntk_bench.errors import InputError
from gntk_bench.evaluation.protocols import Contest, Nested
from gntk_bench.evaluation.splits import Fold
from gntk_bench.evaluation.tasks import TaskOptions
from gntk_bench.evaluation.timing import Clock
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends import select_backend
from gntk_bench.methods.classifiers import SVM
from gntk_bench.methods.gntk import GNTKMethod
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.methods.lightning import (
    GraphDataModule,
    GraphModule,
    cross_entropy,
    in_batches,
    squared_loss,
)
from gntk_bench.methods.search import Search
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe


class GraphSplit(pl.LightningDataModule):
    """Labelled graphs, split once, in batches for `arch`.

    Args:
        graphs: what `load_graphs` returns.
        train, test: graphs' positions.
        recipe: gives the size and number of an epoch's batches; `Recipe()` by default.
        task: `auto`, `classification` or `regression`.
    """

    def __init__(
        self,
        graphs: GraphSet,
        arch: Architecture,
        train: Sequence[int],
        test: Sequence[int],
        *,
        recipe: Recipe | None = None,
        task: str = "auto",
        seed: int = 0,
    ) -> None:
        super().__init__()
        if not isinstance(graphs, GraphSet) or graphs.labels is None:
            raise InputError("GraphSplit needs graphs with labels, from load_graphs")
        self.graphs, self.arch, self.seed = graphs.without_labels(), arch, seed
        self.recipe = recipe or Recipe()
        self.task, self.targets = TaskOptions(task).resolve(graphs.labels)
        self.fold = Fold(*(np.arange(len(graphs))[list(part)] for part in (train, test)))
        if not (len(train) and len(test)) or np.isin(self.fold.test, self.fold.train).any():
            raise InputError("train and test must each have graphs, and share none")
        known = self.targets[self.fold.train]
        self.mean, self.std = 0.0, 1.0
        if self.task.classes is None:
            self.mean, self.std = float(known.mean()), float(known.std()) or 1.0

    def train_dataloader(self) -> Iterable[Any]:
        train, device = self.fold.train, self._device()
        targets = torch.as_tensor(self.targets[train], device=device)
        if self.task.classes is None:
            targets = ((targets - self.mean) / self.std).float()
        return GraphDataModule(
            *(self._batcher(), train, targets, torch.ones(len(train), device=device), train[:0]),
            batch_size=self.recipe.batch_size,
            steps=self.recipe.steps_per_epoch,
            seed=self.seed,
        ).train_dataloader()

    def test_dataloader(self) -> Iterable[Any]:
        return _Batches(in_batches(self._batcher(), self.fold.test))

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch  # it was built there

    def _batcher(self) -> Batcher:
        return Batcher(self.graphs, self.arch, self._device(), torch.float32)

    def _device(self) -> torch.device:
        return self.trainer.strategy.root_device if self.trainer else torch.device("cpu")


class _Batches(Iterable[Any]):
    """Lightning would take a list for a list of loaders."""

    def __init__(self, batches: list[Any]) -> None:
        self._batches = batches

    def __iter__(self) -> Any:
        return iter(self._batches)

    def __len__(self) -> int:
        return len(self._batches)


class GNNModule(GraphModule):
    """The network of `split.arch`. Logs `train_loss`, and test metrics under `network/`."""

    def __init__(self, split: GraphSplit) -> None:
        graphs, task = split.graphs, split.task
        shape = graphs.features.shape[1], task.outputs, len(graphs.edge_types or ())
        loss = squared_loss if task.classes is None else cross_entropy
        super().__init__(GraphNetwork(split.arch, split.recipe, *shape), loss, split.recipe)
        self._split = split
        self._outputs: list[torch.Tensor] = []

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        self.log("train_loss", self.losses[-1])

    def test_step(self, inputs: Any, index: int) -> None:
        self._outputs.append(self(inputs))

    def on_test_epoch_end(self) -> None:
        split, outputs, self._outputs = self._split, self._outputs, []
        scores = torch.cat(outputs).cpu().numpy() * split.std + split.mean
        self.log_dict(_measure("network", split, scores))


class KernelBaseline(pl.Callback):
    """When training ends, logs the matching GNTK's test score and time beside the network's time.

    The kernel's scaling and C are chosen on inner folds of the training graphs.

    Attributes:
        metrics: what was logged: `gntk/accuracy` and so on, `gntk/seconds`, `network/seconds`.
    """

    def __init__(self, split: GraphSplit) -> None:
        split.arch.require_kernel()
        self._split = split
        self.metrics: dict[str, float] = {}

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        synchronise(module.device)
        self._start = time.perf_counter()

    def on_train_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if not trainer.is_global_zero:
            return
        split, clock = self._split, Clock(module.device)
        trained = clock.now() - self._start
        backend = select_backend(device=module.device)
        method = GNTKMethod(Search(split.arch, {}), KernelOptions(SVM()), backend)
        method.prepare(split.graphs, split.task, clock)
        contest = Contest(method, split.task, split.targets, split.seed, clock)
        (outcome,) = Nested().evaluate(contest, [split.fold])
        self.metrics = _measure("gntk", split, outcome.scores) | {
            "gntk/seconds": sum(clock.seconds.values()) - clock.seconds["compile"],
            "network/seconds": trained,
        }
        for logger in trainer.loggers:
            logger.log_metrics(self.metrics, trainer.global_step)


def _measure(prefix: str, split: GraphSplit, scores: np.ndarray) -> dict[str, float]:
    measured = split.task.measure(split.targets[split.fold.test], scores)
    return {f"{prefix}/{name}": float(x) for name, x in measured.items() if not np.isnan(x)}
