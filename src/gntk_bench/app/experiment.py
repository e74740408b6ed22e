"""One job, one way: build, load, prepare without labels, select and score."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from gntk_bench.app.build import Settings, build_job
from gntk_bench.errors import require_integer
from gntk_bench.evaluation.protocols import Contest
from gntk_bench.evaluation.result import summarise
from gntk_bench.evaluation.timing import Clock
from gntk_bench.fingerprints import fingerprint

log = logging.getLogger(__name__)


def run_experiment(settings: Settings) -> dict[str, Any]:
    """The result, less what only Hydra and MLflow know."""
    with _threads(settings["threads"]):
        progress = sys.stderr.isatty()
        job = build_job(settings, progress)
        clock = Clock(job.method.device)
        with clock.stage("load"):
            dataset = job.source.load()
            graphs = dataset.graphs
            task, targets = job.task.resolve(graphs.labels)
            splits, folds = job.splits.make(targets, task, dataset.test_folds, job.seed)
        goal = "regression" if task.classes is None else f"{len(task.classes)} classes"
        log.info("  %s graphs, %s, %s %s folds", f"{len(graphs):,}", goal, len(folds), splits)
        for note in graphs.notes:
            log.info("  %s", note)

        log.info("  preparing: %s on %s", job.method.backend, job.method.device)
        job.method.prepare(graphs.without_labels(), task, clock)
        log.info("  selecting and scoring")
        contest = Contest(job.method, task, targets, job.seed, clock, progress)
        outcomes = job.protocol.evaluate(contest, folds)
        data = {
            "graphs": len(graphs),
            "classes": task.classes,
            "notes": graphs.notes,
            "fingerprint": fingerprint(graphs, targets),
            "splits": splits,
            "splits_fingerprint": fingerprint(*(a for f in folds for a in (f.train, f.test))),
        }
        measured = summarise(contest, outcomes)
    return {"selected_on_test": job.protocol.selects_on_test, "data": data, **measured}


@contextmanager
def _threads(count: int | None) -> Iterator[None]:
    """Put back afterwards, since a sweep's jobs may share a process."""
    before = torch.get_num_threads()
    if count is not None:
        require_integer("threads", count)
        torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
