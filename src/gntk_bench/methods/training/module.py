"""The LightningModule that trains a stack, or a lone network."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch

from gntk_bench.errors import InputError
from gntk_bench.methods.training.losses import weighted
from gntk_bench.methods.training.schedule import Schedule
from gntk_bench.methods.training.scoring import Model, Scorer
from gntk_bench.methods.training.trainee import Trainee
from gntk_bench.methods.training.trainer import TrainerSettings
from gntk_bench.networks.lone import LoneNetwork, Unsupervised
from gntk_bench.networks.recipe import Recipe
from gntk_bench.progress import report_epoch

_BURST = 25


class Step:
    """The batches of the networks that are still training, concatenated.

    It is no dataclass, so that Lightning does not look inside.

    Attributes:
        members: each example's network.
        weights: each example's weight in its network's mean loss.
    """

    def __init__(self, module: "TrainingModule") -> None:
        active, device = module.active, module.settings.device
        positions, targets, weights = zip(*(x.draw() for x in active.values()), strict=True)
        members = np.repeat(list(active), [len(which) for which in positions])
        self.inputs = module.model.batch(list(active), positions)
        self.members, self.targets, self.weights = (
            torch.from_numpy(array).to(device, non_blocking=True)
            for array in (members, np.concatenate(targets), np.concatenate(weights))
        )


class TrainingModule(pl.LightningModule):
    """Minimises the sum of the networks' losses, which gives each its own gradient.

    A network that has stopped is left out of the batches. It then gets no gradient, and the
    optimiser passes over it.

    Attributes:
        active: the trainees that are still training, by their places in the model.
    """

    def __init__(
        self,
        model: Model,
        trainees: list[Trainee],
        recipe: Recipe,
        schedule: Schedule,
        settings: TrainerSettings,
    ) -> None:
        super().__init__()
        self.model, self.schedule, self.settings = model, schedule, settings
        self._trainees, self._recipe = trainees, recipe
        self._horizon = 0 if schedule.descent else recipe.average_over * schedule.steps
        self._averages: dict[int, list[torch.Tensor]] = {}
        self._losses = torch.zeros(len(trainees), dtype=torch.float64, device=settings.device)
        self._first_losses: torch.Tensor | None = None
        self._batches = 0
        self._whole: Step | None = None  # full-batch descent repeats its batch
        self._activate(dict(enumerate(trainees)))

    def fit(self) -> None:
        """Trains every network to its end, and leaves it with the weights to keep."""
        epochs = max(trainee.last_epoch for trainee in self._trainees)
        try:
            self.settings.fit(self, _Epoch(self), _EndOfEpoch(), epochs)
        except torch.linalg.LinAlgError:  # a factorisation raises where a product would give NaN
            if all(parameter.isfinite().all() for parameter in self.parameters()):
                raise
            self._trainees[0].diverge(self.global_step)
        self.to(self.settings.device)  # Lightning leaves it on the CPU
        if self._first_losses is not None:
            for trainee, loss in zip(self._trainees, self._first_losses.tolist(), strict=True):
                trainee.check_for_explosion(loss)
        for member, trainee in enumerate(self._trainees):
            if kept := trainee.best_state or self._averages.get(member):
                torch._foreach_copy_(self.model.state_of(member), kept)

    def draw_step(self) -> Step:
        if self.schedule.batch_size is not None:
            return Step(self)
        self._whole = self._whole or Step(self)
        return self._whole

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        return batch  # it was built there

    def configure_optimizers(self) -> torch.optim.Optimizer:
        parameters = [self.model.parameters_of(member) for member in self.active]
        if self.schedule.descent:
            pairs = zip(parameters, self._trainees, strict=True)
            return torch.optim.SGD([{"params": own, "lr": x.rate} for own, x in pairs])
        return torch.optim.AdamW(
            [parameter for own in parameters for parameter in own],
            lr=self._recipe.learning_rate,
            weight_decay=self._recipe.weight_decay,
            # A fused step would take its gradients still scaled, and so wrongly clipped.
            fused=self.settings.precision != "16-mixed",
        )

    def training_step(self, step: Step, index: int) -> torch.Tensor:
        if isinstance(self.model, LoneNetwork) and isinstance(self.model.module, Unsupervised):
            losses = self.model.module.loss(step.inputs) * step.weights
        else:
            outputs = self._outputs(step.inputs)
            losses = weighted(self._trainees[0].loss, outputs, step.targets, step.weights)
        self._losses.index_add_(0, step.members, losses.detach().double())
        if self._first_losses is None:
            self._first_losses = self._losses.clone()
        self._batches += 1
        return losses.sum()

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        if not gradient_clip_val or gradient_clip_val < 0:
            return
        for member in self.active:
            parameters = self.model.parameters_of(member)
            if gradient_clip_algorithm == "value":
                torch.nn.utils.clip_grad_value_(parameters, gradient_clip_val)
            else:
                torch.nn.utils.clip_grad_norm_(parameters, gradient_clip_val)

    def optimizer_step(self, *arguments: Any, **options: Any) -> None:
        super().optimizer_step(*arguments, **options)
        if self._horizon:
            self._update_averages()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Adds `network`: the ordinary network's `state_dict`, with the weights that are scored."""
        with self._averaged([0]):
            state = self.model.network(0).state_dict()
            checkpoint["network"] = {name: tensor.clone() for name, tensor in state.items()}

    def end_epoch(self) -> None:
        """Scores the networks, keeps their best weights, and stops those that have finished."""
        if not self._batches:
            return
        losses, trainer = (self._losses / self._batches).tolist(), self.trainer
        self._losses.zero_()
        self._batches = 0
        with self._averaged(list(self.active)):
            validation, watched = self._validation(), self._watched()
            for member, trainee in self.active.items():
                trainee.end_epoch(
                    steps=self.global_step,
                    train_loss=losses[member],
                    validation=validation.get(member),
                    watched=watched.get(member),
                    state=self.model.state_of(member),
                )
        if self.settings.observed:  # then there is one network
            curves, diverged = self._trainees[0].curves, self._trainees[0].diverged
            self.log_dict({name: np.nan if diverged else x[-1] for name, x in curves.items()})

        report_epoch(
            self.current_epoch + 1,
            max(trainee.last_epoch for trainee in self._trainees),
            networks=len(self._trainees),
            may_stop=self.schedule.stops_early,
        )
        too_soon = self.current_epoch + 1 < (trainer.min_epochs or 0)
        too_soon |= self.global_step < (trainer.min_steps or 0)
        going = {k: x for k, x in self.active.items() if not x.finished(patient=too_soon)}
        if not going:
            trainer.fit_loop.max_epochs = self.current_epoch + 1  # `should_stop` can be overruled
            return
        if len(going) < len(self.active):
            self._activate(going)
        if self._recipe.halve_every and not self.schedule.descent:
            trainer.optimizers[0].param_groups[0]["lr"] = next(iter(going.values())).rate

    def _outputs(self, inputs: Any) -> torch.Tensor:
        try:
            return self.model(inputs).to(self.settings.dtype)
        except RuntimeError as error:
            if self.settings.mixed and any(x in str(error) for x in ("BFloat16", "Half", "dtype")):
                raise InputError(
                    f"this network cannot run in trainer.precision={self.settings.precision} "
                    f"on {self.settings.device.type}: use 32 ({str(error).splitlines()[0]})"
                ) from None
            raise

    def _activate(self, trainees: dict[int, Trainee]) -> None:
        self.active, self._whole = trainees, None
        self._validation = Scorer(self.model, {k: x.lesson.validation for k, x in trainees.items()})
        self._watched = Scorer(self.model, {k: x.lesson.watched for k, x in trainees.items()})

    def _update_averages(self) -> None:
        averages, states = [], []
        for member in self.active:
            state = self.model.state_of(member)
            if member not in self._averages:
                self._averages[member] = [tensor.clone() for tensor in state]
            averages += self._averages[member]
            states += state
        # The horizon is never more than a tenth of the steps so far, so the start is forgotten.
        horizon = max(1, min(self._horizon, (self.global_step + 1) / 10))
        torch._foreach_lerp_(averages, states, 1 / horizon)

    @contextmanager
    def _averaged(self, members: list[int]) -> Iterator[None]:
        """Meanwhile the members have their averaged weights, if there are any."""
        states = {k: self.model.state_of(k) for k in members if k in self._averages}
        saved = {member: [tensor.clone() for tensor in state] for member, state in states.items()}
        for member, state in states.items():
            torch._foreach_copy_(state, self._averages[member])
        try:
            yield
        finally:
            for member, state in states.items():
                torch._foreach_copy_(state, saved[member])


class _Epoch:
    def __init__(self, module: TrainingModule) -> None:
        self._draw, self._steps = module.draw_step, module.schedule.steps

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Step]:
        # Built in a burst, batches cost a third of what they do between steps, with cold caches.
        for done in range(0, self._steps, _BURST):
            yield from [self._draw() for _ in range(min(_BURST, self._steps - done))]


class _EndOfEpoch(pl.Callback):
    """The module's own hook would run after the user's callbacks, which need its metrics."""

    def on_train_epoch_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        assert isinstance(module, TrainingModule)
        module.end_epoch()
