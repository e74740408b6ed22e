"""`method=morgan_forest`: a random forest on Morgan counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from gntk_bench.errors import require_integer
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method, SingleLearner
from gntk_bench.evaluation.records import Fitted, Problem
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.morgan import morgan_counts
from gntk_bench.saved.baseline_models import ForestModel
from gntk_bench.sparse import offsets_of


@dataclass(frozen=True)
class MorganForest(Method):
    """scikit-learn's forest, with its defaults but for the number of `trees`."""

    radius: int
    bits: int
    trees: int
    device = torch.device("cpu")
    backend = "scikit-learn"
    reads_smiles = True

    def __post_init__(self) -> None:
        require_integer("method.radius", self.radius, minimum=0)
        require_integer("method.bits", self.bits)
        require_integer("method.trees", self.trees)

    def prepare(self, graphs: GraphSet, task: Task, log: RunLog) -> "_Learner":
        with log.stage("kernel"):
            counts = morgan_counts(graphs, self.radius, self.bits).astype(np.float32).toarray()
        return _Learner(self, task, counts)


@dataclass(frozen=True)
class _Learner(SingleLearner):
    method: MorganForest
    task: Task
    counts: np.ndarray

    def train(self, problems: Sequence[Problem]) -> Iterator[Fitted]:
        return map(self._fit, problems)

    def _fit(self, problem: Problem) -> Fitted:
        task = self.task
        kind = RandomForestRegressor if task.classes is None else RandomForestClassifier
        forest = kind(self.method.trees, random_state=problem.seed, n_jobs=torch.get_num_threads())
        weights = task.weights(problem.targets) if task.balanced else None
        forest.fit(self.counts[problem.train], problem.targets, weights)
        forest.n_jobs = 1  # threads would add up the trees in any order
        # A training set may lack a class.
        to_outputs = np.eye(task.outputs)[[0] if task.classes is None else forest.classes_]

        def predict(graphs: np.ndarray) -> np.ndarray:
            scores = forest.predict if task.classes is None else forest.predict_proba
            return scores(self.counts[graphs]).reshape(len(graphs), -1) @ to_outputs

        return Fitted(predict, lambda: self._model(forest, to_outputs))

    def _model(self, forest: Any, to_outputs: np.ndarray) -> ForestModel:
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = offsets_of(sizes)[:-1]
        children = np.vstack([np.column_stack([t.children_left, t.children_right]) for t in trees])
        own = np.arange(len(children))[:, None]
        return ForestModel(
            radius=self.method.radius,
            bits=self.method.bits,
            roots=roots,
            children=np.where(children < 0, own, children + np.repeat(roots, sizes)[:, None]),
            columns=np.concatenate([tree.feature for tree in trees]).clip(min=0),
            thresholds=np.concatenate([tree.threshold for tree in trees]),
            values=np.vstack([tree.value[:, 0] for tree in trees]) @ to_outputs,
        )
