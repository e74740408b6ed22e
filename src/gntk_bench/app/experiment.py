"""One job, one way: build, load, prepare without labels, select and score."""

import logging
from typing import Any

import numpy as np

from gntk_bench.app.build import Job
from gntk_bench.errors import InputError
from gntk_bench.evaluation.checkpoint import Checkpoint
from gntk_bench.evaluation.protocols import Contest
from gntk_bench.evaluation.result import summarise
from gntk_bench.evaluation.timing import Clock
from gntk_bench.fingerprints import fingerprint
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.storage import SavedModel

log = logging.getLogger(__name__)


class Experiment:
    def __init__(self, job: Job, progress: bool) -> None:
        self._job, self._progress = job, progress
        self._clock = Clock(self._job.method.device)
        self._data_key: str | None = None

    def load(self) -> str:
        """Load the data and make the folds, once. Returns a hash of them."""
        if self._data_key:
            return self._data_key
        job = self._job
        with self._clock.stage("load"):
            dataset, positions = job.load()
            graphs = self._graphs = dataset.graphs
            task, targets = self._task, self._targets = job.task.resolve(_labels(graphs))
            splits = self._splits = job.splits.make(dataset, targets, task, job.seed)
        folds = splits.folds
        goal = "regression" if task.classes is None else f"{len(task.classes)} classes"
        log.info("  %s graphs, %s, %s %s folds", f"{len(graphs):,}", goal, len(folds), splits.kind)
        for note in graphs.notes:
            log.info("  %s", note)
        self._data = {
            "graphs": len(graphs),
            "classes": task.classes,
            "notes": graphs.notes,
            "skipped_rows": graphs.origin.skipped,
            "subsample": positions,
            "fingerprint": fingerprint(graphs, targets),
            "splits": splits.kind,
            "splits_fingerprint": fingerprint(*(a for f in folds for a in (f.train, f.test))),
        }
        groups = None if splits.groups is None else splits.groups.astype(str)
        inner = [fold.validation for fold in folds]
        self._data_key = fingerprint(self._data, groups, *inner)[:16]
        return self._data_key

    def prepare_shard(self) -> bool:
        """Do this job's shard, if it has one. Returns whether no other shard is missing."""
        shard = self._job.shard
        if shard.count == 1:
            return True
        self.load()
        log.info("  computing shard %s of %s", shard.index, shard.count)
        graphs = self._graphs.without_labels()
        return self._job.method.prepare_shard(graphs, shard.index, shard.count)

    def run(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """After `load`: the result, less what only Hydra and MLflow know."""
        job, task, clock = self._job, self._task, self._clock
        log.info("  preparing: %s on %s", job.method.backend, job.method.device)
        job.method.author = checkpoint.author()
        job.method.prepare(self._graphs.without_labels(), task, clock)
        contest = self._contest = Contest(
            *(job.method, task, self._targets, job.seed, clock),
            *(self._progress, self._splits.groups, checkpoint),
        )
        if resumed := contest.resume():
            done = contest.done
            log.info(
                "  resuming after %s families, %s more splits and %s refits",
                *(done.selection.judged, len(done.selection.trials), len(done.outcomes)),
            )
        log.info("  selecting and scoring")
        self._outcomes = job.protocol.evaluate(contest, self._splits.folds)
        return {
            "resumed": resumed,
            "selected_on_test": job.protocol.selects_on_test,
            "data": self._data,
            **summarise(contest, self._outcomes),
        }

    def final_model(self) -> SavedModel:
        """After `run`, whose times do not include this."""
        log.info("  refitting on all the graphs")
        fitted, choice = self._job.protocol.refit(self._contest, self._outcomes)
        assert fitted.export is not None
        return SavedModel(fitted.export(), self._contest.task, self._graphs.origin.options, choice)


def _labels(graphs: GraphSet) -> np.ndarray:
    if graphs.labels is not None:
        return graphs.labels
    if others := [name for name in graphs.columns if name not in ("smiles", "file", "graph6")]:
        raise InputError(f"choose what to predict with dataset.target, from: {', '.join(others)}")
    raise InputError("the graphs have no labels: name a file of them with dataset.labels")
