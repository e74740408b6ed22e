"""`method=twin`: the network whose infinite-width limit the kernel is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from gntk_bench.errors import require_integer, require_number
from gntk_bench.evaluation.method import Problem
from gntk_bench.evaluation.tasks import Task
from gntk_bench.evaluation.timing import Clock
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.gntk import GramStack, gram_stack, warm_up
from gntk_bench.methods.gnn import GNNMethod
from gntk_bench.methods.lightning import GraphModule, squared_loss
from gntk_bench.methods.search import Search
from gntk_bench.networks.recipe import Recipe
from gntk_bench.networks.twin import Centred


class TwinMethod(GNNMethod):
    """NTK parameterisation, squared loss and gradient descent.

    Args:
        step_size: the learning rate times the largest eigenvalue of the loss's Hessian under the
            kernel. Descent on the kernel is stable below 2; a narrow twin needs a margin.
        batch_size: None for the whole training set at every step.
    """

    twin = True
    unread = ("batch_norm", "dropout", "learn_eps", "learning_rate", "halve_every", "batch_size")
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
        self._engine, self.step_size, self._batch_size = backend, step_size, batch_size
        self._kernel: tuple[int, GramStack] | None = None

    @property
    def batch_size(self) -> int | None:
        return self._batch_size

    def prepare(self, graphs: GraphSet, task: Task, clock: Clock) -> None:
        self.graphs = graphs
        with clock.stage("compile"):
            warm_up(self._engine, self.architectures[0])
        with clock.stage("kernel"):
            self._kernel_of(0)
        super().prepare(graphs, task, clock)

    def network(self, family: int, features: int, outputs: int) -> nn.Module:
        return Centred(super().network(family, features, outputs))

    def module(self, family: int, network: nn.Module, problem: Problem) -> GraphModule:
        return GraphModule(network, squared_loss, self.recipe, self.learning_rate(family, problem))

    def learning_rate(self, family: int, problem: Problem) -> float:
        kernel = self._kernel_of(family)
        rows = kernel.positions[0][-1, problem.train]
        root = np.sqrt(self.task.weights(problem.targets) / len(rows))
        hessian = root[:, None] * kernel.values[0].cpu().numpy()[np.ix_(rows, rows)] * root
        return self.step_size / (_largest_eigenvalue(hessian) or 1.0)

    def _kernel_of(self, family: int) -> GramStack:
        if self._kernel is None or self._kernel[0] != family:
            arch = self.architectures[family]
            stack = gram_stack([self.graphs], arch, self._engine, [arch.readout_depths])
            self._kernel = family, stack
        return self._kernel[1]


def _largest_eigenvalue(matrix: np.ndarray) -> float:
    """By power iteration, which a GNTK's dominant first eigenvalue makes quick."""
    vector, value = np.random.default_rng(0).random(len(matrix)), 0.0
    for _ in range(50):
        vector = matrix @ (vector / (np.linalg.norm(vector) or 1.0))
        value = float(np.linalg.norm(vector))
    return value
