"""`method=constant`: the score to beat, from a prediction that ignores the graph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method, SingleLearner
from gntk_bench.evaluation.records import Fitted, Problem
from gntk_bench.evaluation.tasks import Task
from gntk_bench.examples import LEVELS
from gntk_bench.graphs import GraphSet
from gntk_bench.saved.baseline_models import ConstantModel


class Constant(Method):
    """The commonest class in training; or the mean value, and under `mae` the median."""

    device, backend = torch.device("cpu"), "numpy"
    levels = tuple(LEVELS)

    def prepare(self, graphs: GraphSet, task: Task, log: RunLog) -> "_Learner":
        return _Learner(task)


@dataclass(frozen=True)
class _Learner(SingleLearner):
    task: Task

    def train(self, problems: Sequence[Problem]) -> Iterator[Fitted]:
        return map(self._fit, problems)

    def _fit(self, problem: Problem) -> Fitted:
        if self.task.classes is None:
            centre = np.median if self.task.metric == "mae" else np.mean
            values = np.atleast_1d(centre(problem.targets))
        else:
            values = np.bincount(problem.targets, minlength=self.task.outputs) / len(
                problem.targets
            )
        return Fitted(
            lambda graphs: np.tile(values, (len(graphs), 1)), lambda: ConstantModel(values)
        )
