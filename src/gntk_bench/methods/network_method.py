"""Any network, trained by Lightning."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
import yaml

from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.errors import require_number
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method
from gntk_bench.evaluation.tasks import Task
from gntk_bench.examples import ON_ONE_GRAPH
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.search import Grid, combinations
from gntk_bench.methods.subclassed import Subclassed
from gntk_bench.networks.batches import in_batches
from gntk_bench.networks.blueprint import Blueprint
from gntk_bench.networks.recipe import Recipe
from gntk_bench.notes import Note

if TYPE_CHECKING:
    from gntk_bench.methods.network_learner import NetworkLearner

_FOR_GRAPHS = ("dropout", "batch_norm", "batch_size")
_FOR_ONE_GRAPH = ("node_dropout", "node_batch_norm")


class NetworkMethod(Method):
    """A family is one network under one recipe.

    A subclass writes `blueprint`. One that writes the methods that `Subclassed` describes can be
    scored, but not saved.

    Args:
        variants: the settings that tell each network from the others.
        trainer: `pl.Trainer`'s arguments.
        rate_factor: multiplies the recipe's learning rate.

    Attributes:
        unread: the recipe's fields that have no effect, so that a user who sets one is told.
        dtype: float64, if the network cannot be trained in less.
    """

    backend = "lightning"
    has_heads = True
    unread: tuple[str, ...] = ()
    dtype = torch.float32

    def __init__(
        self,
        variants: list[dict[str, Any]],
        recipe: Recipe,
        trainer: Mapping[str, Any],
        rate_factor: float = 1.0,
    ) -> None:
        from gntk_bench.methods.training import TrainerSettings  # a saved model needs no Lightning

        require_number("method.rate_factor", rate_factor, above=0)
        self.recipe = replace(recipe, learning_rate=recipe.learning_rate * rate_factor)
        self._variants, self._rate_factor = variants, rate_factor
        self._recipe_grid: Grid = {}
        self._settings = TrainerSettings(trainer, needs_float64=self.dtype == torch.float64)
        self.device = self._settings.device
        self._passed_over_mps = (
            trainer.get("accelerator", "auto") == "auto" and torch.mps.is_available()
        )
        self.saveable = type(self).blueprint is not NetworkMethod.blueprint

    def blueprint(self, family: int) -> Blueprint:
        return Subclassed(self, family)

    def with_recipes(self, grid: Grid) -> Self:
        searching = copy(self)
        searching._recipe_grid = grid
        return searching

    def prepare(self, graphs: GraphSet, task: Task, log: RunLog) -> "NetworkLearner":
        if self._passed_over_mps:
            log.note(Note("choice", "Apple's MPS has no sparse products, so this ran on the CPU"))
        learner = self.learner(graphs, task, log)
        with log.stage("compile"):
            learner.warm_up()
        return learner

    def learner(self, graphs: GraphSet, task: Task, log: RunLog) -> "NetworkLearner":
        from gntk_bench.methods.network_learner import NetworkLearner

        blueprints = self._blueprints(graphs, log)
        read = {
            k: values for k, values in self._recipe_grid.items() if k not in self._unread(graphs)
        }
        changes = combinations(read)
        return NetworkLearner(
            graphs=graphs,
            task=task,
            families=[variant | change for variant in self._variants for change in changes],
            blueprints=[blueprint for blueprint in blueprints for _ in changes],
            recipes=[self._changed(change) for change in changes] * len(blueprints),
            settings=self._settings,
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

    def _unread(self, graphs: GraphSet) -> tuple[str, ...]:
        idle = _FOR_GRAPHS if graphs.level in ON_ONE_GRAPH else _FOR_ONE_GRAPH
        return tuple(dict.fromkeys((*self.unread, *idle)))

    def _changed(self, change: dict[str, Any]) -> Recipe:
        if "learning_rate" in change:
            change = change | {"learning_rate": change["learning_rate"] * self._rate_factor}
        return replace(self.recipe, **change)

    def _blueprints(self, graphs: GraphSet, log: RunLog) -> list[Blueprint]:
        """Fitted to the graphs. What they leave unread is noted."""
        name, untouched = type(self).__name__, _default() if self.recipe.validation else Recipe()
        for field in self._unread(graphs):
            if field in self._recipe_grid:
                log.note(Note("unused", f"{name} does not read search.{field}"))
            elif getattr(self.recipe, field) != getattr(untouched, field):
                log.note(Note("unused", f"{name} does not read recipe.{field}"))
        blueprints = [self.blueprint(family).fit(graphs) for family in range(len(self._variants))]
        log.note(*graphs.unread(name, blueprints[0].ignores))
        return blueprints


@cache
def _default() -> Recipe:
    return Recipe(**yaml.safe_load((CONFIG_FOLDER / "recipe/default.yaml").read_text()))
