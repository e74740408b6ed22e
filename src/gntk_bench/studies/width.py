"""Does a trained twin predict what the kernel's own gradient descent does, as its width grows?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gntk_bench.errors import ImpossibleError, InputError, require_integer
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method
from gntk_bench.evaluation.records import Candidate, Problem
from gntk_bench.evaluation.tasks import Task, TaskOptions
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.methods.search import Search
from gntk_bench.methods.twin import TwinMethod
from gntk_bench.networks.recipe import Recipe
from gntk_bench.studies.study import Findings, Study


class Width(Study):
    """Trains `seeds` twins at each width for `steps` full-batch steps, on four graphs in five."""

    def __init__(
        self,
        method: Method,
        task: TaskOptions,
        search: Search,
        trainer: Mapping[str, Any],
        backend: Backend,
        seed: int,
        widths: Sequence[int],
        seeds: int,
        steps: int,
    ) -> None:
        if (
            not isinstance(method, TwinMethod)
            or method.batch_size
            or search.grid
            or task.class_weight
        ):
            raise ImpossibleError(
                "the width study needs method=twin, in full batches, with search=fixed "
                "and no class weights"
            )
        if len(set(widths)) < 2:
            raise InputError(f"study.widths must be two or more widths; got {list(widths)}")
        require_integer("study.seeds", seeds)
        require_integer("study.steps", steps)
        recipes = (Recipe(width=width, epochs=1, steps_per_epoch=steps) for width in widths)
        self._twins = [
            TwinMethod(search, recipe, trainer, backend, method.step_size) for recipe in recipes
        ]
        self._arch, self._backend, self._task = search.base, backend, task
        self._seed, self._seeds, self._steps = seed, seeds, steps

    def run(self, graphs: GraphSet, log: RunLog) -> Findings:
        if graphs.labels is None or len(graphs) < 5:
            raise InputError("the width study needs five or more graphs, with labels")
        task, targets = self._task.resolve(graphs.labels)
        order = np.random.default_rng(self._seed).permutation(len(graphs))
        test, train = np.split(order, [len(graphs) // 5])
        problem, rows = Problem(train, targets[train], test, self._seed), []
        twins = [twin.prepare(graphs.without_labels(), task, log) for twin in self._twins]
        with log.stage("kernel"):
            gram = GNTK(self._arch, backend=self._backend).gram(graphs).full()
            assert twins[0].descent is not None
            rate = twins[0].descent.rate(twins[0].blueprints[0], train, problem.targets)
            start, limit = kernel_descent(gram, task, problem, rate, self._steps)
        problems = [replace(problem, seed=self._seed + k) for k in range(self._seeds)]
        for twin in twins:
            with log.stage("fit"):
                trained = twin.fit([Candidate(0, {"epoch": 1})] * self._seeds, problems)
                found = [fitted.predict(test) for fitted in trained]
            gaps = [np.linalg.norm(x - limit) / np.linalg.norm(limit - start) for x in found]
            rows.append(
                {"width": twin.recipes[0].width, "gap": np.mean(gaps), "gap_std": np.std(gaps)}
            )
        x, y = np.log([[row["width"], row["gap"]] for row in rows]).T
        slope = np.polyfit(x, y, deg=1)[0]
        note = (
            "gap is the distance between the twin's test outputs and the kernel's, over how far "
            "those moved; slope is that of gap against width, on log axes, and -0.5 in theory"
        )
        rows = [{"steps": self._steps, **row, "slope": slope} for row in rows]
        return Findings(rows, {"slope": float(slope), "gap": rows[-1]["gap"]}, [note])


def kernel_descent(
    gram: np.ndarray, task: Task, problem: Problem, rate: float, steps: int
) -> tuple[float, np.ndarray]:
    """The test graphs' outputs before and after descent on the twin's loss, in closed form."""
    mean, train = 0.0, problem.train
    if task.classes is None:
        mean = problem.targets.mean()
        goals = problem.targets[:, None] - mean
    else:
        goals = np.eye(task.outputs)[problem.targets] - 1 / task.outputs
    values, vectors = np.linalg.eigh(gram[np.ix_(train, train)])
    decay = (rate / len(train) * values).clip(min=1e-300)
    gains = -np.expm1(steps * np.log1p(-decay)) / decay * rate / len(train)
    weights = vectors @ (gains[:, None] * (vectors.T @ goals))
    return mean, mean + gram[np.ix_(problem.test, train)] @ weights
