"""Graphs in batches, for a user's own Trainer."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.evaluation.splits import Fold
from gntk_bench.evaluation.tasks import TaskOptions
from gntk_bench.graphs import GraphSet
from gntk_bench.networks.batches import Batch, Batcher, in_batches
from gntk_bench.networks.recipe import Recipe


class LabelledBatch:
    """What the network takes, and each graph's target and weight.

    It is no dataclass, so that Lightning's precision plugins do not look inside.
    """

    def __init__(self, inputs: Batch, targets: torch.Tensor) -> None:
        self.inputs, self.targets = inputs, targets
        self.weights = torch.ones_like(targets, dtype=inputs.features.dtype)


class GraphSplit(pl.LightningDataModule):
    """Labelled graphs, split once, in batches for `arch`.

    Args:
        graphs: what `load_graphs` returns.
        train, test: graphs' positions.
        recipe: gives the size and number of an epoch's batches; `Recipe()` by default.
        task: `auto`, `classification` or `regression`.

    Example:
        >>> from gntk_bench import Architecture, GraphSplit, load_graphs
        >>> graphs = load_graphs(["CO", "CN", "CCO", "CCN"], labels=[0, 1, 0, 1])
        >>> split = GraphSplit(graphs, Architecture(), train=[0, 1], test=[2, 3])
        >>> len(split.train_dataloader())
        20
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
        for name in ("validation", "average_over", "scaled_start"):
            if getattr(self.recipe, name):
                raise InputError(f"your own Trainer cannot follow recipe.{name}: use compare()")
        self.task, self.targets = TaskOptions(task).resolve(graphs.labels)
        self.fold = Fold(*(np.arange(len(graphs))[list(part)] for part in (train, test)))
        if not (len(train) and len(test)) or np.isin(self.fold.test, self.fold.train).any():
            raise InputError("train and test must each have graphs, and share none")
        known = self.targets[self.fold.train]
        self.mean, self.std = 0.0, 1.0
        if self.task.classes is None:
            self.mean, self.std = float(known.mean()), float(known.std()) or 1.0

    def train_dataloader(self) -> Iterable[LabelledBatch]:
        """Epochs of random batches, as GIN's authors draw them."""
        train, size, batcher = self.fold.train, self.recipe.batch_size, self._batcher()
        random, targets = np.random.default_rng(self.seed), torch.as_tensor(self.targets[train])
        if self.task.classes is None:
            targets = ((targets - self.mean) / self.std).to(self._dtype())

        def draw(step: int) -> LabelledBatch:
            picks = random.permutation(len(train))[:size]
            return LabelledBatch(batcher(train[picks]), targets[picks].to(self._device()))

        return _Loader(draw, self.recipe.steps_per_epoch or math.ceil(len(train) / size))

    def test_dataloader(self) -> Iterable[Batch]:
        batches = in_batches(self._batcher(), self.fold.test)
        return _Loader(batches.__getitem__, len(batches))

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch  # it was built there

    def _batcher(self) -> Batcher:
        return Batcher(self.graphs, self.arch, self._device(), self._dtype())

    def _device(self) -> torch.device:
        device = self.trainer.strategy.root_device if self.trainer else torch.device("cpu")
        if device.type == "mps":
            raise InputError('MPS has no sparse products: give the Trainer accelerator="cpu"')
        return device

    def _dtype(self) -> torch.dtype:
        precision = self.trainer.precision if self.trainer else "32-true"
        if precision in ("16-true", "bf16-true"):
            raise InputError(f"sums over nodes overflow {precision}: use a mixed precision")
        return torch.float64 if precision == "64-true" else torch.float32


class _Loader(Iterable[Any]):
    """Lightning would take a list for a list of loaders."""

    def __init__(self, batch: Callable[[int], Any], count: int) -> None:
        self._batch, self._count = batch, count

    def __iter__(self) -> Iterator[Any]:
        return map(self._batch, range(self._count))

    def __len__(self) -> int:
        return self._count
