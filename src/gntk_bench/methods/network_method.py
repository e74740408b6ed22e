"""Any network, trained by Lightning."""

import logging
import signal
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException
from torch import nn

from gntk_bench.devices import resolve_device
from gntk_bench.errors import InputError, require_integer, require_number
from gntk_bench.evaluation.method import Fitted, Method, Problem, Trial
from gntk_bench.evaluation.tasks import Task
from gntk_bench.evaluation.timing import Clock
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.lightning import (
    GraphDataModule,
    GraphModule,
    cross_entropy,
    in_batches,
    squared_loss,
)
from gntk_bench.networks.recipe import Recipe

_QUIET = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}


class NetworkMethod(Method):
    """A family is one network, and its steps are the epochs.

    A subclass says how to build the network and its batches. `trainer` holds `pl.Trainer`'s
    arguments. `rate_factor` multiplies the recipe's learning rate. `unread` names the recipe's
    fields that have no effect, so that a user who sets one is told.
    """

    dtype = torch.float32
    unread: tuple[str, ...] = ()

    def __init__(
        self,
        variants: list[dict[str, Any]],
        recipe: Recipe,
        trainer: Mapping[str, Any],
        rate_factor: float = 1.0,
    ) -> None:
        require_number("method.rate_factor", rate_factor, above=0)
        recipe = replace(recipe, learning_rate=recipe.learning_rate * rate_factor)
        self._arguments = {**_QUIET, "max_epochs": recipe.epochs, **trainer}
        device = resolve_device(self._arguments.pop("accelerator", "auto"))
        devices = self._arguments.pop("devices", 1)
        if isinstance(devices, list) and len(devices) == 1 and device.type == "cuda":
            device = resolve_device(f"cuda:{devices[0]}")
        elif devices not in (1, "auto"):
            raise InputError(f"a job trains on one device, and trainer.devices is {devices}")
        require_integer("trainer.max_epochs", self._arguments["max_epochs"])
        super().__init__(device, "lightning")
        self.families, self.recipe = variants, recipe
        self.notes += [
            f"{type(self).__name__} does not read recipe.{name}"
            for name in self.unread
            if getattr(recipe, name) != getattr(Recipe, name)
        ]
        self._last: tuple[int, Callable[[np.ndarray], Any]] | None = None
        for name in ("pytorch_lightning", "lightning_fabric"):  # they announce every Trainer
            logging.getLogger(name).setLevel(logging.WARNING)
        self._trainer([])

    @abstractmethod
    def network(self, family: int, features: int, outputs: int) -> nn.Module: ...

    @abstractmethod
    def batcher(self, family: int, graphs: GraphSet) -> Callable[[np.ndarray], Any]:
        """The function from graphs' positions to the network's input, on `self.device`."""

    @property
    def batch_size(self) -> int | None:
        return self.recipe.batch_size

    def module(self, family: int, network: nn.Module, problem: Problem) -> GraphModule:
        loss = squared_loss if self.task.classes is None else cross_entropy
        return GraphModule(network, loss, self.recipe)

    def model(self, family: int, trained: "Trained") -> Any:
        """A model that stands alone."""
        raise NotImplementedError

    def prepare(self, graphs: GraphSet, task: Task, clock: Clock) -> None:
        self.graphs, self.task = graphs, task
        with clock.stage("compile"):  # libraries load and the device starts on the first step
            targets = np.zeros(2, dtype=float if task.classes is None else int)
            pair = np.arange(2) % len(graphs)
            self._train(
                0, Problem(pair, targets, pair, seed=0), max_epochs=1, limit_train_batches=1
            )

    def search(self, family: int, problems: Sequence[Problem]) -> Iterator[Trial]:
        for problem in problems:
            trained, scores = self._train(family, problem)
            steps = [{"epoch": epoch} for epoch in range(1, len(scores) + 1)]
            yield Trial(steps, np.stack(scores), {"train_loss": trained.module.losses})

    def fit(self, family: int, step: dict[str, Any], problem: Problem) -> Fitted:
        unwatched = replace(problem, test=problem.test[:0])
        trained, _ = self._train(family, unwatched, max_epochs=step["epoch"])
        trained.module.to(self.device)  # Lightning leaves it on the CPU
        batcher = self._batcher_of(family)
        return Fitted(
            lambda graphs: trained.scores(in_batches(batcher, graphs)),
            lambda: self.model(family, trained),
        )

    def signatures(self, graphs: GraphSet, clock: Clock, seed: int) -> np.ndarray:
        """Outputs under random weights, in float64. Noise is added so that no bias is zero."""
        self.graphs, self.dtype, parts = graphs, torch.float64, []
        with clock.stage("predict"), torch.random.fork_rng([]), torch.no_grad():
            torch.default_generator.manual_seed(seed)
            for family in range(len(self.families)):
                batches = in_batches(self.batcher(family, graphs), np.arange(len(graphs)))
                network = self.network(family, graphs.features.shape[1], 8).double().eval()
                for parameter in network.parameters():
                    parameter.add_(torch.randn_like(parameter), alpha=0.1)
                parts.append(torch.cat(list(map(network.to(self.device), batches))))
        return torch.cat(parts, dim=1).cpu().numpy()

    def _train(
        self, family: int, problem: Problem, **arguments: Any
    ) -> tuple["Trained", list[np.ndarray]]:
        """The trained network, and its scores on the problem's test graphs after each epoch."""
        mean, std = 0.0, 1.0
        targets = torch.as_tensor(problem.targets, device=self.device)
        if self.task.classes is None:
            mean, std = float(problem.targets.mean()), float(problem.targets.std()) or 1.0
            targets = ((targets - mean) / std).to(self.dtype)
        data = GraphDataModule(
            self._batcher_of(family),
            problem.train,
            targets,
            torch.as_tensor(
                self.task.weights(problem.targets), dtype=self.dtype, device=self.device
            ),
            problem.test,
            batch_size=self.batch_size,
            steps=self.recipe.steps_per_epoch,
            seed=problem.seed,
        )
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(problem.seed)
            network = self.network(family, self.graphs.features.shape[1], self.task.outputs)
            trained = Trained(self.module(family, network.to(self.dtype), problem), mean, std)
            watcher = _Watcher(trained, data.predict_dataloader())
            callbacks = [watcher, _KeepSigterm()]
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
                try:
                    self._trainer(callbacks, **arguments).fit(trained.module, datamodule=data)
                except SIGTERMException:  # Lightning's would exit with status 0
                    raise SystemExit(128 + signal.SIGTERM) from None
        return trained, watcher.scores

    def _batcher_of(self, family: int) -> Callable[[np.ndarray], Any]:
        if self._last is None or self._last[0] != family:
            self._last = family, self.batcher(family, self.graphs)
        return self._last[1]

    def _trainer(self, callbacks: list[pl.Callback], **arguments: Any) -> pl.Trainer:
        try:
            with warnings.catch_warnings(action="ignore"):
                return pl.Trainer(
                    accelerator=self.device.type,
                    devices=[self.device.index] if self.device.type == "cuda" else 1,
                    plugins=[LightningEnvironment()],  # one process, even inside a Slurm or MPI job
                    callbacks=callbacks,
                    **self._arguments | arguments,
                )
        except (TypeError, ValueError, MisconfigurationException) as error:
            raise InputError(f"trainer: {error}") from None


@dataclass(frozen=True)
class Trained:
    """A module, and the `mean` and `std` by which its regression targets were standardised."""

    module: GraphModule
    mean: float
    std: float

    def scores(self, batches: list[Any]) -> np.ndarray:
        training = self.module.training
        self.module.eval()
        with torch.no_grad():
            outputs = torch.cat([self.module(batch) for batch in batches])
        self.module.train(training)
        return outputs.cpu().numpy().astype(np.float64) * self.std + self.mean


class _KeepSigterm(pl.Callback):
    """Lightning stops on SIGTERM, which a Slurm job must sit out in order to be requeued."""

    def __init__(self) -> None:
        self._handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if signal.getsignal(signal.SIGTERM) is not self._handler:
            signal.signal(signal.SIGTERM, self._handler)


class _Watcher(pl.Callback):
    """Predicts after each epoch, from no labels."""

    def __init__(self, trained: Trained, batches: list[Any]) -> None:
        self._trained, self._batches = trained, batches
        self.scores: list[np.ndarray] = []

    def on_train_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if self._batches:
            self.scores.append(self._trained.scores(self._batches))
