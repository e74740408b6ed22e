"""One family's matrix, scaled: its blocks, a classifier's fits on them, and the model they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from gntk_bench.evaluation.records import Problem
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.landmarks import Embedding
from gntk_bench.kernels.solution import Solution
from gntk_bench.kernels.wrappers import Scaled
from gntk_bench.methods.classifiers import Classifier, Samples, goals_of
from gntk_bench.methods.solvers import ridge
from gntk_bench.saved.kernel_models import KernelModel, LandmarkModel

_GRAPHS_AT_ONCE = 4096


@dataclass(frozen=True)
class ScaledGram:
    """Only the blocks in use are multiplied. Solutions have a coefficient for each of `rows`."""

    kernel: Scaled
    gram: Gram
    device: torch.device

    @cached_property
    def scales(self) -> np.ndarray:
        return self.kernel.scales(self.gram.diagonal)

    def block(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        block = self.gram.block(rows, cols)
        block *= self.scales[rows, None]
        block *= self.scales[cols]
        return block

    def whole(self) -> np.ndarray:
        return self.gram.values * self.scales[:, None] * self.scales

    def path(
        self, classifier: Classifier, problem: Problem, task: Task, values: Sequence[float]
    ) -> tuple[np.ndarray, list[Solution]]:
        """Each sample's row, and a solution for each value."""
        positions = self.gram.positions[problem.train]
        pairs = np.column_stack([positions, problem.targets])
        _, first, sample = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
        rows = positions[first]
        weights = np.bincount(sample.ravel(), task.weights(problem.targets))
        samples = Samples(
            self.block(rows, rows), rows, problem.targets[first], weights, self.device
        )
        return rows, classifier.path(samples, task, values)

    def scores(
        self, graphs: np.ndarray, rows: np.ndarray, solutions: list[Solution], outputs: int
    ) -> np.ndarray:
        """`[solutions, graphs, outputs]`."""
        inputs = (self._inputs(graphs[part], rows) for part in _parts(len(graphs)))
        return np.concatenate([[s.scores(x, outputs) for s in solutions] for x in inputs], axis=1)

    def model(
        self, graphs: GraphSet, rows: np.ndarray, solution: Solution, outputs: int
    ) -> KernelModel | LandmarkModel:
        graph_of_row = np.unique(self.gram.positions, return_index=True)[1]
        coefficients = np.zeros((len(graphs), solution.coefficients.shape[1]))
        np.add.at(coefficients, graph_of_row[rows], self.scales[rows, None] * solution.coefficients)
        if isinstance(self.gram, Embedding):
            coefficients = self.gram.features.T @ coefficients
            return self._on_landmarks(replace(solution, coefficients=coefficients), outputs)
        kernel = replace(self.kernel, kernel=self.kernel.kernel.fit(graphs))
        used = np.flatnonzero(coefficients.any(axis=1) | kernel.depends_on_the_set)
        used = used if len(used) else np.array([0])
        solution = replace(solution, coefficients=coefficients[used])
        return KernelModel(kernel=kernel, support=graphs[used], solution=solution, outputs=outputs)

    def _inputs(self, graphs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.block(self.gram.positions[graphs], rows)

    def _on_landmarks(self, solution: Solution, outputs: int) -> LandmarkModel:
        assert isinstance(self.gram, Embedding)
        kernel = replace(self.kernel, kernel=self.gram.kernel)
        return LandmarkModel(kernel=kernel, solution=solution, outputs=outputs)


@dataclass(frozen=True)
class ScaledFeatures(ScaledGram):
    """Too many graphs for a square matrix. Ridge finds a coefficient for each landmark feature."""

    gram: Embedding

    def path(
        self, classifier: Classifier, problem: Problem, task: Task, values: Sequence[float]
    ) -> tuple[np.ndarray, list[Solution]]:
        graphs = problem.train
        goals, weights = goals_of(problem.targets, task), task.weights(problem.targets)

        def upload(part: slice) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
            arrays = self._inputs(graphs[part], graphs), goals[part], weights[part]
            features, own_goals, own_weights = (torch.tensor(x, device=self.device) for x in arrays)
            return features, own_goals, own_weights

        return graphs, ridge.on_features(map(upload, _parts(len(graphs))), values)

    def model(
        self, graphs: GraphSet, rows: np.ndarray, solution: Solution, outputs: int
    ) -> LandmarkModel:
        return self._on_landmarks(solution, outputs)

    def _inputs(self, graphs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.gram.features[graphs] * self.scales[graphs, None]


def _parts(count: int) -> Iterator[slice]:
    return (slice(start, start + _GRAPHS_AT_ONCE) for start in range(0, count, _GRAPHS_AT_ONCE))
