"""Lightning's Trainer: quiet, on one device, and leaving signals to the job."""

import logging
import signal
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from gntk_bench.devices import resolve_device
from gntk_bench.errors import InputError, require_integer

_QUIET = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}


class Trainer:
    """`arguments` are `pl.Trainer`'s, and are checked at once."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._arguments = {**_QUIET, **arguments}
        self.device = resolve_device(self._arguments.pop("accelerator", "auto"))
        devices = self._arguments.pop("devices", 1)
        if isinstance(devices, list) and len(devices) == 1 and self.device.type == "cuda":
            self.device = resolve_device(f"cuda:{devices[0]}")
        elif devices not in (1, "auto"):
            raise InputError(f"a job trains on one device, and trainer.devices is {devices}")
        require_integer("trainer.max_epochs", self._arguments["max_epochs"])
        for name in ("pytorch_lightning", "lightning_fabric"):  # they announce every Trainer
            logging.getLogger(name).setLevel(logging.WARNING)
        self._build([])

    def fit(
        self,
        module: pl.LightningModule,
        data: pl.LightningDataModule,
        after_epoch: Callable[[], None],
        **arguments: Any,
    ) -> None:
        watcher = pl.callbacks.LambdaCallback(on_train_epoch_end=lambda *_: after_epoch())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            try:
                self._build([watcher, _KeepSigterm()], **arguments).fit(module, datamodule=data)
            except SIGTERMException:  # Lightning's would exit with status 0
                raise SystemExit(128 + signal.SIGTERM) from None

    def _build(self, callbacks: list[pl.Callback], **arguments: Any) -> pl.Trainer:
        try:
            with warnings.catch_warnings(action="ignore"):
                return pl.Trainer(
                    accelerator=self.device.type,
                    devices=[self.device.index] if self.device.type == "cuda" else 1,
                    plugins=[LightningEnvironment()],  # one process, even inside a Slurm or MPI job
                    callbacks=callbacks,
                    **self._arguments | arguments,
                )
        except (TypeError, ValueError, MisconfigurationException) as error:
            raise InputError(f"trainer: {error}") from None


class _KeepSigterm(pl.Callback):
    """Lightning stops on SIGTERM, which a Slurm job must sit out in order to be requeued."""

    def __init__(self) -> None:
        self._handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if signal.getsignal(signal.SIGTERM) is not self._handler:
            signal.signal(signal.SIGTERM, self._handler)
