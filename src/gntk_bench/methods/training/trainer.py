"""Lightning's Trainer, from a user's arguments: checked, quiet, and leaving nothing behind."""

import logging
import os
import signal
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import Checkpoint, ModelSummary, ProgressBar
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from gntk_bench.devices import resolve_device
from gntk_bench.errors import ImpossibleError, InputError, require_choice, require_integer
from gntk_bench.networks.recipe import Recipe

_PRECISIONS = {
    **{name: name for name in ("64-true", "32-true", "bf16-mixed", "16-mixed")},
    **{"64": "64-true", "32": "32-true", "bf16": "bf16-mixed", "16": "16-mixed"},
}
# Each of these is off, unless the user gives a callback that needs it.
_SWITCHES = {
    "enable_checkpointing": Checkpoint,
    "enable_progress_bar": ProgressBar,
    "enable_model_summary": ModelSummary,
}
_WORKSPACE = "CUBLAS_WORKSPACE_CONFIG"  # which `deterministic` sets


class TrainerSettings:
    """`pl.Trainer`'s arguments. Bad ones raise an `InputError` here, before any work.

    Args:
        arguments: as Lightning takes them, but for two. `callbacks` is a list of functions that
            each make one. `logger` is a bool, a function that makes one, or a list of those.
            They are called anew for every network.
        needs_float64: the network cannot be trained in less, as the twin cannot.

    Attributes:
        device, dtype: where and how networks and batches must be held.
        max_epochs: None if it is left to the recipe.
    """

    def __init__(self, arguments: Mapping[str, Any], *, needs_float64: bool = False) -> None:
        self._arguments = {name: value for name, value in arguments.items() if value is not None}
        take = self._arguments.pop
        self.device = _device(take("accelerator", "auto"), take("devices", 1))
        self.precision = _precision(take("precision", 64 if needs_float64 else 32), self.device)
        if needs_float64 and self.precision != "64-true":
            raise ImpossibleError(
                f"this network's steps are too small for trainer.precision={self.precision}: "
                "set it to 64, or leave it out"
            )
        self.dtype = torch.float64 if self.precision == "64-true" else torch.float32
        self.max_epochs: int | None = take("max_epochs", None)
        if self.max_epochs is not None:
            require_integer("trainer.max_epochs", self.max_epochs)
        for name in ("max_steps", "limit_train_batches"):
            if self._arguments.get(name) == 0:
                raise InputError(f"trainer.{name} is 0, so nothing would be trained")
        self._callbacks = _factories("callbacks", take("callbacks", []))
        logger = take("logger", False)
        self._logger = logger if isinstance(logger, bool) else _factories("logger", logger)
        with _contained():
            self._trainer([], epochs=1, logger=False)

    @property
    def mixed(self) -> bool:
        return self.precision.endswith("mixed")

    @property
    def observed(self) -> bool:
        """Whether anything reads the logged metrics."""
        switched_on = any(self._arguments.get(name) for name in _SWITCHES)
        return bool(self._callbacks or self._logger or switched_on)

    @property
    def allows_stacks(self) -> bool:
        """False where networks that shared a Trainer could affect one another.

        They would share a metric, a clock or 16-mixed's loss scale. Mixed precision also needs
        padding, and on a CPU no bit of a result may depend on that.
        """
        shared = self.observed or "max_time" in self._arguments or self.precision == "16-mixed"
        return not (shared or (self.mixed and self.device.type == "cpu"))

    def unobserved(self) -> "TrainerSettings":
        """Without the user's callbacks, loggers and limits, for a step that only warms up."""
        arguments = {"accelerator": str(self.device), "precision": self.precision}
        return TrainerSettings(arguments)

    def limit(self, recipe: Recipe, steps: int, cut_short: bool) -> str:
        """The key that ended a training of `steps`, which was `cut_short` of its last epoch."""
        if steps == self._arguments.get("max_steps"):
            return "trainer.max_steps"
        if cut_short and "max_time" in self._arguments:
            return "trainer.max_time"
        if cut_short and self._callbacks:
            return "the patience of trainer.callbacks"
        return "recipe.epochs" if self.max_epochs in (None, recipe.epochs) else "trainer.max_epochs"

    def fit(
        self, module: pl.LightningModule, batches: Iterable[Any], first: pl.Callback, epochs: int
    ) -> None:
        """Trains for at most `epochs`. The callback `first` runs before the user's."""
        with _contained():
            logger = self._logger
            loggers = logger if isinstance(logger, bool) else _made("logger", logger, Logger)
            own = _made("callbacks", self._callbacks, pl.Callback)
            trainer = self._trainer([first, _KeepSigterm(), *own], epochs, loggers or False)
            try:
                trainer.fit(module, batches)
            except SIGTERMException:  # Lightning's would exit with status 0
                raise SystemExit(128 + signal.SIGTERM) from None
            except MisconfigurationException as error:
                raise InputError(f"trainer: {error}") from None
            except RuntimeError as error:
                if str(error).startswith("Early stopping conditioned on"):
                    raise InputError(f"trainer.callbacks: {error}") from None
                raise

    def _trainer(self, callbacks: list[pl.Callback], epochs: int, logger: Any) -> pl.Trainer:
        switches = {
            name: any(isinstance(callback, kind) for callback in callbacks)
            for name, kind in _SWITCHES.items()
        }
        arguments: dict[str, Any] = {**switches, "precision": self.precision, **self._arguments}
        try:
            return pl.Trainer(
                accelerator=self.device.type,
                devices=[self.device.index] if self.device.type == "cuda" else 1,
                plugins=[LightningEnvironment()],  # one process, even inside a Slurm or MPI job
                callbacks=callbacks,
                logger=logger,
                max_epochs=epochs,
                **arguments,
            )
        except (TypeError, ValueError, MisconfigurationException) as error:
            raise InputError(f"trainer: {error}") from None


