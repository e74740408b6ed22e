"""A data module, a module and a callback for a user's own Lightning script."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch

from gntk_bench.architecture import Architecture
from gntk_bench.comparison.folds import Splits
from gntk_bench.comparison.job import build_job
from gntk_bench.comparison.loading import load
from gntk_bench.comparison.run import run
from gntk_bench.comparison.settings import compose
from gntk_bench.data.dataset import Dataset, LoadedSource
from gntk_bench.devices import synchronise
from gntk_bench.errors import InputError
from gntk_bench.evaluation.splits import Fold
from gntk_bench.evaluation.tasks import TaskOptions
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.lightning import GraphDataModule, GraphModule, cross_entropy, squared_loss
from gntk_bench.networks.batches import Batcher, in_batches
from gntk_bench.networks.blueprint import GNN
from gntk_bench.networks.recipe import Recipe
from gntk_bench.results import Header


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
            batcher=self._batcher(),
            train=train,
            targets=targets,
            weights=torch.ones(len(train), device=device),
            test=train[:0],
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
    """The network of `split.arch`. Logs `train_loss`, and test metrics under `network/`.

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
        network = GNN(split.arch).network(split.graphs, split.task.outputs, split.recipe)
        loss = squared_loss if split.task.classes is None else cross_entropy
        super().__init__(network, loss, split.recipe)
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
        measured = split.task.measure(split.targets[split.fold.test], scores)
        self.log_dict({f"network/{k}": float(x) for k, x in measured.items() if not np.isnan(x)})


class KernelBaseline(pl.Callback):
    """When training ends, logs the matching GNTK's test score and time beside the network's time.

    The kernel's scaling and C are chosen on inner folds of the training graphs.

    Attributes:
        metrics: what was logged: `gntk/accuracy` and so on, `gntk/seconds`, `network/seconds`.

    Example:
        >>> import pytorch_lightning as pl
        >>> from gntk_bench import Architecture, GNNModule, GraphSplit, KernelBaseline, load_graphs
        >>> smiles = ["C" * n + end for n in range(1, 9) for end in ("O", "N")]
        >>> graphs = load_graphs(smiles, labels=[0, 1] * 8)
        >>> split = GraphSplit(graphs, Architecture(), train=range(4, 16), test=range(4))
        >>> baseline = KernelBaseline(split)
        >>> trainer = pl.Trainer(max_epochs=1, barebones=True, callbacks=[baseline])
        >>> trainer.fit(GNNModule(split), split)
        >>> baseline.metrics["gntk/roc_auc"]
        1.0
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
        synchronise(module.device)
        split, trained = self._split, time.perf_counter() - self._start
        settings = {
            "arch": split.arch,
            "seed": split.seed,
            "task.kind": split.task.kind,
            "backend.device": str(module.device),
            "cache.enabled": False,
        }
        dataset = Dataset(replace(split.graphs, labels=np.array(split.task.labels(split.targets))))
        job = build_job(compose(settings), LoadedSource(lambda: dataset))
        job = replace(job, splits=Splits("given", [split.fold]))
        result, _ = run(job, load(job), Header(params={}))
        self.metrics = {
            **{f"gntk/{k}": x for k, x in result.metrics.items() if not k.endswith("_std")},
            "gntk/seconds": result.seconds["total"] - result.seconds["compile"],
            "network/seconds": trained,
        }
        for logger in trainer.loggers:
            logger.log_metrics(self.metrics, trainer.global_step)
