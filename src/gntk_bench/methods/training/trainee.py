"""One network's course through training: its batches, its curves, its best weights, its end."""

import math

import numpy as np
import torch
from torch import nn

from gntk_bench.evaluation.tasks import Task
from gntk_bench.methods.training.convergence import has_converged, last_gain
from gntk_bench.methods.training.lessons import Lesson, Trained
from gntk_bench.methods.training.losses import cross_entropy, squared_loss, weighted
from gntk_bench.methods.training.schedule import Schedule, learning_rate
from gntk_bench.methods.training.trainer import TrainerSettings
from gntk_bench.networks.recipe import Recipe
from gntk_bench.networks.start import Shrunk

_EXPLOSION = 100  # times the first batch's loss, or times 1 if that was less
# Where classes can be told apart without error, the loss falls for ever. Below this, with a perfect
# score, that is no gain.
_SOLVED_LOSS = 0.02


class Trainee:
    """Holds all that depends on one lesson's labels, and sees nothing of any other lesson.

    Attributes:
        best_state: the weights that had the best validation metric; among equals, the least loss.
    """

    def __init__(
        self, lesson: Lesson, task: Task, recipe: Recipe, schedule: Schedule, dtype: torch.dtype
    ) -> None:
        self.lesson, self._task, self._recipe, self._schedule = lesson, task, recipe, schedule
        self.last_epoch = lesson.last_epoch or schedule.epochs
        self.loss = squared_loss if task.classes is None or schedule.descent else cross_entropy
        self._mean, self._std = task.moments(lesson.targets)
        self._targets = self._standardised(lesson.targets, dtype).numpy()
        self._weights = torch.as_tensor(task.weights(lesson.targets), dtype=dtype).numpy()
        self._random = np.random.default_rng(lesson.seed)

        validated = ["val_loss", f"val_{task.metric}"] if lesson.validated else []
        self.curves: dict[str, list[float]] = {name: [] for name in ["train_loss", *validated]}
        self.diverged = False
        self.best_state: list[torch.Tensor] | None = None
        self._best_epoch, self._steps = 0, 0
        self._rates: list[float] = []
        self._watched: list[np.ndarray] = []
        # For each epoch, the validation metric and loss: higher is better, and of order 1.
        self._merits: list[tuple[float, float]] = []

    @property
    def rate(self) -> float:
        """The learning rate of the epoch that has not yet ended."""
        return learning_rate(self.lesson, self._recipe, len(self._rates))

    def draw(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A batch, drawn as GIN's authors do: positions, targets, and weights in the mean loss."""
        count, size = len(self.lesson.train), self._schedule.batch_size
        picks = np.arange(count) if size is None else self._random.permutation(count)[:size]
        return self.lesson.train[picks], self._targets[picks], self._weights[picks] / len(picks)

    def end_epoch(
        self,
        *,
        steps: int,
        train_loss: float,
        validation: np.ndarray | None,
        watched: np.ndarray | None,
        state: list[torch.Tensor],
    ) -> None:
        """`validation` and `watched` are outputs under the weights `state`."""
        found = [train_loss, *([] if validation is None else self._validate(validation))]
        if not (np.isfinite(found[:2]).all() and all(x.isfinite().all() for x in state)):
            self.diverge(steps)
            return
        self._steps = steps
        self._rates.append(self.rate)
        for curve, value in zip(self.curves.values(), found, strict=True):
            curve.append(value)
        if watched is not None:
            self._watched.append(watched * self._std + self._mean)
        if validation is not None:
            _, loss, metric = found
            # A metric that one class leaves undefined ties every epoch, so the loss decides.
            merit = 0.0 if math.isnan(metric) else self._task.merit(metric) / np.mean(self._std)
            if self._task.classes is not None and metric == 1:
                loss = max(loss, _SOLVED_LOSS)
            self._merits.append((merit, -math.sqrt(loss)))
            if self.best_state is None or self._merits[-1] > self._merits[self._best_epoch - 1]:
                self._best_epoch = len(self._merits)
                self.best_state = [tensor.clone() for tensor in state]

    def diverge(self, steps: int) -> None:
        self.diverged, self._steps = True, steps

    def check_for_explosion(self, first_loss: float) -> None:
        """Once training is over. Under batch norm even an absurd rate leaves the loss finite."""
        losses = self.curves["train_loss"]
        if losses and losses[-1] > _EXPLOSION * max(first_loss, 1):
            self.diverged = True

    def finished(self, *, patient: bool) -> bool:
        """Whether to stop. If `patient`, a plateau is no reason to."""
        if self.diverged or len(self._rates) >= self.last_epoch:
            return True
        if patient or self.lesson.last_epoch or not (self._schedule.stops_early and self._merits):
            return False
        # Gains come ever further apart, so the wait for the next grows with the run.
        gained = self._last_gain()
        return len(self._rates) - gained >= max(self._recipe.patience, gained // 2)

    def result(self, network: nn.Module, settings: TrainerSettings) -> Trained:
        factor = 1.0
        if isinstance(network, Shrunk):
            factor, network = network.factor, network.network
        cut_short = not self.finished(patient=False)
        watched = 0 if self.lesson.watched is None else len(self.lesson.watched)
        return Trained(
            network=network,
            mean=self._mean,
            std=self._std * factor,
            curves=self.curves,
            rates=self._rates,
            watched=np.reshape(self._watched, (len(self._rates), watched, self._task.outputs)),
            steps=self._steps,
            epoch=self._best_epoch or len(self._rates),
            converged=not self.diverged and self._converged(),
            diverged=self.diverged,
            budget=settings.limit(self._recipe, self._steps, cut_short),
        )

    def _converged(self) -> bool:
        if not self._merits:
            return has_converged(np.negative(self.curves["train_loss"]), self._rates)
        # An epoch at half the first rate is half the evidence of a plateau.
        idle = sum(rate / self._rates[0] for rate in self._rates[self._last_gain() :])
        level = all(has_converged(curve, self._rates) for curve in np.transpose(self._merits))
        return idle >= self._recipe.patience or level

    def _last_gain(self) -> int:
        """In either curve: accuracy often goes on rising after cross-entropy has turned."""
        return max(last_gain(curve) for curve in zip(*self._merits, strict=True))

    def _validate(self, outputs: np.ndarray) -> tuple[float, float]:
        """The loss and the task's metric."""
        targets, task = self.lesson.validation_targets, self._task
        assert targets is not None
        goals, weights = self._standardised(targets, torch.float64), task.weights(targets)
        losses = weighted(self.loss, torch.from_numpy(outputs), goals, torch.from_numpy(weights))
        with np.errstate(all="ignore"):  # the network may have diverged
            metric = task.value(task.metric, targets, outputs * self._std + self._mean)
        return float(losses.mean()), float(metric)

    def _standardised(self, targets: np.ndarray, dtype: torch.dtype) -> torch.Tensor:
        """A gap has no weight, so any number can stand in it."""
        goals = torch.as_tensor(np.nan_to_num((targets - self._mean) / self._std))
        return goals.to(dtype if self._task.classes is None else torch.long)
