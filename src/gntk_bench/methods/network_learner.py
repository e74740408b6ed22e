"""Training networks on the problems that a protocol sets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import nn

from gntk_bench.evaluation.method import Learner
from gntk_bench.evaluation.records import Candidate, Fitted, Problem, Trial
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.networks.batches import in_batches
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.recipe import Recipe
from gntk_bench.saved.models import NetworkModel

if TYPE_CHECKING:
    from gntk_bench.methods.trainer import Trainer


@dataclass(frozen=True)
class Descent:
    """Plain descent on the squared loss, in place of the recipe's Adam.

    Attributes:
        rate: gives the learning rate, for a family and a problem.
        batch_size: None for the whole training set at every step.
    """

    rate: Callable[[int, Problem], float]
    batch_size: int | None


@dataclass(frozen=True)
class _Trained:
    """A network, and the `mean` and `std` by which its regression targets were standardised."""

    network: nn.Module
    mean: float
    std: float

    def scores(self, batches: list[Any]) -> np.ndarray:
        training = self.network.training
        self.network.eval()
        with torch.no_grad():
            outputs = torch.cat([self.network(batch) for batch in batches])
        self.network.train(training)
        return outputs.cpu().numpy().astype(np.float64) * self.std + self.mean


@dataclass(frozen=True, kw_only=True)
class NetworkLearner(Learner):
    graphs: GraphSet
    task: Task
    families: Sequence[dict[str, Any]]
    blueprints: Sequence[Blueprint]
    recipe: Recipe
    trainer: "Trainer"
    descent: Descent | None = None

    def warm_up(self) -> None:
        """Libraries load, and the device starts, on the first step."""
        targets = np.zeros(2, dtype=float if self.task.classes is None else int)
        pair = np.arange(2) % len(self.graphs)
        self._train(0, Problem(pair, targets, pair, seed=0), max_epochs=1, limit_train_batches=1)

    def search(self, family: int, problems: Sequence[Problem]) -> Iterator[Trial]:
        for problem in problems:
            _, scores, losses = self._train(family, problem)
            steps = [{"epoch": epoch} for epoch in range(1, len(scores) + 1)]
            yield Trial(steps, np.stack(scores), {"train_loss": losses})

    def fit(self, candidates: Sequence[Candidate], problems: Sequence[Problem]) -> Iterator[Fitted]:
        return map(self._fit, candidates, problems)

    def _fit(self, candidate: Candidate, problem: Problem) -> Fitted:
        unwatched, family = replace(problem, test=problem.test[:0]), candidate.family
        trained, _, _ = self._train(family, unwatched, max_epochs=candidate.step["epoch"])
        trained.network.to(self.trainer.device)  # Lightning leaves it on the CPU
        batcher = self._batcher_of(family)
        return Fitted(
            lambda graphs: trained.scores(in_batches(batcher, graphs)),
            lambda: self._model(family, trained),
        )

    def _model(self, family: int, trained: _Trained) -> NetworkModel:
        graphs, weights = self.graphs, trained.network.state_dict()
        return NetworkModel(
            blueprint=self.blueprints[family],
            recipe=self.recipe,
            columns=graphs.vocabulary or graphs.features.shape[1],
            edge_labels=None if graphs.edge_types is None else list(graphs.edge_types),
            outputs=self.task.outputs,
            weights={name: tensor.cpu().numpy() for name, tensor in weights.items()},
            mean=trained.mean,
            std=trained.std,
        )

    @cached_property
    def _batcher_of(self) -> Callable[[int], Batches]:
        @lru_cache(maxsize=1)
        def batcher(family: int) -> Batches:
            blueprint = self.blueprints[family]
            return blueprint.batcher(self.graphs, self.trainer.device, blueprint.dtype)

        return batcher

    def _train(
        self, family: int, problem: Problem, **arguments: Any
    ) -> tuple[_Trained, list[np.ndarray], list[float]]:
        """The network; and for each epoch, its scores on the problem's test graphs and its loss."""
        from gntk_bench.methods import lightning

        blueprint, device, descent = self.blueprints[family], self.trainer.device, self.descent
        mean, std = 0.0, 1.0
        targets = torch.as_tensor(problem.targets, device=device)
        if self.task.classes is None:
            mean, std = float(problem.targets.mean()), float(problem.targets.std()) or 1.0
            targets = ((targets - mean) / std).to(blueprint.dtype)
        weights = self.task.weights(problem.targets)
        data = lightning.GraphDataModule(
            self._batcher_of(family),
            problem.train,
            targets,
            torch.as_tensor(weights, dtype=blueprint.dtype, device=device),
            problem.test,
            batch_size=descent.batch_size if descent else self.recipe.batch_size,
            steps=self.recipe.steps_per_epoch,
            seed=problem.seed,
        )
        is_squared = descent or self.task.classes is None
        loss = lightning.squared_loss if is_squared else lightning.cross_entropy
        rate = descent.rate(family, problem) if descent else None
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(problem.seed)
            network = blueprint.network(self.graphs, self.task.outputs, self.recipe)
            trained = _Trained(network.to(blueprint.dtype), mean, std)
            module = lightning.GraphModule(network, loss, self.recipe, rate)
            watched, scores = data.predict_dataloader(), list[np.ndarray]()

            def watch() -> None:
                if watched:
                    scores.append(trained.scores(watched))

            self.trainer.fit(module, data, watch, **arguments)
        return trained, scores, module.losses
