"""Any network, trained by Lightning."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from gntk_bench.errors import require_number
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_learner import NetworkLearner
from gntk_bench.methods.subclassed import Subclassed
from gntk_bench.networks.batches import in_batches
from gntk_bench.networks.blueprint import Blueprint
from gntk_bench.networks.recipe import Recipe
from gntk_bench.notes import Note


class NetworkMethod(Method):
    """A family is one network, and its steps are the epochs.

    A subclass writes `blueprint`. One that writes the methods that `Subclassed` describes can be
    scored, but not saved.

    Args:
        variants: the settings that tell each family from the others.
        trainer: `pl.Trainer`'s arguments.
        rate_factor: multiplies the recipe's learning rate.

    Attributes:
        unread: the recipe's fields that have no effect, so that a user who sets one is told.
    """

    backend = "lightning"
    unread: tuple[str, ...] = ()

    def __init__(
        self,
        variants: list[dict[str, Any]],
        recipe: Recipe,
        trainer: Mapping[str, Any],
        rate_factor: float = 1.0,
    ) -> None:
        from gntk_bench.methods.trainer import Trainer  # a saved model does without Lightning

        require_number("method.rate_factor", rate_factor, above=0)
        self.recipe = replace(recipe, learning_rate=recipe.learning_rate * rate_factor)
        self.families, self._trainer = variants, Trainer({"max_epochs": recipe.epochs, **trainer})
        self.device = self._trainer.device
        self.saveable = type(self).blueprint is not NetworkMethod.blueprint

    def blueprint(self, family: int) -> Blueprint:
        return Subclassed(self, family)

    def prepare(self, graphs: GraphSet, task: Task, log: RunLog) -> NetworkLearner:
        learner = self.learner(graphs, task, log)
        with log.stage("compile"):
            learner.warm_up()
        return learner

    def learner(self, graphs: GraphSet, task: Task, log: RunLog) -> NetworkLearner:
        return NetworkLearner(
            graphs=graphs,
            task=task,
            families=self.families,
            blueprints=self._blueprints(graphs, log),
            recipe=self.recipe,
            trainer=self._trainer,
        )

    def signatures(self, graphs: GraphSet, log: RunLog, seed: int) -> np.ndarray:
        """Outputs under random weights, in float64. Noise is added so that no bias is zero."""
        parts = []
        with log.stage("predict"), torch.random.fork_rng([]), torch.no_grad():
            torch.default_generator.manual_seed(seed)
            for blueprint in self._blueprints(graphs, log):
                batcher = blueprint.batcher(graphs, self.device, torch.float64)
                network = blueprint.network(graphs, 8, self.recipe).double().eval()
                for parameter in network.parameters():
                    parameter.add_(torch.randn_like(parameter), alpha=0.1)
                batches = in_batches(batcher, np.arange(len(graphs)))
                parts.append(torch.cat(list(map(network.to(self.device), batches))))
        return torch.cat(parts, dim=1).cpu().numpy()

    def _blueprints(self, graphs: GraphSet, log: RunLog) -> list[Blueprint]:
        """Fitted to the graphs. What they leave unread is noted."""
        name = type(self).__name__
        for field in self.unread:
            if getattr(self.recipe, field) != getattr(Recipe, field):
                log.note(Note("unused", f"{name} does not read recipe.{field}"))
        blueprints = [self.blueprint(family).fit(graphs) for family in range(len(self.families))]
        log.note(*graphs.unread(name, blueprints[0].ignores))
        return blueprints
