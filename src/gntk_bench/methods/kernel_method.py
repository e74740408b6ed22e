"""Any graph kernel, under any classifier."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from gntk_bench.devices import machine as this_machine
from gntk_bench.errors import require_choice
from gntk_bench.evaluation.bound import Bound
from gntk_bench.evaluation.method import Fitted, Method, Problem, Trial
from gntk_bench.evaluation.tasks import Task
from gntk_bench.evaluation.timing import Clock
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.cache import Stack, StackCache
from gntk_bench.methods.classifiers import Classifier, Machine, Samples
from gntk_bench.sparse import inverse
from gntk_bench.threads import map_in_threads

SCALINGS = ("mean_diagonal", "cosine", "smallest_entry")
_MOST_ROWS_FOR_BOUND = 6000  # it takes an eigendecomposition
_FLOAT32_RANGE = 1e30  # libsvm caches the kernel in float32, and multiplies it by up to C


@dataclass(frozen=True)
class Gram:
    """`values[positions[i], positions[j]]` is the kernel between graphs i and j."""

    values: np.ndarray
    positions: np.ndarray

    @classmethod
    def compact(cls, layers: np.ndarray, positions: np.ndarray) -> "Gram":
        """The sum of `layers`, over the rows that `positions` uses."""
        used, positions = np.unique(positions, return_inverse=True)
        values = layers.sum(axis=0)
        return cls(values if len(used) == len(values) else values[np.ix_(used, used)], positions)


@dataclass(frozen=True)
class KernelOptions:
    """What every kernel method is given besides its own settings."""

    classifier: Classifier
    scalings: Sequence[str] = ("mean_diagonal", "cosine")

    def __post_init__(self) -> None:
        for scaling in self.scalings or [""]:
            require_choice("protocol.scalings", scaling, SCALINGS)


class KernelMethod(Method):
    """A family is one variant of the kernel under one scaling; its steps are the classifier's."""

    def __init__(
        self,
        variants: list[dict[str, Any]],
        options: KernelOptions,
        device: torch.device,
        backend: str,
        cache: StackCache | None = None,
    ) -> None:
        super().__init__(device, backend)
        self._classifier, self._cache = options.classifier, cache
        self._pairs = list(product(range(len(variants)), options.scalings))
        self.families = [variants[v] | {"scaling": scaling} for v, scaling in self._pairs]
        self._last: tuple[int, Gram] | None = None
        self._blas = ThreadpoolController()

    @abstractmethod
    def compute(self, graphs: GraphSet, clock: Clock) -> None:
        """Do all that `gram` needs."""

    @abstractmethod
    def gram(self, variant: int) -> Gram: ...

    def model(self, variant: int, graphs: GraphSet, machine: Machine, scale: float | None) -> Any:
        """A model that stands alone; see `KernelModel` for the arguments."""
        raise NotImplementedError

    def prepare(self, graphs: GraphSet, task: Task, clock: Clock) -> None:
        self._graphs, self._task = graphs, task
        self.compute(graphs, clock)

    def search(self, family: int, problems: Sequence[Problem]) -> Iterator[Trial]:
        gram, grid = self._gram_of(family), self._classifier.grid
        steps = [{self._classifier.parameter: value} for value in grid]

        def trial(problem: Problem) -> Trial:
            scales = _scales(gram, self.families[family]["scaling"], problem.train)
            rows, machines = self._path(gram, scales, problem, grid)
            cross = _block(gram, scales, gram.positions[problem.test], rows)
            scores = np.stack([machine.scores(cross, self._task.outputs) for machine in machines])
            return Trial(steps, scores, fits_at_limit=sum(m.at_limit for m in machines))

        # libsvm and LAPACK both release the GIL, so each thread takes a problem and one core.
        with _counting_unconverged_fits(), self._blas.limit(limits=1, user_api="blas"):
            yield from map_in_threads(trial, problems, torch.get_num_threads())

    def fit(self, family: int, step: dict[str, Any], problem: Problem) -> Fitted:
        gram = self._gram_of(family)
        scales = _scales(gram, self.families[family]["scaling"], problem.train)
        with _counting_unconverged_fits():
            rows, (machine,) = self._path(gram, scales, problem, [step[self._classifier.parameter]])

        def predict(graphs: np.ndarray) -> np.ndarray:
            cross = _block(gram, scales, gram.positions[graphs], rows)
            return machine.scores(cross, self._task.outputs)

        def export() -> Any:
            graphs = np.unique(gram.positions, return_index=True)[1][rows]
            folded = replace(machine, coefficients=scales[rows, None] * machine.coefficients)
            scale = None if self.families[family]["scaling"] == "cosine" else float(scales[0])
            return self.model(self._pairs[family][0], self._graphs[graphs], folded, scale)

        return Fitted(predict, export, int(machine.at_limit))

    def signatures(self, graphs: GraphSet, clock: Clock, seed: int) -> np.ndarray:
        """Random mixtures of each variant's rows."""
        self.compute(graphs, clock)
        random, parts = np.random.default_rng(seed), []
        for gram in map(self.gram, range(self._pairs[-1][0] + 1)):
            weights = random.normal(size=(len(gram.values), 8))
            weights *= inverse(np.sqrt(gram.values.diagonal().clip(min=0)))[:, None]
            mixed = gram.values @ weights
            parts.append(mixed[gram.positions] / (np.abs(mixed).mean() or 1.0))
        return np.hstack(parts)

    def bound(self, family: int, labels: np.ndarray) -> Bound | None:
        gram = self._gram_of(family)
        if len(gram.values) > _MOST_ROWS_FOR_BOUND:
            self.notes.append(f"Theorem 4.1's term is left out beyond {_MOST_ROWS_FOR_BOUND} rows")
            return None
        rows = np.arange(len(gram.values))
        scales = _scales(gram, self.families[family]["scaling"], np.arange(len(labels)))
        return Bound.of(_block(gram, scales, rows, rows), gram.positions, labels)

    def _cached(
        self,
        key: str,
        depth: int,
        compute: Callable[[], tuple[np.ndarray, np.ndarray]],
        clock: Clock,
    ) -> Stack:
        """The stack of `compute`'s values and positions, timed, from the cache if it is there."""

        def timed() -> Stack:
            start, before = clock.now(), clock.seconds["kernel"]
            values, positions = compute()
            credited = clock.seconds["kernel"] - before  # for work of other attempts and shards
            seconds = round(clock.now() - start + credited, 4)
            origin = {"seconds": seconds, "blocks": depth, **this_machine(self.device)}
            return Stack(values, positions, origin | {"by": self.author})

        if self._cache is None:
            return timed()
        stack, was_cached = self._cache.get(key, depth, timed, lambda: clock.paused("kernel"))
        if was_cached and self.author and stack.origin.get("by") == self.author:
            clock.seconds["kernel"] += stack.origin["seconds"]
            self.machines.append({name: stack.origin[name] for name in ("hardware", "threads")})
        elif was_cached:
            self.cached.append(stack.origin)
        return stack

    def _path(
        self, gram: Gram, scales: np.ndarray, problem: Problem, values: list[float]
    ) -> tuple[np.ndarray, list[Machine]]:
        pairs = np.column_stack([gram.positions[problem.train], problem.targets])
        _, first, sample = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
        rows = gram.positions[problem.train[first]]
        weights = np.bincount(sample.ravel(), self._task.weights(problem.targets))
        samples = Samples(_block(gram, scales, rows, rows), rows, problem.targets[first], weights)
        return rows, self._classifier.path(samples, self._task, values)

    def _gram_of(self, family: int) -> Gram:
        variant, scaling = self._pairs[family]
        if self._last is None or self._last[0] != variant:
            self._last = variant, self.gram(variant)
        gram = self._last[1]
        if scaling == "smallest_entry" and gram.values.min() * _FLOAT32_RANGE <= gram.values.max():
            self.families[family]["scaling"] = "mean_diagonal"
            note = "a kernel's smallest entry is too near zero to scale by; mean_diagonal stood in"
            self.notes += [] if note in self.notes else [note]
        return gram


def _scales(gram: Gram, scaling: str, train: np.ndarray) -> np.ndarray:
    """The scaled kernel between rows i and j is `scales[i] * values[i, j] * scales[j]`."""
    diagonal = gram.values.diagonal()
    if scaling == "mean_diagonal":
        diagonal = np.full_like(diagonal, diagonal[gram.positions[train]].mean())
    elif scaling == "smallest_entry":
        diagonal = np.full_like(diagonal, gram.values.min())
    return inverse(np.sqrt(diagonal.clip(min=0)))


def _block(gram: Gram, scales: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    block = gram.values.take(rows, axis=0).take(cols, axis=1)
    block *= scales[rows, None]
    block *= scales[cols]
    return block


def _counting_unconverged_fits() -> warnings.catch_warnings:
    """They are counted in the result, which says more than a warning for each."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
