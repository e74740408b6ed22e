"""From the problems that a protocol sets to trained networks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gntk_bench.evaluation.method import Learner
from gntk_bench.evaluation.records import Candidate, Fitted, Problem, Training, Trial
from gntk_bench.evaluation.splits import hold_out
from gntk_bench.evaluation.tasks import Task
from gntk_bench.examples import ON_ONE_GRAPH
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.training import Lesson, Trained, TrainerSettings, predict, train
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.recipe import Recipe
from gntk_bench.saved.network_model import NetworkModel

_BEST_EPOCH: dict[str, Any] = {}  # the one step of a network that validation stops


@dataclass(frozen=True)
class Descent:
    """Plain descent on the squared loss, in place of the recipe's Adam.

    Attributes:
        rate: gives the learning rate, for a blueprint and the graphs and targets to train on.
        full_batch: take the whole training set at every step.
    """

    rate: Callable[[Blueprint, np.ndarray, np.ndarray], float]
    full_batch: bool


@dataclass(frozen=True, kw_only=True)
class NetworkLearner(Learner):
    """Each family has one of `blueprints` and one of `recipes`.

    A recipe with `validation` chooses its own epoch, inside each training set. Under any other,
    the epochs are a family's steps, and the protocol chooses among them.

    Attributes:
        is_unsupervised: the networks have a loss of their own, so every label can validate.
    """

    graphs: GraphSet
    task: Task
    families: Sequence[dict[str, Any]]
    blueprints: Sequence[Blueprint]
    recipes: Sequence[Recipe]
    settings: TrainerSettings
    descent: Descent | None = None
    is_unsupervised: bool = False

    @property
    def validates(self) -> bool:
        return bool(self.recipes[0].validation)

    @property
    def only_candidate(self) -> Candidate | None:
        is_alone = len(self.families) == 1 and self.recipes[0].validation
        return Candidate(0, _BEST_EPOCH) if is_alone else None

    def warm_up(self) -> None:
        """Libraries load, code is compiled and the device starts on the first step."""
        targets = np.zeros((2, self.task.heads)) if self.task.targets else np.zeros(2)
        targets = targets if self.task.targets or self.task.classes is None else targets.astype(int)
        lesson = Lesson(
            train=np.arange(2) % len(self.graphs),
            targets=targets,
            seed=0,
            last_epoch=1,
            step_size=1e-9 if self.descent else None,
        )
        recipes = [replace(self.recipes[0], steps_per_epoch=1)]
        unobserved = replace(self, recipes=recipes, settings=self.settings.unobserved())
        next(unobserved._train(0, self._batcher(0), [lesson]))

    def search(self, family: int, problems: Sequence[Problem]) -> Iterator[Trial]:
        batcher, validates = self._batcher(family), self.recipes[family].validation
        lessons = [self._lesson(family, problem) for problem in problems]
        if not validates:
            lessons = [replace(x, watched=p.test) for x, p in zip(lessons, problems, strict=True)]
        for problem, trained in zip(problems, self._train(family, batcher, lessons), strict=True):
            training = self._training(family, trained)
            if validates:
                scores = predict(trained, batcher, problem.test)[None]
                yield Trial([_BEST_EPOCH], scores, training=training)
            else:
                steps = [{"epoch": epoch + 1} for epoch in range(len(trained.watched))]
                yield Trial(steps, trained.watched, trained.curves, training=training)

    def fit(self, candidates: Sequence[Candidate], problems: Sequence[Problem]) -> Iterator[Fitted]:
        """The problems that chose one family are trained together."""
        lessons: dict[int, list[Lesson]] = {}
        for candidate, problem in zip(candidates, problems, strict=True):
            lesson = self._lesson(candidate.family, problem)
            lesson = replace(lesson, last_epoch=candidate.step.get("epoch"))
            lessons.setdefault(candidate.family, []).append(lesson)
        fits = {family: self._fit(family, own) for family, own in lessons.items()}
        return (next(fits[candidate.family]) for candidate in candidates)

    def _fit(self, family: int, lessons: list[Lesson]) -> Iterator[Fitted]:
        batcher = self._batcher(family)
        for trained in self._train(family, batcher, lessons):
            yield Fitted(
                predict=partial(predict, trained, batcher),
                export=partial(self._model, family, trained),
                training=self._training(family, trained),
            )

    def _lesson(self, family: int, problem: Problem) -> Lesson:
        held = np.zeros(len(problem.train), dtype=bool)
        if share := self.recipes[family].validation:
            if problem.validation is None:
                held = hold_out(problem.targets, self.task, problem.groups, share, problem.seed)
            else:
                held = np.isin(problem.train, problem.validation)
        graphs, targets = problem.train[~held], problem.targets[~held]
        held |= self.is_unsupervised
        return Lesson(
            train=graphs,
            targets=targets,
            seed=problem.seed,
            validation=problem.train[held] if share else None,
            validation_targets=problem.targets[held] if share else None,
            step_size=self.descent.rate(self.blueprints[family], graphs, targets)
            if self.descent
            else None,
        )

    def _batcher(self, family: int) -> Batches:
        device, dtype = self.settings.device, self.settings.dtype
        return self.blueprints[family].training_batcher(self.graphs, device, dtype)

    def _train(self, family: int, batcher: Batches, lessons: list[Lesson]) -> Iterator[Trained]:
        recipe = self.recipes[family]
        full_batch = self.descent.full_batch if self.descent else self.graphs.level in ON_ONE_GRAPH
        build = partial(self.blueprints[family].network, self.graphs, self.task.outputs, recipe)
        return train(
            build, batcher, lessons, self.task, recipe, self.settings, full_batch=full_batch
        )

    def _training(self, family: int, trained: Trained) -> Training:
        curves = {name.replace("val_", "validation_"): x for name, x in trained.curves.items()}
        return Training(
            steps=trained.steps,
            epochs=len(trained.rates),
            kept_epoch=trained.epoch,
            converged=trained.converged,
            diverged=trained.diverged,
            budget=trained.budget,
            curves=curves if self.recipes[family].validation else None,
        )

    def _model(self, family: int, trained: Trained) -> NetworkModel:
        graphs, weights = self.graphs, trained.network.state_dict()
        return NetworkModel(
            blueprint=self.blueprints[family],
            recipe=self.recipes[family],
            columns=graphs.vocabulary or graphs.features.shape[1],
            edge_labels=None if graphs.edge_types is None else list(graphs.edge_types),
            outputs=self.task.outputs,
            weights={name: tensor.cpu().numpy() for name, tensor in weights.items()},
            mean=trained.mean,
            std=trained.std,
        )
