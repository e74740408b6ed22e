"""`method=twin`: the network whose infinite-width limit the kernel is."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from gntk_bench.architecture import Architecture
from gntk_bench.errors import require_integer, require_number
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.engine.passes import warm_up
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.gram import Gram
from gntk_bench.methods.gnn import GNNMethod
from gntk_bench.methods.network_learner import Descent, NetworkLearner
from gntk_bench.methods.search import Search
from gntk_bench.networks.blueprint import Blueprint, Twin
from gntk_bench.networks.recipe import Recipe


class TwinMethod(GNNMethod):
    """NTK parameterisation, squared loss and gradient descent.

    Args:
        step_size: the learning rate times the largest eigenvalue of the loss's Hessian under the
            kernel. Descent on the kernel is stable below 2; a narrow twin needs a margin.
        batch_size: None for the whole training set at every step.
    """

    unread = (
        *("batch_norm", "dropout", "learn_eps", "learning_rate", "halve_every", "batch_size"),
        *("weight_decay", "average_over", "scaled_start", "node_dropout", "node_batch_norm"),
    )
    # Under sum aggregation a step moves a weight by less than float32 can resolve.
    dtype = torch.float64

    def __init__(
        self,
        search: Search,
        recipe: Recipe,
        trainer: Mapping[str, Any],
        backend: Backend,
        step_size: float = 0.5,
        batch_size: int | None = None,
    ) -> None:
        super().__init__(search, recipe, trainer)
        for arch in self.architectures:
            arch.require_kernel()
        require_number("method.step_size", step_size, above=0, below=2)
        if batch_size is not None:
            require_integer("method.batch_size", batch_size)
        self._engine, self.step_size, self.batch_size = backend, step_size, batch_size

    def blueprint(self, family: int) -> Twin:
        return Twin(self.architectures[family])

    def learner(self, graphs: GraphSet, task: Task, log: RunLog) -> NetworkLearner:
        @lru_cache(maxsize=1)
        def gram_of(arch: Architecture) -> Gram:
            return GNTK(arch, backend=self._engine).gram(graphs)

        def rate(blueprint: Blueprint, train: np.ndarray, targets: np.ndarray) -> float:
            assert isinstance(blueprint, Twin)
            gram = gram_of(blueprint.arch)
            weights = task.weights(targets).reshape(len(train), -1).max(axis=1)  # over the heads
            rows, root = gram.positions[train], np.sqrt(weights / len(train))
            hessian = root[:, None] * gram.block(rows, rows) * root
            return self.step_size / (_largest_eigenvalue(hessian) or 1.0)

        with log.stage("compile"):
            warm_up(self._engine, self.architectures[0])
        with log.stage("kernel"):
            gram_of(self.architectures[0])
        learner = super().learner(graphs, task, log)
        descent = Descent(rate, full_batch=self.batch_size is None)
        size = self.batch_size or self.recipe.batch_size
        recipes = [replace(x, batch_size=size, batch_norm=False) for x in learner.recipes]
        return replace(learner, recipes=recipes, descent=descent)


def _largest_eigenvalue(matrix: np.ndarray) -> float:
    """By power iteration, which a GNTK's dominant first eigenvalue makes quick."""
    vector, value = np.random.default_rng(0).random(len(matrix)), 0.0
    for _ in range(50):
        vector = matrix @ (vector / (np.linalg.norm(vector) or 1.0))
        value = float(np.linalg.norm(vector))
    return value
