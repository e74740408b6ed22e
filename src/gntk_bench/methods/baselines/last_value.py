"""`method=last_value`: the score to beat on a series, from repeating each node's latest value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method, SingleLearner
from gntk_bench.evaluation.records import Fitted, Problem
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.saved.baseline_models import LastValueModel


class LastValue(Method):
    device, backend, levels = torch.device("cpu"), "numpy", ("series",)

    def prepare(self, graphs: GraphSet, task: Task, log: RunLog) -> "_Learner":
        scale = graphs.origin.options["standardise"]
        return _Learner(graphs, LastValueModel(scale["means"][0], scale["deviations"][0]))


@dataclass(frozen=True)
class _Learner(SingleLearner):
    graphs: GraphSet
    model: LastValueModel

    def train(self, problems: Sequence[Problem]) -> Iterator[Fitted]:
        fitted = Fitted(lambda which: self.model.scores(self.graphs[which]), lambda: self.model)
        return (fitted for _ in problems)
