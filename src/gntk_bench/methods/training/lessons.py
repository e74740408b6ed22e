"""What one network is given to learn from, and what comes of it."""

from dataclasses import dataclass

import numpy as np
from torch import nn


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """One network's examples, as positions that the batcher takes.

    Attributes:
        train, targets: what the gradient is taken on.
        seed: gives the initial weights, the batches and the dropout masks.
        validation, validation_targets: choose the weights to keep, and when to stop.
        watched: scored after every epoch. Nothing depends on those scores.
        last_epoch: stop here, on the recipe's schedule, whatever its budget.
        step_size: use plain descent on the squared loss at this rate, as the twin does. The
            recipe's rate, halving, weight decay, averaging and scaled start then have no effect.
    """

    train: np.ndarray
    targets: np.ndarray
    seed: int
    validation: np.ndarray | None = None
    validation_targets: np.ndarray | None = None
    watched: np.ndarray | None = None
    last_epoch: int | None = None
    step_size: float | None = None

    @property
    def validated(self) -> bool:
        return self.validation is not None and len(self.validation) > 0


@dataclass(frozen=True, kw_only=True)
class Trained:
    """A network and its history, which leaves out an epoch that gave NaN or infinity.

    Attributes:
        network: in evaluation mode, on the device, with the weights of `epoch`.
        mean, std: scores are the network's outputs times `std`, plus `mean`.
        curves: for each epoch, `train_loss`; if validated, `val_loss` and `val_<task's metric>`.
        rates: each epoch's learning rate.
        watched: `[epochs, watched examples, outputs]` scores.
        steps: the optimiser's steps, over all the epochs that were run.
        epoch: counted from 1: the best on the validation examples, or without them the last.
        converged: false if it diverged, or was still improving when its budget ended. Without
            validation that is judged from the training loss.
        diverged: its loss or weights stopped being finite, or its loss ended far above where it
            began. Unless validation had kept earlier weights, the network is of no use.
        budget: the config key that would have let it train for longer.
    """

    network: nn.Module
    mean: float | np.ndarray
    std: float | np.ndarray
    curves: dict[str, list[float]]
    rates: list[float]
    watched: np.ndarray
    steps: int
    epoch: int
    converged: bool
    diverged: bool
    budget: str
