"""A recipe's schedule and budget, with what it leaves open taken from the data."""

import math
from dataclasses import dataclass

from gntk_bench.methods.training.lessons import Lesson
from gntk_bench.networks.recipe import Recipe

_MOST_EPOCHS = 200
# Plain descent seldom converges, and its step reads the whole training set.
_DESCENT_EPOCHS = 80
# An epoch is a multiple of this, so that folds of nearly one size share a schedule, and a stack.
_ROUND_STEPS = 25
_MOST_STEPS = 500
_MOST_PASSES = 5


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """What the networks of a stack must agree on.

    Attributes:
        steps: batches in an epoch.
        epochs: the budget.
        stops_early: a validation plateau ends the training within the budget.
        batch_size: None for the whole training set at every step.
        descent: plain descent at each lesson's own rate, and not Adam.
    """

    steps: int
    epochs: int
    stops_early: bool
    batch_size: int | None
    descent: bool


def schedule_for(
    lesson: Lesson, recipe: Recipe, max_epochs: int | None, full_batch: bool
) -> Schedule:
    """`max_epochs` is the Trainer's, which outranks the recipe's."""
    descent, epochs = lesson.step_size is not None, max_epochs or recipe.epochs
    one_pass = math.ceil(len(lesson.train) / recipe.batch_size)
    steps = min(
        _ROUND_STEPS * math.ceil(one_pass / _ROUND_STEPS),
        _MOST_PASSES * one_pass,
        _ROUND_STEPS if descent else _MOST_STEPS,
    )
    if full_batch and not descent:
        steps = _MOST_PASSES
    return Schedule(
        steps=recipe.steps_per_epoch or steps,
        epochs=epochs or (_DESCENT_EPOCHS if descent else _MOST_EPOCHS),
        stops_early=epochs is None and not descent,
        batch_size=None if full_batch else recipe.batch_size,
        descent=descent,
    )


def learning_rate(lesson: Lesson, recipe: Recipe, epochs_done: int) -> float:
    if lesson.step_size is not None:
        return lesson.step_size
    halvings = epochs_done // recipe.halve_every if recipe.halve_every else 0
    return recipe.learning_rate * 0.5**halvings
