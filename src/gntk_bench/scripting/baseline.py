"""The kernel, logged beside a user's network."""

import time
import warnings
from dataclasses import replace

import numpy as np
import pytorch_lightning as pl
import torch

from gntk_bench.comparison.folds import Splits
from gntk_bench.comparison.job import build_job
from gntk_bench.comparison.loading import load
from gntk_bench.comparison.run import run
from gntk_bench.comparison.settings import compose
from gntk_bench.data.dataset import GivenSource
from gntk_bench.devices import synchronise
from gntk_bench.results import Header
from gntk_bench.scripting.split import GraphSplit


class KernelBaseline(pl.Callback):
    """When training ends, logs the matching GNTK's test score and time beside the network's time.

    The kernel's scaling and C are chosen on inner folds of the training graphs.

    Attributes:
        metrics: what was logged: `gntk/accuracy` and so on, `gntk/seconds`, `network/seconds`.

    Example:
        >>> import pytorch_lightning as pl
        >>> from gntk_bench import Architecture, GNNModule, GraphSplit, KernelBaseline, load_graphs
        >>> smiles = ["C" * n + end for n in range(1, 9) for end in ("O", "N")]
        >>> graphs = load_graphs(smiles, labels=[0, 1] * 8)
        >>> split = GraphSplit(graphs, Architecture(), train=range(4, 16), test=range(4))
        >>> baseline = KernelBaseline(split)
        >>> trainer = pl.Trainer(max_epochs=1, barebones=True, callbacks=[baseline])
        >>> trainer.fit(GNNModule(split), split)
        >>> baseline.metrics["gntk/roc_auc"]
        1.0
    """

    def __init__(self, split: GraphSplit) -> None:
        split.arch.require_kernel()
        self._split = split
        self.metrics: dict[str, float] = {}

    def on_train_start(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        synchronise(module.device)
        self._start = time.perf_counter()

    def on_train_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if not trainer.is_global_zero:
            return
        synchronise(module.device)
        split, trained = self._split, time.perf_counter() - self._start
        device = module.device
        if device.type == "mps":
            warnings.warn("MPS has no float64, so the kernel runs on the CPU", stacklevel=1)
            device = torch.device("cpu")
        settings = {
            "arch": split.arch,
            "seed": split.seed,
            "task.kind": split.task.kind,
            "backend.device": str(device),
            "cache.enabled": False,
        }
        graphs = replace(split.graphs, labels=np.array(split.task.labels(split.targets)))
        job = build_job(compose(settings), GivenSource(graphs))
        job = replace(job, splits=Splits("given", [split.fold]))
        result, _ = run(job, load(job), Header(params={}))
        self.metrics = {
            **{f"gntk/{k}": x for k, x in result.metrics.items() if not k.endswith("_std")},
            "gntk/seconds": result.seconds["total"] - result.seconds["compile"],
            "network/seconds": trained,
        }
        for logger in trainer.loggers:
            logger.log_metrics(self.metrics, trainer.global_step)