def _device(accelerator: str, devices: Any) -> torch.device:
    device = resolve_device(accelerator)
    if isinstance(devices, list) and len(devices) == 1 and device.type == "cuda":
        return resolve_device(f"cuda:{devices[0]}")
    if devices not in (1, "auto"):
        raise InputError(f"a job trains on one device, and trainer.devices is {devices}")
    return device


def _precision(asked: object, device: torch.device) -> str:
    require_choice("trainer.precision", str(asked), _PRECISIONS)
    precision = _PRECISIONS[str(asked)]
    if precision == "16-mixed" and device.type == "cpu":  # Lightning would swap in bf16
        raise InputError("trainer.precision=16-mixed needs a GPU: on a CPU, use bf16-mixed")
    on_gpu = device.type == "cuda"
    if precision == "bf16-mixed" and on_gpu and torch.cuda.get_device_capability(device)[0] < 8:
        raise InputError("this GPU has no bfloat16: use trainer.precision=16-mixed")
    return precision


def _factories(name: str, given: Any) -> list[Any]:
    factories = list(given) if isinstance(given, list | tuple) else [given]
    for factory in factories:
        if not callable(factory):
            raise InputError(f"trainer.{name} needs a _target_ for each entry; got {factory!r}")
    return factories


def _made(name: str, factories: Sequence[Any], kind: type) -> list[Any]:
    made = [factory() for factory in factories]
    for one in made:
        if not isinstance(one, kind):
            raise InputError(f"trainer.{name} takes Lightning's {kind.__name__}s; got {one!r}")
    return made


@contextmanager
def _contained() -> Iterator[None]:
    """Silences Lightning, and puts back the process-wide flags that making a Trainer sets."""
    deterministic = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    benchmark, workspace = torch.backends.cudnn.benchmark, os.environ.get(_WORKSPACE)
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
        torch.use_deterministic_algorithms(deterministic, warn_only=warn_only)
        torch.backends.cudnn.benchmark = benchmark
        os.environ.pop(_WORKSPACE, None)
        if workspace is not None:
            os.environ[_WORKSPACE] = workspace


class _KeepSigterm(pl.Callback):
    """Lightning stops on SIGTERM, which a Slurm job must sit out in order to be requeued."""

    def __init__(self) -> None:
        self._handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if signal.getsignal(signal.SIGTERM) is not self._handler:
            signal.signal(signal.SIGTERM, self._handler)
