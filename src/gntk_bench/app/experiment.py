"""One job, one way: build, load, prepare without labels, select and score."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from gntk_bench.app.build import Settings, build_job
from gntk_bench.errors import InputError, require_integer
from gntk_bench.evaluation.protocols import Contest
from gntk_bench.evaluation.result import summarise
from gntk_bench.evaluation.timing import Clock
from gntk_bench.fingerprints import fingerprint
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.storage import SavedModel

log = logging.getLogger(__name__)


class Experiment:
    """Building one checks the settings, and does no work."""

    def __init__(self, settings: Settings) -> None:
        self._progress = sys.stderr.isatty()
        self._job = build_job(settings, self._progress)

    def run(self) -> dict[str, Any]:
        """The result, less what only Hydra and MLflow know."""
        job, clock = self._job, Clock(self._job.method.device)
        with clock.stage("load"):
            dataset = job.source.load()
            graphs = self._graphs = dataset.graphs
            task, targets = job.task.resolve(_labels(graphs))
            splits = job.splits.make(dataset, targets, task, job.seed)
        folds = splits.folds
        goal = "regression" if task.classes is None else f"{len(task.classes)} classes"
        log.info("  %s graphs, %s, %s %s folds", f"{len(graphs):,}", goal, len(folds), splits.kind)
        for note in graphs.notes:
            log.info("  %s", note)

        log.info("  preparing: %s on %s", job.method.backend, job.method.device)
        job.method.prepare(graphs.without_labels(), task, clock)
        log.info("  selecting and scoring")
        self._contest = Contest(
            job.method, task, targets, job.seed, clock, self._progress, splits.groups
        )
        self._outcomes = job.protocol.evaluate(self._contest, folds)
        data = {
            "graphs": len(graphs),
            "classes": task.classes,
            "notes": graphs.notes,
            "skipped_rows": graphs.origin.skipped,
            "fingerprint": fingerprint(graphs, targets),
            "splits": splits.kind,
            "splits_fingerprint": fingerprint(*(a for f in folds for a in (f.train, f.test))),
        }
        measured = summarise(self._contest, self._outcomes)
        return {"selected_on_test": job.protocol.selects_on_test, "data": data, **measured}

    def final_model(self) -> SavedModel:
        """After `run`, whose times do not include this."""
        log.info("  refitting on all the graphs")
        fitted, choice = self._job.protocol.refit(self._contest, self._outcomes)
        if fitted.export is None:
            raise InputError("this method cannot be saved: set save_model=false")
        return SavedModel(fitted.export(), self._contest.task, self._graphs.origin.options, choice)


def _labels(graphs: GraphSet) -> np.ndarray:
    if graphs.labels is not None:
        return graphs.labels
    if others := [name for name in graphs.columns if name not in ("smiles", "file", "graph6")]:
        raise InputError(f"choose what to predict with dataset.target, from: {', '.join(others)}")
    raise InputError("the graphs have no labels: name a file of them with dataset.labels")


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Put back afterwards, since a sweep's jobs may share a process."""
    before = torch.get_num_threads()
    if count is not None:
        require_integer("threads", count)
        torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
