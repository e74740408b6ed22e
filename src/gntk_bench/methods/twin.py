"""`method=twin`: the network whose infinite-width limit the kernel is."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from gntk_bench.errors import require_integer, require_number
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.records import Problem
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.engine.passes import warm_up
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.methods.gnn import GNNMethod
from gntk_bench.methods.network_learner import Descent, NetworkLearner
from gntk_bench.methods.search import Search
from gntk_bench.networks.blueprint import Twin
from gntk_bench.networks.recipe import Recipe


class TwinMethod(GNNMethod):
    """NTK parameterisation, squared loss and gradient descent.

    Args:
        step_size: the learning rate times the largest eigenvalue of the loss's Hessian under the
            kernel. Descent on the kernel is stable below 2; a narrow twin needs a margin.
        batch_size: None for the whole training set at every step.
    """

    unread = ("batch_norm", "dropout", "learn_eps", "learning_rate", "halve_every", "batch_size")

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
        self._kernels = [GNTK(arch, backend=backend) for arch in self.architectures]
        require_number("method.step_size", step_size, above=0, below=2)
        if batch_size is not None:
            require_integer("method.batch_size", batch_size)
        self.step_size, self.batch_size = step_size, batch_size

    def blueprint(self, family: int) -> Twin:
        return Twin(self.architectures[family])

    def learner(self, graphs: GraphSet, task: Task, log: RunLog) -> NetworkLearner:
        gram_of = lru_cache(maxsize=1)(lambda family: self._kernels[family].gram(graphs))
        with log.stage("compile"):
            warm_up(self._kernels[0].backend, self.architectures[0])
        with log.stage("kernel"):
            gram_of(0)

        def rate(family: int, problem: Problem) -> float:
            gram = gram_of(family)
            rows = gram.positions[problem.train]
            root = np.sqrt(task.weights(problem.targets) / len(rows))
            hessian = root[:, None] * gram.block(rows, rows) * root
            return self.step_size / (_largest_eigenvalue(hessian) or 1.0)

        return replace(super().learner(graphs, task, log), descent=Descent(rate, self.batch_size))


def _largest_eigenvalue(matrix: np.ndarray) -> float:
    """By power iteration, which a GNTK's dominant first eigenvalue makes quick."""
    vector, value = np.random.default_rng(0).random(len(matrix)), 0.0
    for _ in range(50):
        vector = matrix @ (vector / (np.linalg.norm(vector) or 1.0))
        value = float(np.linalg.norm(vector))
    return value
